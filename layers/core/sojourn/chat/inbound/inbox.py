"""The front of chat: accepting messages, and telling what became of them. No model is called here."""

import re
import secrets
import time
from dataclasses import replace

from sojourn.agent import entries
from sojourn.chat import session_state
from sojourn.chat.budget import limits
from sojourn.chat.config import Config
from sojourn.chat.inbound import mentions
from sojourn.chat.messages import Command, Conversation, Incoming, Message, MessageStatus, command_in, post_id
from sojourn.chat.pipes import Pipe
from sojourn.chat.queue import Queue
from sojourn.chat.session_state import Owner, Position
from sojourn.chat.store import ConversationStore, message_key, pointer_key, question_key
from sojourn.clock import DAY, SECOND, rfc3339
from sojourn.errors import NotFound, SessionNotFound
from sojourn.jsontext import JsonObject
from sojourn.paging import take_page
from sojourn.sessions.lifecycle import END, Entry, Key, Session
from sojourn.sessions.log import Sessions
from sojourn.settings import Settings

_MESSAGE_ID = re.compile(r"msg_[0-9a-f]{40}")
_QUEUE_RETENTION = 4 * DAY
_UNSEEN_FILE = "[A file was attached. You cannot read it, and the user has been told so.]"
_SLOWEST_POLL_SECONDS = 0.06


class Inbox:
    def __init__(
        self, config: Config, settings: Settings, sessions: Sessions, conversations: ConversationStore, queue: Queue
    ) -> None:
        self._config = config
        self._settings = settings
        self._sessions = sessions
        self._conversations = conversations
        self._queue = queue

    def hear(self, pipe: Pipe, incoming: Incoming) -> None:
        """A message from a channel, where anyone may write, and not only to the bot."""
        if not (incoming.is_for_bot or self._author(pipe, incoming.follows)):
            return  # It leaves no record, so that a twin event which is for the bot still counts.
        if pipe.admits(incoming.sender):
            self.accept(pipe, incoming)
            return
        # All that a stranger writes, in any chat, has one id and so gets one reply. Their text is not kept.
        message_id, now = Conversation.of(pipe.id, None, incoming.sender).message_id(None), self._sessions.now()
        new = Message(message_id, pipe.id, pipe.default_agent, now, "", command=Command.STRANGER)
        new = replace(new, sender=incoming.sender, address=incoming.address)
        self._enqueue(self._conversations.add(new, now + _QUEUE_RETENTION))

    def accept(self, pipe: Pipe, incoming: Incoming) -> Message:
        """Record the message, then queue it. A guid that the conversation has seen gives the message on record."""
        new = self._routed(pipe, incoming)
        message = self._conversations.add(new, new.arrived_at + _QUEUE_RETENTION)
        if self._is_gone(message):
            self._conversations.replace(message := new, new.arrived_at + _QUEUE_RETENTION)
        self._enqueue(message)
        return message

    def message(self, pipe: Pipe, message_id: str, wait_seconds: float = 0) -> Message:
        """The message once it is settled, or as it is after the wait."""
        give_up_at, pause = time.monotonic() + wait_seconds, 0.01
        while True:
            message = self._conversations.get(pipe.id, message_id) if _MESSAGE_ID.fullmatch(message_id) else None
            if message is None or message.status == MessageStatus.FORGOTTEN or self._is_gone(message):
                raise NotFound("This pipe has no such message, or its time is over.", "Check the id.")
            if message.status != MessageStatus.QUEUED or (left := give_up_at - time.monotonic()) <= 0:
                return message
            time.sleep(min(pause, left))
            pause = min(pause * 1.2, _SLOWEST_POLL_SECONDS)

    def sessions(self, conversation: Conversation) -> list[JsonObject]:
        """The latest session of each agent."""
        found = session_state.existing(self._sessions, self._conversations.sessions_of(conversation))
        return [
            {
                "id": session.id,
                "agent": Owner.of(session).agent,
                "state": self._state(conversation, session),
                "created_at": rfc3339(session.header.created_at),
                "idle_expires_at": session.idle_expires_at and rfc3339(session.idle_expires_at),
                "hard_expires_at": rfc3339(session.header.hard_expires_at),
                "deletes_at": rfc3339(session.deletes_at),
            }
            for session in found
        ]

    def trace(self, pipe: Pipe, session_id: str, after: int, limit: int) -> JsonObject:
        session = self._sessions.load(session_id)
        if session.header.kind != session_state.KIND or Owner.of(session).pipe != pipe.id:
            raise SessionNotFound
        found = self._sessions.store.entries(session.id, after + 1, session.seq, page=limit + 1)
        page, end = take_page(found, _shown, limit)
        return {"entries": page, "next": end and end.seq}

    def _routed(self, pipe: Pipe, incoming: Incoming) -> Message:
        text, available = incoming.text, self._config.available(pipe, incoming.sender)
        quoted = self._author(pipe, incoming.quotes)
        default = quoted if quoted and quoted in available else pipe.default_agent
        agent, notice = mentions.route(text, available, default, pipe.wording)
        command = command_in(text)
        if not text.strip():
            command = Command.ATTACHMENT if incoming.has_attachment else Command.HELP
        elif incoming.has_attachment:
            text, notice = f"{text}\n\n{_UNSEEN_FILE}", " ".join(filter(None, [notice, pipe.wording.file_not_read]))
        conversation = Conversation.of(pipe.id, incoming.chat, incoming.sender)
        return Message(
            id=conversation.message_id(incoming.guid or secrets.token_hex(16)),
            pipe=pipe.id,
            agent=agent,
            arrived_at=self._sessions.now(),
            text=text,
            notice=notice,
            sender=incoming.sender,
            command=command,
            address=incoming.address,
            replies_to=(post := incoming.quotes or incoming.follows) and post_id(pipe.id, post),
        )

    def _author(self, pipe: Pipe, post: str | None) -> str | None:
        return self._conversations.author_of(pipe.id, post) if post else None

    def _enqueue(self, message: Message) -> None:
        if message.status == MessageStatus.QUEUED:  # Also a duplicate: the first attempt may have crashed just here.
            self._queue.send(message, [] if message.command else self._read_by_a_turn(message))

    def _read_by_a_turn(self, message: Message) -> list[Key]:
        pipe, conversation = self._config.pipes[message.pipe], message.conversation
        own = [message_key(pipe.id, message.id), question_key(conversation), pointer_key(conversation, message.agent)]
        day = limits.day_of(pipe, message.arrived_at)
        return [*own, day.counter(message.sender), day.counter()]

    def _state(self, conversation: Conversation, session: Session) -> str:
        current = session_state.state_of(session, self._sessions.now(), self._settings.chat_active_seconds * SECOND)
        if current == "expired" and not session.is_closed:
            agent, waiting = Owner.of(session).agent, self._conversations.queued(conversation)
            in_time = [m.id for m in waiting if m.agent == agent and not (m.command or session.is_over(m.arrived_at))]
            if set(in_time) - {Position.of(session).message_id}:
                return "active"  # A message arrived in time and has yet to leave the queue.
        return current

    def _is_gone(self, message: Message) -> bool:
        """A message disappears with its session, whether or not cleanup has come by."""
        if self._sessions.now() < message.arrived_at + self._settings.retention_seconds * SECOND:
            return False  # No session that it joined can be gone yet, which saves a read.
        if message.session_id is None:
            return message.status != MessageStatus.QUEUED
        return not session_state.existing(self._sessions, [message.session_id])


def _shown(entry: Entry) -> JsonObject:
    detail = {} if entry.kind == END else entries.read(entry.kind, entry.detail).shown()
    message_id = None if entry.kind == END else Position.of(entry).message_id
    return {"seq": entry.seq, "kind": entry.kind, "at": rfc3339(entry.at), "message_id": message_id, **detail}
