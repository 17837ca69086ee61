"""Telling what became of messages and sessions."""

import time
from dataclasses import replace
from functools import cache
from typing import cast

from sojourn.agent.entries import Approval, UserMessage
from sojourn.chat import session_state
from sojourn.chat.inbound import views
from sojourn.chat.messages import MESSAGE_ID, Conversation, Message, MessageStatus
from sojourn.chat.pipes import Pipe
from sojourn.chat.session_state import Owner, Position, State
from sojourn.chat.store import ConversationStore
from sojourn.clock import SECOND, rfc3339
from sojourn.errors import NotFound, SessionNotFound
from sojourn.paging import page_of_trace, take_page
from sojourn.sessions.lifecycle import Session
from sojourn.sessions.log import Sessions
from sojourn.settings import Settings
from sojourn.web import shapes

_SLOWEST_POLL_SECONDS = 0.06


class ChatReader:
    def __init__(self, settings: Settings, sessions: Sessions, conversations: ConversationStore) -> None:
        self._settings = settings
        self._sessions = sessions
        self._conversations = conversations

    def message(self, pipe: Pipe, message_id: str, wait_seconds: float = 0) -> Message:
        """The message once it is settled, or as it is after the wait."""
        give_up_at, pause = time.monotonic() + wait_seconds, 0.01
        while True:
            message = self._conversations.get(pipe.id, message_id) if MESSAGE_ID.fullmatch(message_id) else None
            if message is None or message.status == MessageStatus.FORGOTTEN or self.is_gone(message):
                raise NotFound("This pipe has no such message, or its time is over.", "Check the id.")
            if message.status != MessageStatus.QUEUED or (left := give_up_at - time.monotonic()) <= 0:
                return self._fetched(pipe, message)
            time.sleep(min(pause, left))
            pause = min(pause * 1.2, _SLOWEST_POLL_SECONDS)

    def transcript(self, pipe: Pipe, conversation: Conversation, after: str, limit: int) -> shapes.Transcript:
        """The messages that are still kept, in the order of their arrival."""
        kept = (one for one in self._conversations.messages(conversation) if one.status != MessageStatus.FORGOTTEN)
        later = sorted((one for one in kept if _cursor(one) > after), key=_cursor)
        logged_texts = cache(self._logged_texts)

        def sender_text(message: Message) -> str:
            if message.text or message.attachments or not message.session_id:
                return message.text
            return logged_texts(message.session_id).get(message.id, "")

        def shown(message: Message) -> shapes.Exchanged:
            reply = self._fetched(pipe, message).shown()
            return cast(
                shapes.Exchanged,
                {
                    **reply,
                    "at": rfc3339(message.arrived_at),
                    "sender_text": sender_text(message),
                    "file_names": [file.name for file in message.attachments],
                    "scheduled": bool(message.schedule),
                },
            )

        gone: dict[str, bool] = {}

        def is_kept(message: Message) -> bool:
            """One look for all messages of a session."""
            together = message.session_id or message.id
            if together not in gone:
                gone[together] = self.is_gone(message)
            return not gone[together]

        page, end = take_page((one for one in later if is_kept(one)), shown, limit)
        question = self._conversations.question(conversation)
        open_question = question.message_id if question and self._sessions.now() < question.expires_at else None
        return {"messages": page, "next": _cursor(end) if end else None, "open_question": open_question}

    def sessions(self, conversation: Conversation) -> list[shapes.ChatSession]:
        """The latest session of each agent."""
        found = session_state.existing(self._sessions, self._conversations.sessions_of(conversation))
        return [views.session(session, self._state(conversation, session)) for session in found]

    def trace(self, pipe: Pipe, session_id: str, after: int, limit: int) -> shapes.ChatTrace:
        session = self._sessions.load(session_id)
        if session.header.kind != session_state.KIND or Owner.of(session).pipe != pipe.id:
            raise SessionNotFound
        store = self._sessions.store
        page, cursor = page_of_trace(store, session.id, views.entry, after=after, last=session.seq, limit=limit)
        return {"entries": page, "next": cursor}

    def _logged_texts(self, session_id: str) -> dict[str, str]:
        """What the sender wrote, by message. In storage format 2, only the log kept that once it was answered."""
        return {
            Position.of(entry).message_id: entry.detail["text"]
            for session in session_state.existing(self._sessions, [session_id])
            for entry in self._sessions.store.entries(session.id, 1, session.seq, page=1000)
            if entry.kind in (UserMessage.kind, Approval.kind)
        }

    def _fetched(self, pipe: Pipe, message: Message) -> Message:
        """The caller is about to have this reply. If it is a question, a yes counts from now on."""
        if message.awaits and message.delivered_at is None and pipe.channel == "webhook":
            self._conversations.amend(message := replace(message, delivered_at=self._sessions.now()))
        return message

    def _state(self, conversation: Conversation, session: Session) -> State:
        current = session_state.state_of(session, self._sessions.now(), self._settings.chat_active_seconds * SECOND)
        if current == "expired" and not session.is_closed:
            agent, waiting = Owner.of(session).agent, self._conversations.under_way(conversation)
            in_time = [m.id for m in waiting if m.agent == agent and not session.is_over(m.arrived_at)]
            if set(in_time) - {Position.of(session).message_id}:
                return "active"  # A message arrived in time and has yet to leave the queue.
        return current

    def is_gone(self, message: Message) -> bool:
        """A message disappears with its session, whether or not cleanup has come by."""
        if self._sessions.now() < message.arrived_at + self._settings.retention_seconds * SECOND:
            return False  # No session that it joined can be gone yet, which saves a read.
        if message.session_id is None:
            return message.status != MessageStatus.QUEUED
        return not session_state.existing(self._sessions, [message.session_id])


def _cursor(message: Message) -> str:
    return f"{message.arrived_at:015}-{message.id[-16:]}"
