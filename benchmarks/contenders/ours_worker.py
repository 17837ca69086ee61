"""Sojourn's worker alone."""

from types import SimpleNamespace
from typing import Any

from functions.agent_worker import app

CONTEXT = SimpleNamespace(get_remaining_time_in_millis=lambda: 150_000, aws_request_id="bench")


def deliver(record: dict[str, Any]) -> None:
    assert app.handler({"Records": [record]}, CONTEXT) == {"batchItemFailures": []}
