"""Your own server. It posts to `/messages`, and may have the replies pushed to it, signed as Standard Webhooks."""

from datetime import UTC, datetime

from sojourn import jsontext
from sojourn.chat.channels import base
from sojourn.chat.channels.base import Channel, Hear
from sojourn.chat.messages import Message
from sojourn.clock import rfc3339
from sojourn.errors import DeliveryError, NotFound
from sojourn.jsontext import JsonObject
from sojourn.web.http import Request, Response
from sojourn.web.retry_after import retry_after

_GONE = 410


class Webhook(Channel):
    can_fetch = True

    def receive(self, request: Request, hear: Hear) -> Response:
        raise NotFound("A webhook pipe takes no events.", f"Use POST /v1/pipes/{self.pipe.id}/messages.")

    def parts(self, message: Message) -> list[JsonObject]:
        data = {**message.shown(), **(message.address or {})}
        if message.schedule:  # Its address is that of the message which set it, and that one has had its reply.
            data |= {"message_guid": None, "scheduled": True}
        return [{"type": f"message.{message.status}", "timestamp": rfc3339(message.arrived_at), "data": data}]

    def send(self, message: Message, part: JsonObject) -> None:
        from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook  # Only the worker has it.

        if self.pipe.push_url is None:
            raise DeliveryError("The pipe no longer has a `push_url`.", is_final=True)
        body, now = jsontext.dump(part), datetime.now(UTC)
        try:
            signature = Webhook(self.needed(self.pipe.secret)).sign(message.id, now, body)
        except (ValueError, EmptyWebhookSecretError):
            raise DeliveryError(f"The secret {self.pipe.secret} is not whsec_ followed by base64.") from None
        headers = {"webhook-id": message.id, "webhook-timestamp": str(int(now.timestamp()))}
        response = base.post_json(self.pipe.push_url, body, headers | {"webhook-signature": signature})
        if not 200 <= response.status < 300:
            raise DeliveryError(
                f"The `push_url` answered HTTP {response.status}.",
                retry_after=retry_after(response.headers.get("retry-after")),
                is_final=response.status == _GONE,
            )

    def connect(self, events_url: str) -> str:
        return f"A webhook pipe needs no connecting. Post to {events_url.removesuffix('events')}messages"


CHANNEL = Webhook
