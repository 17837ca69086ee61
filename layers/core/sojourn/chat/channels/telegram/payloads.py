"""What Telegram sends, as far as it is read."""

from pydantic import ConfigDict, Field

from sojourn.chat.channels.base import Payload
from sojourn.jsontext import Json, JsonObject


class Party(Payload):
    """A user or a chat."""

    id: int
    type: str = ""
    is_bot: bool = False
    title: str = ""
    first_name: str = ""
    last_name: str = ""
    username: str = ""

    @property
    def name(self) -> str:
        return self.title or f"{self.first_name} {self.last_name}".strip() or self.username


class Entity(Payload):
    type: str
    offset: int
    length: int
    url: str | None = None
    user: Party | None = None


class ForwardSource(Payload):
    """Where a forwarded message was first written."""

    sender_user: Party | None = None
    sender_user_name: str = ""
    sender_chat: Party | None = None
    chat: Party | None = None

    @property
    def name(self) -> str:
        party = self.sender_user or self.sender_chat or self.chat
        return party.name if party else self.sender_user_name


class Excerpt(Payload):
    text: str = ""


class Post(Payload):
    """A message, or what is known of one in another chat. Its media are among the extra members."""

    model_config = ConfigDict(extra="allow")

    message_id: int = 0
    chat: Party | None = None
    sender: Party | None = Field(None, alias="from")
    sender_chat: Party | None = None
    text: str = ""
    caption: str = ""
    entities: list[Entity] = Field(default_factory=list)
    caption_entities: list[Entity] = Field(default_factory=list)
    rich_message: JsonObject | None = None
    media_group_id: str | None = None
    message_thread_id: int | None = None
    is_topic_message: bool = False
    is_automatic_forward: bool = False
    forum_topic_created: Json = None
    forward_origin: ForwardSource | None = None
    origin: ForwardSource | None = None
    via_bot: Party | None = None
    reply_to_message: "Post | None" = None
    external_reply: "Post | None" = None
    reply_to_story: Json = None
    quote: Excerpt | None = None

    @property
    def topic(self) -> int | None:
        return self.message_thread_id if self.is_topic_message else None


class Press(Payload):
    id: str
    sender: Party = Field(alias="from")
    message: Post | None = None
    data: str = ""


class StoppedDraft(Payload):
    chat: Party
    message_thread_id: int | None = None
    draft_id: int | str


class Update(Payload):
    message: Post | None = None
    callback_query: Press | None = None
    stopped_message_generation: StoppedDraft | None = None
