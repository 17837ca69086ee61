"""Reading and appending to sessions, correctly, from any number of instances."""

import re
import secrets
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from sojourn import clock
from sojourn.clock import Clock, Instant
from sojourn.errors import Busy, Refusal, SessionNotFound
from sojourn.jsontext import Json
from sojourn.sessions.backoff import Contest
from sojourn.sessions.lifecycle import DELETE, END, Draft, Entry, Header, Session
from sojourn.sessions.store import Seen, SessionStore
from sojourn.storage.read_ahead import NOTHING, ReadAhead

Decide = Callable[[Session, Instant], Draft | Entry]
"""Given a session and the time: the next entry, or an earlier one that already answers the request.

It may refuse, and it may run several times, so it must not act on anything.
"""

PATIENCE_SECONDS = 10.0

_SESSION_ID = re.compile(r"[\w-]{1,64}", re.ASCII)


class Committed(NamedTuple):
    header: Header
    entry: Entry


class Sessions:
    def __init__(self, store: SessionStore, now: Clock = clock.now) -> None:
        self.store = store
        self.now = now

    def create(self, header: Header, *, parts: Mapping[str, Json] | None = None, first: Draft | None = None) -> Session:
        session = Session(header)
        if first:
            session = session.after(session.next_entry(first, _entry_id(), header.created_at))
        self.store.create(session, parts or {}, first.owns if first else ())
        self.store.remember(Seen(session, header.created_at))
        return session

    def load(self, session_id: str, since: int | None = None) -> Session:
        """The session as it is now."""
        now = self.now()
        session = self.store.load(session_id, since) if _SESSION_ID.fullmatch(session_id) else None
        if session:
            session = self.close_if_due(session, now)
        if session is None or session.is_gone(now):
            self.store.forget(session_id)
            raise SessionNotFound
        self.store.remember(Seen(session, now))
        return session

    def catch_up(self, session_id: str, ahead: ReadAhead = NOTHING) -> Session:
        """The same, for someone who goes on to read the log. A remembered view is proved by its free next slot."""
        guess = self._recall(session_id)
        if guess and not guess.is_over(self.now()) and self.store.is_current(guess, ahead):
            return guess
        return self.load(session_id, since=guess.tail.slot if guess and guess.tail else 0)

    def close_if_due(self, session: Session, now: Instant) -> Session:
        """Write the end before anyone is told of it, so that a stalled call cannot land after a run was graded."""
        while session.needs_closing(now):
            if session.is_gone(now):  # Cleanup may be at work, and nobody will read the end.
                break
            end = session.next_entry(Draft(END), _entry_id(), session.deadline.at)
            session = session.after(self.store.append(session.header, end))
            if session.tail and session.tail.id != end.id:
                session = self.store.load(session.id) or session
        return session

    def commit(self, session_id: str, decide: Decide) -> Committed:
        """Decide against entry N and write entry N+1 if that slot is free: one write on a warm instance."""
        started = time.monotonic()
        guess = self._recall(session_id)
        contest = Contest(from_memory=guess is not None)
        while True:
            session, at, outcome = self._decide(session_id, guess, decide)
            if isinstance(outcome, Entry):
                return Committed(session.header, outcome)
            entry = session.next_entry(outcome, _entry_id(), at)
            holder = self.store.append(session.header, entry, outcome.owns)
            if holder.id == entry.id:  # Also when our put timed out, landed, and was refused on its retry.
                self.store.remember(Seen(session.after(entry), at))
                return Committed(session.header, entry)
            if (waited := time.monotonic() - started) >= PATIENCE_SECONDS:
                break
            guess = session.after(holder)
            if (pause := contest.lose(waited)) is not None:
                time.sleep(pause)
                guess = self.store.load(session_id, holder.slot)
        raise Busy(
            "Too many requests are working on this session at once; nothing was applied.",
            "Try again with fewer in parallel.",
            retry_after=1,
        )

    def delete(self, session_id: str, before: Callable[[Session], None]) -> None:
        """Delete is an entry, so that it and a competing write cannot both win.

        `before` sees the session as it is deleted, and may refuse. It may run several times.
        """

        def decide(session: Session, now: Instant) -> Draft:
            before(session)
            return Draft(DELETE, {"slots_until": now + session.header.policy.retention}, totals={})

        self.commit(session_id, decide)
        self.store.remove_header(session_id)

    def _recall(self, session_id: str) -> Session | None:
        """What this instance last saw, as long as every slot after it must still be in the table.

        Slots outlive a session by its retention; half of that leaves room for stalls and skewed clocks.
        """
        seen = self.store.last_seen(session_id)
        if seen and self.now() < seen.at + seen.session.header.policy.retention // 2:
            return seen.session
        return None

    def _decide(self, session_id: str, guess: Session | None, decide: Decide) -> tuple[Session, Instant, Draft | Entry]:
        """A guess may be behind. That is harmless for a write, which then loses its slot, but for nothing else."""
        now = self.now()
        if guess and not guess.is_over(now):
            try:
                outcome = decide(guess, guess.time_of_next(now))
            except Refusal:
                pass
            else:
                if isinstance(outcome, Draft):
                    return guess, now, outcome
        session = self.load(session_id)  # It closes the log if that is due at `now` or later.
        return session, now, decide(session, session.time_of_next(now))


def _entry_id() -> str:
    return secrets.token_urlsafe(9)
