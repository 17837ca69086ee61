"""A tool's schema in the plain form that every provider takes.

A provider refuses a whole request for one schema that it dislikes, and a local server compiles schemas to a grammar,
which fails on long bounds and on most patterns. What cannot stay a keyword moves into the description. Nothing is lost
by that: the tool's own server checks the arguments.
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from sojourn import jsontext
from sojourn.jsontext import Json, JsonObject

_MAX_DEPTH = 12
_MAX_REFERENCES = 200  # A few references to references can unfold without measure.
_LONGEST_BOUND = 100

_TYPES = {name: name for name in ("string", "number", "integer", "boolean", "array", "object", "null")} | {
    "str": "string",
    "float": "number",
    "int": "integer",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}
_BOUNDS = ("minLength", "maxLength", "minItems", "maxItems")
_IN_WORDS = ("pattern", "format", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "uniqueItems", "examples")
_UNUSABLE_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_.-]")


class Portable(NamedTuple):
    schema: JsonObject
    own_names: dict[str, str]
    """For each argument that had to be renamed, such as `$filter`, the tool's name for it."""


def portable(schema: Json) -> Portable:
    """The result is shared, and must not be changed."""
    return _portable(jsontext.dump(schema))


@lru_cache(maxsize=2048)
def _portable(text: bytes) -> Portable:
    original = jsontext.load(text)
    root = _as_one_object(_Rewriter(original).plain(original, depth=0, within=("#",)))
    names = dict(_usable_names(list(root["properties"])))
    schema = {"type": "object", "properties": {names[name]: value for name, value in root["properties"].items()}}
    if required := [names[name] for name in root.get("required", ())]:
        schema["required"] = required
    if "additionalProperties" in root:
        schema["additionalProperties"] = root["additionalProperties"]
    return Portable(schema, {usable: own for own, usable in names.items() if usable != own})


def _usable_names(names: list[str]) -> Iterator[tuple[str, str]]:
    taken = set(names)
    for number, name in enumerate(names):
        usable = _UNUSABLE_IN_A_NAME.sub("_", name)[:64] or "_"
        while usable != name and usable in taken:
            usable, number = f"{usable[:56]}_{number}", number + 1
        taken.add(usable)
        yield name, usable


def _as_one_object(schema: JsonObject) -> JsonObject:
    """No provider takes alternatives at the top. Offer the members of all, and require those that all require."""
    alternatives = [_as_one_object(one) for one in schema.get("anyOf", ()) if one.get("type", "object") == "object"]
    choices: dict[str, list[JsonObject]] = {}
    for alternative in alternatives:
        for name, value in alternative["properties"].items():
            if value not in choices.setdefault(name, []):
                choices[name].append(value)
    offered = {name: values[0] if len(values) == 1 else {"anyOf": values} for name, values in choices.items()}
    common = [name for name in offered if all(name in one.get("required", ()) for one in alternatives)]
    whole = _combined({"properties": offered, "required": common}, schema)
    return {key: value for key, value in whole.items() if key != "anyOf" and value != []}


def _combined(first: JsonObject, second: JsonObject) -> JsonObject:
    """One schema that asks for what both do. Where they disagree, the second wins."""
    both = first | second
    if isinstance(first.get("properties"), dict) and isinstance(second.get("properties"), dict):
        both["properties"] = first["properties"] | second["properties"]
    if isinstance(first.get("required"), list) and isinstance(second.get("required"), list):
        both["required"] = first["required"] + [name for name in second["required"] if name not in first["required"]]
    return both


def _listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _is_number(value: Json) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


class _Rewriter:
    def __init__(self, document: Json) -> None:
        self._document = document
        self._references = 0

    def plain(self, schema: Json, depth: int, within: tuple[str, ...]) -> JsonObject:
        """`within` are the references that lead here. What cannot be understood becomes `{}`, which allows anything."""
        if isinstance(schema, str):
            schema = {"type": schema}
        if not isinstance(schema, dict) or depth > _MAX_DEPTH:
            return {}
        schema, within = self._resolved(schema, within)
        types = list(dict.fromkeys(filter(None, (_TYPES.get(str(t).lower()) for t in _listed(schema.get("type"))))))
        if not types:
            types = ["object"] if "properties" in schema else ["array"] if "items" in schema else []
        if types and schema.get("nullable") is True and "null" not in types and depth:  # OpenAPI's way to say so.
            types.append("null")
        typed = [self._of_type(kind, schema, depth, within) for kind in types]
        written = [*_listed(schema.get("anyOf")), *_listed(schema.get("oneOf"))]
        alternatives = [self.plain(one, depth + 1, within) for one in written]
        plain: JsonObject = typed[0] if len(typed) == 1 else {"anyOf": typed} if typed else {}
        if alternatives and (depth == 0 or (types == ["object"] and "properties" in schema)):
            plain = _as_one_object(plain | {"anyOf": alternatives})
        elif alternatives and all(alternatives):  # If one allows anything, so do all together.
            plain = {"anyOf": [_combined_with(typed, one) for one in alternatives]}
        elif not typed and (choices := _choices(schema)) and all(isinstance(choice, str) for choice in choices):
            plain = {"type": "string", "enum": choices}
        with suppress(ValueError):  # Python's servers write an unbounded default as `Infinity`, which is not JSON.
            if schema.get("default") is not None:
                plain["default"] = jsontext.copy(schema["default"])
        return plain | ({"description": words} if (words := _description(schema)) else {})

    def _resolved(self, schema: JsonObject, within: tuple[str, ...]) -> tuple[JsonObject, tuple[str, ...]]:
        """With its `$ref` and `allOf` folded in."""
        folded: JsonObject = {}
        parts, path = _listed(schema.get("allOf")), within
        if isinstance(reference := schema.get("$ref"), str):
            self._references += 1
            target = self._target(reference)
            if reference in within or self._references > _MAX_REFERENCES:
                target = {"type": target.get("type")}
            parts, path = [target, *parts], (*within, reference)
        within = path
        for part in parts:
            if isinstance(part, dict):
                resolved, further = self._resolved(part, path)
                folded, within = _combined(folded, resolved), (*within, *further[len(path) :])
        own = {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}
        return _combined(folded, own), within

    def _target(self, reference: str) -> JsonObject:
        """Only within this schema: nothing is fetched."""
        start, *steps = unquote(reference).split("/")
        target = self._document if start == "#" else None
        for step in steps:
            members = {str(at): item for at, item in enumerate(target)} if isinstance(target, list) else target
            target = members.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(members, dict) else None
        return target if isinstance(target, dict) else {}

    def _of_type(self, kind: str, schema: JsonObject, depth: int, within: tuple[str, ...]) -> JsonObject:
        plain: JsonObject = {"type": kind}
        if kind == "object":
            members = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
            allowed = {name: member for name, member in members.items() if member is not False}
            if allowed:
                plain["properties"] = {name: self.plain(one, depth + 1, within) for name, one in allowed.items()}
            marked = [name for name, one in allowed.items() if isinstance(one, dict) and one.get("required") is True]
            listed = [name for name in _listed(schema.get("required")) if isinstance(name, str) and name in allowed]
            if listed or marked:
                plain["required"] = list(dict.fromkeys(listed + marked))
            if (others := schema.get("additionalProperties")) is not None and "patternProperties" not in schema:
                plain["additionalProperties"] = others is not False and (self.plain(others, depth + 1, within) or True)
        elif kind == "array":
            written = [*_listed(schema.get("prefixItems")), *_listed(schema.get("items"))]
            items = [self.plain(item, depth + 1, within) for item in written if item is not False]
            plain["items"] = {"anyOf": items} if len(items) > 1 else items[0] if items else {}
            plain |= {key: schema[key] for key in ("minItems", "maxItems") if _is_short(schema.get(key))}
        elif kind == "string":
            plain |= {key: schema[key] for key in ("minLength", "maxLength") if _is_short(schema.get(key))}
            if choices := [choice for choice in _choices(schema) if isinstance(choice, str)]:
                plain["enum"] = choices
        elif kind in ("number", "integer"):
            plain |= {key: schema[key] for key in ("minimum", "maximum") if _is_number(schema.get(key))}
        return plain


def _combined_with(typed: list[JsonObject], alternative: JsonObject) -> JsonObject:
    """An alternative that names no type has that of the schema around it."""
    return alternative if len(typed) != 1 or alternative.keys() & {"type", "anyOf"} else typed[0] | alternative


def _choices(schema: JsonObject) -> list[Json]:
    return _listed(schema.get("enum", schema.get("const")))


def _is_short(bound: Json) -> bool:
    return type(bound) is int and 0 <= bound <= _LONGEST_BOUND


def _description(schema: JsonObject) -> str:
    facts = {key: schema[key] for key in _IN_WORDS if schema.get(key) not in (None, "")}
    facts |= {key: schema[key] for key in _BOUNDS if _is_number(schema.get(key)) and not _is_short(schema[key])}
    choices = _choices(schema)
    if choices and ("array" in _listed(schema.get("type")) or not all(isinstance(c, str | None) for c in choices)):
        facts["one of"] = choices
    notes = "; ".join(f"{key}: {v if isinstance(v, str) else jsontext.dump(v).decode()}" for key, v in facts.items())
    written = schema["description"] if isinstance(schema.get("description"), str) else ""
    return f"{written} ({notes})".strip() if notes else written
