"""Makes TTL punctual: each minute, deletes the timers, headers and unanswered messages that are due."""

from sojourn import clock, metrics
from sojourn.chat.dead_letters import sweep_unanswered
from sojourn.host import current_host
from sojourn.jsontext import JsonObject
from sojourn.sessions.sweep import sweep

host = current_host()
table = host.table()
dead_letters = host.dead_letters()


def handler(_event: JsonObject, _context: object) -> JsonObject:
    delays = sweep(table, clock.now())
    metrics.record("OverdueSeconds", clock.seconds(max(delays, default=0)), "Seconds")
    unanswered = sweep_unanswered(table, dead_letters, clock.now()) if dead_letters else 0
    return {"deleted": len(delays) + unanswered}
