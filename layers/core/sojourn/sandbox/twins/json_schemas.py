"""Schemas written out again, without `$ref` and within the limits of a declared tool."""

from collections.abc import Sequence
from datetime import datetime
from random import Random

from sojourn import jsontext
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.tools.declared.schema_limits import FORMATS, MAX_PATTERNS, MAX_SUBSCHEMAS, pattern_matches
from sojourn.sandbox.twins.reading.operation import Parameter
from sojourn.sandbox.twins.reading.schema import ANY, Schema
from sojourn.sandbox.twins.sample_values import Sampler, allows

_DEPTHS = (8, 5, 4, 3, 2, 1)
_SHAPE_PARTS = 600
_MAX_ENUM = 300
_DESCRIPTION_LENGTHS = (400, 160)  # Of an argument, and of a member of one.
_SHAPING = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")


class _TooBig(Exception):
    pass


def input_schema(parameters: Sequence[Parameter], *, closed: bool) -> JsonObject:
    """As deep as fits. Below that, any value of the right type passes."""
    for depth in (*_DEPTHS, 0):
        writer = _ArgumentWriter(MAX_SUBSCHEMAS - 10, depth)
        try:
            properties = {parameter.name: writer.written(parameter.schema, 0) for parameter in parameters}
        except _TooBig:
            continue
        required = [parameter.name for parameter in parameters if parameter.required]
        schema: JsonObject = {"type": "object", "properties": properties}
        return (
            schema | ({"required": required} if required else {}) | ({"additionalProperties": False} if closed else {})
        )
    raise AssertionError("An operation has fewer parameters than a schema may have parts.")


def shape(schema: Schema, now: datetime) -> JsonObject | None:
    for depth in _DEPTHS:
        try:
            return _ShapeWriter(_SHAPE_PARTS, depth, now).written(schema, 0, required=True)
        except _TooBig:
            continue
    return None


class _Writer:
    def __init__(self, room: int, depth: int) -> None:
        self._room = room
        self._depth = depth

    def _spend(self, parts: int = 1) -> None:
        self._room -= parts
        if self._room < 0:
            raise _TooBig

    def _typed(self, schema: Schema, nullable: bool) -> JsonObject:
        types = [*schema.types, *["null"] * (nullable and bool(schema.types))]
        node: JsonObject = {"type": types if len(types) > 1 else types[0]} if types else {}
        if 0 < len(schema.enum) <= _MAX_ENUM and all(len(str(value)) < 200 for value in schema.enum):
            node["enum"] = [*schema.enum, *[None] * nullable]
        return node | ({"format": schema.format} if schema.format in FORMATS and "string" in types else {})


class _ArgumentWriter(_Writer):
    _patterns = 0

    def written(self, schema: Schema, level: int) -> JsonObject:
        self._spend()
        node = self._typed(schema, schema.takes_null)
        notes = [" ".join(schema.description[:1000].split())[: (*_DESCRIPTION_LENGTHS, 0)[min(level, 2)]]]
        if level < self._depth:
            node |= self._parts(schema, level)
        node |= {word: limit for word, limit in schema.limits.items() if word != "multipleOf" or isinstance(limit, int)}
        if 0 < len(schema.pattern) <= 1000:
            if self._patterns < MAX_PATTERNS and pattern_matches(schema.pattern, "") is not None:
                self._patterns += 1
                node["pattern"] = schema.pattern
            else:
                notes.append(f"Should match {schema.pattern}")
        if allows(schema, schema.default):
            node["default"] = schema.default
        return node | ({"description": text} if (text := " ".join(notes).strip()) else {})

    def _parts(self, schema: Schema, level: int) -> JsonObject:
        if schema.options:
            options = [self.written(option, level + 1) for option in schema.options]
            self._spend()
            return {"anyOf": options + [{"type": "null"}] * schema.takes_null}
        node: JsonObject = {}
        if writable := {name: found for name, found in schema.properties.items() if not found.read_only}:
            self._spend()
            node["properties"] = {name: self.written(found, level + 1) for name, found in writable.items()}
        if required := [name for name in schema.required if not schema.properties.get(name, ANY).read_only]:
            node["required"] = required
        if isinstance(schema.others, Schema):
            node["additionalProperties"] = self.written(schema.others, level + 1)
        elif schema.others is False and len(writable) == len(schema.properties):
            node["additionalProperties"] = False
        if "array" in schema.types:
            node["items"] = self.written(schema.element, level + 1)
        return node


class _ShapeWriter(_Writer):
    def __init__(self, room: int, depth: int, now: datetime) -> None:
        super().__init__(room, depth)
        self._now = now

    def written(self, schema: Schema, level: int, *, required: bool = False, name: str = "") -> JsonObject:
        self._spend()
        node = self._typed(schema, schema.nullable)
        node |= {word: schema.limits[word] for word in _SHAPING if word in schema.limits}
        if 0 < len(schema.pattern) <= 1000 and pattern_matches(schema.pattern, "") is not None:
            node["pattern"] = schema.pattern
        is_cut = level >= self._depth and bool(schema.options or schema.properties or schema.items)
        if not is_cut:
            node |= self._parts(schema, level)
        if required and (filler := self._filler(schema, name, is_cut)) is not None:
            self._spend(len(jsontext.dump(filler)) // 100)
            node["default"] = filler
        return node

    def _parts(self, schema: Schema, level: int) -> JsonObject:
        if schema.options:
            first, *others = schema.options
            options = [self.written(first, level + 1, required=True), *(self.written(one, level + 1) for one in others)]
            return {"anyOf": [{"type": "null"}] * schema.nullable + options}
        node: JsonObject = {}
        if shown := {name: found for name, found in schema.properties.items() if not found.write_only}:
            node["properties"] = {
                name: self.written(found, level + 1, required=name in schema.required, name=name)
                for name, found in shown.items()
            }
        if required := [name for name in schema.required if not schema.properties.get(name, ANY).write_only]:
            node["required"] = required
        if isinstance(schema.others, Schema):
            node["additionalProperties"] = self.written(schema.others, level + 1)
        elif schema.others is False:
            node["additionalProperties"] = False
        if schema.items:
            node["items"] = self.written(schema.items, level + 1)
        return node

    def _filler(self, schema: Schema, name: str, is_cut: bool) -> Json:
        """For a required member that a record lacks, where an empty value would not do."""
        if allows(schema, schema.default):
            return schema.default
        if schema.nullable or (0 < len(schema.enum) <= _MAX_ENUM and allows(schema, schema.enum[0])):
            return None
        if schema.is_scalar and not schema.options:
            empty = {"string": "", "boolean": False}.get(str(schema.type), 0)
            needs_value = bool(schema.type == "string" and schema.format) or not allows(schema, empty)
        else:
            needs_value = is_cut or bool(schema.limits.get("minItems") or schema.limits.get("minProperties"))
        return Sampler(Random(name), self._now).value(schema, name, depth=0) if needs_value else None
