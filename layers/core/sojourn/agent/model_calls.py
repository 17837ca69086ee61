"""A turn's calls of its models: each within the budget and the time, and its outcome fit for the journal."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from sojourn import logs
from sojourn.agent.config import Agent
from sojourn.agent.entries import ModelOutcome, RequestedCall
from sojourn.agent.models.registry import Models
from sojourn.agent.models.types import Prompt
from sojourn.agent.token_budget import Budget
from sojourn.errors import ContextOverflow, Failure, ModelError
from sojourn.jsontext import JsonObject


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
                reason=error.reason,
                forget=error.rejected_content,
                overflowed=isinstance(error, ContextOverflow),
            )
        said = completion.said
        rare: JsonObject = {
            "reasoning": said.reasoning,
            "tools_left_out": completion.tools_left_out,
            "reason": completion.cut_short and completion.stop_reason,
        }
        return ModelOutcome(
            agent=agent.id,
            model=agent.model.name,
            duration_ms=_ms_since(started),
            text=said.text,
            tool_calls=tuple(RequestedCall(id=c.id, name=c.name, arguments=c.arguments) for c in said.calls),
            usage=completion.usage,
            cut_short=completion.cut_short,
            **{name: value for name, value in rare.items() if value},
        )


def _ms_since(started: float) -> float:
    return round((time.perf_counter() - started) * 1000, 2)
