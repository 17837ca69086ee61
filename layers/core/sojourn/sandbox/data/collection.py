"""A collection: how its records are identified, ordered, and cut into the chunks of the starting data."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from typing import NamedTuple, Self

from sojourn import jsontext
from sojourn.errors import TooLarge
from sojourn.jsontext import Json, JsonObject

Record = JsonObject
Rows = dict[str, Record]
"""Records by id. An id is text inside the sandbox, which makes 1 and "1" one id and "01" another."""

MAX_RECORD_BYTES = 64 * 1024
MAX_ID_LENGTH = 200

_CHUNK_BYTES = 24 * 1024  # Compresses to about one read unit.
_SHOWN_OF_AN_ID = 5
_AFTER_ALL_IDS = "z"
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,30}")
_WORD_AND_NUMBER = re.compile(rf"[^0-9]++(0*+[0-9]{{0,{_SHOWN_OF_AN_ID}}}+)[0-9]*+")


class Keyed(NamedTuple):
    """Records with their ids settled. With no `key` fields, the id lives outside the record."""

    key: list[str]
    rows: Rows
    integer_ids: bool


@dataclass(frozen=True)
class Collection:
    name: str
    key: list[str]
    integer_ids: bool
    count: int
    highest: int
    """The highest id in the starting data that is a whole number."""
    starts: list[str]
    """The first id of each chunk."""
    has_sorted_names: bool = True
    """Whether its chunks' names sort as their ids do. In storage format 2 they were only numbered."""

    @property
    def shown_key(self) -> str | list[str] | None:
        return self.key[0] if len(self.key) == 1 else self.key or None

    def shown(self, record_id: str) -> str | int:
        """The id as the data itself writes it."""
        number = as_integer(record_id) if self.integer_ids else None
        return record_id if number is None else number

    def chunks(self) -> list[str]:
        return [self._chunk_name(index) for index in range(len(self.starts))]

    def chunk_of(self, record_id: str) -> str | None:
        index = bisect_right(self.starts, order(record_id), key=order) - 1
        return self._chunk_name(index) if index >= 0 else None

    def stored(self) -> JsonObject:
        return {
            "name": self.name,
            "key": self.key,
            "integer_ids": self.integer_ids,
            "count": self.count,
            "highest": self.highest,
            "starts": self.starts,
            "has_sorted_names": self.has_sorted_names,
        }

    @classmethod
    def from_stored(cls, stored: JsonObject) -> Self:
        return cls(
            name=stored["name"],
            key=stored["key"],
            integer_ids=stored["integer_ids"],
            count=stored["count"],
            highest=stored["highest"],
            starts=stored["starts"],
            has_sorted_names=stored.get("has_sorted_names", False),
        )

    def _chunk_name(self, index: int) -> str:
        """It says where the chunk ends, which is where the next one starts."""
        if not self.has_sorted_names:
            return f"chunk#{self.name}#{index}"
        if index + 1 == len(self.starts):
            return f"chunk#{self.name}#{_AFTER_ALL_IDS}#{index}"
        start, end = self.starts[index : index + 2]
        serial = _serial_in(end) if _sortable(start) == _sortable(end) else ""
        return f"chunk#{self.name}#{_sortable(end)}{serial}#{index}"


class Layout(NamedTuple):
    collection: Collection
    chunks: dict[str, Rows]
    size: int


def lay_out(name: str, keyed: Keyed) -> Layout:
    """Chunks are ranges of ids, so no choice of ids can overfill one, and reading them in turn gives id order."""
    chunks: list[Rows] = []
    size, room, keyed_outside = 0, 0, not keyed.key and not keyed.integer_ids
    for record_id in sorted(keyed.rows, key=order):
        if room <= 0:
            chunks.append({})
            room = _CHUNK_BYTES
        record = chunks[-1][record_id] = keyed.rows[record_id]
        record_bytes = checked_size(name, record_id, record)
        size += record_bytes + keyed_outside * len(record_id.encode())
        room -= record_bytes + len(record_id)
    highest = max((as_integer(record_id) or 0 for record_id in keyed.rows), default=0)
    starts = [next(iter(chunk)) for chunk in chunks]
    collection = Collection(name, keyed.key, keyed.integer_ids, len(keyed.rows), highest, starts)
    return Layout(collection, dict(zip(collection.chunks(), chunks, strict=True)), size)


def checked_size(collection: str, record_id: str, record: Record) -> int:
    size = len(jsontext.dump(record))
    if size > MAX_RECORD_BYTES:
        raise TooLarge(
            f"Record {record_id!r} of {collection!r} has {size:,} bytes; the limit is {MAX_RECORD_BYTES:,}.",
            "Shorten it, or split it into several records.",
        )
    return size


def id_from(values: list[Json]) -> str:
    """The id for these values of a record's key fields. Raises ValueError, with the cause, if they make none."""
    parts = []
    for value in values:
        if value is None or (isinstance(value, str) and not value.strip()):
            raise ValueError("is missing or empty")
        if not (isinstance(value, str) or is_whole(value)):
            raise ValueError("is neither text nor a whole number")
        parts.append(value if isinstance(value, str) else str(int(value)))
    if len(parts) > 1:
        parts = [part.replace("\\", "\\\\").replace("|", "\\|") for part in parts]
    if len(record_id := "|".join(parts)) > MAX_ID_LENGTH:
        raise ValueError(f"is longer than {MAX_ID_LENGTH} characters")
    return record_id


def is_whole(value: Json) -> bool:
    """Data frames write the id 1 as 1.0."""
    return type(value) is int or (type(value) is float and value.is_integer() and abs(value) < 2**53)


def as_integer(record_id: str) -> int | None:
    return int(record_id) if _INTEGER.fullmatch(record_id) else None


def order(record_id: str) -> tuple[bool, int | str]:
    """Whole numbers by value, then the rest as text."""
    number = as_integer(record_id)
    return (True, record_id) if number is None else (False, number)


def names_from(collection: str, record_id: str) -> tuple[str, str]:
    """A range of names in which the first chunk is the one for this id: the first that ends after it."""
    first = _sortable(record_id) + _serial_in(record_id)
    return f"chunk#{collection}#{first}$", f"chunk#{collection}#{_AFTER_ALL_IDS}$"  # "$" follows "#".


def _serial_in(record_id: str) -> str:
    """The start of the number in an id such as `order_00123`. It tells chunks apart whose ids all begin alike."""
    found = _WORD_AND_NUMBER.fullmatch(record_id)
    return found[1] if found and len(record_id) > _SHOWN_OF_AN_ID else ""


def _sortable(record_id: str) -> str:
    """Text that sorts as `order` does, except that ids which begin alike sort as equals.

    It has only the start of the id, which may be an address or a phone number: keys stay in the table's stream for a
    day after their items are gone.
    """
    if (number := as_integer(record_id)) is None:
        return f"t{record_id[:_SHOWN_OF_AN_ID]}"
    dropped = 10 ** max(0, len(str(abs(number))) - _SHOWN_OF_AN_ID)
    return f"n{number // dropped * dropped + 10**31:032}"
