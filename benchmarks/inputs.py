"""Seeded data and conversations."""

import json
import os
import sys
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
