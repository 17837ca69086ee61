"""What stops a trial without being the agent's doing."""

import re
from typing import NamedTuple, Self

NOT_THE_AGENTS_DOING = {
    "data_limit",
    "trace_limit",
    "rate_limit",
    "budget_limit",
    "busy",
    "internal_error",
    "session_finished",
    "not_found",
}
"""Refusals by code. `call_limit` is not among them: a trial starts with room for all the calls that it may make."""

_MAY_PASS = {"rate_limit", "busy", "internal_error", "session_finished"}
_SHORT_PAUSE = 0.5


class Trouble(NamedTuple):
    reason: str
    retry_in: float | None = None
    """The seconds after which another attempt may go better. None if it will not."""

    @classmethod
    def outage(cls, cause: str) -> Self:
        return cls(f"outage: {cause}", _SHORT_PAUSE)

    @classmethod
    def refusal(cls, code: str, text: str) -> Self:
        asked = re.search(r"Try again in (\d+) seconds", text)
        return cls(text, None if code not in _MAY_PASS else int(asked[1]) if asked else _SHORT_PAUSE)
