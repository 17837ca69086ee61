"""Whoever waits for a turn: they see it go on, and may stop it."""

from collections.abc import Callable

from sojourn.agent.entries import ToolResult, ToolStep
from sojourn.errors import TurnFailed

STOPPED = "stopped"


class Watcher:
    """This one does neither. The methods may be called from several threads at once."""

    text: Callable[[str], None] | None = None
    """Takes what the user's agent has written of its answer so far, and may raise `stopped()`. Without it, answers
    are not streamed."""

    def check(self) -> None:
        """Before each model call and tool call. Raises `stopped()` if it must not start."""

    def started(self, call: ToolStep) -> None:
        """A tool call or a delegation."""

    def finished(self, result: ToolResult) -> None:
        """Also a call that never started."""


def stopped() -> TurnFailed:
    return TurnFailed(STOPPED, "The user stopped the turn.")
