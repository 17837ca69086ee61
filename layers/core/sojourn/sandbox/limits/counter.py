"""A count that all instances share, and that costs far fewer writes than it counts."""

import threading
from dataclasses import dataclass

from cachetools import LRUCache

from sojourn import jsontext, metrics
from sojourn.clock import Duration
from sojourn.storage.table import Key, Table

BATCHES_PER_LIMIT = 40

_FIRST_BATCH = 50


@dataclass
class _Tally:
    stored: int = 0
    """The table's total when this instance last added to it."""
    pending: int = 0
    sent: int = 0


class WindowCounter:
    """Counts per subject and fixed window, in the table.

    Up to `exact_from`, an instance saves up `batch` before it writes. The table is therefore never ahead of the
    truth, and nobody is refused below the limit; it can be behind by less than a batch for each instance.
    Batches start small and double, so that a stream of new instances cannot each spend a large one unseen.
    """

    def __init__(self, table: Table, name: str, window: Duration, limit: int, *, batch: int, exact_from: int) -> None:
        self.limit = limit
        self.metric: str | None = None
        """The name under which each new total is recorded, in percent of the limit."""
        self._table, self._name, self._window = table, name, window
        self._batch, self._exact_from = batch, exact_from
        self._tallies: LRUCache[tuple[str, int], _Tally] = LRUCache(4096)
        self._lock = threading.Lock()

    def ends_at(self, now: int) -> int:
        return (now // self._window + 1) * self._window

    def admits(self, subject: str, now: int, amount: int = 1) -> bool:
        """Count `amount`, and say whether the count was still below the limit before it."""
        if not self.limit:
            return True
        ends_at = self.ends_at(now)
        with self._lock:
            tally = self._tallies.setdefault((subject, ends_at), _Tally())
            if tally.stored >= self.limit:
                return False
            tally.pending += amount
            batch = min(self._batch, max(_FIRST_BATCH, tally.sent))
            if not amount or (tally.pending < batch and tally.stored + tally.pending <= self._exact_from):
                return True
            pending, tally.pending = tally.pending, 0
            tally.sent += pending
        key = Key(f"count#{jsontext.digest(self._name, subject, ends_at)}", "count")
        if (total := self._table.add(key, pending, ends_at)) is None:
            return True
        if self.metric:
            metrics.record(self.metric, 100 * total // self.limit, "Percent")
        with self._lock:
            tally.stored = max(tally.stored, total)
        return total - amount < self.limit
