"""The SQLite file: opening it safely, committing before anything is acknowledged, and erasing for good."""
# ruff: noqa: S608 - queries are put together from this module's own constants only.

import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sojourn.errors import StorageError, StorageFull
from sojourn_local.sqlite import damage

VERSION = 1
"""Of the schema, which does not depend on the template."""

_PAGE_BYTES = 1024
_ROOM_BYTES = 2**20  # What the largest write needs.

_SCHEMA = f"""
PRAGMA page_size = {_PAGE_BYTES};
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA user_version = {VERSION};

-- `secure_delete` misses the stale copies that moving a row between pages leaves behind: about 1 row in 500 in a test.
-- Only a row's first page ever moves, so `padding` fills that, and pushes what users wrote onto pages of its own.
CREATE TABLE items (
    pk TEXT NOT NULL, sk TEXT NOT NULL, ttl INTEGER NOT NULL, due INTEGER,
    padding BLOB DEFAULT (zeroblob({_PAGE_BYTES})), rest TEXT, body BLOB
);
CREATE UNIQUE INDEX items_by_key ON items (pk, sk);
CREATE INDEX items_by_ttl ON items (ttl);
CREATE INDEX items_due ON items (ttl) WHERE due IS NOT NULL;

CREATE TABLE removals (id INTEGER PRIMARY KEY, pk TEXT NOT NULL, sk TEXT NOT NULL);
CREATE TRIGGER on_removal AFTER DELETE ON items BEGIN INSERT INTO removals (pk, sk) VALUES (old.pk, old.sk); END;

CREATE TABLE queue (
    id INTEGER PRIMARY KEY AUTOINCREMENT, grp TEXT NOT NULL, once TEXT NOT NULL, body TEXT NOT NULL,
    receives INTEGER NOT NULL DEFAULT 0, UNIQUE (grp, once)
);

CREATE TABLE notes (name TEXT PRIMARY KEY, value);
"""


class Database:
    """One connection, which threads use in turn: SQLite takes one writer at a time in any case."""

    def __init__(self, path: Path, *, durable: bool = True) -> None:
        """Raises ConfigError if the file is damaged. Unless `durable`, a commit does not wait for the disk."""
        damage.check(path, version=VERSION, page_bytes=_PAGE_BYTES)
        self._path = path
        self._lock = threading.Lock()
        self._has_erased = True  # The last run may have been killed before it scrubbed.
        self._is_failing = False
        self._connection = sqlite3.connect(path, timeout=0.1, isolation_level=None, check_same_thread=False)
        self.read("PRAGMA journal_mode = WAL")
        self.read(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
        self.read("PRAGMA secure_delete = ON")

    @staticmethod
    def create(path: Path) -> None:
        path.touch(mode=0o600, exist_ok=False)
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(_SCHEMA)

    def read(self, query: str, *values: object) -> list[Any]:
        with self._turn() as connection:
            return connection.execute(query, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """What the block has written is on disk when it ends. If it raises, nothing is."""
        with self._turn() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def note_erasure(self) -> None:
        """For a transaction that deletes or replaces what a user has stored."""
        self._has_erased = True

    def scrub(self) -> None:
        """Erased bytes are zeroed in the file, but earlier versions of a page stay in the write-ahead log until now."""
        with self._turn() as connection:
            if self._has_erased:
                connection.executescript("PRAGMA incremental_vacuum")
                self._has_erased = bool(connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])  # Busy.

    def takes_writes(self) -> bool:
        """After a write has failed, a large one is tried, so that the answer turns to yes only if there is room."""
        if self._is_failing:
            with suppress(StorageError, StorageFull):
                self._try_a_large_write()
        return not self._is_failing and shutil.disk_usage(self._path.parent).free >= _ROOM_BYTES

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _try_a_large_write(self) -> None:
        self.read("PRAGMA wal_checkpoint(TRUNCATE)")
        with self.transaction() as connection:
            connection.execute("REPLACE INTO notes VALUES ('room', zeroblob(?))", [_ROOM_BYTES // 2])
        with self.transaction() as connection:
            connection.execute("DELETE FROM notes WHERE name = 'room'")
            self.note_erasure()
        self._is_failing = False

    @contextmanager
    def _turn(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._connection
            except sqlite3.Error as error:
                name = getattr(error, "sqlite_errorname", "closed")
                self._is_failing |= name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY"))
                if name in ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE"):  # A quota gives the second.
                    raise StorageFull from error
                raise StorageError(name) from error
