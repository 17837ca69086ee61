"""Writing a turn's entries into its session, in as few writes as their timing allows."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sojourn import jsontext
from sojourn.agent.entries import Summary, TurnEntry
from sojourn.chat import session_state
from sojourn.chat.session_state import Position
from sojourn.clock import Instant
from sojourn.errors import Busy
from sojourn.sessions.lifecycle import Draft, Entry, Session
from sojourn.sessions.log import Sessions
from sojourn.storage.table import Key

# Entries that wait at the same time share a slot. So many of this size always fit one.
_MOST_IN_A_SLOT = 12
_SHARING_BYTES = 30_000


class _Unsaved(NamedTuple):
    draft: Draft
    at: Instant


class TurnWriter:
    def __init__(self, sessions: Sessions, session: Session, last: Entry, opening: Draft | None) -> None:
        """If `last` is the turn's `opening`, it has yet to be written. It waits for the first step, to save a write."""
        self.last = last
        self._header = session.header
        self._sessions = sessions
        self._written_seq = session.seq
        self._position = Position.of(last)
        self._unsaved: list[_Unsaved] = []
        self._writing = threading.RLock()
        if opening:
            self._add(_Unsaved(opening, last.at))

    def append(self, entry: TurnEntry, *, closes: bool, owns: tuple[Key, ...]) -> None:
        position = replace(self._position, is_open=not closes)
        if isinstance(entry, Summary):
            position = replace(position, context_start=entry.through + 1)
        self._add(_Unsaved(Draft(entry.kind, entry.stored(), position.stored(), owns=owns), self._sessions.now()))
        self._position = position

    def save(self) -> None:
        """What other threads append during one write goes into the next together."""
        with self._writing:
            while together := self._unsaved[:_MOST_IN_A_SLOT]:
                self._write(together)
                del self._unsaved[: len(together)]

    def _add(self, new: _Unsaved) -> None:
        """A large entry is written at once and alone, so that it takes no other with it if it is too large."""
        if len(jsontext.dump(new.draft.detail)) <= _SHARING_BYTES:
            self._unsaved.append(new)
            return
        with self._writing:
            self.save()
            self._write([new])

    def _write(self, together: Sequence[_Unsaved]) -> None:
        def expiring(draft: Draft, at: Instant) -> Draft:
            expires_at = session_state.idle_expiry(at, self._header.policy, is_open=Position.of(draft).is_open)
            return replace(draft, idle_expires_at=expires_at)

        def decide(session: Session, now: Instant) -> Draft:
            if session.is_closed:
                raise session_state.finished()
            if session.seq != self._written_seq:
                raise Busy("Another worker is on this conversation.", "Let it finish.")
            before = None
            for draft, at in together[:-1]:  # The last one's id stands for all.
                before = session.next_entry(replace(expiring(draft, at), preceded_by=before), "", at)
            owns = tuple(dict.fromkeys(key for draft, _ in together for key in draft.owns))
            return replace(expiring(together[-1].draft, now), preceded_by=before, owns=owns)

        self.last = self._sessions.commit(self._header.id, decide).entry
        self._written_seq = self.last.seq
