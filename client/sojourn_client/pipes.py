"""One webhook pipe."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import quote

from sojourn_client.errors import Unreachable
from sojourn_client.transport import Transport, given

if TYPE_CHECKING:
    from sojourn.web import shapes

_LONGEST_POLL = 25


class Pipe:
    def __init__(self, transport: Transport, id: str, token: str) -> None:
        self.id = id
        self._transport = transport
        self._token = token
        self._path = f"/v1/pipes/{quote(id, safe='')}"

    def send(self, text: str, *, sender: str, chat: str | None = None, timeout: float = 300) -> shapes.Reply:
        """Send a message and wait for its reply, which may have the status `failed`."""
        give_up_at = time.monotonic() + timeout
        body = {"sender_ref": sender, "text": text, "metadata": given({"chat_ref": chat})}
        message = self._ask("POST", "/messages", body, wait=min(timeout, _LONGEST_POLL))
        while message["status"] == "queued":
            if (left := give_up_at - time.monotonic()) <= 0:
                raise Unreachable(f"Message {message['id']} is still queued after {timeout:g} seconds.")
            message = self._ask("GET", f"/messages/{message['id']}", wait=round(min(left, _LONGEST_POLL), 3))
        return cast("shapes.Reply", message)

    def agents(self, *, sender: str) -> list[shapes.AgentSummary]:
        return list(self._ask("GET", "/agents", sender_ref=sender)["agents"])

    def sessions(self, *, sender: str, chat: str | None = None) -> list[shapes.ChatSession]:
        return list(self._ask("GET", "/sessions", sender_ref=sender, chat_ref=chat)["sessions"])

    def trace(self, session_id: str) -> list[shapes.Object]:
        pages = self._transport.pages(f"{self._path}/sessions/{quote(session_id, safe='')}/trace", self._token)
        return [entry for page in pages for entry in page["entries"]]

    def _ask(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        return self._transport.ask(method, self._path + path, self._token, query=query, body=body)
