"""What providers refuse in a tool, by their documentation and by public reports of their errors."""

import re

import jsonschema_rs


def check(provider, name, schema):
    assert re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}", name), f"a bad tool name: {name}"
    assert jsonschema_rs.meta.is_valid(schema), f"{name}: not a JSON Schema"
    assert schema.get("type") == "object", f"{name}: the top must be an object"
    assert not schema.keys() & {"anyOf", "oneOf", "allOf", "enum", "not"}, f"{name}: alternatives at the top"
    if provider == "openai":
        assert "properties" in schema, f"{name}: an object schema without properties"
    if provider in ("anthropic", "bedrock"):
        assert all(re.fullmatch(r"[\w.-]{1,64}", key, re.ASCII) for key in schema.get("properties", ())), name
    if provider == "bedrock":
        assert schema.keys() <= {"type", "properties", "required"}, f"{name}: Nova takes nothing else at the top"
    if provider in ("openai", "google"):  # Gemini and llama.cpp are also reached through Chat Completions.
        for node in _nodes(schema):
            assert isinstance(node, dict), f"{name}: a boolean schema"
            assert "$ref" not in node, f"{name}: a reference"
            assert not isinstance(node.get("type"), list), f"{name}: a list of types"
            assert node.get("type") != "array" or isinstance(node.get("items"), dict), f"{name}: an array needs items"
            assert all(isinstance(choice, str) for choice in node.get("enum", ())), f"{name}: an enum of non-strings"
            assert "enum" not in node or node.get("type") == "string", f"{name}: an enum on another type"
            assert set(node.get("required", ())) <= set(node.get("properties", ())), f"{name}: requires the undefined"
            assert node.get("maxLength", 0) < 2000, f"{name}: too long for a grammar"
            assert "\\" not in node.get("pattern", ""), f"{name}: a pattern that a grammar cannot read"


def _nodes(schema):
    yield schema
    if isinstance(schema, dict):
        inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ()), *schema.get("oneOf", ())]
        for member in [*inner, *([schema["items"]] if "items" in schema else [])]:
            yield from _nodes(member)
