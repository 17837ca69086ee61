"""A turn's calls of its models: each within the budget and the time, and its outcome fit for the journal."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from sojourn import logs
from sojourn.agent.config import Agent
from sojourn.agent.entries import ModelOutcome, RequestedCall
from sojourn.agent.models.registry import Models
from sojourn.agent.models.types import Prompt
from sojourn.agent.spending import Budget
from sojourn.errors import Failure, ModelError


@dataclass(frozen=True)
class ModelCalls:
    models: Models
    budget: Budget
    stop_at: float
    """On the monotonic clock."""

    def ask(self, agent: Agent, prompt: Prompt, on_text: Callable[[str], None] | None = None) -> ModelOutcome:
        """A model's failure is an outcome too."""
        self.budget.check()
        started = time.perf_counter()
        try:
            completion = self.models.complete(
                agent, prompt, self.budget.charge, timeout=self.stop_at - time.monotonic(), on_text=on_text
            )
        except ModelError as error:
            reference = logs.report("A model call failed", error.__cause__ or error, agent=agent.id, cause=str(error))
            return ModelOutcome(
                agent=agent.id,
                model=agent.model.name,
                duration_ms=_ms_since(started),
                error=Failure("model_failed", str(error), reference),
                forget=error.rejected_content,
            )
        calls = completion.said.calls
        return ModelOutcome(
            agent=agent.id,
            model=agent.model.name,
            duration_ms=_ms_since(started),
            text=completion.said.text,
            tool_calls=tuple(RequestedCall(id=call.id, name=call.name, arguments=call.arguments) for call in calls),
            usage=completion.usage,
            cut_short=completion.cut_short,
        )


def _ms_since(started: float) -> float:
    return round((time.perf_counter() - started) * 1000, 2)
