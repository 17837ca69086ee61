"""One round trip in place of several, where it is known beforehand which items a piece of work will read."""

import threading
from collections.abc import Sequence

from sojourn.storage.table import Item, Key, Table, key_of


class ReadAhead:
    """Items that were fetched together, for whoever is handed this. Each serves one read; the next asks the table."""

    def __init__(self) -> None:
        self._items: dict[Key, Item | None] = {}
        self._lock = threading.Lock()

    def fetch(self, table: Table, keys: Sequence[Key]) -> None:
        """All of these, unless all are still here."""
        if not all(key in self._items for key in keys):
            fetched = dict.fromkeys(keys) | {key_of(found): found for found in table.get_all(keys)}
            with self._lock:
                self._items |= fetched

    def get(self, table: Table, key: Key) -> Item | None:
        taken = self._take([key])
        return taken[key] if taken else table.get(key)

    def get_all(self, table: Table, keys: Sequence[Key]) -> list[Item]:
        taken = self._take(keys)
        return [*filter(None, taken.values()), *table.get_all([key for key in keys if key not in taken])]

    def _take(self, keys: Sequence[Key]) -> dict[Key, Item | None]:
        with self._lock:
            return {key: self._items.pop(key) for key in keys if key in self._items}


NOTHING = ReadAhead()
"""For a reader that is handed none. It is shared, so nothing may be fetched into it."""
