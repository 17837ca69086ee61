"""Slack as a `Channel`."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from urllib.parse import parse_qs
from weakref import WeakValueDictionary

from slack_sdk.signature import SignatureVerifier

from sojourn import jsontext
from sojourn.chat.channels import base
from sojourn.chat.channels.base import Channel, Hear
from sojourn.chat.channels.formatting import parts, slack
from sojourn.chat.channels.signs import Signs
from sojourn.chat.channels.slack import events, live
from sojourn.chat.channels.slack.api import WebApi
from sojourn.chat.channels.slack.directory import Directory
from sojourn.chat.channels.slack.draft import SlackDraft
from sojourn.chat.channels.slack.payloads import Envelope, Interaction
from sojourn.chat.material import AttachedFile, ThreadPost
from sojourn.chat.messages import Destination, Message
from sojourn.errors import DeliveryError, InvalidRequest
from sojourn.jsontext import JsonObject
from sojourn.validation import listed, validated
from sojourn.web.http import Request, Response

_PLACES = ("channels", "groups", "im", "mpim")
_SCOPES = [
    *("app_mentions:read", "chat:write", "files:read", "reactions:write", "users:read"),
    *("channels:read", "groups:read"),
    *(f"{place}:history" for place in _PLACES),
]


class Slack(Channel):
    command_sign = "!"

    @cached_property
    def _api(self) -> WebApi:
        return WebApi(self.pipe.api_url, lambda: self.needed(self.pipe.bot_token))

    @cached_property
    def _directory(self) -> Directory:
        return Directory(self._api)

    @cached_property
    def _drafts(self) -> WeakValueDictionary[str, SlackDraft]:
        """By message, for as long as a worker holds its signs. Only these know what has been streamed."""
        return WeakValueDictionary()

    def receive(self, request: Request, hear: Hear) -> Response:
        secret = self.vault.get(self.pipe.secret)
        if not (secret and SignatureVerifier(secret).is_valid_request(request.raw_body, request.headers)):
            raise base.unverified()
        if request.body.startswith(b"payload="):  # A button's press comes as a form.
            payload = parse_qs(request.body.decode(), keep_blank_values=True)["payload"][0]
            self._take_press(validated(Interaction, jsontext.parse(payload)), hear)
            return Response(200)
        envelope = validated(Envelope, request.json())
        if envelope.type == "url_verification":
            return Response.json({"challenge": envelope.challenge})
        if incoming := events.of_event(envelope):
            hear(incoming)
        return Response.json({})

    def _take_press(self, press: Interaction, hear: Hear) -> None:
        if not (press.channel and (incoming := events.of_press(press))):
            return
        wording, message = self.pipe.wording, hear(incoming)
        with base.aside("Answering a button"), self._api.client("the answer to a button") as client:
            if message is None:
                client.chat_postEphemeral(
                    channel=press.channel.id, thread_ts=press.thread, user=press.user.id, text=wording.not_yours
                )
            elif question := press.message.get("ts") or press.container.message_ts:
                chosen = "\N{RIGHTWARDS ARROW} " + (wording.allow if message.text == "yes" else wording.decline)
                blocks = [block for block in press.message.get("blocks", ()) if block.get("type") != "actions"]
                blocks.append({"type": "context", "elements": [{"type": "plain_text", "text": chosen}]})
                text = press.message.get("text")
                client.chat_update(channel=press.channel.id, ts=question, text=text, blocks=blocks, parse="none")

    def parts(self, message: Message) -> list[JsonObject]:
        split = [slack.render(part) for part in parts.of(message.reply, slack.fits, slack.MAX_LENGTH)]
        if message.awaits:
            split[-1]["blocks"].append({"type": "actions", "elements": self._buttons(message)})
        return split

    def _buttons(self, asking: Message) -> list[JsonObject]:
        def button(word: str, label: str) -> JsonObject:
            text = {"type": "plain_text", "text": label}
            return {"type": "button", "action_id": word, "text": text, "value": base.button_value(asking, word)}

        return [button("yes", self.pipe.wording.allow) | {"style": "primary"}, button("no", self.pipe.wording.decline)]

    def send(self, message: Message, part: JsonObject) -> str | None:
        assert message.address
        channel, thread, user = (message.address[name] for name in ("channel", "thread", "user"))
        post = self._in_the_draft(message, part) or self._post(message, part)
        return events.post_name(channel, thread or post, user)

    def _in_the_draft(self, message: Message, part: JsonObject) -> str | None:
        """The draft, if there is one and it could be made into this part."""
        if not message.draft or message.parts_sent:
            return None
        growing = self._drafts.pop(message.id, None) or SlackDraft(self._api, message)
        return message.draft if growing.finish(message, part, is_only_part=len(self.parts(message)) == 1) else None

    def _post(self, message: Message, part: JsonObject) -> str:
        assert message.address
        request = slack.NO_PREVIEWS | {"channel": message.address["channel"], "thread_ts": message.address["thread"]}

        def post(form: JsonObject) -> str:
            with self._api.client("the post", base.SEND_SECONDS) as client:
                return str(client.chat_postMessage(**request, **form)["ts"])

        return self.first_taken(message, [part, {"text": part["text"]}], post)

    def signs(self, message: Message) -> Signs:
        growing = self._drafts[message.id] = SlackDraft(self._api, message)
        return live.SlackSigns(self._api, message, growing, self.pipe.wording)

    def with_names(self, message: Message) -> Message:
        sender = f"@{message.sender}"
        chat = f"#{message.address['channel']}" if message.address and not message.is_private else ""
        names = self._directory.names(filter(None, [sender, chat]))
        text, *quoted = self._directory.with_names([message.text, *(quote.text for quote in message.quoted)])
        return replace(
            message,
            text=text,
            quoted=[quote._replace(text=named) for quote, named in zip(message.quoted, quoted, strict=True)],
            origin=message.origin._replace(sender_name=names.get(sender), chat_name=names.get(chat)),
        )

    def thread_before(self, message: Message) -> Sequence[ThreadPost]:
        post = message.origin.post
        if not (post and message.address) or message.address["thread"] in (None, post):
            return ()
        return self._directory.thread(message.address["channel"], message.address["thread"], post)

    def download(self, attachment: AttachedFile) -> bytes:
        return self._api.download(attachment)

    def address_of(self, chat_ref: str, sender: str) -> Destination:
        if not (named := re.fullmatch(r"([A-Z][A-Z0-9]+)(?:/([0-9]+\.[0-9]+))?", chat_ref)):
            raise InvalidRequest("`metadata.chat_ref` is no Slack chat.", "Give its id, or `id/ts` for a thread.")
        channel, thread = named.groups()
        is_direct = channel == sender or channel.startswith("D")
        return Destination({"channel": channel, "thread": thread, "user": sender}, None if is_direct else channel)

    def connect(self, events_url: str) -> str:
        bot_events = ["app_mention", *(f"message.{place}" for place in _PLACES)]
        manifest = {
            "display_information": {"name": "Sojourn"},
            "features": {
                "bot_user": {"display_name": "sojourn", "always_online": True},
                "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
            },
            "oauth_config": {"scopes": {"bot": _SCOPES}},
            "settings": {
                "event_subscriptions": {"request_url": events_url, "bot_events": bot_events},
                "interactivity": {"is_enabled": True, "request_url": events_url},
            },
        }
        return json.dumps(manifest, indent=2)

    def examine(self, events_url: str) -> str:
        with self._api.client("the bot's token", base.SEND_SECONDS) as client:
            bot = client.auth_test()
        body, now = b'{"type": "url_verification"}', str(int(time.time()))
        signature = SignatureVerifier(self.needed(self.pipe.secret)).generate_signature(timestamp=now, body=body)
        base.knock(events_url, body, {"x-slack-request-timestamp": now, "x-slack-signature": signature or ""})
        granted = {name.lower(): value for name, value in bot.headers.items()}.get("x-oauth-scopes")
        if granted and (missing := sorted(set(_SCOPES) - set(granted.replace(" ", "").split(",")))):
            again = f"Give it the manifest of `sojourn connect {self.pipe.id}`, and install it again."
            raise DeliveryError(f"The Slack app lacks the scopes {listed(missing)}. {again}")
        return f"Slack knows the bot as @{bot['user']}, and the deployment accepts what is signed with its secret"
