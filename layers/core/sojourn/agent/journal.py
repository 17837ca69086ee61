"""A turn's steps, written down as they happen, so that a retried turn resumes instead of starting over.

A turn that waits for the user's approval resumes in the same way, when their answer comes.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

from sojourn.chat import session_state
from sojourn.clock import Instant
from sojourn.errors import Busy, TooLarge, TurnFailed
from sojourn.jsontext import JsonObject
from sojourn.sessions.lifecycle import END, Draft, Entry, Key, Session
from sojourn.sessions.log import Sessions


class Journal:
    def __init__(self, sessions: Sessions, session: Session, opening: Draft | None = None) -> None:
        """`opening` begins the turn, and is held back to be written with its first step."""
        self.header = session.header
        self._sessions = sessions
        self._held_back = opening
        first = session.totals["context_start"]
        entries = sessions.store.kept_entries(session.id, first, session.seq)
        if opening:
            entries.append(session.next_entry(opening, "", sessions.now()))  # The step's id will stand for both.
        start = entries[-1].totals["turn_start"] - first
        self.earlier_turns = entries[:start]
        """Those that no summary had replaced when the journal was opened."""
        self.turn = [entry for entry in entries[start:] if entry.kind != END]
        self._recorded = deque(self.turn[1:])

    @property
    def is_open(self) -> bool:
        return bool(self.turn[-1].totals["open"])

    @property
    def upcoming(self) -> str | None:
        """The kind of the next step, if an earlier attempt has recorded it."""
        return self._recorded[0].kind if self._recorded else None

    def step(
        self,
        kind: str,
        facts: JsonObject,
        perform: Callable[[], JsonObject] = dict,
        closes: Callable[[JsonObject], bool] = lambda _: False,
        owns: tuple[Key, ...] = (),
    ) -> JsonObject:
        """The step's recorded outcome if it has one. Otherwise perform it, and record that."""
        if not self._recorded:
            detail = facts | perform()
            return self._append(kind, detail, closes=closes(detail), owns=owns).detail
        entry = self._recorded.popleft()
        if entry.kind != kind or any(entry.detail.get(name) != value for name, value in facts.items()):
            raise TurnFailed("interrupted", "The agents were reconfigured while this message was being answered.")
        return entry.detail

    def fail(self, failure: TurnFailed) -> None:
        self._append(session_state.FAILURE, {"error": failure.error, "forget": failure.forget}, closes=True)

    def _append(self, kind: str, detail: JsonObject, *, closes: bool, owns: tuple[Key, ...] = ()) -> Entry:
        totals = {**self.turn[-1].totals, "open": not closes}
        if kind == session_state.SUMMARY:
            totals["context_start"] = detail["through"] + 1
        step, opening = Draft(kind, detail, totals, owns=owns), self._held_back
        try:
            entry = self._write(replace(step, owns=opening.owns + owns, preceded_by=self.turn[-1]) if opening else step)
        except TooLarge:
            if not opening:
                raise
            self._write(opening)  # Each may still fit a slot of its own.
            entry = self._write(step)
        self.turn.append(entry)
        return entry

    def _write(self, draft: Draft) -> Entry:
        last_written = self.turn[-1].seq - bool(self._held_back)

        def decide(session: Session, now: Instant) -> Draft:
            if session.is_closed:
                raise session_state.finished()
            if session.seq != last_written:
                raise Busy("Another worker is on this conversation.", "Let it finish.")
            is_open = bool(draft.totals and draft.totals["open"])
            return replace(draft, idle_expires_at=session_state.idle_expiry(now, self.header.policy, is_open=is_open))

        entry = self._sessions.commit(self.header.id, decide).entry
        self._held_back = None
        return entry
