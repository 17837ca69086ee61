"""Replacing a conversation's oldest turns with a summary."""

from collections.abc import Callable, Sequence

from sojourn.agent import history
from sojourn.agent.entries import ModelOutcome, Summary
from sojourn.agent.history import Exchange
from sojourn.agent.models.types import SUMMARISE, Prompt, UserSaid, clipped
from sojourn.errors import TurnFailed

_GREETING = Prompt("You are greeted. Answer in one word.", [UserSaid("Hello.")])
_FITS_ANY_WINDOW = 2000  # Characters.
_NO_SUMMARY = "(Some earlier messages could not be summarised, and are missing here.)"


def summarise(
    ask: Callable[[Prompt], ModelOutcome], before: Summary | None, oldest: Sequence[Exchange], context_tokens: int
) -> Summary:
    """Of as many of these turns as fit the model's window.

    Raises TurnFailed. Nothing is lost then: the next message tries again.
    """
    transcript = history.transcript(before, oldest)
    while (outcome := ask(_prompt(transcript))).overflowed and len(transcript) > _FITS_ANY_WINDOW:
        if len(oldest) > 1:
            oldest = oldest[: len(oldest) // 2]
            transcript = history.transcript(before, oldest)
        else:
            transcript = clipped(transcript, len(transcript) // 2)
    # An account that is out of credit looks like a rejection too, but then even a greeting is refused.
    if outcome.error and (not outcome.forget or ask(_GREETING).error):
        raise TurnFailed.of(outcome.error, reason=outcome.reason)
    # Content that the provider rejects today it will reject tomorrow, and the conversation has to go on.
    text = outcome.text.strip() or f"{before.text if before else ''} {_NO_SUMMARY}".strip()
    stored = outcome.stored()
    stored.pop("reasoning", None)
    stored["text"] = clipped(text, context_tokens)  # In characters, so a third of the budget.
    return Summary(**stored, through=oldest[-1].last_seq, is_first=before is None)


def _prompt(transcript: str) -> Prompt:
    return Prompt(SUMMARISE, [UserSaid(f"{transcript}\n\nThat was the conversation. Now summarise it.")])
