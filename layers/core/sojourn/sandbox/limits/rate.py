"""How fast one anonymous address may go."""

import ipaddress

from sojourn.clock import HOUR, MINUTE, Instant, seconds
from sojourn.errors import RateLimit
from sojourn.sandbox.limits.counter import BATCHES_PER_LIMIT, WindowCounter
from sojourn.settings import Settings
from sojourn.storage.table import Table


class Rate:
    def __init__(self, counter: WindowCounter, what: str, setting: str) -> None:
        self._counter = counter
        self._what = what
        self._setting = setting

    def admit(self, address: str, now: Instant) -> None:
        if not self._counter.admits(network_of(address), now):
            wait = seconds(self._counter.ends_at(now) - now)
            raise RateLimit(
                f"Your address has reached the limit of {self._counter.limit} {self._what}.",
                f"Try again in {wait} seconds, make your sandboxes with an API key, "
                f"or have the operator raise {self._setting}.",
                retry_after=wait,
            )


class Rates:
    def __init__(self, table: Table, settings: Settings) -> None:
        def per_minute(name: str, what: str) -> Rate:
            limit = settings.calls_per_minute
            counter = WindowCounter(table, name, MINUTE, limit, batch=limit // BATCHES_PER_LIMIT, exact_from=limit // 2)
            return Rate(counter, what, "SOJOURN_CALLS_PER_MINUTE")

        self.calls = per_minute("calls", "tool calls a minute")
        # A counter of their own, so that watching a trace never costs the agent a call.
        self.requests = per_minute("requests", "requests a minute besides tool calls")
        made = WindowCounter(table, "sandboxes", HOUR, settings.sandboxes_per_hour, batch=1, exact_from=0)
        self.sandboxes = Rate(made, "new sandboxes an hour", "SOJOURN_SANDBOXES_PER_HOUR")


def network_of(address: str) -> str:
    """One IPv6 customer has a whole /64 to choose addresses from."""
    if ":" not in address:
        return address
    parsed = ipaddress.IPv6Address(address)
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))
