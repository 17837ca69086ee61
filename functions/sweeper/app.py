"""Makes TTL punctual: each minute, deletes the timers and headers that are due."""

from sojourn import clock, metrics
from sojourn.host import current_host
from sojourn.jsontext import JsonObject
from sojourn.sessions.sweep import sweep

table = current_host().table()


def handler(_event: JsonObject, _context: object) -> JsonObject:
    delays = sweep(table, clock.now())
    metrics.record("OverdueSeconds", clock.seconds(max(delays, default=0)), "Seconds")
    return {"deleted": len(delays)}
