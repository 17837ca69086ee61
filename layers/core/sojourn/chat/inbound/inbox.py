"""Accepting a message: choosing its agent, recording it and queueing it. No model is called here."""

import secrets
from dataclasses import replace

from sojourn import jsontext
from sojourn.chat import session_state
from sojourn.chat.budget import limits
from sojourn.chat.config import Config
from sojourn.chat.inbound import mentions
from sojourn.chat.inbound.reader import ChatReader
from sojourn.chat.messages import Command, Conversation, Incoming, Message, MessageStatus, command_in, post_id
from sojourn.chat.pipes import Pipe
from sojourn.chat.queue import Queue
from sojourn.chat.store import ConversationStore
from sojourn.clock import DAY, Clock, Instant
from sojourn.settings import Settings

_STOP_KEPT = DAY
_UNSEEN_FILE = "[A file was attached. You cannot read it, and the user has been told so.]"


class Inbox:
    def __init__(
        self,
        config: Config,
        settings: Settings,
        now: Clock,
        conversations: ConversationStore,
        reader: ChatReader,
        queue: Queue,
    ) -> None:
        self._config = config
        self._settings = settings
        self._now = now
        self._reader = reader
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
        message_id, now = Conversation.of(pipe.id, None, incoming.sender).message_id(None), self._now()
        new = Message(message_id, pipe.id, pipe.default_agent, now, "", command=Command.STRANGER)
        new = replace(new, sender=incoming.sender, address=incoming.address)
        self._enqueue(self._conversations.add(new, self._kept_until(new)))

    def accept(self, pipe: Pipe, incoming: Incoming) -> Message:
        """Record the message, then queue it. A guid that the conversation has seen gives the message on record."""
        new = self._routed(pipe, incoming)
        if new.command == Command.STOP:
            under_way = self._conversations.queued(new.conversation)
            new = replace(new, stops=[other.id for other in under_way if not other.command])
        message = self._conversations.add(new, self._kept_until(new))
        if self._reader.is_gone(message):
            self._conversations.replace(message := new, self._kept_until(new))
        self._enqueue(message)
        return message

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
            arrived_at=self._now(),
            text=text,
            notice=notice,
            sender=incoming.sender,
            command=command,
            address=incoming.address,
            in_reply_to=incoming.in_reply_to,
            group=incoming.group and jsontext.digest(pipe.id, incoming.group),
            replies_to=(post := incoming.quotes or incoming.follows) and post_id(pipe.id, post),
        )

    def _author(self, pipe: Pipe, post: str | None) -> str | None:
        return self._conversations.author_of(pipe.id, post) if post else None

    def _enqueue(self, message: Message) -> None:
        if message.status == MessageStatus.QUEUED:  # Also a duplicate: the first attempt may have crashed just here.
            self._conversations.stop(message.pipe, message.stops, message.arrived_at + _STOP_KEPT)
            self._queue.send(message, limits.day_of(self._config.pipes[message.pipe], message.arrived_at))

    def _kept_until(self, message: Message) -> Instant:
        return session_state.queued_until(message.arrived_at, self._settings)
