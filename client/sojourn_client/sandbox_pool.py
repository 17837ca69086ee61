"""Fresh runs, one after another, on as few sandboxes as the caps allow."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from sojourn_client.errors import Refused
from sojourn_client.sandboxes import Sandbox, end_of

if TYPE_CHECKING:
    from sojourn.web import shapes

LONGEST_LABEL = 200

Faults = Sequence[Mapping[str, Any]]


def next_run(sandbox: Sandbox, label: str, seconds: float, calls: int = 0, faults: Faults | None = None) -> int | None:
    """Reset the sandbox to the data that it was made with, and return the new run's number.

    None if the run would not have half of each cap, room for `calls`, and `seconds` to work in. Without `faults`, it
    has those that the sandbox was made with.
    """
    try:
        if _has_room(sandbox.status(), seconds, calls):
            in_force = sandbox.created["faults"] if faults is None else faults
            return sandbox.reset(label=label[-LONGEST_LABEL:], faults=in_force)["run"]
    except Refused as refusal:
        if refusal.code not in ("not_found", "session_finished", "reset_limit"):
            raise
    return None


class Runs:
    """Runs on clones of an original, which stays untouched, so that several of these can share it."""

    def __init__(self, original: Sandbox, seconds: float, calls: int = 0) -> None:
        self._original = original
        self._seconds = seconds
        self._calls = calls
        self._current: Sandbox | None = None

    def start(self, label: str, faults: Faults | None = None) -> tuple[Sandbox, int]:
        """The sandbox, and the run's number."""
        if self._current and (run := next_run(self._current, label, self._seconds, self._calls, faults)):
            return self._current, run
        self._current = self._original.clone(label=label[-LONGEST_LABEL:])
        return self._current, 1 if faults is None else self._current.reset(faults=faults)["run"]


def _has_room(status: shapes.SandboxStatus, seconds: float, calls: int) -> bool:
    has_time = datetime.fromisoformat(end_of(status)) - datetime.now(UTC) > timedelta(seconds=seconds + 60)
    used, limits = status["usage"], status["limits"]
    return (
        has_time
        and used["calls"] + max(calls, used["calls"]) <= limits["max_calls"]
        and used["trace_bytes"] * 2 <= limits["max_trace_bytes"]
        and (used["resets"] + 1) * 2 <= limits["max_resets"]
    )
