"""Whatever a document holds, the answer is a twin or a clear refusal, soon and in little memory."""

import json
import random
import subprocess
import sys

import pytest

from sojourn.errors import Refusal
from sojourn.sandbox.catalog import Catalog
from sojourn.sandbox.create.request import NewSandbox, draw_up
from sojourn.sandbox.limits.per_sandbox import Limits
from sojourn.sandbox.twins.reading import text
from tests.twins.documents import LIBRARY, TEXT, document, many, operation, record, ref, things

LIMITS = Limits(max_calls=9, max_resets=9, max_records=20_000, max_data_bytes=4 * 2**20, max_trace_bytes=2**20)
UNDER_A_CAP = f"""if True:
    import resource, sys
    from pathlib import Path
    from sojourn import timeouts
    from sojourn.errors import Refusal
    from sojourn.sandbox.catalog import Catalog
    from sojourn.sandbox.create.request import NewSandbox, draw_up
    from sojourn.sandbox.limits.per_sandbox import Limits
    from sojourn.web.http import File
    resource.setrlimit(resource.RLIMIT_DATA, (400 * 2**20, 400 * 2**20))
    resource.setrlimit(resource.RLIMIT_CPU, (40, 40))
    for path in sorted(Path(sys.argv[1]).iterdir()):
        try:
            draw_up(NewSandbox(seed=1), Catalog(), {LIMITS!r}, [File(path.name, path.read_bytes())])
            print(path.stem, "twin")
        except Refusal as refusal:
            print(path.stem, refusal.code)
"""


def fanning_out(node, levels=30):
    return things(ref("S0"), **{f"S{n}": node(ref(f"S{n + 1}")) for n in range(levels)}, **{f"S{levels}": TEXT})


def wide(schema):
    return record([f"p{n}" for n in range(30)], **{f"p{n}": schema for n in range(30)})


def choices(schema):
    return {"allOf": [{"oneOf": [record(**{f"a{n}{m}": schema}) for m in range(30)]} for n in range(5)]}


ALIASES = "openapi: 3.0.0\na0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 30))
HOSTILE = {
    "aliases.yaml": (ALIASES, "too_large"),
    "alias_in_itself.yaml": ("openapi: 3.0.0\npaths: &p {/a: *p}", "invalid_data"),
    "merges.yaml": (
        "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60)),
        "too_large",
    ),
    "deep.yaml": ("openapi: 3.0.0\nx: " + "[" * 200, "too_large"),
    "deep_too.json": ('{"openapi": "3.0.0", "x": ' + "[" * 200_000, "too_large"),
    "python_tag.yaml": ("openapi: !!python/object/apply:print [hello]", "invalid_data"),
    "loop.json": (things(ref("A"), A=ref("B"), B=ref("A")), "invalid_data"),
    "path_loop.json": (document({"/a": {"$ref": "#/paths/~1a"}}), "invalid_data"),
    "outside.json": (document({"/a": {"get": operation({"$ref": "http://127.0.0.1:9/a.json"})}}), "invalid_data"),
    "choices.json": (fanning_out(choices, 3), "too_large"),
    "all_of_itself.json": (things({"allOf": [ref("Thing")] * 50}), "twin"),
    "any_of_itself.json": (things(record(a=ref("A")), A={"anyOf": [many(ref("A"))] * 40}), "twin"),
    "doubling.json": (fanning_out(lambda inner: {"allOf": [inner] * 9}), "twin"),
    "required_all_the_way.json": (fanning_out(wide), "too_large"),
    "long_lists.json": (fanning_out(lambda inner: record(["a"], a=many(inner) | {"minItems": 10**9})), "too_large"),
    "optional_all_the_way.json": (fanning_out(lambda inner: wide(inner) | {"required": []}), "twin"),
    "patterns.json": (things(wide(TEXT | {"pattern": "((a{999}){999}){999}", "minLength": 10**9})), "twin"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on a process")
def test_loops_expansions_and_aliases_under_a_memory_cap(tmp_path):
    for name, (content, _) in HOSTILE.items():
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
    done = subprocess.run([sys.executable, "-c", UNDER_A_CAP, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    outcomes = dict(line.split() for line in done.stdout.splitlines())
    assert outcomes == {name.partition(".")[0]: expected for name, (_, expected) in HOSTILE.items()}


def test_an_outside_reference_costs_only_what_needs_it(twin_of):
    outside = {"$ref": "other.yaml#/Thing"}
    twin = twin_of(document({"/a": {"get": operation(outside)}, "/b": {"get": operation(record(more=outside))}}))
    assert twin.modes == {"get_a": "left_out", "get_b": "canned"}
    assert "nothing outside the document is fetched" in twin.made["operations"][0]["reason"]


def places(node):
    for place, member in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, place
        if isinstance(member, dict | list):
            yield from places(member)


ODD = [None, True, -1, 1e300, "", "$x", "#", "{}", "é/{", [], {}, [None], [[]], {"$ref": "#"}, {"$ref": 1}, {"": {}}]
WORDS = "type enum const default example items allOf oneOf required properties minimum maxLength pattern $ref".split()


def damaged(source, chance):
    source = json.loads(json.dumps(source))
    for _ in range(chance.randint(1, 6)):
        node, place = chance.choice(list(places(source)))
        odd = json.loads(json.dumps(chance.choice(ODD)))
        if isinstance(node, dict) and chance.random() < 0.2:
            node[str(odd)] = node.pop(place)
        else:
            node[chance.choice(WORDS) if isinstance(node, dict) and chance.random() < 0.4 else place] = odd
    return source


def test_a_damaged_document_never_crashes_the_importer():
    library, made = text.parse(LIBRARY, "", is_json=False), 0
    for seed in range(300):
        try:
            draw_up(NewSandbox(seed=1, openapi=damaged(library, random.Random(seed))), Catalog(), LIMITS)
            made += 1
        except Refusal:
            pass
    assert made > 250


def test_yaml_is_read_as_json_would_write_it():
    source = "200: [no, on, 2024-01-02, 010, 1_000, 1.5, -2, 1e3, ~, '7', true]\nbase: &b {x: 1}\nmore: {<<: *b, y: =}"
    assert text.parse(source, "", is_json=False) == {
        "200": ["no", "on", "2024-01-02", "010", "1_000", 1.5, -2, 1000.0, None, "7", True],
        "base": {"x": 1},
        "more": {"x": 1, "y": "="},
    }
