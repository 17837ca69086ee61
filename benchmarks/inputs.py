"""Seeded data and conversations."""

import json
import os
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from sojourn_local.template import ROOT

Data = dict[str, dict[str, Any]]


def orders(count: int, seed: int = 1) -> Data:
    """About 200 bytes each, so that 20,000 fit in a sandbox."""
    random = Random(seed)
    keys = [f"#W{number}" for number in random.sample(range(10**6, 10**7), count)]
    return {
        "orders": {
            key: {
                "order_id": key,
                "status": random.choice(["pending", "shipped", "delivered"]),
                "total": random.randrange(10**5) / 100,
                "address": {"city": random.choice(["Oslo", "Rome", "Lima"]), "zip": f"{random.randrange(10**5):05}"},
                "items": [{"sku": f"S{random.randrange(10**5)}", "quantity": random.randint(1, 3)} for _ in range(2)],
            }
            for key in keys
        }
    }


def declared_tools(count: int) -> list[dict[str, Any]]:
    """`get_record`, as the benchmark calls it, among others with descriptions of their own."""
    random = Random(1)
    schema = {"type": "object", "properties": {"collection": {"type": "string"}, "id": {"type": "string"}}}
    getting = {"inputSchema": {**schema, "required": ["id"]}, "op": "get", "collection": "orders", "id": "$id"}
    names = ["get_record", *(f"get_{number}" for number in range(1, count))]
    return [{"name": name, "description": prose(random, 60), **getting} for name in names]


def api_document(resources: int, seed: int) -> dict[str, Any]:
    """An OpenAPI document with list, create, get, update and delete for each of so many kinds of thing."""
    random, paths, schemas = Random(seed), {}, {}
    words = sorted({word.lower() for word in _vocabulary() if len(word) > 4 and word[-1] in "dklmnprt"})
    kinds = [
        {"type": "string", "maxLength": 200},
        {"type": "string", "format": "email"},
        {"type": "string", "enum": ["open", "held", "closed"]},
        {"type": "integer", "minimum": 0},
        {"type": "number"},
        {"type": "boolean"},
        {"type": "array", "items": {"type": "string"}},
        {"$ref": "#/components/schemas/Address"},
    ]

    def content(schema: object) -> dict[str, Any]:
        return {"description": prose(random, 5), "content": {"application/json": {"schema": schema}}}

    def operation(name: str, status: int, answer: object, **more: object) -> dict[str, Any]:
        answers = {str(status): content(answer) if answer else {"description": "Done."}, "404": content(named("Error"))}
        return {"operationId": name, "description": prose(random, 25), "responses": answers, **more}

    def named(name: str) -> dict[str, str]:
        return {"$ref": f"#/components/schemas/{name}"}

    def record(**fields: object) -> dict[str, Any]:
        return {"type": "object", "properties": fields}

    text = {"type": "string"}
    schemas |= {"Error": record(code=text, message=text), "Address": record(street=text, city=text, country=text)}
    for word in random.sample(words, resources):
        name = f"{word.title()}Entry"
        fields = {field: random.choice(kinds) for field in ["name", *random.sample(words, 9)]} | {"name": text}
        schemas[f"New{name}"] = record(**fields)
        schemas[name] = record(id=text, created_at=text | {"format": "date-time"}, **fields) | {"required": ["id"]}
        page = record(data={"type": "array", "items": named(name)}, has_more={"type": "boolean"})
        limit = {"name": "limit", "in": "query", "schema": {"type": "integer", "maximum": 100}}
        body = content(named(f"New{name}"))
        paths[f"/{word}s"] = {
            "get": operation(f"list_{word}s", 200, page, parameters=[limit]),
            "post": operation(f"create_{word}", 201, named(name), requestBody=body),
        }
        paths[f"/{word}s/{{id}}"] = {
            "parameters": [{"name": "id", "in": "path", "required": True, "schema": text}],
            "get": operation(f"get_{word}", 200, named(name)),
            "patch": operation(f"update_{word}", 200, named(name), requestBody=body),
            "delete": operation(f"delete_{word}", 204, None),
        }
    about = {"title": "Generated", "version": "1"}
    return {"openapi": "3.0.3", "info": about, "paths": paths, "components": {"schemas": schemas}}


def chat_config(folder: Path, pipes: Sequence[dict[str, Any]] = (), **agent: object) -> Path:
    """A config folder with one agent, which has no memory unless it is given one, on the pipe `demo` and these."""
    pipes = [*pipes, {"id": "demo", "token": "env:SOJOURN_DEMO_TOKEN"}]
    add_agent(folder, "main", **agent)
    (folder / "pipes.yaml").write_text(json.dumps({"pipes": [pipe | {"default_agent": "main"} for pipe in pipes]}))
    return folder


def add_agent(folder: Path, name: str, **agent: object) -> None:
    (folder / "agents" / name).mkdir(parents=True)
    (folder / "agents" / name / "agent.yaml").write_text(json.dumps({"id": name, "name": name, **agent}))


@cache
def retail() -> tuple[str, Data]:
    """The name of the data, and 1,550 records."""
    path = Path(os.environ.get("TEST_DATA_DIR") or ROOT.parent / "shared" / "data") / "tau2-retail" / "db.json"
    if path.exists():
        return "tau2-retail", json.loads(path.read_bytes())
    print("tau2-retail is not in TEST_DATA_DIR, so smaller, generated records stand in for it.", file=sys.stderr)
    return "generated", orders(1550)


def prose(random: Random, words: int) -> str:
    """English words in random order, which compress somewhat worse than real sentences."""
    return " ".join(random.choices(_vocabulary(), k=words)) + "."


def markdown(random: Random, words: int) -> str:
    """A list as models write them, with something to format or to escape in every line."""
    lines = (random.choices(_vocabulary(), k=3) for _ in range(words // 10))
    return "\n".join(f"- **{bold}**: `{code}` & @{name} {prose(random, 7)}" for bold, code, name in lines)


@cache
def _vocabulary() -> list[str]:
    from pydoc_data.topics import topics

    return [word for word in " ".join(topics.values()).split() if word.isalpha()]
