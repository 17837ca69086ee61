"""What a check can look at."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from sojourn_client import Sandbox
from sojourn_client.evaluation.trials.trial import ToolUse, TrialSteps

if TYPE_CHECKING:
    from sojourn.web import shapes


@dataclass(frozen=True)
class Evidence:
    """One trial that has ended. A `python` check gets this as its argument."""

    task: str
    transcript: TrialSteps
    _sandbox: Sandbox
    _run: int

    @property
    def messages(self) -> list[str]:
        """The agent's."""
        return [step.text for step in self.transcript if step.kind == "agent"]

    @property
    def calls(self) -> list[ToolUse]:
        return [step for step in self.transcript if isinstance(step, ToolUse)]

    @cached_property
    def diff(self) -> shapes.Diff:
        return self._sandbox.diff(run=self._run)

    def records(self, collection: str) -> dict[shapes.Id, shapes.Object]:
        """By id, as the trial left them."""
        return self._sandbox.records(collection, run=self._run)

    def starting_records(self, collection: str) -> dict[shapes.Id, shapes.Object]:
        return self._sandbox.records(collection, seq=0)
