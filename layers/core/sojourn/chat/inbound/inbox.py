"""Accepting a message: choosing its agent, recording it and queueing it. No model is called here."""

import secrets
from dataclasses import replace
from typing import NamedTuple

from sojourn import jsontext
from sojourn.chat import material, pick_agent, session_state
from sojourn.chat.budget import limits
from sojourn.chat.config import Config
from sojourn.chat.files import FileStore
from sojourn.chat.inbound.reader import ChatReader
from sojourn.chat.material import FORWARDS, PIECE_GAP, Piece
from sojourn.chat.messages import Command, Conversation, Incoming, Message, MessageStatus, command_in, post_id
from sojourn.chat.pipes import Pipe
from sojourn.chat.queue import Queue
from sojourn.chat.store import Author, ConversationStore
from sojourn.clock import SECOND, Clock, Instant
from sojourn.errors import StorageError
from sojourn.settings import Settings


class _Place(NamedTuple):
    conversation: Conversation
    author: Author | None
    """Of the post that the message replies to, or of the answers to its sender in its thread."""


class Inbox:
    def __init__(
        self,
        config: Config,
        settings: Settings,
        now: Clock,
        conversations: ConversationStore,
        files: FileStore,
        reader: ChatReader,
        queue: Queue,
    ) -> None:
        self._config = config
        self._settings = settings
        self._now = now
        self._reader = reader
        self._conversations = conversations
        self._files = files
        self._queue = queue

    def hear(self, pipe: Pipe, incoming: Incoming) -> Message | None:
        """A message from a channel, where anyone may write, and not only to the bot."""
        place = self._place_of(pipe, incoming)
        if incoming.in_reply_to:
            asked_in = Conversation.of_message(pipe.id, incoming.in_reply_to)
            # A pipe's token may have named a one-to-one chat by its person.
            by_person = incoming.is_private and asked_in == Conversation.of(pipe.id, incoming.sender, incoming.sender)
            is_theirs = asked_in == place.conversation or by_person
            if not (is_theirs and pipe.admits(incoming.sender)):
                return None
            return self._accept(pipe, incoming, place._replace(conversation=asked_in))
        is_for_bot = incoming.is_for_bot or bool(incoming.follows and place.author)
        if comment := self._comment_on(incoming, place):
            is_for_bot, place = True, place._replace(author=Author(comment.agent, place.conversation))
        if incoming.group and incoming.piece and incoming.piece.is_of_an_album and pipe.admits(incoming.sender):
            return self._hear_album(pipe, incoming, incoming.piece, place)
        if not (is_for_bot or self._continues(incoming, place) or self._stops_own_turn(incoming, place)):
            return None  # It leaves no record, so that a twin event which is for the bot still counts.
        if pipe.admits(incoming.sender):
            return self._accept(pipe, incoming, place)
        # All that a stranger writes, in any chat, has one id and so gets one reply. Their text is not kept.
        message_id, now = Conversation.of(pipe.id, None, incoming.sender).message_id(None), self._now()
        new = Message(message_id, pipe.id, pipe.default_agent, now, "", command=Command.STRANGER)
        new = replace(new, sender=incoming.sender, address=incoming.address)
        self._enqueue(message := self._conversations.add(new, self._kept_until(new)))
        return message

    def accept(self, pipe: Pipe, incoming: Incoming) -> Message:
        """Record the message, then queue it. A guid that the conversation has seen gives the message on record."""
        return self._accept(pipe, incoming, self._place_of(pipe, incoming))

    def _hear_album(self, pipe: Pipe, incoming: Incoming, piece: Piece, place: _Place) -> Message | None:
        """In a group, the caption that calls the bot may be on the last file. So the others' ids wait a minute."""
        if self._continues(incoming, place):
            return self._accept(pipe, incoming, place)
        if not incoming.is_for_bot:
            self._conversations.set_aside(place.conversation, piece, incoming.attachments, self._now())
            return None
        earlier = self._conversations.set_aside_of(place.conversation, piece.series)
        return self._accept(pipe, replace(incoming, attachments=[*earlier, *incoming.attachments]), place)

    def _accept(self, pipe: Pipe, incoming: Incoming, place: _Place) -> Message:
        # A thread stays with its agent, whoever writes in it.
        thread = f"thread {incoming.chat}" if incoming.follows and incoming.group else None
        in_charge = self._conversations.author_of(pipe.id, thread) if thread else None
        new = self._routed(pipe, incoming, place, in_charge or place.author)
        if new.command == Command.STOP:
            new = replace(new, stops=[other.id for other in self._conversations.under_way(new.conversation)])
        message = self._conversations.add(new, self._kept_until(new))
        if self._reader.is_gone(message):
            self._conversations.replace(message := new, self._kept_until(new))
        if message.status != MessageStatus.QUEUED:
            return message

        # Already now, since the sender may go on before there is a reply.
        noted_until = new.arrived_at + self._settings.chat_max_seconds * SECOND
        if thread and incoming.follows and not place.author:
            self._conversations.note_author(incoming.follows, message, noted_until)
        if thread and not message.command and (in_charge is None or in_charge.agent != message.agent):
            self._conversations.note_author(thread, message, noted_until)
        if message.piece and message.piece.may_go_on:
            self._conversations.expect(place.conversation, message.piece.series, new.arrived_at + PIECE_GAP)
        if list(message.attachments) == list(new.attachments):
            self._keep_uploads(new)
        self._enqueue(message)
        return message

    def _place_of(self, pipe: Pipe, incoming: Incoming) -> _Place:
        post = incoming.quotes or incoming.follows
        author = self._conversations.author_of(pipe.id, post) if post else None
        if author and incoming.follows and incoming.group:
            # In format 2, a person's threads in one channel were one conversation. Those threads go on in it.
            return _Place(author.conversation or Conversation.of(pipe.id, incoming.group, incoming.sender), author)
        return _Place(Conversation.of(pipe.id, incoming.chat, incoming.sender), author)

    def _continues(self, incoming: Incoming, place: _Place) -> bool:
        """Whether it is a further piece of a message that has just come."""
        piece = incoming.piece
        return piece is not None and piece.series == self._conversations.expected(place.conversation, self._now())

    def _comment_on(self, incoming: Incoming, place: _Place) -> Message | None:
        """What the sender wrote to the bot just before this forward. Its turn may have begun already."""
        if not (incoming.piece and incoming.piece.series == FORWARDS) or self._continues(incoming, place):
            return None
        since = self._now() - PIECE_GAP
        messages = self._conversations.messages(place.conversation)
        return next((one for one in messages if one.arrived_at >= since and one.agent and not one.command), None)

    def _stops_own_turn(self, incoming: Incoming, place: _Place) -> bool:
        """Whoever is waiting for the bot in a group need not name it to say /stop."""
        is_stop = incoming.text.strip().lower() == "/stop"
        return is_stop and bool(self._conversations.under_way(place.conversation))

    def _routed(self, pipe: Pipe, incoming: Incoming, place: _Place, author: Author | None) -> Message:
        text, available = incoming.text, self._config.available(pipe, incoming.sender)
        default = author.agent if author and author.agent in available else pipe.default_agent
        agent, notice = pick_agent.route(text, available, default, pipe.wording)
        command = command_in(text) if text.strip() or incoming.quoted or incoming.attachments else Command.HELP
        return Message(
            id=place.conversation.message_id(incoming.guid or secrets.token_hex(16)),
            pipe=pipe.id,
            agent=agent,
            arrived_at=self._now(),
            text=text,
            notice=notice,
            sender=incoming.sender,
            command=None if command and self._continues(incoming, place) else command,
            address=incoming.address,
            in_reply_to=incoming.in_reply_to,
            group=incoming.group and jsontext.digest(pipe.id, incoming.group),
            replies_to=(post := incoming.quotes or incoming.follows) and post_id(pipe.id, post),
            quoted=material.shortened(incoming.quoted),
            attachments=[
                replace(one, name=one.name[:200], media_type=one.media_type[:200]) for one in incoming.attachments
            ],
            origin=incoming.origin,
            piece=incoming.piece,
        )

    def _keep_uploads(self, message: Message) -> None:
        for number, obstacle in enumerate(material.obstacles(message.attachments)):
            if not obstacle and (data := message.attachments[number].data):
                self._files.add_upload(message, number, data, self._kept_until(message))

    def _enqueue(self, message: Message) -> None:
        if message.status == MessageStatus.QUEUED:  # Also a duplicate: the first attempt may have crashed just here.
            self._conversations.stop(message.pipe, message.stops, message.arrived_at)
            try:
                self._queue.send(message, limits.day_of(self._config.pipes[message.pipe], message.arrived_at))
            except StorageError:
                self._conversations.leave_to_sweeper(message, self._kept_until(message))
                raise

    def _kept_until(self, message: Message) -> Instant:
        return session_state.queued_until(message.arrived_at, self._settings)
