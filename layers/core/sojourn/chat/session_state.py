"""A session, read as one agent's side of a conversation."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from sojourn.clock import HOUR, SECOND, Duration, Instant
from sojourn.errors import SessionFinished, SessionNotFound
from sojourn.jsontext import JsonObject
from sojourn.sessions.lifecycle import Entry, Policy, Session
from sojourn.sessions.log import Sessions
from sojourn.settings import Settings

KIND = "chat"

State = Literal["active", "idle", "expired"]

QUEUE_PATIENCE: Duration = HOUR
"""Covers every attempt at a message whose worker keeps dying. An open turn holds its session for this long, and a
message that arrived before the deadline may join its session this long after."""


@dataclass(frozen=True)
class Position:
    """Where the conversation stands. Each entry carries it as its totals."""

    message_id: str
    """The message that is being answered, or was last."""
    is_open: bool
    turn_start: int
    context_start: int
    """The first entry that no summary has replaced."""

    @classmethod
    def of(cls, holder: Session | Entry) -> Self:
        stored = holder.totals
        return cls(stored["message"], stored["open"], stored["turn_start"], stored["context_start"])

    def stored(self) -> JsonObject:
        return {
            "message": self.message_id,
            "open": self.is_open,
            "turn_start": self.turn_start,
            "context_start": self.context_start,
        }


class Owner(NamedTuple):
    """Whose session it is. The header carries this as its detail."""

    pipe: str
    agent: str

    @classmethod
    def of(cls, session: Session) -> Self:
        return cls(session.header.detail["pipe"], session.header.detail["agent"])

    def stored(self, conversation: str) -> JsonObject:
        """The sessions of one conversation share their sandboxes."""
        return {"pipe": self.pipe, "agent": self.agent, "conversation": conversation}


def turn_of(entry: Entry) -> int:
    return Position.of(entry).turn_start


def policy_for(idle_seconds: float, settings: Settings) -> Policy:
    retention = settings.retention_seconds * SECOND
    grace = min(QUEUE_PATIENCE, retention // 2)
    return Policy(round(idle_seconds * SECOND), settings.chat_max_seconds * SECOND, retention, grace)


def queued_until(arrived_at: Instant, settings: Settings) -> Instant:
    """For how long a message is kept while it is unanswered. However short the retention, it gets its attempts."""
    return arrived_at + max(settings.retention_seconds * SECOND, QUEUE_PATIENCE)


def idle_expiry(now: Instant, policy: Policy, *, is_open: bool) -> Instant:
    return now + (max(policy.idle, QUEUE_PATIENCE) if is_open else policy.idle)


def finished() -> SessionFinished:
    return SessionFinished("The session ended before this message was answered.", "Send the message again.")


def state_of(session: Session, now: Instant, active_for: Duration) -> State:
    if session.is_over(now):
        return "expired"
    quiet_from = session.last_entry_at + min(active_for, session.header.policy.idle // 2)
    return "active" if Position.of(session).is_open or now < quiet_from else "idle"


def outlasts_a_turn(session: Session, now: Instant, attempt: Duration, active_for: Duration) -> bool:
    """Without an open turn to hold it, it stays active through this attempt, and can be joined by any retry."""
    last_retry = min(now + QUEUE_PATIENCE, session.header.hard_expires_at)
    return state_of(session, now + attempt, active_for) == "active" and not session.needs_closing(last_retry)


def existing(sessions: Sessions, session_ids: Iterable[str]) -> list[Session]:
    found = []
    for session_id in session_ids:
        with suppress(SessionNotFound):
            found.append(sessions.load(session_id))
    return found
