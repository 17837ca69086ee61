"""Holding a queued message for as long as its worker lives, and hardly longer.

Lambda refuses a queue whose visibility timeout is below the function's own. So a worker that died would leave its
message, and all that waits behind it, hidden for minutes. A living one keeps asking for a little more time instead.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context

from sojourn import logs
from sojourn.storage.fifo import Fifo

LEASE_SECONDS = 45
RENEWAL_SECONDS = 10  # Three renewals in a row can fail before another worker is given the message.

# The work's first request goes first. Preparing the renewal takes a millisecond, which is free while that one travels.
_HEAD_START_SECONDS = 0.002


@contextmanager
def leased(fifo: Fifo, receipt: str) -> Iterator[None]:
    """The work does not wait for a renewal, but the block's end does: a late one would undo a pause that follows."""
    done = threading.Event()

    def renew() -> None:
        done.wait(_HEAD_START_SECONDS)
        while True:
            try:
                fifo.hide(receipt, LEASE_SECONDS)
            except Exception as error:
                logs.report("A message's lease was not renewed", error)
            if done.wait(RENEWAL_SECONDS):
                return

    renewing = threading.Thread(target=copy_context().run, args=[renew], daemon=True)
    renewing.start()
    try:
        yield
    finally:
        done.set()
        renewing.join()
