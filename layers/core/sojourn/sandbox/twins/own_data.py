"""The caller's own records in a twin. They are found under the API's paths, and shown as they were written."""

from collections.abc import Mapping, Sequence

from sojourn.errors import InvalidData
from sojourn.jsontext import Json
from sojourn.sandbox.create.record_ids import Source
from sojourn.sandbox.data.collection import as_integer
from sojourn.sandbox.tools.declared import placeholders, shaping
from sojourn.sandbox.tools.declared.spec import Declaration
from sojourn.sandbox.twins.inference.resources import Resource
from sojourn.sandbox.twins.reading.schema import Schema
from sojourn.sandbox.twins.words import bare, singular
from sojourn.validation import listed, suggestion


def by_collection(given: Mapping[str, Source], resources: Sequence[Resource]) -> dict[str, Source]:
    """Each stands in for the collection of the same name, in the singular or the plural."""
    own: dict[str, Source] = {}
    for name, source in given.items():
        resource = _resource_for(name, source, resources)
        if earlier := own.get(resource.collection):
            raise InvalidData(
                f"{earlier.origin} and {source.origin} both stand for {resource.collection!r}.", "Join them into one."
            )
        _check_parents(source, resource)
        own[resource.collection] = _with_typed_ids(source, resource)
    return own


def showing(tool: Declaration, records: list[Json]) -> Declaration:
    """The tool, with a `shape` that lets these records through even where the document would not."""
    if tool.shape is None or tool.returns:
        return tool
    results = [[record] for record in records] if tool.op == "search" else records
    answers = [placeholders.filled_or({}, tool.answer or "$result", {"result": result}) for result in results]
    return tool.model_copy(update={"shape": shaping.widened(tool.shape, answers)})


def _resource_for(name: str, source: Source, resources: Sequence[Resource]) -> Resource:
    named = [one for one in resources if one.collection == name]
    if found := named or [one for one in resources if bare(singular(one.collection)) == bare(singular(name))]:
        return found[0]
    names = [one.collection for one in resources]
    raise InvalidData(
        f"{source.origin}: the twin has no collection {name[:64]!r}.{suggestion(name, names)}",
        f"Name it after one of: {listed(names)}.",
    )


def _check_parents(source: Source, resource: Resource) -> None:
    for link in resource.home:
        for index, record in enumerate(source.each):
            if isinstance(record, dict) and record.get(link.field) is None:
                raise InvalidData(
                    f"{source.origin}, row {source.row(index)}: without `{link.field}`, no path leads to it.",
                    "Add that field. `sojourn twin` shows each collection with sample records.",
                )


def _with_typed_ids(source: Source, resource: Resource) -> Source:
    """A CSV file gives the id 7 as a number. Where the API's ids are text, "7" would not find its children."""
    ids = {link.field: link.schema for link in resource.links.values()} | {resource.key: resource.key_schema}

    def typed(record: Json) -> Json:
        if not isinstance(record, dict):
            return record
        return record | {field: _typed_id(record[field], ids[field]) for field in ids.keys() & record.keys()}

    if isinstance(source.records, dict):
        return source._replace(records={key: typed(record) for key, record in source.records.items()})
    return source._replace(records=list(map(typed, source.records))) if isinstance(source.records, list) else source


def _typed_id(value: Json, schema: Schema) -> Json:
    if schema.type == "string" and type(value) is int:
        return str(value)
    if schema.type == "integer" and isinstance(value, str) and (number := as_integer(value)) is not None:
        return number
    return value
