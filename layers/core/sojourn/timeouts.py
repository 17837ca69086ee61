"""Limits on how long work may take: a request's allowance of time, and one limit on a whole call."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import partial
from typing import TypeVar

from sojourn.errors import TooLarge

T = TypeVar("T")

SECONDS = 12.0  # Past the time for which a write may wait for its slot, and well inside the gateway's 30.

_ends_at: ContextVar[float] = ContextVar("ends_at", default=float("inf"))


@contextmanager
def running() -> Iterator[None]:
    token = _ends_at.set(time.monotonic() + SECONDS)
    try:
        yield
    finally:
        _ends_at.reset(token)


def check() -> None:
    """For the loops whose length a caller chooses."""
    if time.monotonic() > _ends_at.get():
        raise TooLarge(
            f"This needs more than the limit of {SECONDS:g} seconds for one request, and was not applied.",
            "Ask for less at once.",
        )


def within(seconds: float, call: Callable[[], T]) -> T:
    """A client's own time-outs are per read and per attempt. Raises TimeoutError, and lets the call run out unheard."""
    if seconds <= 0:
        raise TimeoutError
    return in_background(call).result(seconds)


def all_at_once(calls: Sequence[Callable[[], T]]) -> list[Future[T]]:
    """Returns when all have ended, however they did."""
    outcomes = [in_background(partial(copy_context().run, call)) for call in calls]
    wait(outcomes)
    return outcomes


def in_background(call: Callable[[], T]) -> Future[T]:
    """On a thread that does not keep the process alive."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome
