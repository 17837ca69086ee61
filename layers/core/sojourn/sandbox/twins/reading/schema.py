"""A schema with its dialect, references and `allOf` gone: finite, and cut off where it is recursive or very deep."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from sojourn.jsontext import Json

SCALARS = ("string", "integer", "number", "boolean")


@dataclass(frozen=True, eq=False)
class Schema:
    types: tuple[str, ...] = ()
    """Without "null". None at all allows any value."""
    nullable: bool = False
    takes_null: bool = False
    """Also where the document says so in a way that a strict validator would not accept."""
    properties: Mapping[str, Schema] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    others: Schema | bool | None = None
    """`additionalProperties`."""
    items: Schema | None = None
    options: tuple[Schema, ...] = ()
    """`oneOf` and `anyOf`. Each has everything that stood beside them, and no options of its own."""
    enum: tuple[Json, ...] = ()
    format: str = ""
    pattern: str = ""
    limits: Mapping[str, int | float] = field(default_factory=dict)
    """By their keywords in JSON Schema 2020-12."""
    default: Json = None
    example: Json = None
    description: str = ""
    read_only: bool = False
    write_only: bool = False
    name: str = ""
    """The last step of the `$ref` that led here."""
    whole: bool = True
    """Nothing of it, or below it, was cut off."""

    @property
    def main(self) -> Schema:
        return self.options[0] if self.options else self

    @property
    def type(self) -> str | None:
        return next(iter(self.main.types), None)

    @property
    def is_scalar(self) -> bool:
        return self.type in SCALARS

    @cached_property
    def members(self) -> Mapping[str, Schema]:
        """The properties of all its options."""
        found: dict[str, list[Schema]] = {}
        for option in self.options:
            for name, schema in option.properties.items():
                found.setdefault(name, []).append(schema)
        return {name: one_of(schemas) for name, schemas in found.items()} if self.options else self.properties

    @cached_property
    def always_required(self) -> frozenset[str]:
        return frozenset.intersection(*(frozenset(option.required) for option in self.options or [self]))

    @cached_property
    def least_values(self) -> int:
        """In the smallest value that it allows."""
        if self.options:
            return min(option.least_values for option in self.options)
        members = sum(self.properties.get(name, ANY).least_values for name in self.required)
        return 1 + members + (int(self.limits.get("minItems", 0)) * self.items.least_values if self.items else 0)

    @property
    def element(self) -> Schema:
        return self.main.items or ANY


ANY = Schema()
CUT_OFF = Schema(whole=False)
TEXT = Schema(("string",))


def one_of(schemas: list[Schema]) -> Schema:
    """Alternatives of which all are constants make an enum, and a single one stands for itself."""
    options = list(dict.fromkeys(option for schema in schemas for option in schema.options or [schema]))
    first = options[0]
    if all(option.enum and option.types == first.types for option in options):
        return replace(first, enum=tuple(dict.fromkeys(value for option in options for value in option.enum)))
    if all(option.is_scalar and _rules(option) == _rules(first) for option in options[1:]):
        return first
    return Schema(
        options=tuple(options),
        nullable=any(option.nullable for option in options),
        takes_null=any(option.takes_null for option in options),
        read_only=all(option.read_only for option in options),
        description=first.description,
        whole=all(option.whole for option in options),
    )


def of_example(value: Json, depth: int = 6) -> Schema:
    """What an example tells of an answer for which the document has no schema."""
    if isinstance(value, dict) and depth:
        return Schema(("object",), properties={name: of_example(part, depth - 1) for name, part in value.items()})
    if isinstance(value, list) and depth:
        return Schema(("array",), items=of_example(value[0], depth - 1) if value else None)
    kind = {str: "string", bool: "boolean", int: "integer", float: "number"}.get(type(value))
    return Schema((kind,), example=value) if kind else Schema(nullable=True)


def _rules(schema: Schema) -> tuple[object, ...]:
    return schema.types, schema.enum, schema.format, schema.pattern, schema.limits, schema.nullable
