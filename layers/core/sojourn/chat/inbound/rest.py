"""Pipes over HTTPS."""

from functools import partial
from typing import Annotated

from pydantic import ConfigDict, Field

from sojourn.chat.channels import Channels
from sojourn.chat.channels.base import Channel, is_secret
from sojourn.chat.config import Config
from sojourn.chat.inbound import uploads
from sojourn.chat.inbound.inbox import Inbox
from sojourn.chat.inbound.reader import ChatReader
from sojourn.chat.material import Authorship
from sojourn.chat.messages import Conversation, Incoming, Message, MessageStatus
from sojourn.chat.pipes import Pipe
from sojourn.errors import Forbidden, InvalidRequest, NotFound, TooLarge, Unauthorized
from sojourn.jsontext import Json, JsonObject
from sojourn.paging import TracePage
from sojourn.secret_refs import Vault
from sojourn.validation import Input
from sojourn.web import shapes
from sojourn.web.http import Request, Response
from sojourn.web.router import route

MAX_TEXT_LENGTH = 40_000

Ref = Annotated[str, Field(min_length=1, max_length=512)]


class Metadata(Input):
    model_config = ConfigDict(extra="ignore")  # Bridges put all sorts of things here.

    message_guid: Ref | None = None
    chat_ref: Ref | None = None
    attachments: Json = None
    sender_name: Json = None
    in_reply_to: Ref | None = None
    is_private: bool = False
    """That only the sender reads the chat which `chat_ref` names."""


class NewMessage(Input):
    sender_ref: Ref
    text: str
    metadata: Metadata | None = None


class Wait(Input):
    wait: Annotated[float, Field(ge=0, le=25)] = 0


class AgentsQuery(Input):
    sender_ref: Ref


class SessionsQuery(AgentsQuery):
    chat_ref: Ref | None = None


class TranscriptQuery(SessionsQuery):
    after: Annotated[str, Field(pattern=r"^(\d{15}-[0-9a-f]{16})?$")] = ""
    limit: Annotated[int, Field(ge=1, le=1000)] = 200


class ChatApi:
    def __init__(self, config: Config, inbox: Inbox, reader: ChatReader, vault: Vault) -> None:
        self._config = config
        self._inbox = inbox
        self._reader = reader
        self._vault = vault
        self._channels = Channels(vault)

    @route("POST", "/v1/pipes/{pipe_id}/events")
    def event(self, request: Request, pipe_id: str) -> Response:
        pipe = self._named(pipe_id)
        return self._channels.of(pipe).receive(request, partial(self._inbox.hear, pipe))

    @route("POST", "/v1/pipes/{pipe_id}/messages")
    def send(self, request: Request, pipe_id: str) -> Response:
        pipe, wait, new = self._pipe(request, pipe_id), request.query_as(Wait).wait, request.body_as(NewMessage)
        message = self._inbox.accept(pipe, _incoming(self._channels.of(pipe), new, request.idempotency_key))
        if (
            message.status == MessageStatus.FORGOTTEN
            or message.awaits
            or (wait and message.status == MessageStatus.QUEUED)
        ):
            message = self._reader.message(pipe, message.id, wait)
        return _shown(message)

    @route("GET", "/v1/pipes/{pipe_id}/messages")
    def transcript(self, request: Request, pipe_id: str) -> Response:
        pipe, query = self._pipe(request, pipe_id), request.query_as(TranscriptQuery)
        conversation = Conversation.of(pipe.id, query.chat_ref, query.sender_ref)
        return Response.json(self._reader.transcript(pipe, conversation, query.after, query.limit))

    @route("GET", "/v1/pipes/{pipe_id}/messages/{id}")
    def message(self, request: Request, pipe_id: str, id: str) -> Response:
        return _shown(self._reader.message(self._pipe(request, pipe_id), id, request.query_as(Wait).wait))

    @route("GET", "/v1/pipes/{pipe_id}/agents")
    def agents(self, request: Request, pipe_id: str) -> Response:
        pipe = self._pipe(request, pipe_id)
        agents = self._config.available(pipe, request.query_as(AgentsQuery).sender_ref).values()
        listing: list[shapes.AgentSummary] = [
            {"id": a.id, "name": a.name, "description": a.description, "is_default": a.id == pipe.default_agent}
            for a in agents
        ]
        return Response.json({"agents": listing})

    @route("GET", "/v1/pipes/{pipe_id}/sessions")
    def sessions(self, request: Request, pipe_id: str) -> Response:
        pipe, query = self._pipe(request, pipe_id), request.query_as(SessionsQuery)
        return Response.json(
            {"sessions": self._reader.sessions(Conversation.of(pipe.id, query.chat_ref, query.sender_ref))}
        )

    @route("GET", "/v1/pipes/{pipe_id}/sessions/{id}/trace")
    def trace(self, request: Request, pipe_id: str, id: str) -> Response:
        pipe, query = self._pipe(request, pipe_id), request.query_as(TracePage)
        return Response.json(self._reader.trace(pipe, id, query.after, query.limit))

    def _named(self, pipe_id: str) -> Pipe:
        pipe = self._config.pipes.get(pipe_id.lower())
        if pipe is None:
            raise NotFound("There is no such pipe.", "Use the id of a pipe in pipes.yaml.")
        return pipe

    def _pipe(self, request: Request, pipe_id: str) -> Pipe:
        pipe = self._named(pipe_id)
        if not is_secret(request.bearer, self._vault.get(pipe.token)):
            raise Unauthorized(
                "The pipe's token is missing or wrong.",
                "Send it as `Authorization: Bearer`; a pipe whose secret is not set accepts nothing.",
            )
        return pipe


def _incoming(channel: Channel, new: NewMessage, idempotency_key: str | None) -> Incoming:
    pipe, metadata = channel.pipe, new.metadata or Metadata()
    if not pipe.admits(new.sender_ref):
        raise Forbidden(f"The sender {new.sender_ref!r} may not use this pipe.", "Add them to the pipe's `allow`.")
    if not (new.text.strip() or metadata.attachments):
        raise InvalidRequest("`text` is blank.", "Send the message's text.")
    if len(new.text) > MAX_TEXT_LENGTH:
        raise TooLarge(f"`text` is longer than the limit of {MAX_TEXT_LENGTH} characters.", "Send it in parts.")
    address: JsonObject | None = None
    group = None if metadata.is_private else metadata.chat_ref
    if pipe.push_url:
        address = {"sender_ref": new.sender_ref, "chat_ref": metadata.chat_ref, "message_guid": metadata.message_guid}
    elif metadata.chat_ref and (destination := channel.address_of(metadata.chat_ref, new.sender_ref)):
        address, group = destination
    return Incoming(
        sender=new.sender_ref,
        chat=metadata.chat_ref,
        guid=metadata.message_guid or idempotency_key,
        text=new.text,
        address=address,
        group=group,
        attachments=uploads.attachments_in(metadata.attachments),
        origin=Authorship(
            sender_name=name if isinstance(name := metadata.sender_name, str) and len(name) < 200 else None
        ),
        in_reply_to=metadata.in_reply_to,
    )


def _shown(message: Message) -> Response:
    return Response.json(message.shown(), 202 if message.status == MessageStatus.QUEUED else 200)
