"""How reminders and schedules lie in the table. A reminder is a schedule that fires once.

Each is an item beside its sender's memory, and a timer that is due at its next time. The sweeper removes the timer,
and the table's stream reports that. A second timer follows a little later, in case that report is lost.
"""

from dataclasses import dataclass, replace
from typing import TypedDict

from sojourn import jsontext
from sojourn.chat.messages import Conversation
from sojourn.chat.store import sender_key
from sojourn.clock import DAY, MINUTE, Duration, Instant
from sojourn.jsontext import JsonObject
from sojourn.sessions.store import TIMER
from sojourn.storage.table import Item, Key, Table, item, pack, unpack

_SCHEDULE = "schedule#"
_TIMER_DELAYS = (0, 10 * MINUTE)
_LATEST = 30 * DAY  # After so long a downtime, its last time is given up.


@dataclass(frozen=True)
class Schedule:
    id: str
    conversation: Conversation
    sender: str
    agent: str
    address: JsonObject | None
    group: str | None
    prompt: str
    cron: str | None
    zone: str
    next_at: Instant | None
    """None once its last message is queued. The worker then removes it."""
    ends_at: Instant


class _StoredSchedule(TypedDict):
    id: str
    pipe: str
    conversation: str
    sender: str
    agent: str
    address: JsonObject | None
    group: str | None
    prompt: str
    cron: str | None
    zone: str
    next_at: Instant | None
    ends_at: Instant


def is_timer(key: Key) -> bool:
    return key.sk == TIMER and key.pk.startswith(_SCHEDULE)


class ScheduleStore:
    def __init__(self, table: Table) -> None:
        self._table = table

    def add(self, schedule: Schedule) -> None:
        self.set_timer(schedule)  # First, or a crash could leave a schedule that never fires.
        self._table.put(_item(schedule, schedule.ends_at + _LATEST))

    def advance(self, schedule: Schedule, next_at: Instant | None, message_kept_until: Instant) -> None:
        """Unless it was cancelled meanwhile. After its last time it is needed only for as long as that message."""
        advanced = replace(schedule, next_at=next_at)
        self.set_timer(advanced)
        kept_until = message_kept_until if next_at is None else schedule.ends_at + _LATEST
        self._table.put_if(_item(advanced, kept_until), "next_at", str(schedule.next_at))

    def set_timer(self, schedule: Schedule) -> None:
        if schedule.next_at is not None:
            timers = _timers(_key_of(schedule)).items()
            self._table.write_all(put=[item(key, schedule.next_at + delay, punctual=True) for key, delay in timers])

    def get(self, pipe: str, sender: str, schedule_id: str) -> Schedule | None:
        found = self._table.get(sender_key(pipe, sender, _SCHEDULE + schedule_id))
        return _schedule(found) if found else None

    def of_timer(self, timer: Key) -> Schedule | None:
        _, schedule_id, _, sender = timer.pk.split("#", 3)
        found = self._table.get(Key(sender, _SCHEDULE + schedule_id))
        return _schedule(found) if found else None

    def of_sender(self, pipe: str, sender: str) -> list[Schedule]:
        pk, prefix = sender_key(pipe, sender, _SCHEDULE)
        return [_schedule(found) for found in self._table.query(pk, prefix, prefix + "~")]

    def remove(self, schedules: list[Schedule]) -> None:
        keys = list(map(_key_of, schedules))
        self._table.write_all(delete=keys)
        # Only now, since a timer's removal looks like its time.
        self._table.write_all(delete=[timer for key in keys for timer in _timers(key)])


def _key_of(schedule: Schedule) -> Key:
    return sender_key(schedule.conversation.pipe, schedule.sender, _SCHEDULE + schedule.id)


def _timers(schedule: Key) -> dict[Key, Duration]:
    """With their delays. The stream carries only keys, so each leads to the schedule."""
    return {Key(f"{schedule.sk}#{delay}#{schedule.pk}", TIMER): delay for delay in _TIMER_DELAYS}


def _item(schedule: Schedule, kept_until: Instant) -> Item:
    stored = _StoredSchedule(
        id=schedule.id,
        pipe=schedule.conversation.pipe,
        conversation=schedule.conversation.digest,
        sender=schedule.sender,
        agent=schedule.agent,
        address=schedule.address,
        group=schedule.group,
        prompt=schedule.prompt,
        cron=schedule.cron,
        zone=schedule.zone,
        next_at=schedule.next_at,
        ends_at=schedule.ends_at,
    )
    body = pack(jsontext.dump(stored))
    return item(_key_of(schedule), kept_until, punctual=True, next_at=str(schedule.next_at), body=body)


def _schedule(found: Item) -> Schedule:
    stored: _StoredSchedule = unpack(found["body"])[0]
    return Schedule(
        id=stored["id"],
        conversation=Conversation(stored["pipe"], stored["conversation"]),
        sender=stored["sender"],
        agent=stored["agent"],
        address=stored["address"],
        group=stored["group"],
        prompt=stored["prompt"],
        cron=stored["cron"],
        zone=stored["zone"],
        next_at=stored["next_at"],
        ends_at=stored["ends_at"],
    )
