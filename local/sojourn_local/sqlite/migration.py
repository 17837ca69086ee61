"""Reading the state folder of the first release, in which an emulator of AWS saved its table and queue as JSON."""

import base64
import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from sojourn.errors import ConfigError
from sojourn.storage.table import Item
from sojourn_local.sqlite.database import Database
from sojourn_local.sqlite.table import SqliteTable

_MARK = b'{"__ministack_format__"'
_FORMAT = 2


class _Queued(NamedTuple):
    group: str
    once: str
    body: str


class OldState:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "engine"
        self._table, self._queues = self._folder / "dynamodb.json", self._folder / "sqs.json"

    def copy_into(self, database: Database) -> None:
        """Raises ConfigError unless all of it can be read."""
        if not self._table.exists():
            return
        try:
            items, queued = self._items(), self._queued()
        except (AttributeError, LookupError, TypeError, ValueError):
            raise ConfigError(
                f"The sessions in {self._folder} are damaged, and have been left as they are. Restore the folder "
                "from a backup, or move it away to start empty."
            ) from None
        if any(found.get("format") != _FORMAT for found in items):
            raise ConfigError(f"{self._table} is not in the format of any release. Move it away to start empty.")
        SqliteTable(database).write_all(put=items)
        with database.transaction() as connection:
            connection.executemany("INSERT OR IGNORE INTO queue (grp, once, body) VALUES (?, ?, ?)", queued)
            connection.execute("INSERT INTO notes VALUES ('migrated', ?)", [self._digest()])

    def remove(self, database: Database) -> None:
        """A copy left behind would keep what is later erased. Nothing goes that the database has not taken in."""
        if self._table.exists() and not database.read("SELECT 1 FROM notes WHERE value = ?", self._digest()):
            raise ConfigError(
                f"An earlier version has stored sessions in {self._folder} since this folder was migrated. "
                "Move that away to go on without them."
            )
        for path in self._folder.glob("*.json*"):
            with path.open("rb") as file:
                is_the_emulators = file.read(len(_MARK)) == _MARK
            if is_the_emulators:
                path.unlink()
        with suppress(OSError):
            self._folder.rmdir()
            self._folder.with_suffix(".log").unlink()

    def _digest(self) -> str:
        with self._table.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _items(self) -> list[Item]:
        return [
            {name: _plain(typed) for name, typed in stored.items()}
            for table in _saved(self._table, "tables")
            for partition in table["items"].values()
            for stored in partition.values()
        ]

    def _queued(self) -> list[_Queued]:
        queues = _saved(self._queues, "queues") if self._queues.exists() else []
        return [
            _Queued(message["group_id"], message["dedup_id"], message["body"])
            for queue in queues
            if queue["name"] == "sojourn-Queue.fifo"
            for message in queue["messages"]
        ]


def _saved(path: Path, kind: str) -> list[Any]:
    return list(json.loads(path.read_bytes())["payload"][kind]["data"].values())


def _plain(typed: dict[str, str]) -> str | int | bytes:
    if "B" in typed:
        return base64.b64decode(typed["B"], validate=True)
    return int(typed["N"]) if "N" in typed else typed["S"]
