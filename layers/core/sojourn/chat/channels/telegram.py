"""Telegram, through the Bot API's webhook and `sendMessage`."""

import re
from functools import cached_property

from pydantic import Field

from sojourn import jsontext
from sojourn.chat.channels import base
from sojourn.chat.channels.base import Channel, Payload
from sojourn.chat.channels.formatting import spans, telegram
from sojourn.chat.messages import Destination, Incoming, Message
from sojourn.errors import DeliveryError, InvalidRequest
from sojourn.jsontext import Json, JsonObject
from sojourn.validation import validated
from sojourn.web.http import Request
from sojourn.web.retry_after import retry_after

_API = "https://api.telegram.org"
_SECRET_HEADER = "x-telegram-bot-api-secret-token"  # noqa: S105
_ATTACHMENTS = set(
    "animation audio checklist contact dice document location paid_media photo poll sticker story video video_note "
    "voice".split()
)


class User(Payload):
    id: int
    is_bot: bool = False


class Chat(Payload):
    id: int
    type: str


class Entity(Payload):
    type: str
    offset: int
    length: int
    url: str | None = None
    user: User | None = None


class Post(Payload):
    message_id: int
    chat: Chat | None = None
    sender: User | None = Field(None, alias="from")
    text: str = ""
    caption: str = ""
    entities: list[Entity] = Field(default_factory=list)
    caption_entities: list[Entity] = Field(default_factory=list)
    media_group_id: str | None = None
    message_thread_id: int | None = None
    is_topic_message: bool = False
    forum_topic_created: Json = None
    reply_to_message: "Post | None" = None
    forward_origin: Json = None
    via_bot: Json = None


class Update(Payload):
    message: JsonObject | None = None


class Telegram(Channel):
    def receive(self, request: Request) -> Incoming | None:
        presented = request.headers.get(_SECRET_HEADER, "")
        if not base.is_secret(presented, self.vault.get(self.pipe.secret)):
            raise base.unverified()
        if not (sent := validated(Update, request.json()).message):
            return None
        post, has_attachment = validated(Post, sent), not _ATTACHMENTS.isdisjoint(sent)
        if not (post.chat and post.sender) or post.sender.is_bot or not (post.text or has_attachment):
            return None
        if (command := re.match(r"/\w+@(\w+)", post.text)) and command[1].lower() != self._username:
            return None

        text, is_mentioned = self._read(post)
        if text and (post.forward_origin or post.via_bot):
            text, is_mentioned = _as_quotation(f"Forwarded:\n{post.text or post.caption}"), False
        quoted = post.reply_to_message
        if quoted and quoted.forum_topic_created is not None:
            quoted = None  # In a forum, a message that replies to nothing replies to the topic's opening.
        is_reply = bool(quoted and self._is_bot(quoted.sender))
        topic, is_direct = post.message_thread_id if post.is_topic_message else None, post.chat.type == "private"
        return Incoming(
            sender=str(post.sender.id),
            chat=f"{post.chat.id}/{topic}" if topic else str(post.chat.id),
            # An album is a message for each file. Those without a caption get one reply between them.
            guid=f"album {post.media_group_id}" if post.media_group_id and not text else str(post.message_id),
            text=text,
            address={"chat": post.chat.id, "topic": topic, "reply_to": None if is_direct else post.message_id},
            has_attachment=has_attachment,
            group=None if is_direct else str(post.chat.id),
            is_for_bot=is_direct or is_mentioned or is_reply,
            quotes=f"{post.chat.id} {quoted.message_id}" if quoted else None,
        )

    def parts(self, message: Message) -> list[JsonObject]:
        from sojourn.chat.channels.formatting import markdown  # Only the worker has its parser.

        parts = spans.split(markdown.parse(message.reply), telegram.fits, telegram.MAX_LENGTH)
        return [telegram.render(part) for part in parts]

    def send(self, message: Message, part: JsonObject) -> str | None:
        assert message.address
        chat, topic, reply_to = (message.address[name] for name in ("chat", "topic", "reply_to"))
        # A preview would have Telegram fetch any address that the model has been talked into writing.
        request: JsonObject = {"chat_id": chat, "link_preview_options": {"is_disabled": True}}
        if topic:
            request["message_thread_id"] = topic
        if reply_to:
            request["reply_parameters"] = {"message_id": reply_to, "allow_sending_without_reply": True}
        try:
            sent = self._call("sendMessage", request | {"text": part["text"], "entities": part["entities"]})
        except DeliveryError as error:
            if not (error.is_final and "fallback" in part):
                raise
            sent = self._call("sendMessage", request | part["fallback"])
        return f"{chat} {sent['message_id']}"

    def address_of(self, chat_ref: str, sender: str) -> Destination:
        if not (named := re.fullmatch(r"(-?[0-9]{1,19})(?:/([0-9]{1,10}))?", chat_ref)):
            raise InvalidRequest("`metadata.chat_ref` is no Telegram chat.", "Give its id, or `id/topic` in a forum.")
        address = {"chat": int(named[1]), "topic": named[2] and int(named[2]), "reply_to": None}
        return Destination(address, group=None if named[1] == sender else named[1])

    def connect(self, events_url: str) -> str:
        secret = self.needed(self.pipe.secret)
        if not re.fullmatch(r"[\w-]{1,256}", secret, re.ASCII):
            raise DeliveryError(f"Telegram takes a secret of up to 256 letters, digits, - and _ ({self.pipe.secret}).")
        # Over several connections, one person's updates could overtake each other.
        wishes = {"allowed_updates": ["message"], "max_connections": 1}
        self._call("setWebhook", {"url": events_url, "secret_token": secret, **wishes})
        return f"Telegram now sends the messages for @{self._username} to {events_url}"

    def examine(self, events_url: str) -> str:
        base.knock(events_url, b"{}", {_SECRET_HEADER: self.needed(self.pipe.secret)})
        webhook = self._call("getWebhookInfo", {})
        if webhook["url"] != events_url:
            raise DeliveryError(f"Telegram does not send to {events_url}. Run `sojourn connect {self.pipe.id}`.")
        # The last error is reported long after it has passed, so it counts only while updates are waiting.
        if (waiting := webhook.get("pending_update_count")) and "last_error_message" in webhook:
            raise DeliveryError(f"Telegram cannot deliver {waiting} updates: {webhook['last_error_message']}")
        return f"Telegram sends the messages for @{self._username} here, and its secret is accepted"

    def _read(self, post: Post) -> tuple[str, bool]:
        """The text without the bot's own name, and whether that was in it. Offsets count UTF-16 units."""
        units = (post.text or post.caption).encode("utf-16-le")
        pieces, done, is_mentioned = [], 0, False
        for entity in sorted(post.entities or post.caption_entities, key=lambda entity: entity.offset):
            start, end = entity.offset * 2, (entity.offset + entity.length) * 2
            written = _decoded(units[start:end])
            kept, at, name = written.partition("@")
            if self._is_bot(entity.user):
                meant, is_mentioned = "", True
            elif entity.type in ("mention", "bot_command") and at and name.lower() == self._username:
                meant, is_mentioned = kept, True
            else:
                meant = _as_markdown(entity, written)
            if meant != written and start >= done:
                pieces += [_decoded(units[done:start]), meant]
                done = end
        text = "".join(pieces) + _decoded(units[done:])
        return (text.lstrip(",: ") if is_mentioned else text).strip(), is_mentioned

    def _is_bot(self, user: User | None) -> bool:
        return user is not None and self.needed(self.pipe.bot_token).startswith(f"{user.id}:")

    @cached_property
    def _username(self) -> str:
        return str(self._call("getMe", {})["username"]).lower()

    def _call(self, method: str, request: JsonObject) -> Json:
        url = f"{(self.pipe.api_url or _API).rstrip('/')}/bot{self.needed(self.pipe.bot_token)}/{method}"
        response = base.post_json(url, jsontext.dump(request))
        try:
            answer = dict(jsontext.load(response.data))
        except (ValueError, TypeError):
            answer = {}
        if answer.get("ok"):
            return answer["result"]
        # About a message, Telegram's own words may quote it.
        why = f": {answer['description']}" if method != "sendMessage" and "description" in answer else ""
        pause = answer.get("parameters", {}).get("retry_after", retry_after(response.headers.get("retry-after")))
        raise DeliveryError(
            f"Telegram refused {method} (HTTP {response.status}{why}).",
            retry_after=pause,
            is_final=response.status in (400, 403),
        )


def _as_markdown(entity: Entity, written: str) -> str:
    """Code and hidden links are only in the entities, and the router and the model read only the text."""
    if entity.type in ("blockquote", "expandable_blockquote"):
        return _as_quotation(written)
    if entity.type == "pre":
        return f"```\n{written}\n```"
    return f"`{written}`" if entity.type == "code" else f"{written} ({entity.url})" if entity.url else written


def _as_quotation(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.split("\n"))


def _decoded(units: bytes) -> str:
    return units.decode("utf-16-le", "replace")


CHANNEL = Telegram
