"""The caps that hold across sandboxes: per address, and the deployment's daily total."""

import ipaddress
import math
import threading
from dataclasses import dataclass

from cachetools import LRUCache

from sojourn import jsontext, logs, metrics
from sojourn.clock import DAY, HOUR, MINUTE, Clock, Duration, rfc3339, seconds
from sojourn.errors import BudgetLimit, RateLimit
from sojourn.sessions.lifecycle import Key
from sojourn.settings import Settings
from sojourn.storage.table import Table

_BATCHES_PER_LIMIT = 40
_FIRST_BATCH = 50
_LARGEST_UNIT_BATCH = 2000
_SHARES = 10
_SMALLEST_SHARE = 10_000

# A daily unit is a millionth of a US dollar, at the list prices in docs/cost.md.
_PER_REQUEST = 1.25  # The gateway, Lambda, and the answer's headers.
_PER_MILLISECOND = 0.0134
_PER_KIB = 0.09  # The price of data going out. It is far more than the gateway asks for a large body coming in.
_PER_READ_UNIT = 0.125
_PER_WRITE_UNIT = 1.3  # What is written is also stored, and then deleted at the price of a write.
_PER_SANDBOX = 50  # Its timers, and the functions that they trigger.


@dataclass
class _Tally:
    stored: int = 0
    """The table's total when this instance last added to it."""
    pending: int = 0
    sent: int = 0


class _Counter:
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


class Meter:
    def __init__(self, table: Table, settings: Settings, now: Clock) -> None:
        self._now, self._capacity = now, table.capacity
        rate, units = settings.calls_per_minute, settings.daily_units
        # Reads have a counter of their own, so that watching a trace never costs the agent a call.
        self._calls, self._requests = (
            _Counter(table, name, MINUTE, rate, batch=rate // _BATCHES_PER_LIMIT, exact_from=rate // 2)
            for name in ("calls", "requests")
        )
        self._sandboxes = _Counter(table, "sandboxes", HOUR, settings.sandboxes_per_hour, batch=1, exact_from=0)
        # Every request adds to these, so they are batched all the way up to their limits.
        share = max(units // _SHARES, min(units, _SMALLEST_SHARE))
        batch = min(share // _BATCHES_PER_LIMIT, _LARGEST_UNIT_BATCH)
        self._units = _Counter(table, "units", DAY, units, batch=batch, exact_from=units)
        self._units.metric = "DailyUnitsPercent"
        self._shares = _Counter(table, "share", DAY, share, batch=batch, exact_from=share)

    def admit_call(self, address: str) -> None:
        self._admit(self._calls, address, "tool calls a minute", "SOJOURN_CALLS_PER_MINUTE")

    def admit_request(self, address: str) -> None:
        """Anything but a tool call."""
        self._admit(self._requests, address, "requests a minute besides tool calls", "SOJOURN_CALLS_PER_MINUTE")

    def admit_sandbox(self, address: str) -> None:
        self._admit(self._sandboxes, address, "new sandboxes an hour", "SOJOURN_SANDBOXES_PER_HOUR")
        self._spend(address, _PER_SANDBOX)
        metrics.record("Sandboxes", 1)

    def check_budget(self, address: str) -> None:
        """By what this instance knows, which takes no request."""
        self._spend(address, 0)

    def note_use(self, address: str, transferred_bytes: int, duration: Duration) -> None:
        """Count what a request turned out to cost. It has been served, so this can only refuse later ones."""
        try:
            self._spend(address, math.ceil(units_for(transferred_bytes, duration, *self._capacity.take())))
        except BudgetLimit:
            return
        except Exception as error:  # The caller's write has landed, and must not be reported as failed.
            logs.report("Daily units could not be counted", error)

    def _admit(self, counter: _Counter, address: str, what: str, setting: str) -> None:
        self.check_budget(address)  # First, so that a flood of refused requests writes to no counter.
        now = self._now()
        if not counter.admits(network_of(address), now):
            wait = seconds(counter.ends_at(now) - now)
            raise RateLimit(
                f"Your address has reached the limit of {counter.limit} {what}.",
                f"Try again in {wait} seconds, or have the operator raise {setting}.",
                retry_after=wait,
            )

    def _spend(self, address: str, units: int) -> None:
        """An address that has used its share takes no more of the total, so it cannot lock the others out."""
        now = self._now()
        for counter, subject, who in [
            (self._shares, network_of(address), "Your address"),
            (self._units, "", "This deployment"),
        ]:
            if not counter.admits(subject, now, units):
                ends_at = counter.ends_at(now)
                raise BudgetLimit(
                    f"{who} has used its daily limit of {counter.limit} units for sandboxes.",
                    f"Try again after {rfc3339(ends_at)}, or have the operator raise SOJOURN_DAILY_UNITS.",
                    retry_after=seconds(ends_at - now),
                )


def units_for(transferred_bytes: int, duration: Duration, reads: int = 0, writes: int = 0) -> float:
    table = reads * _PER_READ_UNIT + writes * _PER_WRITE_UNIT
    return _PER_REQUEST + duration * _PER_MILLISECOND + transferred_bytes / 1024 * _PER_KIB + table


def network_of(address: str) -> str:
    """One IPv6 customer has a whole /64 to choose addresses from."""
    if ":" not in address:
        return address
    parsed = ipaddress.IPv6Address(address)
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))
