"""Telling a damaged database before it is opened for writing, which would make the damage final."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from sojourn.errors import ConfigError

# From SQLite's "WAL-mode File Format". The log gets a new salt whenever it is emptied.
_LOG_MARK = b"\x37\x7f\x06"
_SALT_IN_LOG = slice(16, 24)
_SALT_IN_INDEX = slice(32, 40)
_PAGE_COUNT_IN_INDEX = slice(16, 20)


def check(path: Path, *, version: int, page_bytes: int) -> None:
    """Raises ConfigError unless the database is whole, and of this version of the schema."""
    size = path.stat().st_size
    if not size or size % page_bytes:  # SQLite would take the first for a new file, and fill up the second.
        raise _damaged(path, "it is cut short")
    log, index = Path(f"{path}-wal"), Path(f"{path}-shm")
    log_start, index_before = _content(log, 32), _content(index)
    found_version, finding = _examined(path)
    if _has_lost_commits(log_start, index_before, _content(index)):
        index.write_bytes(index_before)  # Or the next start would find nothing amiss.
        raise ConfigError(
            f"{log} is damaged, and has been left as it is. It holds the latest writes. Restore the folder from a "
            f"backup, or delete {index.name} to start without those that cannot be read."
        )
    if found_version > version:
        raise ConfigError(f"{path} was written by a newer version of Sojourn. Run that one, or pass another --state.")
    if found_version < version or finding != "ok":
        raise _damaged(path, finding.splitlines()[-1] if found_version else "it is not Sojourn's")


def _examined(path: Path) -> tuple[int, str]:
    """The schema's version, and what SQLite's own check finds. Read-only, since closing would otherwise write."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            [version] = connection.execute("PRAGMA user_version").fetchone()
            [finding] = connection.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.OperationalError as error:
        raise ConfigError(f"{path} cannot be opened ({error}). Check its permissions, and the disk's room.") from None
    except (sqlite3.DatabaseError, UnicodeError) as error:
        raise _damaged(path, str(error)) from None
    return version, finding


def _has_lost_commits(log_start: bytes, index_before: bytes, index_now: bytes) -> bool:
    """SQLite reads a write-ahead log up to its first fault, and drops the rest without a word.

    But the log's index, which SQLite has just rebuilt, said before how many pages had been committed. After a power
    cut that index may be of an earlier log, and then says nothing.
    """
    is_of_this_log = log_start[_SALT_IN_LOG] == index_before[_SALT_IN_INDEX]
    is_overwritten = any(log_start) and not log_start.startswith(_LOG_MARK)
    return (is_of_this_log or is_overwritten) and _committed_pages(index_now) < _committed_pages(index_before)


def _committed_pages(index: bytes) -> int:
    return int.from_bytes(index[_PAGE_COUNT_IN_INDEX], sys.byteorder)


def _content(path: Path, most_bytes: int = -1) -> bytes:
    if not path.exists():
        return b""
    with path.open("rb") as file:
        return file.read(most_bytes)


def _damaged(path: Path, how: str) -> ConfigError:
    return ConfigError(
        f"{path} is damaged ({how}), and has been left as it is. Restore the folder from a backup, "
        "or move it away to start empty."
    )
