"""A message, from its arrival to its answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple, Self

from sojourn import jsontext
from sojourn.chat.material import UNKNOWN_ORIGIN, AttachedFile, Authorship, Piece, Quote
from sojourn.clock import Instant
from sojourn.errors import Failure
from sojourn.jsontext import JsonObject
from sojourn.web import shapes

MESSAGE_ID = re.compile(r"msg_[0-9a-f]{40}")

_CONVERSATION_DIGITS = 24
_COMMAND = re.compile(r"[/!](new|agents|status|help|forget|stop|memory|schedules)|/start(?: [\w-]+)?")
_REMOVAL = re.compile(r"[/!](memory|schedules) +(?:forget|cancel|delete|remove) +\w+")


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
    """Only the sender's own words."""
    address: JsonObject | None = None
    """Where the reply goes, in the channel's own terms. None if the caller fetches it."""
    quoted: Sequence[Quote] = ()
    attachments: Sequence[AttachedFile] = ()
    origin: Authorship = UNKNOWN_ORIGIN
    piece: Piece | None = None
    is_for_bot: bool = True
    """False in a group, unless the bot is mentioned or replied to."""
    follows: str | None = None
    """Its thread, as `Channel.send` names a post there. If an agent is in it, the message is for the bot after all."""
    quotes: str | None = None
    """Likewise a post. If it is an agent's, that counts as mentioning the agent."""
    in_reply_to: str | None = None
    """The id of the message whose question this answers, as a button gives it."""
    group: str | None = None
    """The group or channel that it was written in, whatever the thread. None in a one-to-one chat."""

    @property
    def is_private(self) -> bool:
        return self.group is None


class Destination(NamedTuple):
    """A chat, for a reply that follows no post there."""

    address: JsonObject
    group: str | None


class MessageStatus(StrEnum):
    QUEUED = "queued"
    ANSWERED = "answered"
    FAILED = "failed"
    STOPPED = "stopped"
    FORGOTTEN = "forgotten"


class Command(StrEnum):
    """What Sojourn answers itself, without a model."""

    NEW = "new"
    AGENTS = "agents"
    STATUS = "status"
    HELP = "help"
    FORGET = "forget"
    STOP = "stop"
    MEMORY = "memory"
    SCHEDULES = "schedules"
    # Nobody types these two.
    STRANGER = "stranger"
    ATTACHMENT = "attachment"
    """Only in what format 2 stored."""


_PROMPT_COMMANDS = (Command.STOP, Command.STATUS, Command.HELP, Command.AGENTS)


def post_id(pipe: str, post: str) -> str:
    """A post's name can hold its chat and its reader, so only a hash of it is kept."""
    return jsontext.digest(pipe, post)


def command_in(text: str) -> Command | None:
    """Only a command on its own is one: "/forget about it" erases nothing. Slack keeps `/` for itself, hence `!`."""
    if text.strip().lower().rstrip(".!") in ("stop", "stopp"):
        return Command.STOP
    typed = _COMMAND.fullmatch(text.strip().lower()) or _REMOVAL.fullmatch(text.strip().lower())
    return Command(typed[1] or Command.HELP) if typed else None


class Decision(NamedTuple):
    """A yes or no to the question at this entry of the agent's session."""

    seq: int
    approved: bool


class ShownStep(NamedTuple):
    agent: str
    tool: str
    """For a delegation, the specialist's @name."""
    state: Literal["running", "done", "failed"]


class Progress(NamedTuple):
    """How far a turn has come."""

    text: str = ""
    steps: tuple[ShownStep, ...] = ()


@dataclass(frozen=True)
class Message:
    id: str
    pipe: str
    agent: str
    arrived_at: Instant
    text: str
    """What the sender wrote."""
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
    in_reply_to: str | None = None
    awaits: Sequence[str] = ()
    """If the reply is a question: the tools that wait for a yes."""
    stops: Sequence[str] = ()
    """For /stop: the ids of the messages that were under way when it came."""
    progress: Progress | None = None
    group: str | None = None
    """A hash of `Incoming.group`."""
    schedule: str | None = None
    """The id of the reminder or schedule that sent it, if nobody typed it."""
    draft: str | None = None
    """The post in which the reply has been shown while it grew, and whose place it takes."""
    attachments: Sequence[AttachedFile] = ()
    """Only their names, once the message is settled."""
    # The rest is kept only while the message is queued.
    quoted: Sequence[Quote] = ()
    origin: Authorship = UNKNOWN_ORIGIN
    piece: Piece | None = None
    joined: Sequence[str] = ()
    """The ids of the pieces that it has taken in."""

    @property
    def brings_more(self) -> bool:
        """Than its text, and the post in its chat that it replies to."""
        is_reply = [self.replies_to and quote.kind in ("reply", "excerpt") for quote in self.quoted]
        return bool(self.attachments) or not all(is_reply)

    @property
    def is_private(self) -> bool:
        return self.group is None

    @property
    def conversation(self) -> Conversation:
        return Conversation.of_message(self.pipe, self.id)

    @property
    def lane(self) -> str:
        """Messages of one lane are answered in order. Commands that must not wait for a turn have their own."""
        return self.conversation.digest + ("-now" if self.command in _PROMPT_COMMANDS else "")

    @property
    def reply(self) -> str:
        """All that the sender is told, as one Markdown text. The notice leads, or an open code block would take it."""
        return "\n\n".join(filter(None, [self.notice, self.answer]))

    def erased(self) -> "Message":
        """Its bare id, by which a late redelivery is known."""
        return Message(self.id, self.pipe, "", self.arrived_at, "", status=MessageStatus.FORGOTTEN)

    def may_show(self, group: str | None) -> bool:
        """Whether what the sender said in that group, or in private, may come up in this message's chat."""
        return self.is_private or group == self.group

    def shown(self) -> shapes.Reply | shapes.Queued:
        if self.status == MessageStatus.QUEUED:
            text, steps = self.progress or Progress()
            shown_steps = [shapes.ProgressStep(agent=agent, tool=tool, state=state) for agent, tool, state in steps]
            return {"id": self.id, "status": "queued", "progress": {"text": text, "steps": shown_steps}}
        reply: shapes.Reply = {
            "id": self.id,
            "status": "failed" if self.error else "stopped" if self.status == MessageStatus.STOPPED else "answered",
            "agent": self.agent,
            "session_id": self.session_id,
            "new_session": self.new_session,
            "text": self.answer,
            "notice": self.notice,
        }
        if self.error:
            reply["error"] = {"code": self.error.code, "message": self.error.message, "reference": self.error.reference}
        if self.awaits:
            reply["awaits"] = list(self.awaits)
        return reply
