"""Signs of life while a turn runs. They keep to the channel's pace, and no failure of theirs reaches the turn."""

import math
from collections.abc import Callable

from sojourn import clock, logs
from sojourn.chat.messages import Progress
from sojourn.clock import SECOND, Duration
from sojourn.errors import DeliveryError

_PAUSE_AFTER_FAILURE = 10 * SECOND


class Signs:
    """These show nothing."""

    def __init__(self, draft: str | None = None) -> None:
        self.draft = draft
        """The post in which the reply is growing, on a channel where the reply has to take that post's place."""
        self._due: dict[str, float] = {}

    def begin(self) -> None:
        """Before anything slow is done."""

    def show(self, progress: Progress, keep: Callable[[str], None]) -> None:
        """Several times a second. `keep` records a draft, and must have done so before any text goes into it."""

    def end(self) -> None:
        """After the reply."""

    def _paced(self, sign: str, every: Duration, send: Callable[[], object]) -> None:
        """Send the sign, unless the last one of its kind is too recent or was refused for good."""
        if clock.now() < self._due.get(sign, 0):
            return
        self._due[sign] = clock.now() + every
        try:
            send()
        except DeliveryError as error:
            logs.report("A sign of life could not be given", error, cause=str(error))
            pause = max(every, _PAUSE_AFTER_FAILURE, (error.retry_after or 0) * SECOND)
            self._due[sign] = math.inf if error.is_final else clock.now() + pause
        except Exception as error:
            logs.report("A sign of life could not be given", error)
            self._due[sign] = clock.now() + _PAUSE_AFTER_FAILURE


def running(progress: Progress) -> str:
    """The names of the calls that are under way."""
    return ", ".join(dict.fromkeys(step.tool for step in progress.steps if step.state == "running"))[:100]
