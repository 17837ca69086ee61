"""A running turn on Slack: a status in a thread or a reaction elsewhere, and the reply so far in a draft.

The draft is a real post. It is recorded while still empty, and the reply takes its place, so that not even a worker
that dies leaves a second copy. In a thread it is one of Slack's streams; elsewhere it is edited.
"""

import html
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sojourn import clock
from sojourn.chat.channels import base
from sojourn.chat.channels.base import ChannelRefusal
from sojourn.chat.channels.formatting import parts, slack
from sojourn.chat.channels.signs import Signs, running
from sojourn.chat.channels.slack.api import WebApi
from sojourn.chat.messages import Message, Progress
from sojourn.chat.wording import Wording
from sojourn.clock import SECOND
from sojourn.errors import DeliveryError
from sojourn.jsontext import JsonObject

_REACTION = "eyes"
_STATUS_EVERY = 2 * SECOND
_STATUS_RENEWED = 60 * SECOND  # It shows for two minutes.
_APPEND_EVERY = SECOND  # A workspace may append 100 times a minute,
_EDIT_EVERY = 2 * SECOND  # and edit 50 times.
_UNFINISHED_WORD = re.compile(r"[!-~]+\Z")
_CALL_TO_ALL = re.compile(r"@(?=here|channel|everyone)")

# Its successor is only for apps that are declared as agents. Where it is refused, the reaction stands in.
warnings.filterwarnings("ignore", "assistant.threads.setStatus is deprecated")


class SlackSigns(Signs):
    def __init__(self, api: WebApi, message: Message, wording: Wording) -> None:
        super().__init__(message.draft)
        assert message.address
        self._api = api
        self._wording = wording
        self._address = message.address
        self._channel, self._thread = message.address["channel"], message.address["thread"]
        self._post = message.origin.post
        self._is_kept = self._is_left_over = message.draft is not None
        self._is_stream = self._has_reacted = False
        self._status, self._status_at = "", 0
        self._shown, self._streamed = "", 0

    def begin(self) -> None:
        if self._thread:
            self._show_status(self._wording.thinking)
        if self._post and not self._status:
            self._has_reacted = True
            self._paced("reaction", 0, partial(self._react, "reactions.add"))

    def show(self, progress: Progress, keep: Callable[[str], None]) -> None:
        if self._thread:
            tools = running(progress)
            self._show_status(self._wording.using.format(tools=tools) if tools else self._wording.thinking)
        text = progress.text[: slack.MAX_LENGTH]
        # A stream cannot take back half of an address or of a name.
        text = _UNFINISHED_WORD.sub("", text) if self._thread and not running(progress) else text
        if text.strip() and text != self._shown and (self._post or self._thread):
            is_stream = self._is_stream or (self._thread and not self.draft)
            self._paced("draft", _APPEND_EVERY if is_stream else _EDIT_EVERY, partial(self._write, text, keep))

    def end(self) -> None:
        with base.aside("Ending the signs of life"):
            if self._thread and self._status:
                self._set_status("")
            if self._has_reacted:
                self._react("reactions.remove")

    def _show_status(self, status: str) -> None:
        if status != self._status or clock.now() >= self._status_at + _STATUS_RENEWED:
            self._paced("status", _STATUS_EVERY, partial(self._set_status, status))

    def _set_status(self, status: str) -> None:
        with self._api.client("the status") as client:
            client.assistant_threads_setStatus(channel_id=self._channel, thread_ts=self._thread, status=status)
        self._status, self._status_at = status, clock.now()

    def _react(self, method: str) -> None:
        with self._api.client("the reaction") as client:
            client.api_call(method, params={"channel": self._channel, "timestamp": self._post, "name": _REACTION})

    def _write(self, text: str, keep: Callable[[str], None]) -> None:
        self.draft = self.draft or self._open()
        if not self._is_kept:
            keep(self.draft)
            self._is_kept = True
        if self._is_stream:
            self._append(self.draft, text)
        else:
            part = slack.render(parts.of(text, slack.fits, slack.MAX_LENGTH)[0])
            fill(self._api, self._address, self.draft, part, may_be_streaming=self._is_left_over)
        self._shown, self._is_left_over = text, False

    def _open(self) -> str:
        with self._api.client("the draft") as client:
            if not self._thread:
                return str(client.chat_postMessage(channel=self._channel, text=self._wording.writing)["ts"])
            opened = client.chat_startStream(
                channel=self._channel,
                thread_ts=self._thread,
                recipient_user_id=self._address["user"],
                recipient_team_id=self._address.get("team"),
            )
        if not opened["ts"]:
            raise DeliveryError("Slack opened no stream.", is_final=True)
        self._is_stream = True
        return str(opened["ts"])

    def _append(self, draft: str, text: str) -> None:
        """After a tool call the text starts anew."""
        more = text.removeprefix(self._shown) if text.startswith(self._shown) else f"\n\n{text}"
        if not self._shown.startswith(text) and self._streamed < slack.MAX_LENGTH:
            harmless = _CALL_TO_ALL.sub("@\N{WORD JOINER}", html.escape(more, quote=False).replace("&gt;", ">"))
            with self._api.client("the draft") as client:
                client.chat_appendStream(channel=self._channel, ts=draft, markdown_text=harmless)
            self._streamed += len(more)


def fill(api: WebApi, address: JsonObject, draft: str, part: JsonObject, *, may_be_streaming: bool) -> None:
    """Put this in the draft's place. An edit gets no link preview. Raises DeliveryError."""
    if may_be_streaming and address["thread"]:
        with suppress(ChannelRefusal), api.client("the draft") as client:  # It may have ended already.
            client.chat_stopStream(channel=address["channel"], ts=draft)
    with api.client("the edit") as client:
        client.chat_update(channel=address["channel"], ts=draft, parse="none", **part)
