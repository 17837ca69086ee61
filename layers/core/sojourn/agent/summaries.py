"""Replacing a conversation's oldest turns with a summary."""

from collections.abc import Sequence

from sojourn.agent import history
from sojourn.agent.config import Agent
from sojourn.agent.entries import Summary
from sojourn.agent.history import Exchange
from sojourn.agent.model_calls import ModelCalls
from sojourn.agent.models.types import Prompt, UserSaid, clipped
from sojourn.errors import TurnFailed

_GREETING = Prompt("You are greeted. Answer in one word.", [UserSaid("Hello.")])
_NO_SUMMARY = "(Some earlier messages could not be summarised, and are missing here.)"


def summarise(models: ModelCalls, agent: Agent, before: Summary | None, oldest: Sequence[Exchange]) -> Summary:
    """Raises TurnFailed. Nothing is lost then: the next message tries again."""
    outcome = models.ask(agent, history.summary_prompt(before, oldest))
    # An account that is out of credit looks like a rejection too, but then even a greeting is refused.
    if outcome.error and (not outcome.forget or models.ask(agent, _GREETING).error):
        raise TurnFailed.of(outcome.error)
    # Content that the provider rejects today it will reject tomorrow, and the conversation has to go on.
    text = outcome.text.strip() or f"{before.text if before else ''} {_NO_SUMMARY}".strip()
    stored = outcome.stored()
    stored["text"] = clipped(text, agent.context_tokens)  # In characters, so a third of the budget.
    return Summary(**stored, through=oldest[-1].last_seq, is_first=before is None)
