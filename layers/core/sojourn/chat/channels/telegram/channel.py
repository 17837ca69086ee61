"""Telegram as a `Channel`."""

import re
from functools import cached_property

from sojourn.chat.channels import base
from sojourn.chat.channels.base import Channel, Hear
from sojourn.chat.channels.formatting import parts, telegram
from sojourn.chat.channels.signs import Signs
from sojourn.chat.channels.telegram import updates
from sojourn.chat.channels.telegram.api import UPDATE_KINDS, BotApi, chat_of
from sojourn.chat.channels.telegram.live import TelegramSigns
from sojourn.chat.channels.telegram.payloads import Press, Update
from sojourn.chat.material import AttachedFile
from sojourn.chat.messages import Destination, Message, MessageStatus
from sojourn.errors import DeliveryError, InvalidRequest
from sojourn.jsontext import Json, JsonObject
from sojourn.validation import validated
from sojourn.web.http import Request, Response

_SECRET_HEADER = "x-telegram-bot-api-secret-token"  # noqa: S105


class Telegram(Channel):
    @cached_property
    def api(self) -> BotApi:
        return BotApi(self.pipe.api_url, lambda: self.needed(self.pipe.bot_token))

    def receive(self, request: Request, hear: Hear) -> Response:
        presented = request.headers.get(_SECRET_HEADER, "")
        if not base.is_secret(presented, self.vault.get(self.pipe.secret)):
            raise base.unverified()
        message = self.take(request.json(), hear)
        if message and message.address and message.status == MessageStatus.QUEUED and not message.command:
            # Telegram carries out a request that comes as the answer, so "typing" need not wait for a worker.
            return Response.json({"method": "sendChatAction", **chat_of(message.address), "action": "typing"})
        return Response.json({})

    def take(self, sent: Json, hear: Hear) -> Message | None:
        """An update that is known to come from Telegram."""
        update = validated(Update, sent)
        if update.callback_query:
            return self._take_press(update.callback_query, hear)
        if update.stopped_message_generation:
            return hear(updates.of_stop(update.stopped_message_generation))
        incoming = updates.of_post(update.message, self.api) if update.message else None
        return hear(incoming) if incoming else None

    def _take_press(self, press: Press, hear: Hear) -> Message | None:
        incoming = updates.of_press(press)
        message = hear(incoming) if incoming else None
        answer: JsonObject = {"callback_query_id": press.id} | (
            {} if message else {"text": self.pipe.wording.not_yours}
        )
        with base.aside("Answering a button"):
            self.api.call("answerCallbackQuery", answer, base.ASIDE_SECONDS)
        if message and press.message and press.message.chat:
            with base.aside("Removing the buttons"):
                question = {"chat_id": press.message.chat.id, "message_id": press.message.message_id}
                self.api.call("editMessageReplyMarkup", question, base.ASIDE_SECONDS)
        return message

    def parts(self, message: Message) -> list[JsonObject]:
        split = parts.of(message.reply, telegram.fits, telegram.MAX_LENGTH)
        return [{"forms": telegram.render(part), "is_last": part is split[-1]} for part in split]

    def send(self, message: Message, part: JsonObject) -> str | None:
        assert message.address
        # A preview would have Telegram fetch any address that the model has been talked into writing.
        request = chat_of(message.address) | {"link_preview_options": {"is_disabled": True}}
        if reply_to := message.address["reply_to"]:
            request["reply_parameters"] = {"message_id": reply_to, "allow_sending_without_reply": True}
        if message.awaits and part["is_last"]:
            request["reply_markup"] = {"inline_keyboard": [self._buttons(message)]}
        return self.first_taken(message, part["forms"], lambda form: self._post(request | form))

    def _post(self, request: JsonObject) -> str:
        return f"{request['chat_id']} {self.api.call('sendMessage', request)['message_id']}"

    def _buttons(self, asking: Message) -> list[JsonObject]:
        wording = self.pipe.wording
        return [
            {"text": wording.allow, "callback_data": base.button_value(asking, "yes"), "style": "success"},
            {"text": wording.decline, "callback_data": base.button_value(asking, "no")},
        ]

    def signs(self, message: Message) -> Signs:
        return TelegramSigns(self.api, message)

    def download(self, attachment: AttachedFile) -> bytes:
        return self.api.download(attachment.source or "")

    def address_of(self, chat_ref: str, sender: str) -> Destination:
        if not (named := re.fullmatch(r"(-?[0-9]{1,19})(?:/([0-9]{1,10}))?", chat_ref)):
            raise InvalidRequest("`metadata.chat_ref` is no Telegram chat.", "Give its id, or `id/topic` in a forum.")
        address = {"chat": int(named[1]), "topic": named[2] and int(named[2]), "reply_to": None}
        is_direct = named[1] == sender and not sender.startswith("-")  # An anonymous admin has the group's id.
        return Destination(address, group=None if is_direct else named[1])

    def connect(self, events_url: str) -> str:
        secret = self._secret()
        if not re.fullmatch(r"[\w-]{1,256}", secret, re.ASCII):
            raise DeliveryError(f"Telegram takes a secret of up to 256 letters, digits, - and _ ({self.pipe.secret}).")
        # Over several connections, one person's updates could overtake each other.
        wishes = {"allowed_updates": UPDATE_KINDS, "max_connections": 1}
        self.api.call("setWebhook", {"url": events_url, "secret_token": secret, **wishes})
        return f"Telegram now sends the messages for @{self.api.username} to {events_url}"

    def examine(self, events_url: str) -> str:
        webhook, again = self.api.call("getWebhookInfo", {}), f"Run `sojourn connect {self.pipe.id}`."
        if not (webhook["url"] or self.pipe.secret) and events_url.startswith("http://"):
            return f"@{self.api.username} has no webhook, so `sojourn serve` fetches its messages"
        base.knock(events_url, b"{}", {_SECRET_HEADER: self._secret()})
        if webhook["url"] != events_url:
            raise DeliveryError(f"Telegram does not send to {events_url}. {again}")
        if "callback_query" not in webhook.get("allowed_updates", UPDATE_KINDS):
            raise DeliveryError(f"Telegram does not pass on what buttons people press. {again}")
        # The last error is reported long after it has passed, so it counts only while updates are waiting.
        if (waiting := webhook.get("pending_update_count")) and "last_error_message" in webhook:
            raise DeliveryError(f"Telegram cannot deliver {waiting} updates: {webhook['last_error_message']}")
        return f"Telegram sends the messages for @{self.api.username} here, and its secret is accepted"

    def _secret(self) -> str:
        if self.pipe.secret is None:
            raise DeliveryError(f"For a webhook, the pipe {self.pipe.id} needs a `secret`.")
        return self.needed(self.pipe.secret)
