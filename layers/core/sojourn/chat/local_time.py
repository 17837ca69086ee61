"""Dates and times as a pipe's users live them."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta

from sojourn.chat.pipes import Pipe
from sojourn.clock import MINUTE, SECOND, Instant

_TOLD_FOR = 10 * MINUTE


def today(pipe: Pipe, asked_at: Sequence[Instant], now: Instant) -> str:
    """For the system prompt, any change to which spoils the provider's cache. So the time that a session was told
    at an earlier one of its messages stands for a while."""
    told_at = stands_until = 0
    for at in [*asked_at, now]:
        if at >= stands_until:
            told_at, stands_until = at, min(at + _TOLD_FOR, next_midnight(pipe, at))
    local = _local(pipe, told_at)
    return pipe.wording.today.format(
        weekday=pipe.wording.weekdays[local.weekday()],
        date=local.date(),
        zone=pipe.timezone,
        time=f"{local:%H:%M}",
        minutes=_TOLD_FOR // MINUTE,
    )


def next_midnight(pipe: Pipe, now: Instant) -> Instant:
    tomorrow = _local(pipe, now).date() + timedelta(days=1)
    return round(datetime.combine(tomorrow, time(), pipe.zone).timestamp()) * SECOND


def shown(pipe: Pipe, instant: Instant) -> str:
    return f"{_local(pipe, instant):%Y-%m-%d %H:%M} ({pipe.timezone})"


def _local(pipe: Pipe, instant: Instant) -> datetime:
    return datetime.fromtimestamp(instant / SECOND, pipe.zone)
