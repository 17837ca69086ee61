"""When a reminder or a schedule fires, from what a model wrote. Pure. The errors are in words for the model."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import TypeAdapter

from sojourn.clock import DAY, MINUTE, SECOND, Instant
from sojourn.errors import ToolError

SHORTEST_GAP = 15 * MINUTE
HORIZON = 366 * DAY
"""How far ahead a reminder may lie, and for how long a schedule runs."""

_GAPS_CHECKED = 200
_NAMED = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def reminder_time(fire_at: str, zone: str, now: Instant) -> Instant:
    """A time without an offset is the zone's. Where the clocks go back, it is the first of the two."""
    it_is = f"It is now {local(now, zone)}."
    try:
        if fire_at.upper().startswith("P"):
            at = now + round(TypeAdapter(timedelta).validate_python(fire_at.upper()).total_seconds() * SECOND)
        elif ":" not in fire_at:
            raise ValueError
        else:
            named = datetime.fromisoformat(fire_at.upper())
            at = _instant(named if named.tzinfo else named.replace(tzinfo=ZoneInfo(zone)))
    except (ValueError, OverflowError):
        raise ToolError(f"`fire_at` is a time such as 2031-03-01T09:30, or a wait such as PT20M. {it_is}") from None
    if at < now + SECOND:
        raise ToolError(f"That time has passed. {it_is}")
    if at > now + HORIZON:
        raise ToolError(f"A reminder lies at most {HORIZON // DAY} days ahead. {it_is}")
    return at


def checked_cron(cron: str, zone: str, now: Instant) -> str:
    """In its five fields."""
    cron = _NAMED.get(cron.lower(), " ".join(cron.replace("?", "*").split()))
    try:
        if len(cron.split()) != 5 or len(cron) > 200:
            raise CronSimError("It needs five fields")
        times = list(islice(_times(cron, zone, now), _GAPS_CHECKED))
    except CronSimError as error:
        raise ToolError(f"{error}: `cron` is minute, hour, day, month and weekday, such as `30 8 * * 1-5`.") from None
    if not times or times[0] > now + HORIZON:
        raise ToolError(f"That schedule would not fire within {HORIZON // DAY} days.")
    # A change of clocks can bring two times together once, which is no reason to refuse.
    if sum(later - earlier < SHORTEST_GAP for earlier, later in pairwise(times)) > len(times) // 50:
        raise ToolError(f"A schedule fires at most every {SHORTEST_GAP // MINUTE} minutes.")
    return cron


def next_time(cron: str, zone: str, after: Instant) -> Instant | None:
    """A time of day that the clocks skip fires as they jump, and one that they repeat fires once."""
    return next((at for at in _times(cron, zone, after) if at > after), None)


def local(instant: Instant, zone: str) -> str:
    return f"{datetime.fromtimestamp(instant / SECOND, ZoneInfo(zone)):%A, %Y-%m-%d %H:%M:%S} ({zone})"


def _times(cron: str, zone: str, after: Instant) -> Iterator[Instant]:
    return map(_instant, CronSim(cron, datetime.fromtimestamp(after // SECOND, ZoneInfo(zone))))


def _instant(moment: datetime) -> Instant:
    return round(moment.timestamp() * SECOND)
