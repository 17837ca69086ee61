"""A chat session as the place where a turn's journal is kept."""

from collections.abc import Sequence
from itertools import groupby

from sojourn import jsontext
from sojourn.agent import entries
from sojourn.agent.entries import Approval, UserMessage
from sojourn.agent.journal import Journal, PastTurn
from sojourn.chat import session_state
from sojourn.chat.session_state import Position
from sojourn.chat.worker.turn_writer import TurnWriter
from sojourn.sessions.lifecycle import END, Draft, Entry, Session
from sojourn.sessions.log import Sessions
from sojourn.sessions.store import SessionStore


class TurnLog:
    def __init__(self, sessions: Sessions, session: Session, opening: Draft | None = None) -> None:
        """`opening` begins the turn, if that is not in the log yet."""
        self.header = session.header
        stored = sessions.store.kept_entries(session.id, Position.of(session).context_start, session.seq)
        stored = [entry for entry in stored if entry.kind != END]
        if opening:
            stored.append(session.next_entry(opening, "", sessions.now()))
        asked = [entry for entry in stored if entry.kind in (UserMessage.kind, Approval.kind)]
        self.asked_at = [entry.at for entry in asked]
        self.message_ids = {Position.of(entry).message_id for entry in asked}
        *earlier, current = [list(group) for _, group in groupby(stored, session_state.turn_of)]
        self._writer = TurnWriter(sessions, session, stored[-1], opening)
        past_turns = _earlier_turns(sessions.store, session.id, earlier)
        self.journal = Journal(past_turns, _turn(current).entries, self._writer)

    @property
    def last(self) -> Entry:
        return self._writer.last

    @property
    def is_open(self) -> bool:
        return Position.of(self.last).is_open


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
