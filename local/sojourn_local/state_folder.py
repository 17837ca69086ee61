"""The folder in which a local server keeps its sessions: locking it, and making or migrating its database."""

import fcntl
import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sojourn.errors import ConfigError, StorageError, StorageFull
from sojourn_local.sqlite.database import Database
from sojourn_local.sqlite.migration import OldState

DATABASE = "sojourn.db"


@contextmanager
def opened(folder: Path, *, durable: bool = True) -> Iterator[Database]:
    """Raises ConfigError if the folder cannot be used."""
    with _locked(folder):
        if not (folder / DATABASE).exists():
            _make_database(folder)
        with closing(Database(folder / DATABASE, durable=durable)) as database:
            OldState(folder).remove(database)
            yield database


def demo_token(folder: Path) -> str:
    path = folder / "demo-token"
    path.touch(mode=0o600)
    if not path.read_text().strip():
        path.write_text(secrets.token_hex(20))
    return path.read_text().strip()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Two servers on one folder would each answer every queued message."""
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        lock = (folder / "lock").open("w")
    except OSError as error:
        raise ConfigError(f"{folder} cannot be used ({error.strerror}). Pass another folder with --state.") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConfigError(f"Another server is using {folder}. Stop it, or pass another --state.") from None
        yield


def _make_database(folder: Path) -> None:
    """It gets its name only once it is whole, so a start that is interrupted can simply be repeated."""
    if (log := folder / f"{DATABASE}-wal").exists():
        raise ConfigError(f"{folder / DATABASE} is missing. Restore it, or remove {log} too to start empty.")
    draft = folder / "draft.db"
    _remove(draft)
    try:
        Database.create(draft)
        with closing(Database(draft)) as database:
            OldState(folder).copy_into(database)
            database.scrub()  # Moves everything from the write-ahead log into the file, or fails.
        draft.rename(folder / DATABASE)
    except (sqlite3.Error, StorageError, StorageFull) as error:
        raise ConfigError(f"{folder} cannot be written to ({error.__cause__ or error}). Nothing is lost.") from None
    finally:
        _remove(draft)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)  # The new name must outlast a power cut before the old files go.
    finally:
        os.close(descriptor)


def _remove(database: Path) -> None:
    for path in database.parent.glob(f"{database.name}*"):
        path.unlink()
