"""Which session a message belongs to: the one it is already in, the one it arrived in time for, or a new one."""

import secrets
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from cachetools import LRUCache

from sojourn.agent.journal import Journal
from sojourn.chat import session_state
from sojourn.chat.messages import Message
from sojourn.chat.store import ConversationStore, listing_key, message_key, pointer_key, question_key
from sojourn.clock import SECOND, Duration, Instant
from sojourn.errors import SessionFinished, SessionNotFound
from sojourn.sessions.lifecycle import Draft, Entry, Header, Key, Policy, Session
from sojourn.sessions.log import Sessions
from sojourn.sessions.store import backstop, next_slot
from sojourn.settings import Settings


class Binder:
    def __init__(self, sessions: Sessions, conversations: ConversationStore, settings: Settings) -> None:
        self._sessions = sessions
        self._conversations = conversations
        self._active_for = settings.chat_active_seconds * SECOND
        self._pointed_at: LRUCache[Key, str] = LRUCache(4096)
        self._lock = threading.Lock()

    def bind(self, message: Message, policy: Policy, attempt: Duration) -> Journal:
        """The journal of the message's turn, on which this attempt will work for at most so long."""
        journal = None
        if session_id := self._conversations.session_of(message.conversation, message.agent):
            with suppress(SessionFinished, SessionNotFound):
                journal = self._join(message, session_id, attempt)
        journal = journal or self._begin(message, policy)
        with self._lock:
            self._pointed_at[pointer_key(message.conversation, message.agent)] = journal.header.id
        return journal

    def reads_after(self, keys: Sequence[Key]) -> list[Key]:
        """What `bind` will read next, if a pointer among these keys is where this instance last saw it."""
        with self._lock:
            session_ids = [self._pointed_at[key] for key in keys if key in self._pointed_at]
        return [next_slot(seen.session) for seen in map(self._sessions.store.last_seen, session_ids) if seen]

    def _join(self, message: Message, session_id: str, attempt: Duration) -> Journal:
        session, now = self._sessions.catch_up(session_id), self._sessions.now()
        opening = _joining(message, session, now)
        if isinstance(opening, Entry):
            return Journal(self._sessions, session)
        if session_state.outlasts_a_turn(session, now, attempt, self._active_for):
            return Journal(self._sessions, session, opening)  # The message is on record already, so this can wait.
        header, tail = self._sessions.commit(session_id, partial(_joining, message))
        return Journal(self._sessions, Session(header, tail))

    def _begin(self, message: Message, policy: Policy) -> Journal:
        now = self._sessions.now()
        detail = {"pipe": message.pipe, "agent": message.agent, "secret": secrets.token_hex(16)}
        header = Header(f"ses_{secrets.token_hex(12)}", session_state.KIND, now, policy, detail)
        self._conversations.list_session(message, header.id, backstop(header))  # First, so that /forget misses none.
        session = self._sessions.create(header, first=_opening(message, Session(header), now))
        self._conversations.point(message.conversation, message.agent, header.id, backstop(header))
        return Journal(self._sessions, session)


def _joining(message: Message, session: Session, now: Instant) -> Draft | Entry:
    if session.tail and session.totals["message"] == message.id:
        return session.tail
    if session.is_over(message.arrived_at):
        raise session_state.finished()
    return _opening(message, session, now)


def _opening(message: Message, session: Session, now: Instant) -> Draft:
    """A new turn or, if the message answers the question at the end of the log, the rest of that turn."""
    owns = [message_key(message.pipe, message.id)]
    if session.tail is None:
        conversation, listing = message.conversation, listing_key(message.pipe, message.sender, session.id)
        owns += [pointer_key(conversation, message.agent), question_key(conversation), listing]
    kind, detail = session_state.MESSAGE, {"text": message.text}
    totals = {"context_start": 1, **session.totals, "message": message.id, "open": True}
    if message.approval and message.approval["seq"] == session.seq:
        kind, detail = session_state.APPROVAL, {**detail, "approved": message.approval["approved"]}
    else:
        totals["turn_start"] = session.seq + 1
    return Draft(kind, detail, totals, session_state.idle_expiry(now, session.header.policy, is_open=True), tuple(owns))
