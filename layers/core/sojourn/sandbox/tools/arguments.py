"""JSON Schemas as MCP clients accept them, and arguments as models really send them."""

import re

from sojourn import jsontext
from sojourn.errors import Refusal
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.data.collection import as_integer

_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
}
_MAY_BE_JSON = re.compile(r"\s*[\[{tf0-9-]")


def plain(schema: JsonObject) -> JsonObject:
    """Pydantic's schema without what clients reject or models trip over: `$ref`, titles, and "or null"."""
    definitions = schema.get("$defs", {})

    def simplify(node: JsonObject) -> JsonObject:
        node = {word: value for word, value in node.items() if word not in ("title", "$defs")}
        if "default" in node and node["default"] is None:
            del node["default"]
        if "$ref" in node:
            return simplify(definitions[node.pop("$ref").rpartition("/")[2]] | node)
        if "anyOf" in node:
            options = [simplify(option) for option in node.pop("anyOf") if option.get("type") != "null"]
            return (options[0] if len(options) == 1 else {"anyOf": options}) | node
        if "properties" in node:
            node["properties"] = {name: simplify(member) for name, member in node["properties"].items()}
        for word in ("items", "additionalProperties"):
            if isinstance(node.get(word), dict):
                node[word] = simplify(node[word])
        return node

    return simplify(schema)


def decoded(value: Json, schema: Json) -> Json:
    """Undo a model's quoting, such as "5" or "{\\"a\\": 1}", wherever the schema rules out that text was meant."""
    if not isinstance(schema, dict):
        return value
    types = types_of(schema)
    if isinstance(value, str) and types and "string" not in types and _MAY_BE_JSON.match(value):
        value = _unquoted(value, types)
    if isinstance(value, float) and value.is_integer() and "integer" in types and "number" not in types:
        return int(value)
    if isinstance(value, dict) and "properties" in schema:
        return {name: decoded(member, schema["properties"].get(name)) for name, member in value.items()}
    if isinstance(value, list) and "items" in schema:
        return [decoded(element, schema["items"]) for element in value]
    return value


def defaults_of(schema: JsonObject) -> JsonObject:
    properties = schema.get("properties", {})
    return {
        name: p["default"] for name, p in properties.items() if isinstance(p, dict) and p.get("default") is not None
    }


def as_understood(arguments: JsonObject, schema: JsonObject) -> JsonObject:
    """For matching: the arguments as the tool took them. One that may be 1 or "1" stands for both."""
    understood = defaults_of(schema) | decoded(arguments, schema)
    for name, value in understood.items():
        is_either = {"string", "integer"} <= set(types_of(schema.get("properties", {}).get(name)))
        if is_either and type(value) in (str, int) and (number := as_integer(str(value))) is not None:
            understood[name] = [number, str(number)]
    return dict(understood)


def types_of(schema: Json) -> list[str]:
    """The types that the schema allows; none if it does not say."""
    if not isinstance(schema, dict):
        return []
    if "type" in schema:
        return [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    options = [types_of(option) for option in schema.get("anyOf") or schema.get("oneOf") or ()]
    return [name for option in options for name in option] if all(options) else []


def _unquoted(text: str, types: list[str]) -> Json:
    try:
        value = jsontext.parse(text)
        jsontext.check_depth(value, "The argument")
    except Refusal:
        return text  # Validation will say what was expected.
    return value if any(type(value) in _PYTHON_TYPES.get(name, ()) for name in types) else text
