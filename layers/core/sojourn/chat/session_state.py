"""A session, read as one agent's side of a conversation."""

from collections.abc import Iterable
from contextlib import suppress

from sojourn.clock import HOUR, SECOND, Duration, Instant
from sojourn.errors import SessionFinished, SessionNotFound
from sojourn.sessions.lifecycle import Policy, Session
from sojourn.sessions.log import Sessions
from sojourn.settings import Settings

KIND = "chat"

MESSAGE = "message"
SUMMARY = "summary"
MODEL_CALL = "model_call"
QUESTION = "question"
APPROVAL = "approval"
TOOL_STARTED = "tool_started"
TOOL_CALL = "tool_call"
DELEGATION = "delegation"
FAILURE = "failure"

QUEUE_PATIENCE: Duration = HOUR
"""Covers every attempt at a message whose worker keeps dying. An open turn holds its session for this long, and a
message that arrived before the deadline may join its session this long after."""


def policy_for(idle_seconds: float, settings: Settings) -> Policy:
    retention = settings.retention_seconds * SECOND
    grace = min(QUEUE_PATIENCE, retention // 2)
    return Policy(round(idle_seconds * SECOND), settings.chat_max_seconds * SECOND, retention, grace)


def idle_expiry(now: Instant, policy: Policy, *, is_open: bool) -> Instant:
    return now + (max(policy.idle, QUEUE_PATIENCE) if is_open else policy.idle)


def finished() -> SessionFinished:
    return SessionFinished("The session ended before this message was answered.", "Send the message again.")


def state_of(session: Session, now: Instant, active_for: Duration) -> str:
    if session.is_over(now):
        return "expired"
    quiet_from = session.last_entry_at + min(active_for, session.header.policy.idle // 2)
    return "active" if session.totals["open"] or now < quiet_from else "idle"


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
