"""A twin's starting data: drawn from the seed, valid by the document, and with references that hold."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from random import Random

from sojourn import jsontext
from sojourn.jsontext import Json
from sojourn.sandbox.data.collection import MAX_RECORD_BYTES, Record
from sojourn.sandbox.tools.declared import id_formats
from sojourn.sandbox.twins import fields
from sojourn.sandbox.twins.inference.actions import first_state, is_state
from sojourn.sandbox.twins.inference.resources import KEY_WORDS, Link, Resource
from sojourn.sandbox.twins.reading.schema import Schema
from sojourn.sandbox.twins.sample_values import Sampler, allows
from sojourn.sandbox.twins.words import bare, first_of, singular, words

_RECORDS = 5
_CHILDREN = 2
_NO_REFERENCE = (("type",), ("status",), ("state",), ("name",), ("description",), ("message",), ("email",))
_MOST_CHILDREN = 10


def starting_data(
    resources: Sequence[Resource], given: Mapping[str, list[Record]], seed: int | str, now: datetime
) -> dict[str, list[Record]]:
    """For the collections that are not `given`. They refer to the given records too."""
    drawing = _Drawing(resources, given, Random(str(seed)), now)
    drawn = [resource for resource in resources if resource.collection not in given]
    for resource in drawn:
        drawing.records(resource)
    for resource in drawn:
        drawing.connect(resource)
    return {resource.collection: drawing.records(resource) for resource in drawn}


class _Drawing:
    def __init__(
        self, resources: Sequence[Resource], given: Mapping[str, list[Record]], random: Random, now: datetime
    ) -> None:
        self._random = random
        self._sampler = Sampler(random, now)
        self._records = {one: given[one.collection] for one in resources if one.collection in given}
        self._by_noun: dict[str, list[Resource]] = {}
        for resource in resources:
            self._by_noun.setdefault(bare(resource.noun), []).append(resource)
        self._places: dict[str, Json] = {}

    def records(self, resource: Resource) -> list[Record]:
        if resource not in self._records:
            made = self._records[resource] = []
            parent = next((link.parent for link in reversed(resource.home) if link.parent), None)
            each = 1 if resource.is_single else _CHILDREN if parent else _RECORDS
            above: Sequence[Record | None] = self.records(parent)[: _MOST_CHILDREN // each] if parent else [None]
            first_number, taken = self._random.randint(100, 900), set()
            for position, parent_record in enumerate(one for one in above for _ in range(each)):
                record = self._record(resource, position, first_number)
                self._place(record, resource, resource.home, parent, parent_record)
                key = jsontext.dump([record.get(field) for field in resource.key_fields])
                if key not in taken and all(_is_id(record.get(field)) for field in resource.key_fields):
                    taken.add(key)
                    made.append(record)
        return self._records[resource]

    def connect(self, resource: Resource) -> None:
        """Let each field that names another resource, such as `customer_id`, hold the id of one of its records."""
        linked = {link.field for link in resource.links.values()} | {resource.key}
        others = [link for link in resource.links.values() if link not in resource.home]
        targets = {
            name: target for name in resource.fields if name not in linked and (target := self._target(name, resource))
        }
        for position, record in enumerate(self.records(resource)):
            for link in others:
                found = self.records(link.parent) if link.parent else []
                self._place(record, resource, [link], link.parent, found[position % len(found)] if found else None)
            for name, target in targets.items():
                shared = [
                    (link.field, target.links[one].field) for one, link in resource.links.items() if one in target.links
                ]
                near = [one for one in self.records(target)[:50] if all(record.get(a) == one.get(b) for a, b in shared)]
                if name in record and (near := [one for one in near or self.records(target)[:50] if one is not record]):
                    record[name] = _referring(record[name], resource.fields[name], target, self._random.choice(near))

    def _record(self, resource: Resource, position: int, first_number: int) -> Record:
        schema = Schema(("object",), properties=resource.fields | resource.unseen)
        record: Record = self._sampler.value(schema, resource.noun)
        if len(jsontext.dump(record)) > MAX_RECORD_BYTES // 8:
            record = {name: value for name, value in record.items() if len(jsontext.dump(value)) < 200}
            record = dict(list(record.items())[:100])
        if position % 2 == 0:  # So that there is always something left to cancel or approve.
            states = {name: one for name, one in resource.fields.items() if is_state(name) and one.main.enum}
            record |= {name: first_state(one) for name, one in states.items()}
        if resource.is_single and not resource.home:
            return record | {resource.key: "current"}
        ids: Record = {}
        for field, id_format in fields.new_ids(resource).items():
            own = resource.key_schema if field == resource.key else resource.fields[field].main
            if own.enum:
                ids[field] = own.enum[position % len(own.enum)]
            elif id_format == id_formats.NUMBER:
                ids[field] = position + (
                    first_number if allows(own, first_number + 100) else int(own.limits.get("minimum", 1))
                )
            elif field == resource.key and (name := self._name(own, field, position, record)):
                ids[field] = name
            else:
                ids[field] = id_formats.new_id(id_format, resource.collection, position, self._random)
        return ids | record | ids

    def _name(self, schema: Schema, field: str, position: int, record: Record) -> str | None:
        """A key that people choose, in a form that a path can carry."""
        if "".join(words(field)[-1:]) not in ("name", "username", "slug", "login", "email", "date"):
            return None
        text = str(record.get(field) or self._sampler.value(schema, field))
        if not schema.format and "@" not in text:
            text = f"{'-'.join(words(text))}-{position + 1}"
        return text if allows(schema, text) else None

    def _place(
        self, record: Record, resource: Resource, links: Sequence[Link], parent: Resource | None, above: Record | None
    ) -> None:
        """Put the record under this parent, and so under whatever the parent is under."""
        for identity, link in resource.links.items():
            if link not in links:
                continue
            if parent and above and link.parent is parent:
                record[link.field] = above.get(parent.key)
            elif parent and above and identity in parent.links and parent.links[identity].field in above:
                record[link.field] = above[parent.links[identity].field]
            elif link.parent and (found := self.records(link.parent)):
                record[link.field] = found[0].get(link.parent.key)
            elif isinstance(identity, str):
                record[link.field] = self._places.setdefault(f"{identity} {link.schema.type}", self._somewhere(link))

    def _somewhere(self, link: Link) -> Json:
        """The one value that all records have for an argument that names no resource, such as an account."""
        schema = link.schema
        for value in (schema.example, schema.default, "acme" if not schema.format else None):
            if allows(schema, value) and _is_id(value):
                return value
        return self._sampler.value(schema, "id")

    def _target(self, field: str, resource: Resource) -> Resource | None:
        """`billing_customer_id` is a customer's, and `parent_id` one of the resource's own."""
        parts = words(singular(field))
        is_id = len(parts) > 1 and parts[-1] in KEY_WORDS[:7]
        if not is_id and resource.fields[field].is_scalar and (len(parts) > 1 or parts in _NO_REFERENCE):
            return None
        parts = parts[:-1] if is_id else parts
        if parts == ("parent",) and not resource.is_single:
            return resource
        for start in range(len(parts)):
            found = [one for one in self._by_noun.get("".join(parts[start:]), ()) if not one.is_single]
            if found := [one for one in found if one is not resource or start]:
                return max(found, key=lambda one: (len(one.links.keys() & resource.links.keys()), -len(one.home)))
        return None


def _referring(value: Json, schema: Schema, target: Resource, record: Record) -> Json:
    """The value, made to refer to this record: by its id, or as a short form of it."""
    if isinstance(value, list):
        return [_referring(element, schema.element, target, record) for element in value[:1]] + value[1:]
    if isinstance(value, dict) and first_of([target.key], value):
        members = schema.main.properties
        shared = [
            name
            for name in value
            if name in members and members[name].format == target.fields.get(name, members[name]).format
        ]
        return value | {name: record[name] for name in shared if allows(members[name], record.get(name))}
    record_id = record.get(target.key)
    fits = schema.main.format in ("", "int32", "int64", target.key_schema.format)
    return record_id if fits and allows(schema, record_id) else value


def _is_id(value: Json) -> bool:
    return type(value) is int or (isinstance(value, str) and 0 < len(value.strip()) <= 100 and "/" not in value)
