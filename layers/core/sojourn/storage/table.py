"""The one table that holds everything: what an item is, and what an engine has to do with items."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from sojourn import jsontext
from sojourn.clock import Instant, seconds
from sojourn.errors import NewerFormat
from sojourn.jsontext import Json
from sojourn.storage.capacity import Capacity

FORMAT = 3
"""The storage format's version, on every item. Format 2 is read too."""

DUE_SHARDS = 8
"""A punctual item's `due` is one of so many numbers, so that an index of them has no single hot partition."""

Item = dict[str, Any]
"""Attributes by name. Each is a `str`, an `int` or `bytes`."""


class Key(NamedTuple):
    """Where an item lives: its partition, and its place in that partition's order."""

    pk: str
    sk: str


class Table(Protocol):
    """Every read but `due` sees all writes that have returned. Each write of one item is atomic.

    Any method may raise StorageError, or a Refusal: Busy, StorageFull or NewerFormat.
    """

    @property
    def capacity(self) -> Capacity:
        """The units that this thread has used."""

    def get(self, key: Key) -> Item | None: ...

    def get_all(self, keys: Sequence[Key]) -> Iterator[Item]:
        """Those that exist, in any order. No key may be given twice."""

    def query(self, pk: str, first: str, last: str, *, page: int = 1000, only: Sequence[str] = ()) -> Iterator[Item]:
        """A partition's items from `first` to `last`, fetched `page` at a time as they are consumed.

        With `only`, an item has no more than its key and these attributes.
        """

    def newest(self, pk: str, first: str, last: str, most: int) -> list[Item]:
        """The last items of that range as of one moment, last first: at least two, if there are, and up to `most`."""

    def put(self, new: Item) -> None: ...

    def claim(self, new: Item) -> Item | None:
        """Put the item if its place is free; otherwise return the item that holds the place."""

    def put_if(self, new: Item, attribute: str, value: str) -> bool:
        """Replace the item if it exists and its attribute has this value."""

    def delete_if(self, key: Key, attribute: str, value: str) -> bool: ...

    def write_all(self, *, put: Iterable[Item] = (), delete: Iterable[Key] = ()) -> None:
        """In any order, and not as one: after a failure, some may be done. No key may be given twice."""

    def add(self, key: Key, amount: int, expires_at: Instant) -> int | None:
        """Add to a counter, at most once, and return its new `total`. None if nobody can tell whether it was added."""

    def set_expiry(self, key: Key, expires_at: Instant) -> None:
        """Never recreates a missing item."""

    def due(self, now: Instant) -> Iterator[Item]:
        """The key and `ttl` of each punctual item whose time has come. It may lag behind the table."""

    def delete_if_due(self, key: Key, now: Instant) -> bool: ...


def item(key: Key, expires_at: Instant, *, punctual: bool = False, **attributes: str | int | bytes) -> Item:
    """An item that TTL deletes within days of `expires_at` or, if `punctual`, the sweeper within a minute."""
    if punctual:
        attributes["due"] = zlib.crc32(key.pk.encode()) % DUE_SHARDS
    return {"pk": key.pk, "sk": key.sk, "format": FORMAT, "ttl": seconds(expires_at), **attributes}


def key_of(found: Item) -> Key:
    return Key(found["pk"], found["sk"])


def readable(found: Item) -> Item:
    """Engines pass all that they read through this, so that nothing of a later version is misread and written back."""
    if found.get("format", FORMAT) > FORMAT:
        raise NewerFormat(found["format"], FORMAT)
    return found


def pack(text: bytes) -> bytes:
    return zlib.compress(text, 3)


def unpack(body: bytes) -> tuple[Json, int]:
    """The value, and the length of its JSON."""
    text = zlib.decompress(body)
    return jsontext.load(text), len(text)
