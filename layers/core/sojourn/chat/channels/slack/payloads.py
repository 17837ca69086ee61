"""What Slack sends, as far as it is read."""

from pydantic import Field

from sojourn.chat.channels.base import Payload
from sojourn.jsontext import Json, JsonObject


class Authorization(Payload):
    user_id: str = ""


class Envelope(Payload):
    type: str
    challenge: str = ""
    team_id: str | None = None
    event: JsonObject = Field(default_factory=dict)
    authorizations: list[Authorization] = Field(default_factory=list)


class SharedFile(Payload):
    name: str | None = None
    title: str | None = None
    mimetype: str | None = None
    size: int | None = None
    is_external: bool | None = None
    url_private: str | None = None
    url_private_download: str | None = None


class Card(Payload):
    """What Slack calls an attachment: a forwarded message, a link's preview, a pasted table or an app's card."""

    is_share: bool = False
    is_msg_unfurl: bool = False
    from_url: str | None = None
    original_url: str | None = None
    author_name: str | None = None
    title: str | None = None
    text: str | None = None
    fallback: str | None = None
    fields: Json = None
    blocks: Json = None
    message_blocks: Json = None
    files: list[SharedFile] | None = None
    attachments: "list[Card] | None" = None


class SlackPost(Payload):
    ts: str
    user: str | None = None
    username: str | None = None
    bot_id: str | None = None
    bot_profile: JsonObject | None = None
    text: str = ""
    blocks: Json = None
    files: list[SharedFile] | None = None
    attachments: list[Card] | None = None


class Event(SlackPost):
    type: str
    user: str
    channel: str
    channel_type: str | None = None
    team: str | None = None
    user_team: str | None = None
    thread_ts: str | None = None
    parent_user_id: str | None = None


class StopEvent(Payload):
    user: str
    channel: str
    event_ts: str
    thread_ts: str | None = None


class SlackParty(Payload):
    id: str
    team_id: str | None = None


class Action(Payload):
    value: str = ""


class Container(Payload):
    message_ts: str | None = None
    thread_ts: str | None = None


class Interaction(Payload):
    type: str
    user: SlackParty
    channel: SlackParty | None = None
    container: Container = Field(default_factory=Container)
    message: JsonObject = Field(default_factory=dict)
    actions: list[Action] = Field(default_factory=list)

    @property
    def thread(self) -> str | None:
        return self.message.get("thread_ts") or self.container.thread_ts
