"""Running a declared tool: one operation on one collection, and an answer made from its result."""

import re
from random import Random

from sojourn.errors import ToolError
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.data import paths
from sojourn.sandbox.data.collection import Record, id_from
from sojourn.sandbox.data.records import Records, not_found
from sojourn.sandbox.data.search import Search
from sojourn.sandbox.data.where import Where, operations
from sojourn.sandbox.tools.arguments import decoded, defaults_of
from sojourn.sandbox.tools.declared import client_secrets, id_formats, json_patch, placeholders, schema_limits, shaping
from sojourn.sandbox.tools.declared.pages import Listing
from sojourn.sandbox.tools.declared.placeholders import ABSENT, filled, filled_or
from sojourn.sandbox.tools.declared.spec import Declaration, IdTemplate, Lookup, Sorting, Template
from sojourn.sandbox.tools.function import invalid_arguments

MAX_EACH = 100
SORT_TERM = re.compile(r"([-+]?)(.*?)(?:[ :._](asc|desc))?", re.IGNORECASE | re.DOTALL)

_ID_ATTEMPTS = 1000


class DeclaredTool:
    def __init__(self, spec: Declaration) -> None:
        self.spec = spec

    @property
    def definition(self) -> JsonObject:
        return self.spec.definition

    @property
    def is_canned(self) -> bool:
        return self.spec.op == "fixed"

    def may_write(self, collection: str, path: str) -> bool:
        """An argument may be an object with any fields."""
        spec, steps = self.spec, path.split(".")
        if spec.collection != collection:
            return False
        above = [".".join(steps[:depth]) for depth in range(1, len(steps))]
        return any(
            isinstance(template, str)
            or paths.values_at(template, path)
            or any(placeholders.name_in(value) for start in above for value in paths.values_at(template, start))
            for template in (spec.record, spec.defaults, spec.new_ids, spec.changes, spec.append, spec.patch)
        )

    def run(self, records: Records, arguments: JsonObject) -> Json:
        spec = self.spec
        result = _Run(spec, records, self._values(records, arguments)).answer()
        if spec.output_schema and (fault := schema_limits.fault_in_result(result, spec.output_schema)):
            raise ToolError(
                f"The tool's result does not fit its own `outputSchema`, so nothing was changed: {fault}",
                code="invalid_result",
            )
        return result

    def _values(self, records: Records, arguments: JsonObject) -> JsonObject:
        """What the placeholders stand for."""
        schema = self.spec.argument_schema
        arguments = decoded(arguments, schema)
        if fault := schema_limits.fault_in(arguments, schema, formats=self.spec.http is not None):
            raise invalid_arguments(fault, schema)
        times = {} if "now" in schema.get("properties", ()) else placeholders.times(records.now)
        return {**defaults_of(schema), **arguments, **times}


class _Run:
    def __init__(self, spec: Declaration, records: Records, values: JsonObject, place: int = 0) -> None:
        """`place` counts the records that this call has made before."""
        self._place = place
        self._spec = spec
        self._records = records
        self._values = values
        self._collection = spec.collection or ""

    def answer(self) -> Json:
        spec = self._spec
        for name, lookup in (spec.look_up or {}).items():
            self._values = self._values | self._looked_up(name, lookup)
        for parent in spec.parents or ():
            if self._found(parent.collection, parent_id := self._id(parent.id), parent.where) is None:
                raise not_found(parent.collection, parent_id)
        if spec.op == "fixed":
            made: JsonObject = {"result": {}}
        elif spec.op == "search":
            made = self._search()
        elif spec.op == "create":
            made = {"result": self._create_each() if spec.each else self._create_given()}
        else:
            made = {"result": self._narrowed(self._one())}
        answer = made["result"] if spec.answer is None else filled_or({}, spec.answer, self._values | made)
        return answer if spec.shape is None else shaping.fitted(answer, spec.shape)

    def _looked_up(self, name: str, lookup: Lookup) -> JsonObject:
        if name not in self._values:
            return {}
        where, given = Where(_conditions(lookup.where, self._values)), str(self._values[name])
        if self._records.collection(lookup.collection).key == lookup.by[:1] and self._records.has(
            lookup.collection, given
        ):
            return {name: self._records.get(lookup.collection, given)[lookup.by[0]]}  # Without reading them all.
        rows = [row for row in self._records.rows(lookup.collection).values() if where.matches(row)]
        named = (row for field in lookup.by for row in rows if row.get(field) is not None and str(row[field]) == given)
        return {name: row.get(lookup.by[0])} if (row := next(named, None)) else {}

    def _search(self) -> JsonObject:
        spec, rows = self._spec, self._records.rows(self._collection)
        given = {name: value for name, value in self._values.items() if spec.wildcard is None or value != spec.wildcard}
        terms, backwards = self._order(spec.sort or Sorting())
        text = str(filled_or("", spec.text, self._values))
        ids = Search(self._collection, _conditions(spec.where, given), text, terms).ids(rows)
        if not ids and spec.otherwise:
            raise ToolError(spec.otherwise)
        listing = Listing(
            self._records.collection(self._collection), ids[:: -1 if backwards else 1], not (terms or backwards)
        )
        # Links to other pages repeat the arguments, and are traced.
        values = client_secrets.masked(self._values, spec) if spec.http else self._values
        page, facts = listing.page(spec.paging, spec.http, values)
        return {"result": [self._narrowed(rows[record_id]) for record_id in page], "paging": facts}

    def _order(self, sort: Sorting) -> tuple[list[str], bool]:
        """The terms to sort by, from "name", "-name" or "name desc"; with none, whether the newest comes first."""
        descending = str(filled_or("", sort.direction, self._values)).lower().startswith("desc")
        given = filled_or([], sort.by, self._values)
        terms = []
        for term in (given if isinstance(given, list) else str(given).split(","))[:5]:
            match = SORT_TERM.fullmatch(str(term).strip()[: paths.MAX_PATH_LENGTH])
            if match and match[2]:
                terms.append("-" * (descending or match[1] == "-" or (match[3] or "").lower() == "desc") + match[2])
        return terms, descending and not terms

    def _create_each(self) -> list[Json]:
        elements = filled_or([], self._spec.each, self._values)
        if not isinstance(elements, list) or len(elements) > MAX_EACH:
            name = str(self._spec.each)[1:]
            raise ToolError(f"`{name}` should be a list of at most {MAX_EACH} records.", code="invalid_arguments")
        return [
            _Run(self._spec, self._records, self._values | {"each": element}, place)._create_given()
            for place, element in enumerate(elements)
        ]

    def _create_given(self) -> Json:
        return self._narrowed(self._create(self._object(self._spec.record)))

    def _create(self, given: Record) -> Record:
        record = paths.merged(self._object(self._spec.defaults), given)
        wanted = {field: form for field, form in (self._spec.new_ids or {}).items() if record.get(field) is None}
        new_ids = {field: self._new_id(field, form) for field, form in wanted.items()}
        record_id = self._records.create(self._collection, new_ids | record | new_ids, reuse_id=self._spec.reuse_ids)
        return self._records.get(self._collection, record_id)

    def _new_id(self, field: str, id_format: str) -> str | int:
        records, collection = self._records, self._records.collection(self._collection)
        if id_format == id_formats.NUMBER:
            if collection.key == [field] and collection.integer_ids:
                return records.new_id(collection.name)
            rows = [*records.rows(collection.name).values()]
            rows += [change["before"] or {} for change in records.snapshot.touched(collection).values()]
            return max((row[field] for row in rows if type(row.get(field)) is int), default=0) + 1
        first = collection.count + len(records.snapshot.touched(collection)) + self._place
        for position in range(first, first + _ID_ATTEMPTS):
            random = Random(f"{records.seed} {collection.name} {field} {position}")
            new_id = id_formats.new_id(id_format, collection.name, position, random)
            if collection.key != [field] or not records.has(collection.name, new_id):
                return new_id
        raise ToolError(f"The format of `{field}` has no id left.", code="duplicate_id")

    def _one(self) -> Record:
        """Get, update or delete. With `defaults`, a record that is not there yet counts as having those."""
        spec, record_id = self._spec, self._id(self._spec.id)
        record = self._found(self._collection, record_id, spec.where)
        if record is None and spec.defaults is not None and not self._records.has(self._collection, record_id):
            if spec.op == "get":
                return self._key_from(spec.id) | self._object(spec.defaults)
            record = self._create(self._key_from(spec.id))
        if record is None:
            if spec.otherwise and spec.require is None:
                raise ToolError(spec.otherwise)
            raise not_found(self._collection, record_id)
        if not Where(required := _conditions(spec.require, self._values)).matches(record):
            raise ToolError(spec.otherwise or f"The record does not meet the condition on {', '.join(required)}.")
        if spec.op == "update":
            return self._records.put(self._collection, record_id, self._changed(record))
        if spec.op == "delete":
            self._records.delete(self._collection, record_id)
        return record

    def _changed(self, record: Record) -> Record:
        spec = self._spec
        if spec.patch:
            record = json_patch.patched(record, filled_or([], spec.patch, self._values))
        changes = self._object(spec.changes)
        merging = {field: changes[field] for field in changes if spec.merge is True or field in (spec.merge or ())}
        merged: Record = paths.merged(record, merging)
        record = merged | {field: changes[field] for field in changes if field not in merging}
        for field, added in self._object(spec.append).items():
            if not isinstance(held := record.get(field) or [], list):
                raise ToolError(f"The record's `{field}` is not a list, so nothing can be added to it.")
            record = record | {field: held + (added if isinstance(added, list) else [added])}
        return record

    def _found(self, collection: str, record_id: str, where: JsonObject | None) -> Record | None:
        if not self._records.has(collection, record_id):
            return None
        record = self._records.get(collection, record_id)
        return record if Where(_conditions(where, self._values)).matches(record) else None

    def _id(self, template: IdTemplate | None) -> str:
        try:
            return id_from(self._id_values(template))
        except ValueError as cause:
            raise ToolError(f"The id {cause}.", code="invalid_arguments") from None

    def _key_from(self, template: IdTemplate | None) -> Record:
        return dict(zip(self._records.collection(self._collection).key, self._id_values(template), strict=True))

    def _id_values(self, template: IdTemplate | None) -> list[Json]:
        return [
            filled_or(None, part, self._values) for part in (template if isinstance(template, list) else [template])
        ]

    def _object(self, template: Template) -> JsonObject:
        value = filled(template or {}, self._values)
        if value is ABSENT:
            return {}
        if not isinstance(value, dict):
            raise ToolError(f"`{template[1:]}` should be an object.", code="invalid_arguments")
        return value

    def _narrowed(self, record: Record) -> Json:
        return paths.picked(record, self._spec.returns)


def _conditions(template: JsonObject | None, values: JsonObject) -> JsonObject:
    """Operators are settled before arguments go in, so an argument is always a value and never an operator."""
    explicit = {path: dict(operations(path, wanted)) for path, wanted in (template or {}).items()}
    return dict(filled_or({}, explicit, values))
