"""Makes TTL punctual: each minute, deletes the timers and headers that are due."""

from sojourn import clock, metrics
from sojourn.jsontext import JsonObject
from sojourn.sessions.sweep import sweep
from sojourn.settings import Settings
from sojourn.storage.dynamodb import Table

table = Table.from_settings(Settings.from_environment())


def handler(_event: JsonObject, _context: object) -> JsonObject:
    delays = sweep(table, clock.now())
    metrics.record("OverdueSeconds", clock.seconds(max(delays, default=0)), "Seconds")
    return {"deleted": len(delays)}
