"""A running turn on Slack: a status in a thread or a reaction elsewhere, and the reply so far in a draft."""

import re
import warnings
from collections.abc import Callable
from functools import partial

from sojourn import clock
from sojourn.chat.channels import base
from sojourn.chat.channels.formatting import slack
from sojourn.chat.channels.signs import Signs, running
from sojourn.chat.channels.slack.api import WebApi
from sojourn.chat.channels.slack.draft import SlackDraft
from sojourn.chat.messages import Message, Progress
from sojourn.chat.wording import Wording
from sojourn.clock import SECOND, Instant

_REACTION = "eyes"
_STATUS_EVERY = 2 * SECOND
_STATUS_RENEWED = 60 * SECOND  # It shows for two minutes.
_APPEND_EVERY = SECOND  # A workspace may append 100 times a minute,
_EDIT_EVERY = 2 * SECOND  # and edit 50 times.
_UNFINISHED_WORD = re.compile(r"[!-~]+\Z")
_LONG_IN_WRITING = 3 * SECOND
"""Outside a thread, a quicker reply gets no draft. Its notification then shows the reply, and not the placeholder."""

# Its successor is only for apps that are declared as agents. Where it is refused, the reaction stands in.
warnings.filterwarnings("ignore", "assistant.threads.setStatus is deprecated")


class SlackSigns(Signs):
    def __init__(self, api: WebApi, message: Message, growing: SlackDraft, wording: Wording) -> None:
        super().__init__(message.draft)
        assert message.address
        self._api = api
        self._wording = wording
        self._growing = growing
        self._channel, self._thread = message.address["channel"], message.address["thread"]
        self._post = message.origin.post
        self._is_kept = message.draft is not None
        self._has_reacted = False
        self._status, self._status_at = "", 0
        self._writing_since: Instant | None = None

    def begin(self) -> None:
        if self._thread:
            self._show_status(self._wording.thinking)
        if self._post and not self._status:
            self._has_reacted = True
            self._paced("reaction", 0, partial(self._react, "reactions.add"))

    def show(self, progress: Progress, keep: Callable[[str], None]) -> None:
        text, tools = progress.text[: slack.MAX_LENGTH], running(progress)
        if self._thread:
            self._show_status(self._wording.using.format(tools=tools) if tools else self._wording.thinking)
            # A stream cannot take back half of an address or of a name.
            text = text if tools else _UNFINISHED_WORD.sub("", text)
        self._writing_since = (self._writing_since or clock.now()) if text.strip() and not tools else None
        is_long = self._writing_since is not None and clock.now() >= self._writing_since + _LONG_IN_WRITING
        if text.strip() and (self._thread or self.draft or (self._post and is_long)):
            every = _APPEND_EVERY if self._growing.is_stream else _EDIT_EVERY
            self._paced("draft", every, partial(self._write, text, keep))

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
        self.draft = self.draft or self._growing.open(self._wording.writing)
        if not self._is_kept:
            keep(self.draft)
            self._is_kept = True
        self._growing.write(text)
