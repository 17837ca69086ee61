"""Slack, through the Events API and `chat.postMessage`."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException

from pydantic import Field
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.signature import SignatureVerifier

from sojourn import logs
from sojourn.chat.channels import base
from sojourn.chat.channels.base import Channel, Payload
from sojourn.chat.channels.formatting import slack, spans
from sojourn.chat.messages import Destination, Incoming, Message
from sojourn.errors import DeliveryError, InvalidRequest
from sojourn.jsontext import Json, JsonObject
from sojourn.validation import validated
from sojourn.web.http import Request, Response
from sojourn.web.retry_after import retry_after

MAX_LENGTH = 3900

_WRITTEN_BY_PEOPLE = (None, "file_share", "thread_broadcast", "me_message")
# About the place or the post. A refused token is not among them: once it is replaced, the reply can still be sent.
_FINAL_ERROR = re.compile(
    r"restricted_action\w*|slack_connect_\w+_blocked|channel_not_found|not_in_channel|is_archived|thread_not_found"
    r"|thread_locked|cannot_reply_to_message|messages_tab_disabled|ekm_access_denied|posting_to_\w*channel_denied"
    r"|msg_too_long|no_text|invalid_arguments"
)
_LINK = re.compile(r"<(?:mailto:|tel:)?(?![@#!])([^<>|]+)(?:\|([^<>]*))?>")

logs.silence("slack_sdk")


class Authorization(Payload):
    user_id: str = ""


class Envelope(Payload):
    type: str
    challenge: str = ""
    event: JsonObject = Field(default_factory=dict)
    authorizations: list[Authorization] = Field(default_factory=list)


class Attachment(Payload):
    is_share: bool = False
    """True of a forwarded message, and false of a link's preview."""
    author_name: str | None = None
    text: str | None = None
    files: Json = None
    attachments: Json = None


class Event(Payload):
    type: str
    user: str
    channel: str
    ts: str
    text: str = ""
    channel_type: str | None = None
    thread_ts: str | None = None
    parent_user_id: str | None = None
    files: Json = None
    attachments: list[Attachment] | None = None


class Slack(Channel):
    command_sign = "!"

    def receive(self, request: Request) -> Incoming | Response | None:
        secret = self.vault.get(self.pipe.secret)
        if not (secret and SignatureVerifier(secret).is_valid_request(request.raw_body, request.headers)):
            raise base.unverified()
        envelope = validated(Envelope, request.json())
        if envelope.type == "url_verification":
            return Response.json({"challenge": envelope.challenge})
        event, bot = envelope.event, next((found.user_id for found in envelope.authorizations), None)
        is_message = event.get("type") in ("message", "app_mention") and event.get("subtype") in _WRITTEN_BY_PEOPLE
        if not is_message or event.get("bot_id") or event.get("user") in (None, bot, "USLACKBOT"):
            return None
        return _incoming(validated(Event, event), bot)

    def parts(self, message: Message) -> list[JsonObject]:
        from sojourn.chat.channels.formatting import markdown  # Only the worker has its parser.

        reply = markdown.parse(message.reply)
        parts = spans.split(reply, lambda part: len(slack.render(part)) <= MAX_LENGTH, MAX_LENGTH)
        return [{"text": slack.render(part)} for part in parts]

    def send(self, message: Message, part: JsonObject) -> str | None:
        assert message.address
        channel, thread, user = (message.address[name] for name in ("channel", "thread", "user"))
        with self._client("the post") as client:
            # A preview would have Slack fetch any address that the model has been talked into writing.
            sent = client.chat_postMessage(
                channel=channel, thread_ts=thread, unfurl_links=False, unfurl_media=False, **part
            )
        return _post(channel, thread or sent["ts"], user)

    def address_of(self, chat_ref: str, sender: str) -> Destination:
        if not (named := re.fullmatch(r"([A-Z][A-Z0-9]+)(?:/([0-9]+\.[0-9]+))?", chat_ref)):
            raise InvalidRequest("`metadata.chat_ref` is no Slack chat.", "Give its id, or `id/ts` for a thread.")
        channel, thread = named.groups()
        is_direct = channel == sender or channel.startswith("D")
        return Destination({"channel": channel, "thread": thread, "user": sender}, None if is_direct else channel)

    def connect(self, events_url: str) -> str:
        places = ["channels", "groups", "im", "mpim"]
        scopes = ["app_mentions:read", "chat:write", *(f"{place}:history" for place in places)]
        events = ["app_mention", *(f"message.{place}" for place in places)]
        manifest = {
            "display_information": {"name": "Sojourn"},
            "features": {
                "bot_user": {"display_name": "sojourn", "always_online": True},
                "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
            },
            "oauth_config": {"scopes": {"bot": scopes}},
            "settings": {"event_subscriptions": {"request_url": events_url, "bot_events": events}},
        }
        return json.dumps(manifest, indent=2)

    def examine(self, events_url: str) -> str:
        with self._client("the bot's token") as client:
            bot = client.auth_test()["user"]
        body, now = b'{"type": "url_verification"}', str(int(time.time()))
        signature = SignatureVerifier(self.needed(self.pipe.secret)).generate_signature(timestamp=now, body=body)
        base.knock(events_url, body, {"x-slack-request-timestamp": now, "x-slack-signature": signature or ""})
        return f"Slack knows the bot as @{bot}, and the deployment accepts what is signed with its secret"

    @contextmanager
    def _client(self, what: str) -> Iterator[WebClient]:
        url = self.pipe.api_url or WebClient.BASE_URL
        try:
            yield WebClient(self.needed(self.pipe.bot_token), url, timeout=base.SEND_SECONDS, retry_handlers=[])
        except SlackApiError as error:
            raise _refusal(error, what) from None
        except (SlackClientError, OSError, HTTPException) as error:
            raise DeliveryError(f"Slack could not be reached ({type(error).__name__}).") from None


def _incoming(event: Event, bot: str | None) -> Incoming:
    is_direct = event.channel_type == "im" or event.channel.startswith("D")
    # Should the envelope not name the bot, an `app_mention` at least opens with it.
    own = f"<@{re.escape(bot)}" if bot else r"^\s*<@\w+" if event.type == "app_mention" else "(?!)"
    text, mentions = re.subn(own + r"(?:\|[^>]*)?>[:,]? ?", "", event.text)
    is_reply = bot is not None and event.parent_user_id == bot
    thread = event.thread_ts or (None if is_direct else event.ts)
    forwards = [attachment for attachment in event.attachments or [] if attachment.is_share]
    return Incoming(
        sender=event.user,
        chat=event.channel,
        guid=event.ts,  # Not the event's id: one message comes as several events.
        text=_with_forwards(_plain(text), forwards).strip(),
        address={"channel": event.channel, "thread": thread, "user": event.user},
        has_attachment=bool(event.files) or any(one.files or one.attachments or not one.text for one in forwards),
        group=None if is_direct else event.channel,
        is_for_bot=is_direct or is_reply or mentions > 0 or event.type == "app_mention",
        follows=None if text.startswith("<@") else _post(event.channel, event.thread_ts, event.user),
    )


def _with_forwards(text: str, forwards: list[Attachment]) -> str:
    """They go in a code block, where someone else's words can neither pick an agent nor be a command."""
    quoted = "\n\n".join(
        f"Forwarded from {one.author_name or 'someone'}:\n{_plain(one.text)}" for one in forwards if one.text
    )
    fence = max(["``", *re.findall("`+", f"{text} {quoted}")], key=len) + "`"
    return f"{text}\n\n{fence}\n{quoted}\n{fence}" if quoted else text


def _post(channel: str, thread: str | None, user: str) -> str | None:
    """Slack has no replies to single posts, so the bot's answers to one person in one thread count as one."""
    return thread and f"{channel} {thread} {user}"


def _plain(text: str) -> str:
    text = _LINK.sub(lambda link: link[1] if not link[2] or link[2] in link[1] else f"{link[2]} ({link[1]})", text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _refusal(error: SlackApiError, what: str) -> DeliveryError:
    """Most refusals come as HTTP 200 with `ok: false`."""
    code = str(error.response.get("error"))
    headers = {name.lower(): value for name, value in getattr(error.response, "headers", {}).items()}
    return DeliveryError(
        f"Slack refused {what} ({code if code.isidentifier() else 'unreadable answer'}).",
        retry_after=retry_after(headers.get("retry-after")),
        is_final=bool(_FINAL_ERROR.fullmatch(code)),
    )


CHANNEL = Slack
