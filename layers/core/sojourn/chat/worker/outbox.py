"""Taking a stored reply to its channel, part by part, so that a retry sends only what is missing."""

import time
from dataclasses import replace

from sojourn import logs
from sojourn.chat.channels.base import SEND_SECONDS, Channel
from sojourn.chat.messages import Command, Message, post_id
from sojourn.chat.store import ConversationStore
from sojourn.clock import SECOND, Clock, Instant
from sojourn.errors import DeliveryError
from sojourn.jsontext import JsonObject
from sojourn.settings import Settings

_SHORT_PAUSES = 3
_SHORT_PAUSE_SECONDS = 3  # A longer one is the queue's to sit out.


class Outbox:
    def __init__(self, conversations: ConversationStore, settings: Settings, now: Clock) -> None:
        self._conversations = conversations
        self._settings = settings
        self._now = now

    def deliver(self, channel: Channel, message: Message, stop_at: float) -> None:
        """Raises DeliveryError if the rest is worth another try."""
        parts = channel.parts(message)
        try:
            for number, part in enumerate(parts[message.parts_sent :], message.parts_sent + 1):
                post, sent_at = self._send(channel, message, part, stop_at)
                posts = [*message.posts, post_id(message.pipe, post)] if post else message.posts
                message = replace(message, parts_sent=number, posts=list(dict.fromkeys(posts)))
                if number == len(parts):
                    message = replace(message, address=None, delivered_at=message.delivered_at or sent_at)
                if not self._conversations.amend(message):
                    return  # The sender has had it erased.
                if post and message.command != Command.STRANGER:
                    self._conversations.note_author(
                        post, message, self._now() + self._settings.chat_max_seconds * SECOND
                    )
        except DeliveryError as error:
            if not error.is_final:
                raise
            logs.report("A reply cannot be delivered", error, pipe=message.pipe, id=message.id, cause=str(error))
            self._conversations.amend(replace(message, address=None))

    def _send(self, channel: Channel, message: Message, part: JsonObject, stop_at: float) -> tuple[str | None, Instant]:
        """The post, and when the attempt that made it began: an answer to it may come before the attempt ends."""
        pauses = 0
        while time.monotonic() + SEND_SECONDS < stop_at:  # To be cut off in mid-send would risk sending twice.
            try:
                began_at = self._now()
                return channel.send(message, part), began_at
            except DeliveryError as error:
                pauses += 1
                if error.retry_after is None or error.retry_after > _SHORT_PAUSE_SECONDS or pauses > _SHORT_PAUSES:
                    raise
                time.sleep(error.retry_after)
        raise DeliveryError("The function's time is up.")
