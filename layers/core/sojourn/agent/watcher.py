"""Whoever waits for a turn: they see it go on, and may stop it."""

from sojourn.agent.entries import ToolResult, ToolStep
from sojourn.agent.models.types import OnText
from sojourn.errors import TurnFailed

STOPPED = "stopped"


class Watcher:
    """This one does neither. The methods may be called from several threads at once."""

    def listener(self, *, is_for_user: bool) -> OnText | None:
        """Hears a model's answer grow, and may raise `stopped()`. Without one, the answer is not streamed.

        A specialist's answer and a summary are not for the user.
        """
        return None

    def expect_model_call(self) -> None:
        """`check` and the budget's own follow, so what they read can be fetched together."""

    def check(self) -> None:
        """Before each model call and tool call. Raises `stopped()` if it must not start."""

    def started(self, call: ToolStep) -> None:
        """A tool call or a delegation."""

    def finished(self, result: ToolResult) -> None:
        """Also a call that never started."""


def stopped() -> TurnFailed:
    return TurnFailed(STOPPED, "The user stopped the turn.")
