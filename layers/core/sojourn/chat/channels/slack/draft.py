"""The post in which a reply grows. In a thread it is one of Slack's streams; elsewhere it is edited.

It is a real post. It is recorded while still empty, and the reply takes its place, so that not even a worker that dies
leaves a second copy.
"""

import html
import re
from contextlib import suppress

from sojourn.chat.channels import base
from sojourn.chat.channels.formatting import parts, slack
from sojourn.chat.channels.slack.api import WebApi
from sojourn.chat.messages import Message
from sojourn.errors import DeliveryError
from sojourn.jsontext import JsonObject

# Where Slack could make a ping of `@here`, or of a link such as `[all](!here)`.
_WITHIN_A_PING = re.compile(r"(?<=@)(?=here|channel|everyone)|(?<=\])(?=\(\s*[!@#])")


class SlackDraft:
    def __init__(self, api: WebApi, message: Message) -> None:
        assert message.address
        self._api = api
        self._address = message.address
        self._channel, self._thread = message.address["channel"], message.address["thread"]
        self._ts = message.draft or ""
        self._is_left_over = message.draft is not None
        """By an earlier attempt, so there is no telling what it holds."""
        self._shown = ""
        self._streamed = 0

    @property
    def is_stream(self) -> bool:
        return bool(self._thread) and not self._is_left_over

    def open(self, placeholder: str) -> str:
        """Returns the post's id. Raises DeliveryError."""
        with self._api.client("the draft") as client:
            if self._thread:
                opened = client.chat_startStream(
                    channel=self._channel,
                    thread_ts=self._thread,
                    recipient_user_id=self._address["user"],
                    recipient_team_id=self._address.get("team"),
                    **slack.NO_PREVIEWS,
                )
            else:
                opened = client.chat_postMessage(channel=self._channel, text=placeholder, **slack.NO_PREVIEWS)
        if not opened["ts"]:
            raise DeliveryError("Slack opened no draft.", is_final=True)
        self._ts = str(opened["ts"])
        return self._ts

    def write(self, text: str) -> None:
        """Show the reply so far. Raises DeliveryError."""
        if text == self._shown:
            return
        if not self.is_stream:
            if self._thread and not self._shown:
                self._stop_stream()
            self._edit(slack.render(parts.of(text, slack.fits, slack.MAX_LENGTH)[0]))
            self._shown = text
        elif (more := self._new_in(text)) and self._has_room_for(more):
            with self._api.client("the draft") as client:
                client.chat_appendStream(channel=self._channel, ts=self._ts, markdown_text=_harmless(more))
            self._shown, self._streamed = text, self._streamed + len(more)

    def finish(self, message: Message, part: JsonObject, *, is_only_part: bool) -> bool:
        """Make it the reply's first part, or else remove it. Returns whether it is that part now.

        Edits have a tighter rate limit than posts, and the reply waits for none.
        """
        rest = "\n\n".join([self._new_in(message.answer), *filter(None, [message.notice])])
        can_hold_it = self.is_stream and is_only_part and not message.awaits and self._has_room_for(rest)
        has_stopped = bool(self._thread) and self._stop_stream(rest if can_hold_it else "")
        with base.aside("Editing the draft"):
            self._edit(part)
            return True
        if can_hold_it and has_stopped:
            return True
        with base.aside("Removing the draft"), self._api.client("to remove the draft") as client:
            client.chat_delete(channel=self._channel, ts=self._ts)
        return False

    def _new_in(self, text: str) -> str:
        """A stream takes nothing back. After a tool call the text starts anew."""
        if self._shown.startswith(text):
            return ""
        return text.removeprefix(self._shown) if text.startswith(self._shown) else f"\n\n{text}"

    def _has_room_for(self, more: str) -> bool:
        return self._streamed + len(more) <= slack.MAX_LENGTH

    def _stop_stream(self, rest: str = "") -> bool:
        with suppress(DeliveryError), self._api.client("the draft") as client:  # It may have ended already.
            client.chat_stopStream(channel=self._channel, ts=self._ts, markdown_text=_harmless(rest) or None)
            return True
        return False

    def _edit(self, part: JsonObject) -> None:
        with self._api.client("the edit") as client:
            edited = client.chat_update(channel=self._channel, ts=self._ts, parse="none", **slack.NO_PREVIEWS, **part)
        if not edited["ts"]:
            raise DeliveryError("Slack did not confirm the edit.", is_final=True)


def _harmless(markdown: str) -> str:
    """`>` stays, since it starts a quotation."""
    return _WITHIN_A_PING.sub("\N{WORD JOINER}", html.escape(markdown, quote=False).replace("&gt;", ">"))
