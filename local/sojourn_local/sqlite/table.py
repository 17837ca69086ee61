"""The `Table` protocol on SQLite, and what DynamoDB does besides: TTL, and a stream of removals."""
# ruff: noqa: S608 - queries are put together from this module's own constants only.

import base64
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sojourn import jsontext
from sojourn.clock import SECOND, Instant, seconds
from sojourn.storage.capacity import Capacity
from sojourn.storage.table import Item, Key, item, key_of, readable
from sojourn_local.sqlite.database import Database

_COLUMNS = ("pk", "sk", "ttl", "due", "body")  # The other attributes are JSON, in `rest`.
_SELECT = "SELECT pk, sk, ttl, due, body, rest FROM items"
_AT_KEY = "WHERE pk = ? AND sk = ?"
_INSERT = "INSERT INTO items (pk, sk, ttl, due, body, rest) VALUES (?, ?, ?, ?, ?, ?)"
_PAGE = 100  # Items of up to 400 KB each are held in memory, and other threads wait, while a page is read.


class Removal(NamedTuple):
    number: int
    key: Key


class SqliteTable:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.capacity = Capacity()

    def get(self, key: Key) -> Item | None:
        return next(iter(self._read(_AT_KEY, *key)), None)

    def get_all(self, keys: Sequence[Key]) -> Iterator[Item]:
        return filter(None, map(self.get, keys))

    def query(self, pk: str, first: str, last: str, *, page: int = 1000, only: Sequence[str] = ()) -> Iterator[Item]:
        size, after = min(page, _PAGE), None
        while True:
            start = "sk >= ?" if after is None else "sk > ?"
            found = self._read(
                f"WHERE pk = ? AND {start} AND sk <= ? ORDER BY sk LIMIT ?", pk, after or first, last, size
            )
            for each in found:
                yield {name: each[name] for name in ("pk", "sk", *only) if name in each} if only else each
            if len(found) < size:
                return
            after = found[-1]["sk"]

    def newest(self, pk: str, first: str, last: str, most: int) -> list[Item]:
        return self._read("WHERE pk = ? AND sk BETWEEN ? AND ? ORDER BY sk DESC LIMIT ?", pk, first, last, most)

    def put(self, new: Item) -> None:
        self.write_all(put=[new])

    def claim(self, new: Item) -> Item | None:
        with self._database.transaction() as connection:
            return None if self._insert(connection, new) else _at(connection, key_of(new))

    def put_if(self, new: Item, attribute: str, value: str) -> bool:
        with self._database.transaction() as connection:
            if holds := _has(connection, key_of(new), attribute, value):
                self._put(connection, new)
            return holds

    def delete_if(self, key: Key, attribute: str, value: str) -> bool:
        with self._database.transaction() as connection:
            return _has(connection, key, attribute, value) and self._delete(connection, _AT_KEY, *key)

    def write_all(self, *, put: Iterable[Item] = (), delete: Iterable[Key] = ()) -> None:
        put, delete = list(put), list(delete)  # Whatever makes them must not run while the database is held.
        with self._database.transaction() as connection:
            for new in put:
                self._put(connection, new)
            for key in delete:
                self._delete(connection, _AT_KEY, *key)
        if delete:  # This is how a session is erased, and the person may be about to hear that it is done.
            self._database.scrub()

    def add(self, key: Key, amount: int, expires_at: Instant) -> int:
        with self._database.transaction() as connection:
            total: int = (_at(connection, key) or {}).get("total", 0) + amount
            self._put(connection, item(key, expires_at, total=total))
            return total

    def set_expiry(self, key: Key, expires_at: Instant) -> None:
        with self._database.transaction() as connection:
            connection.execute(f"UPDATE items SET ttl = ? {_AT_KEY}", (seconds(expires_at), *key))

    def due(self, now: Instant) -> Iterator[Item]:
        query = "SELECT pk, sk, ttl FROM items INDEXED BY items_due WHERE due IS NOT NULL AND ttl <= ?"
        return ({"pk": pk, "sk": sk, "ttl": ttl} for pk, sk, ttl in self._database.read(query, now // SECOND))

    def delete_if_due(self, key: Key, now: Instant) -> bool:
        with self._database.transaction() as connection:
            return self._delete(connection, f"{_AT_KEY} AND ttl <= ?", *key, now // SECOND)

    def expire(self, now: Instant) -> bool:
        """Play TTL on some of the items whose time is up, and say whether there were any."""
        some = "WHERE rowid IN (SELECT rowid FROM items WHERE ttl <= ? LIMIT ?)"
        with self._database.transaction() as connection:
            return self._delete(connection, some, now // SECOND, _PAGE)

    def removals(self) -> list[Removal]:
        """The oldest that have not been handled. Each was committed with its deletion, so no kill can lose one."""
        rows = self._database.read("SELECT id, pk, sk FROM removals ORDER BY id LIMIT ?", _PAGE)
        return [Removal(number, Key(pk, sk)) for number, pk, sk in rows]

    def forget_removals(self, up_to: int) -> None:
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM removals WHERE id <= ?", [up_to])
            self._database.note_erasure()

    def _read(self, where: str, *values: object) -> list[Item]:
        items = [_item(row) for row in self._database.read(f"{_SELECT} {where}", *values)]
        self.capacity.note_read(items)
        return items

    def _insert(self, connection: sqlite3.Connection, new: Item) -> bool:
        self.capacity.note_write(new)
        return connection.execute(f"{_INSERT} ON CONFLICT DO NOTHING", _row(new)).rowcount > 0

    def _put(self, connection: sqlite3.Connection, new: Item) -> None:
        if not self._insert(connection, new):
            pk, sk, *values = _row(new)
            connection.execute(f"UPDATE items SET ttl = ?, due = ?, body = ?, rest = ? {_AT_KEY}", (*values, pk, sk))
            self._database.note_erasure()

    def _delete(self, connection: sqlite3.Connection, where: str, *values: object) -> bool:
        if deleted := connection.execute(f"DELETE FROM items {where}", values).rowcount > 0:
            self._database.note_erasure()
        return deleted


def _at(connection: sqlite3.Connection, key: Key) -> Item | None:
    row = connection.execute(f"{_SELECT} {_AT_KEY}", key).fetchone()
    return _item(row) if row else None


def _has(connection: sqlite3.Connection, key: Key, attribute: str, value: str) -> bool:
    return (_at(connection, key) or {}).get(attribute) == value


def _row(new: Item) -> tuple[Any, ...]:
    rest = {
        name: {"base64": base64.b64encode(value).decode()} if isinstance(value, bytes) else value
        for name, value in new.items()
        if name not in _COLUMNS
    }
    return *map(new.get, _COLUMNS), jsontext.dump(rest).decode()


def _item(row: Sequence[Any]) -> Item:
    found = {name: value for name, value in zip(_COLUMNS, row, strict=False) if value is not None}
    for name, value in jsontext.load(row[-1]).items():
        found[name] = base64.b64decode(value["base64"]) if isinstance(value, dict) else value
    return readable(found)
