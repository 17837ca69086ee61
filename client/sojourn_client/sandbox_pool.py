"""Fresh runs, one after another, on as few sandboxes as the caps allow."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from sojourn_client.errors import Refused
from sojourn_client.sandboxes import Sandbox, end_of

if TYPE_CHECKING:
    from sojourn.web import shapes


class Runs:
    """Each run has the original's starting data and faults, at least half of each cap, and `seconds` to work in."""

    def __init__(self, original: Sandbox, seconds: float) -> None:
        self._original = original
        self._needs = timedelta(seconds=seconds + 60)
        self._current: Sandbox | None = None

    def start(self, label: str, last_status: shapes.SandboxStatus | None = None) -> tuple[Sandbox, int]:
        """The sandbox, and the run's number. `last_status` saves a request if the caller has it."""
        label = label[-200:]
        try:
            if self._current and self._has_room(last_status or self._current.status()):
                return self._current, self._current.reset(label=label, faults=self._original.created["faults"])["run"]
        except Refused as refusal:
            if refusal.code not in ("not_found", "session_finished", "reset_limit"):
                raise
        self._current = self._original.clone(label=label)
        return self._current, 1

    def _has_room(self, status: shapes.SandboxStatus) -> bool:
        has_time = datetime.fromisoformat(end_of(status)) - datetime.now(UTC) > self._needs
        used, limits = status["usage"], status["limits"]
        has_calls = used["calls"] * 2 <= limits["max_calls"]
        return has_time and has_calls and used["trace_bytes"] * 2 <= limits["max_trace_bytes"]
