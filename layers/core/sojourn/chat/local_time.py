"""Dates and times as a pipe's users live them."""

from datetime import datetime, time, timedelta

from sojourn.chat.pipes import Pipe
from sojourn.clock import SECOND, Instant


def today(pipe: Pipe, now: Instant) -> str:
    """For the system prompt. The time of day stays out: it would spoil the provider's cache with every call."""
    local = _local(pipe, now)
    return pipe.wording.today.format(
        weekday=pipe.wording.weekdays[local.weekday()], date=local.date(), zone=pipe.timezone
    )


def next_midnight(pipe: Pipe, now: Instant) -> Instant:
    tomorrow = _local(pipe, now).date() + timedelta(days=1)
    return round(datetime.combine(tomorrow, time(), pipe.zone).timestamp()) * SECOND


def shown(pipe: Pipe, instant: Instant) -> str:
    return f"{_local(pipe, instant):%Y-%m-%d %H:%M} ({pipe.timezone})"


def _local(pipe: Pipe, instant: Instant) -> datetime:
    return datetime.fromtimestamp(instant / SECOND, pipe.zone)
