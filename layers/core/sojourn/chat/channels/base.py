"""What every channel does. It translates, and holds no rule about who is answered, or by whom."""

import hmac
from abc import ABC, abstractmethod

import urllib3
from pydantic import BaseModel, ConfigDict

from sojourn import logs
from sojourn.chat.messages import Destination, Incoming, Message
from sojourn.chat.pipes import Pipe
from sojourn.errors import DeliveryError, Unauthorized
from sojourn.jsontext import JsonObject
from sojourn.secret_refs import Vault
from sojourn.web.http import Request, Response

SEND_SECONDS = 10

logs.silence("urllib3")  # Telegram's token is part of the address.

_HTTP = urllib3.PoolManager(retries=False, timeout=urllib3.Timeout(total=SEND_SECONDS, connect=3))


class Payload(BaseModel):
    """The few members that we read of what a channel sends."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Channel(ABC):
    command_sign = "/"
    can_fetch = False
    """Whether a sender can have a reply as soon as it is stored, before it is sent."""

    def __init__(self, pipe: Pipe, vault: Vault) -> None:
        self.pipe = pipe
        self.vault = vault

    @abstractmethod
    def receive(self, request: Request) -> Incoming | Response | None:
        """Verify the request. Returns its message, the answer to a handshake, or None if it is neither."""

    @abstractmethod
    def parts(self, message: Message) -> list[JsonObject]:
        """The reply in the channel's format and within its limits; the same each time."""

    @abstractmethod
    def send(self, message: Message, part: JsonObject) -> str | None:
        """One attempt. Returns the name by which a reply to this post will refer to it. Raises DeliveryError."""

    @abstractmethod
    def connect(self, events_url: str) -> str:
        """Point the service at this address, or say how to. Raises DeliveryError."""

    def address_of(self, chat_ref: str, sender: str) -> Destination | None:
        """Where the reply goes if the pipe's token starts a turn in this chat. Raises InvalidRequest."""
        return None

    def examine(self, events_url: str) -> str:
        """Say that the service knows the bot and can reach it at this address, or raise DeliveryError."""
        raise DeliveryError("This channel has no service to ask.")

    def needed(self, reference: str | None) -> str:
        if (secret := self.vault.get(reference)) is None:
            raise DeliveryError(f"The secret {reference} of the pipe {self.pipe.id} is not set.")
        return secret


def is_secret(presented: str, secret: str | None) -> bool:
    return secret is not None and hmac.compare_digest(secret.encode(), presented.encode())


def unverified() -> Unauthorized:
    return Unauthorized(
        "The request's signature or secret is missing, wrong or too old.",
        "Check the pipe's `secret`; a pipe whose secret is not set accepts nothing.",
    )


def post_json(url: str, body: bytes, headers: dict[str, str] | None = None) -> urllib3.BaseHTTPResponse:
    try:
        return _HTTP.request("POST", url, body=body, headers={"content-type": "application/json", **(headers or {})})
    except urllib3.exceptions.HTTPError as error:
        raise DeliveryError(f"The channel could not be reached ({type(error).__name__}).") from None


def knock(events_url: str, body: bytes, headers: dict[str, str]) -> None:
    """Send the deployment an event without a message, as the service would."""
    if (status := post_json(events_url, body, headers).status) != 200:
        raise DeliveryError(f"{events_url} answered HTTP {status}. Is it deployed with this config and secret?")
