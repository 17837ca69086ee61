"""Which runs had a request refused for a cap on the caller's address.

Such a request never reaches its sandbox, so the trace cannot show it. Yet whoever grades the run must know, or the
agent would be blamed for the cap.
"""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from cachetools import LRUCache

from sojourn import jsontext
from sojourn.clock import DAY, MINUTE, Instant
from sojourn.errors import Refusal
from sojourn.sandbox.credentials import Access
from sojourn.sandbox.limits.rate import network_of
from sojourn.storage.table import Key, Table, item

if TYPE_CHECKING:
    from sojourn.web import shapes

MOST_NOTES = 64
"""For one address, minute and instance: as many runs as an eval has at once. A flood of refusals writes no more."""


class RefusedRuns:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._noted: LRUCache[tuple[str, int], set[Key]] = LRUCache(1024)
        self._lock = threading.Lock()

    def note(self, address: str, access: Access, refusal: Refusal, now: Instant) -> None:
        """The token is not checked, which would take a read. A wrong one leaves a note that nobody asks for."""
        if not access.is_for_one_run:
            return
        key = _key(access)
        with self._lock:
            noted = self._noted.setdefault((network_of(address), now // MINUTE), set())
            if key in noted or len(noted) >= MOST_NOTES:
                return
            noted.add(key)
        self._table.put(item(key, now + DAY, code=refusal.code, message=f"{refusal.detail} {refusal.remedy}"))

    def find(self, access: Access) -> shapes.Error | None:
        found = self._table.get(_key(access))
        return {"code": found["code"], "message": found["message"]} if found else None


def _key(access: Access) -> Key:
    return Key(f"refusal#{jsontext.digest(*access)}", "refusal")
