"""Which session a message belongs to: the one it is already in, the one it arrived in time for, or a new one."""

import secrets
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial

from cachetools import LRUCache

from sojourn.agent.entries import Approval, TurnEntry, UserMessage
from sojourn.chat import session_state
from sojourn.chat.messages import Conversation, Message
from sojourn.chat.session_state import Owner, Position
from sojourn.chat.store import ConversationStore, listing_key, message_key, pointer_key, question_key
from sojourn.chat.worker.turn_log import TurnLog
from sojourn.clock import SECOND, Duration, Instant
from sojourn.errors import SessionFinished, SessionNotFound
from sojourn.sessions.lifecycle import Draft, Entry, Header, Policy, Session
from sojourn.sessions.log import Sessions
from sojourn.sessions.store import backstop, next_slot
from sojourn.settings import Settings
from sojourn.storage.read_ahead import ReadAhead
from sojourn.storage.table import Key


class SessionPicker:
    def __init__(self, sessions: Sessions, conversations: ConversationStore, settings: Settings) -> None:
        self._sessions = sessions
        self._conversations = conversations
        self._active_for = settings.chat_active_seconds * SECOND
        self._pointed_at: LRUCache[Key, str] = LRUCache(4096)
        self._lock = threading.Lock()

    def pick(self, message: Message, policy: Policy, attempt: Duration, ahead: ReadAhead) -> TurnLog:
        """The log of the message's turn, on which this attempt will work for at most so long."""
        log = None
        if session_id := self._conversations.session_of(message.conversation, message.agent, ahead):
            with suppress(SessionFinished, SessionNotFound):
                log = self._join(message, session_id, attempt, ahead)
        log = log or self._begin(message, policy)
        with self._lock:
            self._pointed_at[pointer_key(message.conversation, message.agent)] = log.header.id
        return log

    def will_read(self, conversation: Conversation, agent: str) -> list[Key]:
        """The pointer to the agent's session and, if this instance has seen where it points, that one's next slot."""
        pointer = pointer_key(conversation, agent)
        with self._lock:
            session_id = self._pointed_at.get(pointer)
        seen = self._sessions.store.last_seen(session_id) if session_id else None
        return [pointer, next_slot(seen.session)] if seen else [pointer]

    def _join(self, message: Message, session_id: str, attempt: Duration, ahead: ReadAhead) -> TurnLog:
        session, now = self._sessions.catch_up(session_id, ahead), self._sessions.now()
        opening = _joining(message, session, now)
        if isinstance(opening, Entry):
            return TurnLog(self._sessions, session)
        if session_state.outlasts_a_turn(session, now, attempt, self._active_for):
            return TurnLog(self._sessions, session, opening)  # The message is on record already, so this can wait.
        header, tail = self._sessions.commit(session_id, partial(_joining, message))
        return TurnLog(self._sessions, Session(header, tail))

    def _begin(self, message: Message, policy: Policy) -> TurnLog:
        now = self._sessions.now()
        detail = Owner(message.pipe, message.agent).stored(message.conversation.digest)
        header = Header(f"ses_{secrets.token_hex(12)}", session_state.KIND, now, policy, detail)
        self._conversations.list_session(message, header.id, backstop(header))  # First, so that /forget misses none.
        session = self._sessions.create(header, first=_opening(message, Session(header), now))
        self._conversations.point(message.conversation, message.agent, header.id, backstop(header))
        return TurnLog(self._sessions, session)


def _joining(message: Message, session: Session, now: Instant) -> Draft | Entry:
    if session.tail and Position.of(session).message_id == message.id:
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
    before = Position.of(session) if session.tail else None
    position = Position(message.id, True, session.seq + 1, before.context_start if before else 1)
    entry: TurnEntry = UserMessage(text=message.text)
    if message.schedule:
        entry = entry.model_copy(update={"scheduled": True})
    if before and message.decision and message.decision.seq == session.seq:
        entry = Approval(text=message.text, approved=message.decision.approved)
        position = replace(position, turn_start=before.turn_start)
    expires_at = session_state.idle_expiry(now, session.header.policy, is_open=True)
    return Draft(entry.kind, entry.stored(), position.stored(), expires_at, tuple(owns))
