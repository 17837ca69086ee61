"""The stored forms of a message and of an open question. A name that changes here breaks stored conversations."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NotRequired, TypedDict

from sojourn.chat.approval import OpenQuestion
from sojourn.chat.material import AttachedFile, Authorship, Piece, Quote, QuoteKind
from sojourn.chat.messages import Command, Decision, Message, MessageStatus, Progress, ShownStep
from sojourn.clock import Instant
from sojourn.errors import Failure
from sojourn.jsontext import JsonObject


class StoredFailure(TypedDict):
    code: str
    message: str
    reference: str | None


class StoredDecision(TypedDict):
    seq: int
    approved: bool


class StoredProgress(TypedDict):
    text: str
    steps: list[tuple[str, str, Literal["running", "done", "failed"]]]


StoredAttachment = tuple[str, str, int, str | None]
"""Name, media type, size and source."""


class StoredMaterial(TypedDict):
    quoted: list[tuple[QuoteKind, str, str]]
    """Kind, author and text."""
    attachments: list[StoredAttachment]
    origin: tuple[str | None, str | None, str | None]
    """The sender's name, the chat's name and the post."""
    piece: tuple[str, int, bool] | None
    """Series, number, and whether it may go on."""
    joined: list[str]


class StoredMessage(TypedDict):
    id: str
    pipe: str
    agent: str
    arrived_at: Instant
    text: str
    answer: NotRequired[str]
    """Format 2 has none: there, the answer took the place of `text`."""
    notice: str | None
    status: str
    session_id: str | None
    new_session: bool
    error: StoredFailure | None
    sender: str
    command: str | None
    approval: StoredDecision | None
    address: JsonObject | None
    parts_sent: int
    replies_to: str | None
    posts: list[str]
    delivered_at: Instant | None
    in_reply_to: NotRequired[str | None]
    awaits: NotRequired[list[str]]
    stops: NotRequired[list[str]]
    progress: NotRequired[StoredProgress | None]
    group: NotRequired[str | None]
    schedule: NotRequired[str | None]
    draft: NotRequired[str | None]
    material: NotRequired[StoredMaterial | None]


class StoredQuestion(TypedDict):
    message_id: str
    agent: str
    session: str
    seq: int
    asked_at: Instant
    expires_at: Instant
    specialists: NotRequired[list[str]]
    tools: NotRequired[list[str]]


def of_message(message: Message) -> StoredMessage:
    error, decision, progress = message.error, message.decision, message.progress
    return StoredMessage(
        id=message.id,
        pipe=message.pipe,
        agent=message.agent,
        arrived_at=message.arrived_at,
        text=message.text,
        answer=message.answer,
        notice=message.notice,
        status=message.status,
        session_id=message.session_id,
        new_session=message.new_session,
        error=StoredFailure(code=error.code, message=error.message, reference=error.reference) if error else None,
        sender=message.sender,
        command=message.command,
        approval=StoredDecision(seq=decision.seq, approved=decision.approved) if decision else None,
        address=message.address,
        parts_sent=message.parts_sent,
        replies_to=message.replies_to,
        posts=list(message.posts),
        delivered_at=message.delivered_at,
        in_reply_to=message.in_reply_to,
        awaits=list(message.awaits),
        stops=list(message.stops),
        group=message.group,
        schedule=message.schedule,
        progress=StoredProgress(text=progress.text, steps=list(progress.steps)) if progress else None,
        draft=message.draft,
        material=_of_material(message),
    )


def _of_material(message: Message) -> StoredMaterial | None:
    origin, piece = message.origin, message.piece
    if not (message.quoted or message.attachments or any(origin) or piece or message.joined):
        return None
    return StoredMaterial(
        quoted=[(quote.kind, quote.author, quote.text) for quote in message.quoted],
        attachments=of_attachments(message.attachments),
        origin=(origin.sender_name, origin.chat_name, origin.post),
        piece=piece and (piece.series, piece.number, piece.may_go_on),
        joined=list(message.joined),
    )


def _with_material(message: Message, stored: StoredMaterial) -> Message:
    return replace(
        message,
        quoted=[Quote(*quote) for quote in stored["quoted"]],
        attachments=attachments_in(stored["attachments"]),
        origin=Authorship(*stored["origin"]),
        piece=stored["piece"] and Piece(*stored["piece"]),
        joined=stored["joined"],
    )


def message_in(stored: StoredMessage) -> Message:
    text, answer = stored["text"], stored.get("answer", "")
    if "answer" not in stored and stored["status"] != MessageStatus.QUEUED:
        text, answer = "", text
    error, decision, progress = stored["error"], stored["approval"], stored.get("progress")
    message = Message(
        id=stored["id"],
        pipe=stored["pipe"],
        agent=stored["agent"],
        arrived_at=stored["arrived_at"],
        text=text,
        answer=answer,
        notice=stored["notice"],
        status=MessageStatus(stored["status"]),
        session_id=stored["session_id"],
        new_session=stored["new_session"],
        error=Failure(error["code"], error["message"], error["reference"]) if error else None,
        sender=stored["sender"],
        command=Command(stored["command"]) if stored["command"] else None,
        decision=Decision(decision["seq"], decision["approved"]) if decision else None,
        address=stored["address"],
        parts_sent=stored["parts_sent"],
        replies_to=stored["replies_to"],
        posts=stored["posts"],
        delivered_at=stored["delivered_at"],
        in_reply_to=stored.get("in_reply_to"),
        awaits=stored.get("awaits", ()),
        stops=stored.get("stops", ()),
        group=stored.get("group", stored["id"]),  # Format 2 does not say, so nothing private may be shown there.
        schedule=stored.get("schedule"),
        progress=Progress(progress["text"], tuple(ShownStep(*step) for step in progress["steps"]))
        if progress
        else None,
        draft=stored.get("draft"),
    )
    return _with_material(message, material) if (material := stored.get("material")) else message


def of_attachments(attachments: Sequence[AttachedFile]) -> list[StoredAttachment]:
    return [(one.name, one.media_type, one.size, one.source) for one in attachments]


def attachments_in(stored: list[StoredAttachment]) -> list[AttachedFile]:
    return [AttachedFile(*attachment) for attachment in stored]


def of_question(question: OpenQuestion) -> StoredQuestion:
    return StoredQuestion(
        message_id=question.message_id,
        agent=question.agent,
        session=question.session,
        seq=question.seq,
        asked_at=question.asked_at,
        expires_at=question.expires_at,
        specialists=list(question.specialists),
        tools=list(question.tools),
    )


def question_in(stored: StoredQuestion) -> OpenQuestion:
    return OpenQuestion(
        message_id=stored["message_id"],
        agent=stored["agent"],
        session=stored["session"],
        seq=stored["seq"],
        asked_at=stored["asked_at"],
        expires_at=stored["expires_at"],
        specialists=stored.get("specialists", ()),
        tools=stored.get("tools", ()),
    )
