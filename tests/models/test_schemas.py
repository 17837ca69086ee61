"""Whatever schema a tool has, every provider takes it, and it still allows the calls that it allowed."""

import json

import jsonschema_rs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sojourn.agent.models.schemas import portable
from sojourn.agent.models.types import ToolSpec, usable_name
from tests.support import schema_rules
from tests.support.outside import outside

EVERY_PROVIDER = pytest.mark.parametrize("provider", ["openai", "responses", "anthropic", "google", "bedrock"])
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def taking(argument, **more):
    return {"type": "object", "properties": {"a": argument}, **more}


def needing(name):
    return {"type": "object", "properties": {"kind": {"const": name}, name: TEXT}, "required": ["kind", name]}


ODD = {
    "empty": {},
    "no properties": {"type": "object"},
    "not an object": TEXT,
    "nulls": {"type": "object", "properties": None, "required": None, "description": None},
    "anyOf at the top": {"anyOf": [needing("id"), needing("email")]},
    "oneOf of required": taking(TEXT, oneOf=[{"required": ["a"]}, {"required": ["b"]}]),
    "allOf at the top": {"allOf": [needing("id"), {"$ref": "#/$defs/more"}], "$defs": {"more": taking(NUMBER)}},
    "$ref at the top": {"$ref": "#/definitions/it", "definitions": {"it": taking(TEXT)}},
    "recursive": taking({"type": "array", "items": {"$ref": "#"}}),
    "dangling $ref": taking({"$ref": "#/components/schemas/Gone"}),
    "outside $ref": taking({"$ref": "http://127.0.0.1:9/schema.json"}),
    "array without items": taking({"type": "array"}),
    "tuple": taking({"type": "array", "items": [TEXT, NUMBER]}),
    "lists of types": taking(
        {"type": ["array", "null"], "items": {"type": ["object", "null"], "properties": {"v": True}}}
    ),
    "enum on an array": taking({"type": "array", "items": NUMBER, "enum": [1, 2]}),
    "enum of numbers": taking({"type": "integer", "enum": [1, 2]}),
    "draft 3 and 4": taking({"type": "number", "required": True, "minimum": 0, "exclusiveMinimum": True}),
    "Python's types": {"properties": {"a": {"type": "int"}, "b": "str", "c": {"type": "any"}}},
    "requires the undefined": taking(TEXT, required=["a", "b"]),
    "odd names": {"properties": {"$top": NUMBER, "_top": TEXT, "ids[]": TEXT, "x" * 70: TEXT}, "required": ["$top"]},
    "closed": taking(TEXT, additionalProperties=False, title="Arguments", **{"$schema": "draft-07"}),
    "beyond a grammar": taking({"type": "string", "maxLength": 2000, "pattern": r"^[^\s@]+$"}),
}


@EVERY_PROVIDER
def test_every_provider_takes_odd_schemas(ask, model):
    ask(tools=[ToolSpec(usable_name(name), "A tool.", schema) for name, schema in ODD.items()])
    assert len(model.seen[0].tools) == len(ODD)


@EVERY_PROVIDER
def test_every_provider_takes_githubs_tools_with_all_their_arguments(ask, model):
    tools = json.loads(outside("mcp-tools/github/tools.json").read_text())["tools"]
    ask(tools=[ToolSpec(tool["name"], tool["description"], tool["inputSchema"]) for tool in tools])
    assert len(model.seen[0].tools) == 117
    for schema in (tool["inputSchema"] for tool in tools):
        plain = portable(schema).schema
        assert plain["properties"].keys() == schema.get("properties", {}).keys()
        assert plain.get("required", []) == schema.get("required", [])


def test_a_plain_schema_stays_as_it_is():
    colour = {"type": "string", "enum": ["red"], "default": "red", "description": "Which."}
    schema = taking({"type": "array", "items": colour, "minItems": 1}, required=["a"])
    assert portable(schema).schema == schema


def test_alternatives_at_the_top_offer_all_arguments_and_require_the_common_ones():
    kinds = {"anyOf": [{"type": "string", "enum": ["id"]}, {"type": "string", "enum": ["email"]}]}
    assert portable(ODD["anyOf at the top"]).schema == {
        "type": "object",
        "properties": {"kind": kinds, "id": TEXT, "email": TEXT},
        "required": ["kind"],
    }


def test_what_cannot_stay_a_keyword_is_said_in_words():
    words = portable(ODD["beyond a grammar"]).schema["properties"]["a"]
    assert words == {"type": "string", "description": r"(pattern: ^[^\s@]+$; maxLength: 2000)"}


@pytest.mark.parametrize(
    ("schema", "arguments"),
    [
        (ODD["recursive"], {"a": [{"a": [{}]}]}),
        (ODD["lists of types"], {"a": None}),
        (ODD["tuple"], {"a": ["x", 1]}),
        (taking({"anyOf": [TEXT, {}]}), {"a": 1}),
        (taking(taking(TEXT, oneOf=[needing("id")], additionalProperties=False)), {"a": {"kind": "id", "id": ""}}),
        (taking({"enum": ["x", None]}), {"a": None}),
        (taking({"type": "string", "nullable": True}), {"a": None}),
        (
            taking({"type": "object", "additionalProperties": False, "patternProperties": {"^x": TEXT}}),
            {"a": {"x": ""}},
        ),
    ],
)
def test_a_call_that_was_allowed_stays_allowed(schema, arguments):
    assert jsonschema_rs.is_valid(portable(schema).schema, arguments)


def test_references_to_references_do_not_unfold_without_measure():
    levels = {str(n): {"properties": {name: {"$ref": f"#/$defs/{n + 1}"} for name in "abcdefgh"}} for n in range(30)}
    assert len(json.dumps(portable({"$ref": "#/$defs/0", "$defs": levels}).schema)) < 100_000


KEYWORDS = "type properties items prefixItems anyOf oneOf allOf enum const required $ref additionalProperties a".split()
LEAVES = st.sampled_from([None, True, False, 1, "a", "#", "#/properties/a", "object", "array", "string", "null"])


@given(
    st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYWORDS), inner))
)
def test_any_json_at_all_becomes_a_schema_that_is_taken(schema):
    for document in (schema, taking(schema)):
        for provider in ("openai", "anthropic", "google"):
            schema_rules.check(provider, "tool", portable(document).schema)
