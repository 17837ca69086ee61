"""Reading the schemas of Swagger 2, OpenAPI 3.0 and JSON Schema alike."""

import re
from dataclasses import replace
from itertools import chain

from sojourn import timeouts
from sojourn.errors import TooLarge
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.twins.reading.references import References, Unusable, member, steps_of
from sojourn.sandbox.twins.reading.schema import CUT_OFF, SCALARS, Schema, one_of

MAX_STEPS = 400_000
"""Schemas and members read for one twin. It bounds the time and memory that any document can take."""
MAX_REQUIRED_VALUES = 2000

_DEPTH = 5
_REQUIRED_DEPTH = -4  # An answer cannot leave out what is required, so that is followed further.
_MAX_NESTING = 5  # Of arrays and alternatives with no object between them.
_MAX_OPTIONS = 40
_TYPES = (*SCALARS, "object", "array")
_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties", "multipleOf")
_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
_LIMITS = frozenset(_LOWER + _UPPER)

Key = tuple[int, ...]


class SchemaReader:
    """One for each twin, so that all its schemas share one allowance."""

    def __init__(self) -> None:
        self._references = References({})
        self._whole: dict[Key, Schema] = {}
        self._cut: dict[tuple[Key, int], Schema] = {}
        self._kept: list[Json] = []  # So that no `id` in a key is used again.
        self._steps = 0

    def read(self, node: Json, references: References) -> Schema:
        self._references = references
        self._kept.append(node)
        schema = self._read([node], _DEPTH)
        if schema.least_values > MAX_REQUIRED_VALUES:
            raise TooLarge(
                f"The schema {schema.name[:100] or 'of a body'} requires more than {MAX_REQUIRED_VALUES:,} values.",
                "Require less in it, or pick operations that do not use it with `include`.",
            )
        return schema

    def _read(self, nodes: list[Json], depth: int, nesting: int = 0, chosen: Key = ()) -> Schema:
        """All of these nodes at once. `chosen` names the lists of alternatives from which one is among them."""
        key = (*(id(node) for node in nodes), *chosen)
        if len(nodes) == 1 and isinstance(nodes[0], dict) and nodes[0].keys() == {"$ref"}:
            key = (id(self._references.target(member(nodes[0], "$ref", str) or "#")), 0)
        if known := self._whole.get(key) or self._cut.get((key, depth)):
            return known
        if nesting > _MAX_NESTING:
            return CUT_OFF
        parts = self._parts(nodes)
        schema = self._alternatives(parts, depth, nesting, chosen) or self._merged(parts, depth, nesting)
        if schema.whole:
            self._whole[key] = schema
        else:
            self._cut[key, depth] = schema
        return schema

    def _parts(self, nodes: list[Json]) -> list[JsonObject]:
        """With all that they refer to or take in by `allOf`, each once. An earlier part's word counts first."""
        parts: dict[int, JsonObject] = {}
        waiting = nodes[::-1]
        while waiting:
            self._spend(1)
            for part in self._references.chain(waiting.pop()):
                if id(part) not in parts:
                    parts[id(part)] = part
                    waiting += member(part, "allOf", list)
        return list(parts.values())

    def _alternatives(self, parts: list[JsonObject], depth: int, nesting: int, chosen: Key) -> Schema | None:
        for part in parts:
            nodes = (member(part, "oneOf", list) or member(part, "anyOf", list))[:_MAX_OPTIONS]
            if not nodes or id(part) in chosen:
                continue
            targets = [self._references.followed(node) for node in nodes]
            if not {id(target) for target in targets}.isdisjoint(map(id, parts)):
                continue  # A child that inherits from the parent that lists it.
            real = [node for node, target in zip(nodes, targets, strict=True) if not _is_null(target)]
            if not real:
                return Schema(nullable=True, takes_null=True)
            has_null = len(real) < len(nodes)
            if _enums(parts):  # They rule out some of the constants to choose from.
                real = [node for node in real if _common(_enums([*parts, self._references.followed(node)]))] or real
            options = [self._read([*parts, node], depth, nesting + 1, (*chosen, id(part))) for node in real]
            schema = one_of([_marked(option, node, part) for option, node in zip(options, real, strict=True)])
            if has_null and all("null" in _types_in(other) for other in parts if _types_in(other)):
                schema = replace(schema, nullable=True, takes_null=True)
            return schema
        return None

    def _merged(self, parts: list[JsonObject], depth: int, nesting: int) -> Schema:
        said = parts[0] if len(parts) == 1 else dict(chain.from_iterable(part.items() for part in reversed(parts)))
        required = dict.fromkeys(
            name for part in parts for name in member(part, "required", list) if isinstance(name, str)
        )
        nodes: dict[str, list[Json]] = {}
        for part in parts:
            for name, node in member(part, "properties", dict).items():
                nodes.setdefault(name, []).append(node)
        self._spend(len(nodes) + len(required) + len(said) // 8 + len(member(said, "enum", list)) // 8)
        properties = {name: self._member(found, depth, is_required=name in required) for name, found in nodes.items()}
        elements = [part["items"] for part in parts if isinstance(part.get("items"), dict)]
        items = self._read(elements, depth, nesting + 1) if elements else None
        others = said.get("additionalProperties")
        if isinstance(others, dict):
            others = self._member([others], depth, is_required=False)

        typed = [types for part in parts if (types := _types_in(part))]
        if [None] in (enums := _enums(parts)):
            return Schema(nullable=True, takes_null=True)
        enum = _common(enums) or _common(enums[:1])
        types = [name for name in min(typed, key=len, default=()) if name in _TYPES] or _implied(said, enum)
        may_be_null = any("null" in types for types in typed) or True in (said.get("nullable"), said.get("x-nullable"))
        references = (reference for part in parts if (reference := member(part, "$ref", str)))
        return Schema(
            types=tuple(dict.fromkeys(types)),
            nullable=may_be_null and all("null" in one for one in typed) and all(None in one for one in enums),
            takes_null=may_be_null,
            properties=properties,
            required=tuple(required),
            others=others if isinstance(others, Schema | bool) else None,
            items=items,
            enum=enum,
            format=member(said, "format", str),
            pattern=_plain_pattern(member(said, "pattern", str)),
            limits=_limits(parts),
            default=said.get("default"),
            example=said.get("example", next(iter(member(said, "examples", list)), None)),
            description=member(said, "description", str),
            read_only=said.get("readOnly") is True,
            write_only=said.get("writeOnly") is True,
            name=next(references, "").rpartition("/")[2],
            whole=all(child.whole for child in [*properties.values(), items, others] if isinstance(child, Schema)),
        )

    def _member(self, nodes: list[Json], depth: int, *, is_required: bool) -> Schema:
        """An optional member that refers to what is not there takes any value, and is never made up."""
        if depth <= (_REQUIRED_DEPTH if is_required else 0):
            return CUT_OFF
        try:
            return self._read(nodes, depth - 1)
        except Unusable:
            if is_required:
                raise
            return CUT_OFF

    def _spend(self, steps: int) -> None:
        self._steps += steps
        timeouts.check()
        if self._steps > MAX_STEPS:
            raise TooLarge(
                f"The document's schemas expand to more than the limit of {MAX_STEPS:,} parts.",
                "Pick fewer operations with `include`.",
            )


def _types_in(part: JsonObject) -> list[str]:
    types = [name for name in member(part, "type", list) or [part.get("type")] if isinstance(name, str)][:8]
    return [*types, "null"] if types and part.get("nullable") is True else types


def _enums(parts: list[JsonObject]) -> list[list[Json]]:
    return [values for part in parts if (values := [part["const"]] if "const" in part else member(part, "enum", list))]


def _common(enums: list[list[Json]]) -> tuple[Json, ...]:
    first, *others = [[value for value in enum if isinstance(value, str | int | float)] for enum in enums] or [[]]
    shared = set(first).intersection(*others)
    return tuple(value for value in first if value in shared)


def _is_null(node: JsonObject) -> bool:
    return node.get("type") in ("null", ["null"]) or node.get("enum") == [None]


def _implied(said: JsonObject, enum: tuple[Json, ...]) -> list[str]:
    if "properties" in said or "additionalProperties" in said:
        return ["object"]
    if "items" in said:
        return ["array"]
    return ["string"] if said.get("type") == "file" or (enum and all(isinstance(one, str) for one in enum)) else []


def _plain_pattern(pattern: str) -> str:
    """Some documents write `/^[a-z]+$/i`, as JavaScript does. Taken at its word, nothing would match that."""
    if not (written := re.fullmatch(r"/(\^.*\$)/([a-z]{0,3})", pattern)):
        return pattern
    return written[1].replace("a-z", "a-zA-Z") if "i" in written[2] else written[1]


def _limits(parts: list[JsonObject]) -> dict[str, int | float]:
    limits: dict[str, int | float] = {}
    for part in parts:
        for word in sorted(part.keys() & _LIMITS):
            value: int | float = part[word]
            if type(value) not in (int, float) or abs(value) > 2**64 or (word == "multipleOf" and value <= 0):
                continue
            if word.endswith(("Length", "Items", "Properties")):
                value = max(int(value), 0)
            elif part.get(f"exclusive{word.title()}") is True:  # The spelling before OpenAPI 3.1.
                word = f"exclusive{word.title()}"
            limits[word] = (max if word in _LOWER else min)(value, limits.get(word, value))
    return limits


def _marked(option: Schema, node: Json, union: JsonObject) -> Schema:
    """With the value of its discriminator, where only the union tells it."""
    discriminator, reference = member(union, "discriminator", dict), member(node, "$ref", str)
    name = member(discriminator, "propertyName", str)
    if not reference or name not in option.properties or len(option.properties[name].enum) == 1:
        return option
    own = steps_of(reference)[-1:]
    values = [value for value, target in member(discriminator, "mapping", dict).items() if target in (reference, *own)]
    allowed = option.properties[name].enum
    if not (values := [value for value in values or own if not allowed or value in allowed]):
        return option
    return replace(option, properties={**option.properties, name: replace(option.properties[name], enum=tuple(values))})
