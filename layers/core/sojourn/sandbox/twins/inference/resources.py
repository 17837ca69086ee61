"""Resources, the kinds of record that an API keeps, and plans: what one operation does to one of them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sojourn.jsontext import JsonObject
from sojourn.sandbox.twins.reading.operation import ApiOperation, Parameter
from sojourn.sandbox.twins.reading.schema import TEXT, Schema
from sojourn.sandbox.twins.words import bare, first_of, snake, unused, words

ATTRIBUTES = "attributes"
ID_WORDS = ("id", "uuid", "sid", "gid", "uid", "guid")
KEY_WORDS = (*ID_WORDS, "key", "number", "slug", "code", "token", "identifier", "name")


class AddressPart(NamedTuple):
    """An argument that says where a record lies, and the resource whose id it is, if the API shows that one."""

    parameter: Parameter
    resource: Resource | None

    @property
    def identity(self) -> Resource | str:
        return self.resource or bare(self.parameter.wire_name)


class Link(NamedTuple):
    """The field in which a record keeps one part of its address."""

    field: str
    parent: Resource | None
    schema: Schema


@dataclass(eq=False)
class Resource:
    noun: str
    collection: str = ""
    fields: dict[str, Schema] = field(default_factory=dict)
    """As the API shows them. Where it does not, as it takes them."""
    unseen: dict[str, Schema] = field(default_factory=dict)
    """What a create takes, and a list can be asked for, though no answer shows it."""
    is_documented: bool = False
    called: list[str] = field(default_factory=list)
    """The words in the names of its schemas."""
    key: str = "id"
    key_schema: Schema = TEXT
    key_given_as: str | None = None
    """The argument in which a create may bring the key."""
    key_is_chosen: bool = False
    """By the caller, like a name. Such a key is unique only among the children of one parent."""
    is_single: bool = False
    """There is one for each parent, such as its settings."""
    links: dict[Resource | str, Link] = field(default_factory=dict)
    home: list[Link] = field(default_factory=list)
    """The links that every record has, outermost first."""

    @property
    def key_fields(self) -> list[str]:
        above = [link.field for link in self.home]
        if self.is_single:
            return above or [self.key]
        return [*above, self.key] if self.key_is_chosen else [self.key]

    @property
    def attributes(self) -> Resource | None:
        """Where a record keeps most of its fields one level down, as in JSON:API, that level."""
        inner = self.fields.get(ATTRIBUTES)
        if inner is None or not inner.main.properties:
            return None
        return Resource(self.noun, fields=dict(inner.main.properties), is_documented=True, key="")

    def learn(self, schemas: Iterable[Schema]) -> None:
        """The fields of these forms of a record. Of alternatives, new records take the first."""
        for schema in schemas:
            self.is_documented |= bool(schema.members)
            self.called += words(schema.name)
            self.fields |= {name: found for name, found in schema.main.properties.items() if name not in self.fields}

    def choose_key(self, parameter: Parameter | None, written: Mapping[str, Schema], outer: Iterable[str] = ()) -> None:
        """The field that this argument names: `id` for `petId`, or `username` for `{username}`.

        `written` are the fields that a create takes, and `outer` the arguments that name parents.
        """
        name = parameter.wire_name if parameter else "id"
        name = "id" if {"id", "or"} <= set(words(name)) else name  # The other is among `other_names`.
        parts = words(name)
        own_words = [word for word in parts if word not in words(self.noun)] or list(parts)
        endings = [name, "_".join(own_words), *parts[-1:], *("_".join(parts[n:]) for n in range(1, len(parts)))]
        by_id = [*ID_WORDS, *(f"{self.noun}_{word}" for word in ID_WORDS), f"{self.noun.rpartition('_')[2]}_id"]
        shown, given = _may_be_keys(self.fields), _may_be_keys(written)
        is_id = not parts or parts[-1] in ID_WORDS
        other_ids = [one for one in shown if words(one)[1:] == ("id",) and not first_of([one], outer)]
        key = (
            first_of([*endings[:1], f"{self.noun}_{name}", *endings[1:]], shown)
            or (None if is_id else first_of(endings, given))
            or first_of(by_id, shown)
            or first_of([name], given)
            or (next((one for one in other_ids if not first_of([one], given)), None) if is_id else None)
            or (first_of([f"{word}_id" for word in self.called], other_ids) if is_id else first_of(KEY_WORDS, shown))
        )
        key = key or first_of(("key", "identifier", "number"), [] if first_of(ID_WORDS, self.fields) else shown)
        self.key = key or unused(own_words[-1] if own_words and not is_id else "id", self.fields)
        self.key_given_as = first_of([self.key, *([name] if len(parts) > 1 else [])], given)
        known = shown.get(self.key) or given.get(self.key) or (parameter.schema if parameter else TEXT)
        self.key_schema = known.main if known.type in ("string", "integer", "number") else TEXT
        if parameter and self.key_schema.type == "string" and not _has_form(self.key_schema):
            self.key_schema = _in_the_form_of(parameter.schema.main, self.key_schema)
        self.key_is_chosen = self.key_given_as is not None and bare(self.key_given_as) not in ID_WORDS

    def other_names(self, parameter: Parameter) -> list[str]:
        """The fields besides the key by which this argument may name a record, as `{id_or_slug}` says of itself."""
        texts = [name for name, schema in self.fields.items() if schema.type == "string" and name != self.key]
        said = [
            word for word in words(parameter.wire_name) if word in ("name", "slug", "key", "login", "username", "email")
        ]
        return [name for word in [*said, "unique_name"] if (name := first_of([word], texts))][:4]

    def link(self, part: AddressPart) -> Link:
        if part.identity not in self.links:
            parent, name = part.resource, part.parameter.wire_name
            schema = parent.key_schema if parent else part.parameter.schema
            wanted = [f"{parent.noun}_{word}" for word in (parent.key, *ID_WORDS, "")] if parent else []
            wanted = wanted if bare(name) in KEY_WORDS else [name, *wanted]
            taken = {*(link.field for link in self.links.values()), *([] if self.is_single else [self.key])}
            fitting = [one for one, found in _may_be_keys(self.fields).items() if found.type == schema.type]
            found = first_of(wanted, [one for one in fitting if one not in taken])
            own = unused(snake(next(iter(wanted), f"parent_{name}")) or "parent", [*self.fields, *taken])
            self.links[part.identity] = Link(found or own, parent, schema)
        return self.links[part.identity]


@dataclass(frozen=True)
class Plan:
    operation: ApiOperation
    op: Literal["search", "create", "get", "update", "delete", "fixed"]
    resource: Resource | None = None
    steps: Sequence[AddressPart] = ()
    key: Parameter | None = None
    may_create: bool = False
    """The record need not be there yet."""
    effect: JsonObject = field(default_factory=dict)
    """What an action sets besides its arguments, as a template."""
    many: Parameter | None = None
    """The list of which a create makes one record for each element."""
    append_to: str | None = None
    reason: str | None = None
    """Why it is canned."""


def _may_be_keys(fields: Mapping[str, Schema]) -> dict[str, Schema]:
    return {
        name: schema
        for name, schema in fields.items()
        if schema.type in ("string", "integer", "number", None) and "." not in name and len(name) < 100
    }


def _has_form(schema: Schema) -> bool:
    return bool(schema.format or schema.pattern or schema.enum)


def _in_the_form_of(argument: Schema, own: Schema) -> Schema:
    """An id must also pass as the argument, of which the document may say more."""
    if argument.type in ("integer", "number"):
        return Schema(("string",), pattern="^[0-9]{7}$")
    return argument if _has_form(argument) or (own.example is None and not own.limits) else own
