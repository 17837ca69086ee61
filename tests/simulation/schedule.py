"""One seed's schedule: the real handlers, several instances of each, callers, faults, and time until all is gone."""

import os
import random
from collections import Counter
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from sojourn.chat.config import Config
from sojourn.clock import DAY, HOUR, SECOND
from sojourn.errors import StorageError
from sojourn.sandbox import catalog
from sojourn.settings import Settings
from sojourn.storage.lease import LEASE_SECONDS
from tests.simulation import callers, ledger
from tests.simulation.cloud import Cloud
from tests.simulation.scheduler import Scheduler, Violation, require
from tests.support.app import START, TOKEN

_SETTINGS = {
    "TABLE": "simulated",
    "MODEL": "offline",
    "CONFIG_DIR": Path(__file__).with_name("config"),
    "DEMO_TOKEN": TOKEN,
    "SANDBOX_IDLE_SECONDS": ledger.IDLE // SECOND,
    "SANDBOX_MAX_SECONDS": ledger.MAX_AGE // SECOND,
    "CHAT_IDLE_SECONDS": ledger.IDLE // SECOND,
    "CHAT_MAX_SECONDS": 240,
    "RETENTION_SECONDS": ledger.RETENTION // SECOND,
    "MAX_CALLS": ledger.MAX_CALLS,
    "MAX_RESETS": ledger.MAX_RESETS,
    "MAX_RECORDS": ledger.MAX_RECORDS,
    "CALLS_PER_MINUTE": callers.CALLS_PER_MINUTE,
    "SANDBOXES_PER_HOUR": callers.SANDBOXES_PER_HOUR,
}


class _AtOnce:
    """A thread that does its work as it is started."""

    def __init__(self, target, args):
        self.start = lambda: target(*args)

    def join(self):
        pass


class _OneAfterAnother(Executor):
    def __init__(self, _threads):
        self.map = map

    def submit(self, work, /, *arguments):
        outcome = Future()
        try:
            outcome.set_result(work(*arguments))
        except Exception as error:
            outcome.set_exception(error)
        return outcome


@contextmanager
def _leased_once(fifo, receipt):
    """The queue here never delivers a message again while its worker lives, so one renewal stands for all."""
    with suppress(StorageError):
        fifo.hide(receipt, LEASE_SECONDS)
    yield


class Schedule:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.scheduler = Scheduler(round(START.timestamp()) * SECOND + self.random.randrange(HOUR))
        self.cloud = Cloud(self.scheduler, self.random)
        self.ledger = ledger.Ledger(self.scheduler)
        self.cloud.table.watchers.append(self.ledger.watch)
        self.callers = callers.Callers(self.scheduler, self.random, self.cloud, self.ledger)

    def play(self):
        """Returns how often each answer and each fault came up."""
        draw, spawn, network = self.random, self.scheduler.spawn, self.cloud.network
        for number in range(draw.randint(2, 4)):
            address = draw.choice(["192.0.2.1", "192.0.2.1", "2001:db8::1"])
            spawn(
                partial(self.callers.use_sandboxes, address, draw.randint(4, 10)), draw.choice([0, 60]) * bool(number)
            )
        for sender in draw.choice([[], [], [], [], ["ann"], ["ann", "ann", "bob"]]):
            spawn(partial(self.callers.chat, sender, draw.randint(1, 4)))
        self.scheduler.run()
        self.callers.check_chat()

        if not network.fault_rate:
            of_caps = ("count#", "refusal#")  # They hold nothing of a session.
            left = {key for key in self.cloud.table.items if not key[0].startswith(of_caps)} - self.ledger.stray_ends
            require(not left, "without faults, nothing waits for TTL", left)
        spawn(self.cloud.expire_items, DAY)
        self.scheduler.run()
        require(not self.cloud.table.items, "in the end the table is empty", list(self.cloud.table.items))
        return network.seen + self.callers.seen

    def report(self, _what, error, **_):
        self.cloud.network.explain(error)
        self.cloud.network.seen["failure logged"] += 1
        return "reference"


def play(seeds, on_violation=None):
    """Raises the first Violation, unless `on_violation` takes them."""
    seen, now_playing = Counter(), SimpleNamespace()
    with _taking_over(now_playing):
        for seed in seeds:
            random.seed(seed)
            now_playing.schedule = Schedule(seed)
            try:
                seen += now_playing.schedule.play()
            except Violation as violation:
                violation.add_note(f"To play it again: python -m tests.simulation 1 --first {seed}")
                if on_violation is None:
                    raise
                on_violation(violation)
    return seen


@contextmanager
def _taking_over(it):
    """The clock, chance, threads and AWS. What a cold start reads from disk is read only once."""
    with mock.patch.dict(os.environ, {f"SOJOURN_{name}": str(value) for name, value in _SETTINGS.items()}):
        settings = Settings.from_environment()
        config = Config.load(settings)
        stand_ins = {
            **dict.fromkeys(["time.time", "time.monotonic"], lambda: it.schedule.scheduler.now / SECOND),
            "time.sleep": lambda seconds: it.schedule.scheduler.sleep(round(seconds * SECOND)),
            "secrets.token_bytes": random.randbytes,
            "sojourn.aws.storage_client": lambda *service: it.schedule.cloud.client(*service),
            "sojourn.logs.report": lambda *failure, **facts: it.schedule.report(*failure, **facts),
            "sojourn.sessions.sweep.ThreadPoolExecutor": _OneAfterAnother,
            "sojourn.chat.budget.limits.ThreadPoolExecutor": _OneAfterAnother,
            "sojourn.sandbox.data.look_ahead.Thread": _AtOnce,
            "sojourn.sandbox.limits.rate.BATCHES_PER_LIMIT": callers.CALLS_PER_MINUTE // callers.BATCH,
            "sojourn.timeouts.in_background": _OneAfterAnother(1).submit,
            "sojourn.chat.worker.progress.LiveTurn._tick_until_over": lambda *_: None,
            "sojourn.chat.queue.leased": _leased_once,
            "sojourn.settings.Settings.from_environment": lambda: settings,
            "sojourn.chat.config.Config.load": lambda _: config,
            "sojourn.sandbox.catalog.Catalog": cache(catalog.Catalog),
        }
        with ExitStack() as patches:
            for target, stand_in in stand_ins.items():
                patches.enter_context(mock.patch(target, stand_in))
            yield
