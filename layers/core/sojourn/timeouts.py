"""A request's allowance of time, for the loops whose length a caller chooses."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sojourn.errors import TooLarge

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
    if time.monotonic() > _ends_at.get():
        raise TooLarge(
            f"This needs more than the limit of {SECONDS:g} seconds for one request, and was not applied.",
            "Ask for less at once.",
        )
