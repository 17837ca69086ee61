"""The six tools of a sandbox that is made from the caller's own data."""

from typing import Annotated

from pydantic import Field

from sojourn.jsontext import JsonObject
from sojourn.sandbox.data.paths import MAX_PATH_LENGTH
from sojourn.sandbox.data.records import Id, Records
from sojourn.sandbox.data.search import Search
from sojourn.sandbox.scenario import Scenario

scenario = Scenario("A private set of JSON records. Start with list_collections to see what there is.")

Name = Annotated[str, Field(description="The collection's name, as list_collections gives it.")]
RecordId = Annotated[Id, Field(description="The record's id, exactly as search_records gives it.")]
Path = Annotated[str, Field(max_length=MAX_PATH_LENGTH)]

_WHERE = (
    'Conditions that must all hold, by dotted path: {"status": "open", "address.city": {"in": ["Oslo", "Rome"]}}. '
    "Operators: eq, ne, lt, lte, gt, gte, in, contains (part of a text, or element of an array), exists. "
    "A path matches any element of an array, and * in a path any member of an object."
)


@scenario.tool(read_only=True)
def list_collections(records: Records) -> JsonObject:
    """List the collections, each with its key field, the fields of its records and their number."""
    collections = {}
    for name, collection in records.snapshot.collections.items():
        rows = records.rows(name)
        fields = list(dict.fromkeys(field for record in rows.values() for field in record))
        collections[name] = {"key": collection.shown_key, "fields": fields, "count": len(rows)}
    return {"collections": collections}


@scenario.tool(read_only=True)
def search_records(
    records: Records,
    collection: Name,
    where: Annotated[JsonObject | None, Field(description=_WHERE)] = None,
    text: Annotated[
        str, Field(max_length=500, description="Words that must all occur somewhere in the record, in any letter case.")
    ] = "",
    sort: Annotated[
        Path | Annotated[list[Path], Field(max_length=5)] | None,
        Field(description='A path, or several, to sort by; "-total" is descending. By id if left out.'),
    ] = None,
    fields: Annotated[
        list[Path] | None, Field(max_length=50, description="Return only these paths of each record.")
    ] = None,
    limit: Annotated[int, Field(ge=1, le=200, description="The most records on this page.")] = 20,
    after: Annotated[str | None, Field(description="The `next` of the previous page of this same search.")] = None,
) -> JsonObject:
    """Find records. `total` counts all matches; while `next` is not null, pass it as `after` to get more of them."""
    search = Search(collection, where or {}, text, [sort] if sort and isinstance(sort, str) else list(sort or []))
    return search.page(records, fields or [], limit, after)


@scenario.tool(read_only=True)
def get_record(records: Records, collection: Name, id: RecordId) -> JsonObject:
    """Get one record by its id."""
    return _row(records, collection, id)


@scenario.tool()
def create_record(
    records: Records,
    collection: Name,
    record: Annotated[JsonObject, Field(description="The new record. Leave out its key field to get a new id.")],
) -> JsonObject:
    """Add a record to a collection."""
    return _row(records, collection, records.create(collection, record))


@scenario.tool()
def update_record(
    records: Records,
    collection: Name,
    id: RecordId,
    changes: Annotated[
        JsonObject, Field(description="The fields to set. Objects are merged, arrays are replaced, null is stored.")
    ],
    unset: Annotated[list[Path] | None, Field(max_length=50, description="Dotted paths of fields to remove.")] = None,
) -> JsonObject:
    """Change some fields of a record and leave the rest as they are. Returns the whole record."""
    records.update(collection, id, changes, unset or ())
    return _row(records, collection, id)


@scenario.tool()
def delete_record(records: Records, collection: Name, id: RecordId) -> JsonObject:
    """Delete a record."""
    records.delete(collection, id)
    return {"id": records.collection(collection).shown(str(id))}


def _row(records: Records, collection: str, record_id: Id) -> JsonObject:
    return {"id": records.collection(collection).shown(str(record_id)), "record": records.get(collection, record_id)}
