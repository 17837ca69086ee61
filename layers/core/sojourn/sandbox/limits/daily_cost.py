"""What a request costs, and what anonymous callers may cost in a day.

The daily total is split into three allowances. Everything is paid from the general one while that lasts. Then no new
sandbox is made, and what is left is two reserves: one for the sandboxes that are running, and one for reading.
"""

import math

from sojourn.clock import DAY, Duration, Instant, rfc3339, seconds
from sojourn.errors import BudgetLimit
from sojourn.sandbox.limits.counter import BATCHES_PER_LIMIT, WindowCounter
from sojourn.sandbox.limits.rate import network_of
from sojourn.storage.table import Table

FREE_BYTES = 1024
"""The largest answer for a caller who has no allowance left. A refusal may quote its request."""

# A daily unit is a millionth of a US dollar, at the list prices in docs/cost.md.
PER_SANDBOX = 50  # Its timers, and the functions that they trigger.
_PER_REQUEST = 1.25  # The gateway, Lambda, and the answer's headers.
_PER_MILLISECOND = 0.0134
_PER_KIB = 0.09  # The price of data going out. It is far more than the gateway asks for a large body coming in.
_PER_READ_UNIT = 0.125
_PER_WRITE_UNIT = 1.3  # What is written is also stored, and then deleted at the price of a write.

_RESERVE_PERCENT = 15
_LARGEST_BATCH = 2000


def units_for(transferred_bytes: int, duration: Duration, reads: int = 0, writes: int = 0) -> float:
    table = reads * _PER_READ_UNIT + writes * _PER_WRITE_UNIT
    return _PER_REQUEST + duration * _PER_MILLISECOND + transferred_bytes / 1024 * _PER_KIB + table


class Allowance:
    """So many units a day, of which one address may take only `share`, so that it cannot lock the others out."""

    def __init__(self, table: Table, name: str, purpose: str, *, units: int, share: int) -> None:
        # Every request adds to these, so they are batched all the way up to their limits.
        share = min(share, units)
        batch = min(share // BATCHES_PER_LIMIT, _LARGEST_BATCH)
        self.total = WindowCounter(table, name, DAY, units, batch=batch, exact_from=units)
        self._shares = WindowCounter(table, f"{name} share", DAY, share, batch=batch, exact_from=share)
        self._purpose = purpose

    def spend(self, address: str, units: int, now: Instant) -> BudgetLimit | None:
        """Count these units. Returns the refusal if there were none left."""
        for counter, subject, who in [
            (self._shares, network_of(address), "Your address"),
            (self.total, "", "This deployment"),
        ]:
            if not counter.admits(subject, now, units):
                ends_at = counter.ends_at(now)
                return BudgetLimit(
                    f"{who} has used its daily limit of {counter.limit} units for {self._purpose}.",
                    f"Try again after {rfc3339(ends_at)}, make your sandboxes with an API key, "
                    "or have the operator raise SOJOURN_DAILY_UNITS.",
                    retry_after=seconds(ends_at - now),
                )
        return None

    def refusal(self, address: str, now: Instant) -> BudgetLimit | None:
        """By what this instance knows, which takes no request."""
        return self.spend(address, 0, now)


class Allowances:
    """The shares have floors, so that under a small total one address can still get something done."""

    def __init__(self, table: Table, daily_units: int) -> None:
        reserve = math.ceil(daily_units * _RESERVE_PERCENT / 100)
        general = max(daily_units - 2 * reserve, reserve)
        self.general = Allowance(table, "units", "sandboxes", units=general, share=max(general // 10, 10_000))
        self.general.total.metric = "DailyUnitsPercent"

        share = max(reserve // 40, 250)
        self.running = Allowance(table, "running", "sandboxes that are running", units=reserve, share=share)
        self.reading = Allowance(table, "reading", "reading and deleting", units=reserve, share=share)
