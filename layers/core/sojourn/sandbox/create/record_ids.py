"""From the data that a caller brings to collections with settled ids."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sojourn.errors import AmbiguousData, InvalidData, TooLarge
from sojourn.jsontext import Json
from sojourn.sandbox.data.collection import Keyed, Record, Rows, id_from, is_whole
from sojourn.validation import listed, suggestion

Keys = Mapping[str, str | list[str]]

MAX_COLLECTIONS = 200

_NAME = re.compile(r"\w[\w .()&+-]{0,63}")
_PLURALS = [
    ("ies", "y"),
    ("ves", "f"),
    ("ves", "fe"),
    ("es", ""),
    ("s", ""),
    ("people", "person"),
    ("ren", ""),
    ("", ""),
]


class Source(NamedTuple):
    """One collection as it arrived, with the words that point an error at its place."""

    records: Json
    origin: str
    row_numbers: Sequence[int] | None = None
    key: str | list[str] | None = None
    """What the caller gave as its file's `keys`."""

    @property
    def each(self) -> list[Json]:
        if isinstance(self.records, dict):
            return list(self.records.values())
        return self.records if isinstance(self.records, list) else []

    def row(self, index: int) -> int:
        return self.row_numbers[index] if self.row_numbers else index + 1


def sources_of(data: Mapping[str, Json]) -> dict[str, Source]:
    return {name: Source(records, f"Collection {name[:64]!r}") for name, records in data.items()}


def collection_name(name: str) -> str:
    """The nearest usable name, for a file or a sheet."""
    name = re.sub(r"[^\w .()&+-]", "_", unicodedata.normalize("NFC", name))
    return re.sub(r"^\W+", "", name)[:64] or "records"


def settle(sources: Mapping[str, Source], keys: Keys) -> dict[str, Keyed]:
    if not sources:
        raise InvalidData("The data has no collection.", 'Send at least one, such as {"notes": []}.')
    if len(sources) > MAX_COLLECTIONS:
        raise TooLarge(f"The data has more than the limit of {MAX_COLLECTIONS} collections.", "Send fewer.")
    for name in keys.keys() - sources.keys():
        raise InvalidData(
            f"`keys` names the collection {name[:64]!r}, which the data does not have.{suggestion(name, sources)}",
            f"Use one of: {listed(sources)}.",
        )
    return {name: _settle(name, source, keys.get(name, source.key)) for name, source in sources.items()}


def _settle(name: str, source: Source, wanted: str | list[str] | None) -> Keyed:
    if not _NAME.fullmatch(name):
        raise InvalidData(
            f"{source.origin} has a name that cannot be used.",
            "Name it with up to 64 letters, digits, spaces and _ . ( ) & + -, starting with a letter or digit.",
        )
    records = _records_of(source)
    try:
        return _keyed(name, source, records, wanted)
    except _BadKey as fault:
        unique = [(field, f"use {field}") for field in _unique_fields(records)]
        raise AmbiguousData(
            str(fault),
            "Correct the data, or name other key fields in `keys` (an empty list numbers the rows).",
            option="keys",
            about=name,
            choices=[*unique, ([], "number the rows")],
        ) from None


class _BadKey(Exception):
    pass


def _keyed(name: str, source: Source, records: list[Record], wanted: str | list[str] | None) -> Keyed:
    if wanted is not None:
        return _by_fields(source, records, [wanted] if isinstance(wanted, str) else wanted)
    if not records:
        return Keyed(["id"], {}, integer_ids=True)
    conventional = _conventional_keys(name, records)
    if isinstance(source.records, dict):
        return _by_object_keys(source, records, conventional)
    values: list[Json] = [record.get(conventional[0]) for record in records] if conventional else []
    if any(map(_is_wrapped_id, values)):
        bare = [list(value.values()) if _is_wrapped_id(value) else [value] for value in values]
        ids = _distinct_ids(source, bare, f"`{conventional[0]}`")
        return Keyed([], dict(zip(ids, records, strict=True)), integer_ids=False)
    return _by_fields(source, records, conventional[:1])


def _is_wrapped_id(value: Json) -> bool:
    """MongoDB writes `{"$oid": "aa01"}`. The record keeps that, and is found under `aa01`."""
    return isinstance(value, dict) and len(value) == 1 and next(iter(value)).startswith("$")


def _unique_fields(records: list[Record]) -> list[str]:
    """The first few that could be the key."""
    columns = ((field, [record.get(field) for record in records]) for field in list(records[0])[:30])
    return [
        field
        for field, values in columns
        if all(type(value) in (str, int) and value != "" for value in values) and len(set(values)) == len(values)
    ][:3]


def _records_of(source: Source) -> list[Record]:
    shape = "A collection is a list of records or an object of records by id, and each record is an object."
    if not isinstance(source.records, list | dict):
        raise InvalidData(f"{source.origin} is neither a list nor an object.", shape)
    records = source.each
    for index, record in enumerate(records):
        if not isinstance(record, dict):
            raise InvalidData(f"{source.origin}, row {source.row(index)}: this record is not an object.", shape)
    return records


def _conventional_keys(name: str, records: list[Record]) -> list[str]:
    """`id`, then `<singular>_id`, in any case or spelling. A field is never the key merely for being unique."""
    fields = list(dict.fromkeys(field for record in records for field in record))
    stem = _bare(name)
    wanted = ["id"] + [stem.removesuffix(end) + one + "id" for end, one in _PLURALS if stem.endswith(end)]
    exact = ["id"] if "id" in fields else []
    return exact + [field for spelling in wanted for field in fields if _bare(field) == spelling]


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _by_fields(source: Source, records: list[Record], key: list[str]) -> Keyed:
    if not key:
        return Keyed([], {str(number): record for number, record in enumerate(records, 1)}, integer_ids=True)
    for field in key:
        if records and not any(field in record for record in records):
            raise InvalidData(
                f"{source.origin} has no field {field[:64]!r} to use as its key.{suggestion(field, records[0])}",
                f"Use one of: {listed(records[0])}.",
            )
    ids = _distinct_ids(source, [[record.get(field) for field in key] for record in records], f"`{', '.join(key)}`")
    integer_ids = len(key) == 1 and all(is_whole(record[key[0]]) for record in records)
    return Keyed(key, dict(zip(ids, records, strict=True)), integer_ids)


def _by_object_keys(source: Source, records: list[Record], conventional: list[str]) -> Keyed:
    """The object's keys are the ids. A field that repeats them in every record is reported, and kept, as the key."""
    ids = _distinct_ids(source, [[name] for name in source.records], "in the object")
    rows: Rows = dict(zip(ids, records, strict=True))
    for field in [*conventional, *records[0]]:
        if all(type(row.get(field)) in (str, int) and str(row[field]) == row_id for row_id, row in rows.items()):
            return Keyed([field], rows, integer_ids=all(type(row[field]) is int for row in records))
    return Keyed([], rows, integer_ids=False)


def _distinct_ids(source: Source, key_values: list[list[Json]], key: str) -> list[str]:
    first_at: dict[str, int] = {}
    for index, values in enumerate(key_values):
        try:
            record_id = id_from(values)
        except ValueError as cause:
            raise _BadKey(f"{source.origin}, row {source.row(index)}: the key {key} {cause}.") from None
        if (first := first_at.setdefault(record_id, index)) != index:
            raise _BadKey(
                f"{source.origin}, rows {source.row(first)} and {source.row(index)}: "
                f"the key {key} is {record_id!r} in both."
            )
    return list(first_at)
