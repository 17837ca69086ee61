"""A chat session as the place where a turn's journal is kept."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from sojourn import jsontext
from sojourn.agent import entries
from sojourn.agent.entries import Approval, Summary, TurnEntry, UserMessage
from sojourn.agent.journal import Journal, PastTurn
from sojourn.chat import session_state
from sojourn.chat.session_state import Position
from sojourn.clock import Instant
from sojourn.errors import Busy
from sojourn.sessions.lifecycle import END, Draft, Entry, Session
from sojourn.sessions.log import Sessions
from sojourn.sessions.store import SessionStore
from sojourn.storage.table import Key

# Entries that wait at the same time share a slot. So many of this size always fit one.
_MOST_IN_A_SLOT = 12
_SHARING_BYTES = 30_000


class _Unsaved(NamedTuple):
    draft: Draft
    at: Instant


class TurnLog:
    def __init__(self, sessions: Sessions, session: Session, opening: Draft | None = None) -> None:
        """`opening` begins the turn. It is held back to share a write with the first step, which saves one in five."""
        self.header = session.header
        self._sessions = sessions
        self._written_seq = session.seq
        self._unsaved: list[_Unsaved] = []
        self._writing = threading.RLock()
        stored = sessions.store.kept_entries(session.id, Position.of(session).context_start, session.seq)
        stored = [entry for entry in stored if entry.kind != END]
        if opening:
            stored.append(session.next_entry(opening, "", sessions.now()))
        self.last = stored[-1]
        self._position = Position.of(self.last)
        asked = [entry for entry in stored if entry.kind in (UserMessage.kind, Approval.kind)]
        self.asked_at = [entry.at for entry in asked]
        self.message_ids = {Position.of(entry).message_id for entry in asked}
        *earlier, current = [list(group) for _, group in groupby(stored, session_state.turn_of)]
        self.journal = Journal(_earlier_turns(sessions.store, session.id, earlier), _turn(current).entries, self)
        if opening:
            self._add(_Unsaved(opening, self.last.at))

    @property
    def is_open(self) -> bool:
        return self._position.is_open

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
            expires_at = session_state.idle_expiry(at, self.header.policy, is_open=Position.of(draft).is_open)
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

        self.last = self._sessions.commit(self.header.id, decide).entry
        self._written_seq = self.last.seq


def _earlier_turns(store: SessionStore, session_id: str, turns: Sequence[Sequence[Entry]]) -> list[PastTurn]:
    """They never change, so an instance parses each only once. They are kept by their last entry, with their size."""
    known: dict[int, tuple[PastTurn, int]] = store.derived(session_id) or {}
    parsed = {
        turn[-1].seq: known.get(turn[-1].seq) or (_turn(turn), len(jsontext.dump([entry.detail for entry in turn])))
        for turn in turns
    }
    store.keep_derived(session_id, parsed, sum(size for _, size in parsed.values()))
    return [turn for turn, _ in parsed.values()]


def _turn(stored: Sequence[Entry]) -> PastTurn:
    return PastTurn(stored[-1].seq, list(entries.numbered(entries.read(entry.kind, entry.detail) for entry in stored)))
