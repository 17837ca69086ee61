"""What every channel does. It translates, and holds no rule about who is answered, or by whom."""

import hmac
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import urllib3
from pydantic import BaseModel, ConfigDict

from sojourn import logs
from sojourn.chat.channels.signs import Signs
from sojourn.chat.material import MAX_FILE_BYTES, AttachedFile, ThreadPost
from sojourn.chat.messages import Destination, Incoming, Message
from sojourn.chat.pipes import Pipe
from sojourn.errors import DeliveryError, Unauthorized
from sojourn.jsontext import JsonObject
from sojourn.secret_refs import Vault
from sojourn.web.http import Request, Response

SEND_SECONDS = 10
ASIDE_SECONDS = 2
"""For a request that the reply can do without."""

_DOWNLOAD_SECONDS = 20
_BUTTON = re.compile(r"(yes|no) (msg_[0-9a-f]{40})")

logs.silence("urllib3")  # Telegram's token is part of the address.

_HTTP = urllib3.PoolManager(retries=False)

Hear = Callable[[Incoming], Message | None]
"""Takes a message in. Gives its record, or None if it is not for the bot, or presses someone else's button."""


class Payload(BaseModel):
    """The few members that we read of what a channel sends."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class ChannelRefusal(DeliveryError):
    """The service has answered, and said no."""

    code: str
    is_about_content: bool


class Channel(ABC):
    command_sign = "/"
    can_fetch = False
    """Whether a sender can have a reply as soon as it is stored, before it is sent."""

    def __init__(self, pipe: Pipe, vault: Vault) -> None:
        self.pipe = pipe
        self.vault = vault

    @abstractmethod
    def receive(self, request: Request, hear: Hear) -> Response:
        """Verify the service's request, pass on its message if it has one, and answer it."""

    @abstractmethod
    def parts(self, message: Message) -> list[JsonObject]:
        """The reply in the channel's format and within its limits; the same each time."""

    @abstractmethod
    def send(self, message: Message, part: JsonObject) -> str | None:
        """One attempt. Returns the name by which a reply to this post will refer to it. Raises DeliveryError."""

    @abstractmethod
    def connect(self, events_url: str) -> str:
        """Point the service at this address, or say how to. Raises DeliveryError."""

    def signs(self, message: Message) -> Signs:
        return Signs()

    def with_names(self, message: Message) -> Message:
        """With names for the people and places that the channel gave only ids of, as far as it tells them."""
        return message

    def thread_before(self, message: Message) -> Sequence[ThreadPost]:
        """Oldest first. Raises DeliveryError."""
        return ()

    def download(self, attachment: AttachedFile) -> bytes:
        """Raises DeliveryError."""
        raise DeliveryError("This channel has no files.")

    def address_of(self, chat_ref: str, sender: str) -> Destination | None:
        """Where the reply goes if the pipe's token starts a turn in this chat. Raises InvalidRequest."""
        return None

    def examine(self, events_url: str) -> str:
        """Say that the service knows the bot and can reach it at this address, or raise DeliveryError."""
        raise DeliveryError("This channel has no service to ask.")

    def first_taken(self, message: Message, forms: Sequence[JsonObject], post: Callable[[JsonObject], str]) -> str:
        """Post the first of a part's forms that the service takes, or else a note of the gap.

        A question with a gap in it must not be put at all.
        """
        tried = [*forms] if message.awaits else [*forms, {"text": self.pipe.wording.part_missing}]
        for form in tried[:-1]:
            try:
                return post(form)
            except ChannelRefusal as refusal:
                if not refusal.is_about_content:
                    raise
        return post(tried[-1])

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


def button_value(asking: Message, word: str) -> str:
    return f"{word} {asking.id}"


def pressed(value: str) -> tuple[str, str] | None:
    """A button's yes or no, and the id of the message whose reply it is under."""
    found = _BUTTON.fullmatch(value)
    return (found[1], found[2]) if found else None


@contextmanager
def aside(what: str) -> Iterator[None]:
    """For what the reply can do without, even if the service answers in a shape that nobody expects."""
    try:
        yield
    except DeliveryError as error:
        logs.report(f"{what} failed", error, cause=str(error))
    except Exception as error:
        logs.report(f"{what} failed", error)


def post_json(
    url: str, body: bytes, headers: dict[str, str] | None = None, seconds: float = SEND_SECONDS
) -> urllib3.BaseHTTPResponse:
    headers, timeout = {"content-type": "application/json", **(headers or {})}, _timeout(seconds)
    with _reaching():
        return _HTTP.request("POST", url, body=body, headers=headers, timeout=timeout)


def get_file(url: str, headers: dict[str, str] | None = None) -> tuple[bytes, str]:
    """The content, cut off soon after the limit on a file, and its media type. No redirect is followed."""
    content, give_up_at = bytearray(), time.monotonic() + _DOWNLOAD_SECONDS
    with (
        _reaching(),
        _HTTP.request(
            "GET", url, headers=headers, timeout=_timeout(SEND_SECONDS), redirect=False, preload_content=False
        ) as response,
    ):
        if response.status != 200:
            raise DeliveryError(f"The file's address answered HTTP {response.status}.")
        while len(content) <= MAX_FILE_BYTES and (chunk := response.read1(2**16)):
            content += chunk
            if time.monotonic() > give_up_at:
                raise DeliveryError("The file came too slowly.")
        return bytes(content), response.headers.get("content-type", "")


def knock(events_url: str, body: bytes, headers: dict[str, str]) -> None:
    """Send the deployment an event without a message, as the service would."""
    if (status := post_json(events_url, body, headers).status) != 200:
        raise DeliveryError(f"{events_url} answered HTTP {status}. Is it deployed with this config and secret?")


def _timeout(seconds: float) -> urllib3.Timeout:
    return urllib3.Timeout(total=seconds, connect=min(seconds, 3))


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except urllib3.exceptions.HTTPError as error:
        raise DeliveryError(f"The channel could not be reached ({type(error).__name__}).") from None
