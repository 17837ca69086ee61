"""Sojourn's two chat functions. The offline model is made to answer at once, with the reply that it is given."""

import json
import time
from typing import Any

from benchmarks.contenders import ours_worker as worker
from functions.chat_api import app as api
from sojourn.agent.models import offline, types

_reply: list[str] = []
_sent: list[dict[str, Any]] = []

offline.Offline.complete = lambda *_: types.Completion(
    types.AgentSaid(_reply[0]), {"input_tokens": 900, "output_tokens": 100}
)
api.fifo._client.meta.events.register("provide-client-params.sqs.SendMessage", lambda params, **_: _sent.append(params))
# The worker's lease is a real request too, so it needs a real receipt. That of one held message serves every turn.
api.fifo.send("held", group="held", once="held")
_RECEIPT = api.fifo._client.receive_message(QueueUrl=api.settings.queue_url)["Messages"][0]["ReceiptHandle"]


def accept(event: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The message's id, and its record. It is really sent to the queue; the delivery, Lambda's work, is played."""
    queued = api.handler(event, worker.CONTEXT)
    record = {"body": _sent.pop()["MessageBody"], "attributes": {"ApproximateReceiveCount": "1"}, "messageId": "1"}
    return json.loads(queued["body"])["id"], record | {"receiptHandle": _RECEIPT}


def turn(event: dict[str, Any], reply: str = "") -> str:
    _reply[:] = [reply]
    message_id, record = accept(event)
    worker.deliver(record)
    return message_id


def handle(event: dict[str, Any]) -> Any:
    return api.handler(event, worker.CONTEXT)


def forget() -> None:
    """From here on, this warm worker has never seen any conversation."""
    worker.app.sessions.store._cache.clear()


def pause() -> None:
    """Ten minutes pass."""
    earlier = time.time
    time.time = lambda: earlier() + 600
