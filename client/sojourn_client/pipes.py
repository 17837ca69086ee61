"""One webhook pipe."""

from __future__ import annotations

import base64
import mimetypes
import time
from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, cast
from urllib.parse import quote

from sojourn_client.errors import Unreachable
from sojourn_client.transport import Transport, given

if TYPE_CHECKING:
    from sojourn.web import shapes

_LONGEST_POLL = 25
_PROGRESS_POLL = 0.7


class Attachment(NamedTuple):
    name: str
    media_type: str
    content: bytes

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Self:
        file = Path(path)
        return cls(file.name, mimetypes.guess_type(file)[0] or "application/octet-stream", file.read_bytes())


class Pipe:
    def __init__(self, transport: Transport, id: str, token: str) -> None:
        self.id = id
        self._transport = transport
        self._token = token
        self._path = f"/v1/pipes/{quote(id, safe='')}"

    def send(
        self,
        text: str,
        *,
        sender: str,
        chat: str | None = None,
        is_private: bool | None = None,
        in_reply_to: str | None = None,
        attachments: Iterable[Attachment | str | PathLike[str]] = (),
        on_progress: Callable[[shapes.Queued], None] | None = None,
        timeout: float = 300,
    ) -> shapes.Reply:
        """Send a message and wait for its reply, which may have the status `failed` or `stopped`.

        A `chat` counts as a group unless `is_private`. A yes with `in_reply_to`, a reply's id, approves only the
        question in that reply. `on_progress` gets the queued message, at first and whenever its `progress` changes.
        """
        give_up_at = time.monotonic() + timeout
        files = [_encoded(file if isinstance(file, Attachment) else Attachment.read(file)) for file in attachments]
        metadata = {
            "chat_ref": chat,
            "is_private": is_private,
            "in_reply_to": in_reply_to,
            "attachments": files or None,
        }
        body = {"sender_ref": sender, "text": text, "metadata": given(metadata)}
        accepted = self._ask("POST", "/messages", body, wait=0 if on_progress else min(timeout, _LONGEST_POLL))
        return self._settled(accepted, on_progress, give_up_at)

    def wait(
        self, message_id: str, *, on_progress: Callable[[shapes.Queued], None] | None = None, timeout: float = 300
    ) -> shapes.Reply:
        """The reply to a message that was sent earlier."""
        give_up_at = time.monotonic() + timeout
        return self._settled(self._ask("GET", f"/messages/{quote(message_id, safe='')}"), on_progress, give_up_at)

    def stop(self, *, sender: str, chat: str | None = None) -> shapes.Reply:
        """Stop the sender's messages that are under way. Each gets a reply of its own, with the status `stopped`."""
        return self.send("/stop", sender=sender, chat=chat)

    def conversation(self, *, sender: str, chat: str | None = None) -> shapes.Transcript:
        """The messages that are still kept, oldest first, and the id of the one whose question is open."""
        pages = list(self._transport.pages(f"{self._path}/messages", self._token, sender_ref=sender, chat_ref=chat))
        messages = [message for page in pages for message in page["messages"]]
        return {"messages": messages, "next": None, "open_question": pages[-1]["open_question"]}

    def agents(self, *, sender: str) -> list[shapes.AgentSummary]:
        return list(self._ask("GET", "/agents", sender_ref=sender)["agents"])

    def sessions(self, *, sender: str, chat: str | None = None) -> list[shapes.ChatSession]:
        return list(self._ask("GET", "/sessions", sender_ref=sender, chat_ref=chat)["sessions"])

    def trace(self, session_id: str) -> list[shapes.Object]:
        pages = self._transport.pages(f"{self._path}/sessions/{quote(session_id, safe='')}/trace", self._token)
        return [entry for page in pages for entry in page["entries"]]

    def _settled(
        self, message: Any, on_progress: Callable[[shapes.Queued], None] | None, give_up_at: float
    ) -> shapes.Reply:
        reported = None
        while message["status"] == "queued":
            if on_progress and message != reported:
                on_progress(reported := message)
            if (left := give_up_at - time.monotonic()) <= 0:
                raise Unreachable(f"Message {message['id']} is still queued, and the timeout is over.")
            wait = min(left, _PROGRESS_POLL if on_progress else _LONGEST_POLL)
            message = self._ask("GET", f"/messages/{message['id']}", wait=round(wait, 3))
        return cast("shapes.Reply", message)

    def _ask(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        return self._transport.ask(method, self._path + path, self._token, query=query, body=body)


def _encoded(file: Attachment) -> dict[str, str]:
    return {"name": file.name, "media_type": file.media_type, "data": base64.b64encode(file.content).decode()}
