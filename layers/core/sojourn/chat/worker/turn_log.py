"""A chat session as the place where a turn's journal is kept."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from sojourn import jsontext
from sojourn.agent import entries
from sojourn.agent.entries import Approval, Summary, TurnEntry, UserMessage
from sojourn.agent.journal import Journal, PastTurn
from sojourn.chat import session_state
from sojourn.chat.session_state import Position
from sojourn.clock import Instant
from sojourn.errors import Busy, TooLarge
from sojourn.sessions.lifecycle import END, Draft, Entry, Session
from sojourn.sessions.log import Sessions
from sojourn.sessions.store import SessionStore
from sojourn.storage.table import Key


class TurnLog:
    def __init__(self, sessions: Sessions, session: Session, opening: Draft | None = None) -> None:
        """`opening` begins the turn. It is held back to share a write with the first step, which saves one in five."""
        self.header = session.header
        self._sessions = sessions
        self._held_back = opening
        self._written_seq = session.seq
        stored = sessions.store.kept_entries(session.id, Position.of(session).context_start, session.seq)
        stored = [entry for entry in stored if entry.kind != END]
        if opening:
            stored.append(session.next_entry(opening, "", sessions.now()))  # The step's id will stand for both.
        self.last = stored[-1]
        asked = [entry for entry in stored if entry.kind in (UserMessage.kind, Approval.kind)]
        self.asked_at = [entry.at for entry in asked]
        self.message_ids = {Position.of(entry).message_id for entry in asked}
        *earlier, current = [list(group) for _, group in groupby(stored, session_state.turn_of)]
        self.journal = Journal(_earlier_turns(sessions.store, session.id, earlier), _turn(current).entries, self)

    @property
    def is_open(self) -> bool:
        return Position.of(self.last).is_open

    def append(self, entry: TurnEntry, *, closes: bool, owns: tuple[Key, ...]) -> None:
        position = replace(Position.of(self.last), is_open=not closes)
        if isinstance(entry, Summary):
            position = replace(position, context_start=entry.through + 1)
        step = Draft(entry.kind, entry.stored(), position.stored(), owns=owns)
        if opening := self._held_back:
            try:
                self._write(replace(step, owns=opening.owns + owns, preceded_by=self.last), is_open=not closes)
                return
            except TooLarge:
                self._write(opening, is_open=True)  # Each may still fit a slot of its own.
        self._write(step, is_open=not closes)

    def _write(self, draft: Draft, *, is_open: bool) -> None:
        def decide(session: Session, now: Instant) -> Draft:
            if session.is_closed:
                raise session_state.finished()
            if session.seq != self._written_seq:
                raise Busy("Another worker is on this conversation.", "Let it finish.")
            return replace(draft, idle_expires_at=session_state.idle_expiry(now, self.header.policy, is_open=is_open))

        self.last = self._sessions.commit(self.header.id, decide).entry
        self._written_seq, self._held_back = self.last.seq, None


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
