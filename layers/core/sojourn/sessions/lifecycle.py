"""What a session is, and when it ends. Pure: every rule takes `now` and touches nothing."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple, Self

from sojourn.clock import Duration, Instant
from sojourn.jsontext import JsonObject
from sojourn.storage.table import Key

END = "end"
DELETE = "delete"


class Reason(StrEnum):
    IDLE = "idle"
    MAX_AGE = "max_age"


class Deadline(NamedTuple):
    at: Instant
    reason: Reason


@dataclass(frozen=True)
class Policy:
    idle: Duration
    max_age: Duration
    retention: Duration
    grace: Duration = 0
    """How long the log stays open after the deadline, for work that arrived in time and is still queued."""


@dataclass(frozen=True)
class Header:
    id: str
    kind: str
    created_at: Instant
    policy: Policy
    detail: JsonObject

    @property
    def hard_expires_at(self) -> Instant:
        return self.created_at + self.policy.max_age


@dataclass(frozen=True)
class Entry:
    seq: int
    id: str
    """Random: a writer whose put timed out knows its own entry by it."""
    kind: str
    at: Instant
    idle_expires_at: Instant | None
    totals: JsonObject
    """The running state after this entry, so that nobody has to read the log to append to it."""
    detail: JsonObject
    preceded_by: "tuple[Entry, ...]" = ()
    """The entries before it that shared its write. All lie in the first one's slot."""

    @property
    def slot(self) -> int:
        return self.seq - len(self.preceded_by)


@dataclass(frozen=True)
class Draft:
    """An entry before it has a place in the log. What is None carries over from the entry before."""

    kind: str
    detail: JsonObject = field(default_factory=dict)
    totals: JsonObject | None = None
    idle_expires_at: Instant | None = None
    owns: tuple[Key, ...] = ()
    """Items elsewhere in the table that disappear with the session."""
    preceded_by: tuple[Entry, ...] = ()


@dataclass(frozen=True)
class Session:
    """A session as of its newest known entry."""

    header: Header
    tail: Entry | None = None

    @property
    def id(self) -> str:
        return self.header.id

    @property
    def seq(self) -> int:
        return self.tail.seq if self.tail else 0

    @property
    def totals(self) -> JsonObject:
        return self.tail.totals if self.tail else {}

    @property
    def idle_expires_at(self) -> Instant | None:
        return self.tail.idle_expires_at if self.tail else None

    @property
    def last_entry_at(self) -> Instant:
        return self.tail.at if self.tail else self.header.created_at

    @property
    def is_deleted(self) -> bool:
        return self.tail is not None and self.tail.kind == DELETE

    @property
    def is_closed(self) -> bool:
        """The log says that the session is over, so no clock can say otherwise."""
        return self.tail is not None and self.tail.kind in (END, DELETE)

    @property
    def deadline(self) -> Deadline:
        """When the session ends unless something happens first."""
        hard = Deadline(self.header.hard_expires_at, Reason.MAX_AGE)
        if self.idle_expires_at is None:  # Setting up a client takes time: the idle clock starts with the first call.
            return hard
        return hard if hard.at <= self.idle_expires_at else Deadline(self.idle_expires_at, Reason.IDLE)

    @property
    def deletes_at(self) -> Instant:
        return self.deadline.at + self.header.policy.retention

    def is_over(self, now: Instant) -> bool:
        return self.is_closed or now >= self.deadline.at

    def is_gone(self, now: Instant) -> bool:
        return self.is_deleted or now >= self.deletes_at

    def needs_closing(self, now: Instant) -> bool:
        return not self.is_closed and now >= self.deadline.at + self.header.policy.grace

    def next_check(self, now: Instant) -> Instant:
        """The earliest time at which the log could need closing, whatever is appended until then."""
        policy = self.header.policy
        return min(self.deadline.at, now + policy.idle) + policy.grace

    def time_of_next(self, now: Instant) -> Instant:
        """Requests overtake each other and clocks differ, but entry times, and deadlines with them, never decrease."""
        return max(now, self.last_entry_at)

    def next_entry(self, draft: Draft, entry_id: str, at: Instant) -> Entry:
        before = self.after(draft.preceded_by[-1]) if draft.preceded_by else self
        return Entry(
            seq=before.seq + 1,
            id=entry_id,
            kind=draft.kind,
            at=before.time_of_next(at),
            idle_expires_at=draft.idle_expires_at or before.idle_expires_at,
            totals=before.totals if draft.totals is None else draft.totals,
            detail=draft.detail,
            preceded_by=draft.preceded_by,
        )

    def after(self, entry: Entry) -> Self:
        return replace(self, tail=entry)
