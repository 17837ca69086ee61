"""One round trip in place of several, where it is known beforehand which items a piece of work will read."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from sojourn.storage.dynamodb import DynamoTable
from sojourn.storage.table import Item, Key, Table, key_of

_read: ContextVar[dict[Key, Item | None]] = ContextVar("read")


class ReadAheadTable(DynamoTable):
    @contextmanager
    def having_read(self, keys: Sequence[Key]) -> Iterator[None]:
        """In this block, the first read of each key needs no request. It must come before any write to that key."""
        token = _read.set(dict.fromkeys(keys) | {key_of(found): found for found in super().get_all(keys)})
        try:
            yield
        finally:
            _read.reset(token)

    def get(self, key: Key) -> Item | None:
        read = _read.get({})
        return read.pop(key) if key in read else super().get(key)

    def get_all(self, keys: Sequence[Key]) -> Iterator[Item]:
        read = _read.get({})
        unread = [key for key in keys if key not in read]
        yield from filter(None, [read.pop(key) for key in keys if key in read])
        yield from super().get_all(unread)


def having_read(table: Table, keys: Sequence[Key]) -> AbstractContextManager[None]:
    return table.having_read(keys) if isinstance(table, ReadAheadTable) else nullcontext()
