"""Requests to the Bot API."""

from collections.abc import Callable
from functools import cached_property
from urllib.parse import quote

from sojourn import jsontext
from sojourn.chat.channels import base
from sojourn.chat.channels.base import ChannelRefusal
from sojourn.errors import DeliveryError
from sojourn.jsontext import Json, JsonObject
from sojourn.web.retry_after import retry_after

UPDATE_KINDS = ["message", "callback_query", "stopped_message_generation"]

_API = "https://api.telegram.org"


class BotApi:
    def __init__(self, url: str | None, token: Callable[[], str]) -> None:
        self._url = (url or _API).rstrip("/")
        self._token = token

    @cached_property
    def username(self) -> str:
        return str(self.call("getMe", {})["username"]).lower()

    def is_bot(self, user_id: int) -> bool:
        return self._token().startswith(f"{user_id}:")

    def call(self, method: str, request: JsonObject, seconds: float = base.SEND_SECONDS) -> Json:
        """Raises DeliveryError: a ChannelRefusal if Telegram answered."""
        response = base.post_json(f"{self._url}/bot{self._token()}/{method}", jsontext.dump(request), seconds=seconds)
        try:
            answer = dict(jsontext.load(response.data))
        except (ValueError, TypeError):
            answer = {}
        if answer.get("ok"):
            return answer.get("result")
        # About a message, Telegram's own words may quote it.
        why = f": {answer['description']}" if "chat_id" not in request and "description" in answer else ""
        pause = answer.get("parameters", {}).get("retry_after", retry_after(response.headers.get("retry-after")))
        refusal = ChannelRefusal(
            f"Telegram refused {method} (HTTP {response.status}{why}).",
            retry_after=pause,
            is_final=response.status in (400, 403),
        )
        refusal.code, refusal.is_about_content = str(response.status), response.status == 400
        raise refusal

    def download(self, file_id: str) -> bytes:
        match self.call("getFile", {"file_id": file_id}):
            case {"file_path": str(path)} if ".." not in path:
                return base.get_file(f"{self._url}/file/bot{self._token()}/{quote(path)}")[0]
        raise DeliveryError("Telegram gave no path for the file.")


def chat_of(address: JsonObject) -> JsonObject:
    """The members of a request that say where it goes."""
    return {"chat_id": address["chat"]} | ({"message_thread_id": address["topic"]} if address["topic"] else {})
