"""Writing a turn's entries into its session, in as few writes as their timing allows."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sojourn.agent.entries import Summary
from sojourn.agent.journal import NewEntry
from sojourn.chat import session_state
from sojourn.chat.session_state import Position
from sojourn.clock import Instant
from sojourn.errors import Busy, TooLarge
from sojourn.sessions.lifecycle import Draft, Entry, Session
from sojourn.sessions.log import Sessions


class TurnWriter:
    def __init__(self, sessions: Sessions, session: Session, last: Entry, opening: Draft | None) -> None:
        """If `last` is the turn's `opening`, it has yet to be written. It waits for the first step, to save a write."""
        self.last = last
        self._header = session.header
        self._sessions = sessions
        self._written_seq = session.seq
        self._held_back = opening
        self._waiting: dict[int, Sequence[NewEntry]] = {}
        """By thread, what it wants to have written."""
        self._writing = threading.Lock()

    def append(self, entries: Sequence[NewEntry]) -> None:
        """Threads take turns, and each takes along what the others are waiting to write. If it fails, they go on."""
        thread = threading.get_ident()
        self._waiting[thread] = entries
        with self._writing:
            try:
                if thread in self._waiting and not self._write_all_waiting():
                    self._write_singly(entries)
            finally:
                self._waiting.pop(thread, None)

    def _write_all_waiting(self) -> bool:
        """Whether they fit one slot."""
        waiting = self._waiting.copy()
        with suppress(TooLarge):
            self._write([new for entries in waiting.values() for new in entries])
            for thread in waiting:
                del self._waiting[thread]
            return True
        return False

    def _write_singly(self, entries: Sequence[NewEntry]) -> None:
        if self._held_back:
            self._write([])
        for new in entries:
            self._write([new])

    def _write(self, entries: Sequence[NewEntry]) -> None:
        def decide(session: Session, now: Instant) -> Draft:
            if session.is_closed:
                raise session_state.finished()
            if session.seq != self._written_seq:
                raise Busy("Another worker is on this conversation.", "Let it finish.")
            *earlier, final = drafts = self._drafts(entries, now)
            before = []
            for draft in earlier:  # The final one's id stands for all.
                before.append(session.next_entry(draft, "", self.last.at if draft is self._held_back else now))
                session = session.after(before[-1])
            owns = dict.fromkeys(key for draft in drafts for key in draft.owns)
            return replace(final, preceded_by=tuple(before), owns=tuple(owns))

        self.last = self._sessions.commit(self._header.id, decide).entry
        self._written_seq, self._held_back = self.last.seq, None

    def _drafts(self, entries: Sequence[NewEntry], now: Instant) -> list[Draft]:
        drafts, position = [self._held_back] if self._held_back else [], Position.of(self.last)
        for entry, closes, owns in entries:
            position = replace(position, is_open=not closes)
            if isinstance(entry, Summary):
                position = replace(position, context_start=entry.through + 1)
            expires_at = session_state.idle_expiry(now, self._header.policy, is_open=not closes)
            drafts.append(Draft(entry.kind, entry.stored(), position.stored(), expires_at, owns))
        return drafts
