"""A message, from its arrival to its answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Self

from sojourn import jsontext
from sojourn.clock import Instant
from sojourn.errors import Failure
from sojourn.jsontext import JsonObject

_CONVERSATION_DIGITS = 24
_COMMAND = re.compile(r"[/!](new|agents|status|help|forget)|/start(?: [\w-]+)?")


class Conversation(NamedTuple):
    """One sender in one chat of one pipe."""

    pipe: str
    digest: str

    @classmethod
    def of(cls, pipe: str, chat_ref: str | None, sender_ref: str) -> Self:
        return cls(pipe, jsontext.digest(pipe, chat_ref, sender_ref)[:_CONVERSATION_DIGITS])

    @classmethod
    def of_message(cls, pipe: str, message_id: str) -> Self:
        return cls(pipe, message_id.removeprefix("msg_")[:_CONVERSATION_DIGITS])

    def message_id(self, guid: str | None) -> str:
        """It names its conversation, so two senders may use one guid, and the id alone finds the message."""
        return f"msg_{self.digest}{jsontext.digest(self, guid)[:16]}"


@dataclass(frozen=True)
class Incoming:
    """What someone wrote, in the same form for every channel."""

    sender: str
    chat: str | None
    guid: str | None
    """The same for every delivery of this message."""
    text: str
    address: JsonObject | None = None
    """Where the reply goes, in the channel's own terms. None if the caller fetches it."""
    has_attachment: bool = False
    is_for_bot: bool = True
    """False in a group, unless the bot is mentioned or replied to."""
    follows: str | None = None
    """A post, as `Channel.send` named it. If it is an agent's, the message is for the bot after all."""
    quotes: str | None = None
    """Likewise a post. If it is an agent's, that counts as mentioning the agent."""


class MessageStatus(StrEnum):
    QUEUED = "queued"
    ANSWERED = "answered"
    FAILED = "failed"
    FORGOTTEN = "forgotten"


class Command(StrEnum):
    """What Sojourn answers itself, without a model."""

    NEW = "new"
    AGENTS = "agents"
    STATUS = "status"
    HELP = "help"
    FORGET = "forget"
    # Nobody types these two.
    STRANGER = "stranger"
    ATTACHMENT = "attachment"


def post_id(pipe: str, post: str) -> str:
    """A post's name can hold its chat and its reader, so only a hash of it is kept."""
    return jsontext.digest(pipe, post)


def command_in(text: str) -> Command | None:
    """Only a command on its own is one: "/forget about it" erases nothing. Slack keeps `/` for itself, hence `!`."""
    typed = _COMMAND.fullmatch(text.strip().lower())
    return Command(typed[1] or Command.HELP) if typed else None


class Decision(NamedTuple):
    """A yes or no to the question at this entry of the agent's session."""

    seq: int
    approved: bool


@dataclass(frozen=True)
class Message:
    id: str
    pipe: str
    agent: str
    arrived_at: Instant
    text: str
    """What the sender wrote. Kept only while the message is queued."""
    answer: str = ""
    notice: str | None = None
    status: MessageStatus = MessageStatus.QUEUED
    session_id: str | None = None
    new_session: bool = False
    error: Failure | None = None
    sender: str = ""
    """Kept only while the message is queued."""
    command: Command | None = None
    decision: Decision | None = None
    address: JsonObject | None = None
    """Kept only until the reply is delivered."""
    parts_sent: int = 0
    replies_to: str | None = None
    """The `post_id` of the thread that it was written in, or of the post that it quotes."""
    posts: Sequence[str] = ()
    """The `post_id`s of the reply."""
    delivered_at: Instant | None = None
    """From when the sender can have had the whole reply."""

    @property
    def conversation(self) -> Conversation:
        return Conversation.of_message(self.pipe, self.id)

    @property
    def reply(self) -> str:
        """All that the sender is told, as one Markdown text. The notice leads, or an open code block would take it."""
        return "\n\n".join(filter(None, [self.notice, self.answer]))

    def shown(self) -> JsonObject:
        if self.status == MessageStatus.QUEUED:
            return {"id": self.id, "status": self.status}
        shown = {
            "id": self.id,
            "status": self.status,
            "agent": self.agent,
            "session_id": self.session_id,
            "new_session": self.new_session,
            "text": self.answer,
            "notice": self.notice,
        }
        return shown | {"error": self.error} if self.error else shown
