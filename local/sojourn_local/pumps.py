"""The background threads that keep a local stack's queue, stream, schedule and TTL going."""

import threading
import time
from collections.abc import Callable
from functools import partial

from sojourn.logs import report
from sojourn_local.host import LocalHost
from sojourn_local.stack import Stack
from sojourn_local.template import Properties

_POLL_SECONDS = 0.5
_TTL_SECONDS = 60
_GRACE_SECONDS = 1  # At a stop, for turns that are about to end. The others resume at the next start.
_CONCURRENT_DELIVERIES = 32


class Pumps:
    def __init__(self, stack: Stack, host: LocalHost) -> None:
        [self._source] = stack.queues
        self._queue, self._database = host.fifo(), host.database
        self._stopping = threading.Event()
        self._deliveries: set[threading.Thread] = set()
        # Here a look at what is due costs microseconds, so nothing need wait for the minute to be full.
        schedules = stack.schedules | {"Sweeper": _POLL_SECONDS}
        jobs: list[tuple[Callable[[], object], float, threading.Event]] = [
            (self._receive, _POLL_SECONDS, self._queue.may_have_mail),
            *((partial(stack.run_scheduled, name), every, self._stopping) for name, every in schedules.items()),
            (partial(stack.drain_streams, self._stopping.is_set), _POLL_SECONDS, self._stopping),
            (host.expire_items, _TTL_SECONDS, self._stopping),
            (self._database.scrub, _POLL_SECONDS, self._stopping),
        ]
        self._threads = [threading.Thread(target=self._repeat, args=job, daemon=True) for job in jobs]

    def __enter__(self) -> "Pumps":
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """All that is left to do is in the database, so nothing has to be waited for."""
        self._stopping.set()
        self._queue.may_have_mail.set()
        give_up_at = time.monotonic() + _GRACE_SECONDS
        for thread in [*self._threads, *self._deliveries]:
            if thread.is_alive():
                thread.join(max(0, give_up_at - time.monotonic()))

    def _repeat(self, job: Callable[[], object], pause: float, interruption: threading.Event) -> None:
        while not self._stopping.is_set():
            if self._database.takes_writes():  # On a full disk, each try would cost a model call or a line of log.
                self._run(job)
                interruption.wait(pause)
            else:
                self._stopping.wait(_POLL_SECONDS)

    def _run(self, job: Callable[[], object]) -> None:
        try:
            job()
        except Exception as error:
            if not self._stopping.is_set():
                report("A background job of the local host failed", error)

    def _receive(self) -> None:
        self._queue.may_have_mail.clear()
        while not self._stopping.is_set() and len(self._deliveries) < _CONCURRENT_DELIVERIES:
            if not (records := self._source.receive()):
                return
            thread = threading.Thread(target=self._deliver, args=[records], daemon=True)
            self._deliveries.add(thread)
            thread.start()

    def _deliver(self, records: list[Properties]) -> None:
        self._run(partial(self._source.deliver, records))
        self._deliveries.discard(threading.current_thread())
        self._queue.may_have_mail.set()
