"""Sojourn's two chat functions, with a model that answers at once."""

import json
import time
from types import SimpleNamespace
from typing import Any

from functions.agent_worker import app as worker
from functions.chat_api import app as api
from sojourn.agent.models import offline, types

_CONTEXT = SimpleNamespace(get_remaining_time_in_millis=lambda: 150_000, aws_request_id="bench")
_reply: list[str] = []
_sent: list[dict[str, Any]] = []

offline.Offline.complete = lambda *_: types.Completion(
    types.AgentSaid(_reply[0]), {"input_tokens": 900, "output_tokens": 100}
)
api.fifo._client.meta.events.register("provide-client-params.sqs.SendMessage", lambda params, **_: _sent.append(params))
# The worker's lease is a real request too, so it needs a real receipt. That of one held message serves every turn.
api.fifo.send("held", group="held", once="held")
_RECEIPT = api.fifo._client.receive_message(QueueUrl=api.settings.queue_url)["Messages"][0]["ReceiptHandle"]


def turn(event: dict[str, Any], reply: str) -> str:
    """The message is really sent to the queue. Its delivery, which is Lambda's work, is played here."""
    _reply[:] = [reply]
    queued = api.handler(event, _CONTEXT)
    record = {"body": _sent.pop()["MessageBody"], "attributes": {"ApproximateReceiveCount": "1"}, "messageId": "1"}
    record["receiptHandle"] = _RECEIPT
    assert worker.handler({"Records": [record]}, _CONTEXT) == {"batchItemFailures": []}
    return str(json.loads(queued["body"])["id"])


def handle(event: dict[str, Any]) -> Any:
    return api.handler(event, _CONTEXT)


def forget() -> None:
    """From here on, this warm worker has never seen any conversation."""
    worker.sessions.store._cache.clear()


def pause() -> None:
    """Ten minutes pass."""
    earlier = time.time
    time.time = lambda: earlier() + 600
