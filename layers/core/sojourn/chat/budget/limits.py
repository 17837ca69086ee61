"""How many tokens a sender, and a pipe, may use in one day of the pipe's time zone."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import NamedTuple

from sojourn import metrics
from sojourn.agent.token_budget import cost
from sojourn.chat import local_time
from sojourn.chat.budget.counters import Day, TokenCounts
from sojourn.chat.pipes import Pipe
from sojourn.clock import Clock, Instant
from sojourn.errors import TurnFailed
from sojourn.settings import Settings
from sojourn.storage.read_ahead import NOTHING, ReadAhead
from sojourn.storage.table import Key, Table


class Tab(NamedTuple):
    """One turn's spending."""

    check: Callable[[], None]
    """Before each model call, so the one that crosses a limit is the last."""
    charge: Callable[[dict[str, int]], None]
    will_read: Callable[[], Sequence[Key]]
    """What the next check reads. From now on it may be read ahead, since the charges so far have landed."""


def day_of(pipe: Pipe, now: Instant) -> Day:
    return Day(pipe.id, local_time.next_midnight(pipe, now))


class Budgets:
    def __init__(self, table: Table, settings: Settings, now: Clock) -> None:
        self._counts = TokenCounts(table)
        self._settings = settings
        self._now = now
        self._threads = ThreadPoolExecutor(16)

    @contextmanager
    def tab(self, pipe: Pipe, sender: str, ahead: ReadAhead = NOTHING) -> Iterator[Tab]:
        """Charges are written while the turn goes on. They have landed by the next check, and by the block's end."""
        writes: list[Future[None]] = []

        def check() -> None:
            _finish(writes)
            self._check(pipe, sender, ahead)

        def will_read() -> Sequence[Key]:
            _finish(writes)
            return day_of(pipe, self._now()).counters(sender) if any(self._limits(pipe)) else ()

        try:
            yield Tab(check, lambda usage: writes.extend(self._charge(pipe, sender, cost(usage))), will_read)
        finally:
            _finish(writes)

    def charge(self, pipe: Pipe, sender: str, tokens: int) -> None:
        _finish(self._charge(pipe, sender, tokens))

    def standing(self, pipe: Pipe, sender: str) -> str | None:
        limit, _ = self._limits(pipe)
        if not limit:
            return None
        used, _ = self._counts.read(day_of(pipe, self._now()), sender)
        return pipe.wording.tokens.format(used=used, limit=limit)

    def _check(self, pipe: Pipe, sender: str, ahead: ReadAhead) -> None:
        day, (sender_limit, pipe_limit) = day_of(pipe, self._now()), self._limits(pipe)
        used, pipe_at_most = self._counts.read(day, sender, ahead) if sender_limit or pipe_limit else (0, 0)
        if 0 < sender_limit <= used:
            refusal, limit = pipe.wording.sender_budget, sender_limit
        elif 0 < pipe_limit <= pipe_at_most and self._counts.has_reached(day, pipe_limit):
            refusal, limit = pipe.wording.pipe_budget, pipe_limit
        else:
            return
        raise TurnFailed("budget_limit", refusal.format(limit=limit, lifts=local_time.shown(pipe, day.ends_at)))

    def _charge(self, pipe: Pipe, sender: str, tokens: int) -> list[Future[None]]:
        if tokens <= 0:
            return []
        metrics.record("ModelTokens", tokens)
        day, (sender_limit, pipe_limit), writes = day_of(pipe, self._now()), self._limits(pipe), []
        if sender_limit or pipe_limit:
            writes.append(self._threads.submit(self._counts.add_for_sender, day, sender, tokens))
        if pipe_limit:
            writes.append(self._threads.submit(self._counts.add_for_pipe, day, pipe_limit, tokens))
        return writes

    def _limits(self, pipe: Pipe) -> tuple[int, int]:
        """The sender's and the pipe's. 0 is off."""
        own, usual = pipe.daily_tokens, self._settings
        return (
            usual.sender_daily_tokens if own.sender is None else own.sender,
            usual.pipe_daily_tokens if own.pipe is None else own.pipe,
        )


def _finish(writes: list[Future[None]]) -> None:
    """The list stays as it is, since the turn's other threads add to it."""
    for write in wait(list(writes)).done:  # For all, also if one fails: Lambda freezes whatever is still running.
        write.result()
