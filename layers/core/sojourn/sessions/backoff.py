"""What a writer does after losing its slot. The figures are tuned on `make bench ROWS=crowd`."""

import random

_FIRST_TRIES = 2
_TRIES_PER_QUERY = 3
_SLOW_SECONDS = 0.06


class Contest:
    """A refusal brings the winning entry along, so the next try takes one round trip, where a Query would make two.

    But that moves on by one slot only, and in a crowd all do it at once.
    """

    def __init__(self, *, from_memory: bool) -> None:
        self._from_memory = from_memory
        self._losses = 0
        self._query_after = _FIRST_TRIES

    def lose(self, waited: float) -> float | None:
        """How long to pause before catching up with a Query, or None to try again at once."""
        self._losses += 1
        others_have_won_since = self._losses == 1 and not self._from_memory and waited > _SLOW_SECONDS
        if self._losses < self._query_after and not others_have_won_since:
            return None
        self._query_after = self._losses + _TRIES_PER_QUERY
        was_only_behind = self._from_memory and self._losses == _FIRST_TRIES
        return 0 if was_only_behind else random.uniform(0, _longest_pause(waited))


def _longest_pause(waited: float) -> float:
    """A few callers are through before it grows. A crowd is spread over 0.37 s, and drawn together as it thins."""
    growing, shrinking = 3 * waited, 0.48 - 0.85 * waited
    return min(growing, max(shrinking, 0.03))
