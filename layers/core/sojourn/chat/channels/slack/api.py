"""Requests to Slack's Web API."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPException

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError, SlackClientError
from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

from sojourn import logs
from sojourn.chat.channels import base
from sojourn.chat.channels.base import ChannelRefusal
from sojourn.chat.material import AttachedFile
from sojourn.errors import DeliveryError
from sojourn.web.retry_after import retry_after

# About the place or the post. A refused token is not among them: once it is replaced, the reply can still be sent.
_FINAL_ERROR = re.compile(
    r"restricted_action\w*|slack_connect_\w+_blocked|channel_not_found|not_in_channel|is_archived|thread_not_found"
    r"|thread_locked|cannot_reply_to_message|messages_tab_disabled|ekm_access_denied|posting_to_\w*channel_denied"
    r"|msg_too_long|no_text|invalid_arguments|invalid_blocks\w*|msg_blocks_too_long|message_not_in_streaming_state"
    r"|stopped_by_user|already_reacted|message_not_found"
)
_ABOUT_THE_CONTENT = re.compile(r"invalid_blocks\w*|msg_blocks_too_long|msg_too_long|no_text")

logs.silence("slack_sdk")


class WebApi:
    def __init__(self, url: str | None, token: Callable[[], str]) -> None:
        self._url = url
        self._token = token

    @contextmanager
    def client(self, what: str, seconds: int = base.ASIDE_SECONDS) -> Iterator[WebClient]:
        """The block raises DeliveryError: a ChannelRefusal if Slack answered."""
        try:
            yield WebClient(self._token(), self._url or WebClient.BASE_URL, timeout=seconds, retry_handlers=[])
        except SlackApiError as error:
            raise _refusal(error, what) from None
        except (SlackClientError, OSError, HTTPException) as error:
            raise DeliveryError(f"Slack could not be reached ({type(error).__name__}).") from None

    def download(self, attachment: AttachedFile) -> bytes:
        """The token goes along, so only to Slack's own host for files."""
        if not (attachment.source and self._is_own(attachment.source)):
            raise DeliveryError("The file is not on Slack's own host.")
        content, media_type = base.get_file(attachment.source, {"authorization": f"Bearer {self._token()}"})
        if media_type.startswith("text/html") and attachment.readable_as != "text/html":
            raise DeliveryError("Slack sent its sign-in page for the file. The app needs the scope files:read.")
        return content

    def _is_own(self, address: str) -> bool:
        try:
            api, file = parse_url(self._url or WebClient.BASE_URL), parse_url(address)
        except LocationParseError:
            return False
        hosts = [f"files.{api.host}", *([api.host] if self._url else [])]
        return (file.scheme, file.port) == (api.scheme, api.port) and file.host in hosts


def _refusal(error: SlackApiError, what: str) -> ChannelRefusal:
    """Most refusals come as HTTP 200 with `ok: false`."""
    code = str(error.response.get("error"))
    headers = {name.lower(): value for name, value in getattr(error.response, "headers", {}).items()}
    refusal = ChannelRefusal(
        f"Slack refused {what} ({code if code.isidentifier() else 'unreadable answer'}).",
        retry_after=retry_after(headers.get("retry-after")),
        is_final=bool(_FINAL_ERROR.fullmatch(code)),
    )
    refusal.code, refusal.is_about_content = code, bool(_ABOUT_THE_CONTENT.fullmatch(code))
    return refusal
