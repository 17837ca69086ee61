"""A running turn on Telegram: "typing", and in a private chat the reply so far, as a draft.

A draft is no message. It fades by itself, so a worker that dies leaves nothing behind.
"""

from collections.abc import Callable

from sojourn import clock
from sojourn.chat.channels.base import ASIDE_SECONDS
from sojourn.chat.channels.formatting import parts, telegram
from sojourn.chat.channels.signs import Signs, running
from sojourn.chat.channels.telegram.api import BotApi, chat_of
from sojourn.chat.messages import Message, Progress
from sojourn.clock import SECOND

_TYPING_EVERY = 4 * SECOND  # It shows for five.
_DRAFT_EVERY = SECOND  # Telegram asks for at most one message a second in a chat.
_DRAFT_RENEWED = 20 * SECOND  # It shows for thirty.


class TelegramSigns(Signs):
    def __init__(self, api: BotApi, message: Message) -> None:
        super().__init__()
        assert message.address
        self._api = api
        self._chat = chat_of(message.address)
        self._draft_id = 1 + int(message.id[-7:], 16) if message.is_private else None
        self._shown, self._shown_at = "", 0

    def begin(self) -> None:
        typing = self._chat | {"action": "typing"}
        self._paced("typing", _TYPING_EVERY, lambda: self._api.call("sendChatAction", typing, ASIDE_SECONDS))

    def show(self, progress: Progress, keep: Callable[[str], None]) -> None:
        self.begin()
        tools = running(progress)
        text = "\n\n".join(filter(None, [progress.text.strip(), tools and f"\N{HOURGLASS} `{tools}`"])) or self._shown
        if self._draft_id and text and (text != self._shown or clock.now() >= self._shown_at + _DRAFT_RENEWED):
            self._paced("draft", _DRAFT_EVERY, lambda: self._send_draft(text))

    def _send_draft(self, text: str) -> None:
        # Its plainest form has no link that Telegram could refuse, as it would half an address.
        part = telegram.render(parts.of(text, telegram.fits, telegram.MAX_LENGTH)[-1])
        form = part[-1] if any(entity["type"] == "text_link" for entity in part[0]["entities"]) else part[0]
        draft = self._chat | form | {"draft_id": self._draft_id, "can_stop": True}
        self._api.call("sendMessageDraft", draft, ASIDE_SECONDS)
        self._shown, self._shown_at = text, clock.now()
