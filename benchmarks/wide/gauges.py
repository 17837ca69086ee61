"""The two ways to measure a feature. Tracing memory slows a server down, so each has servers of its own."""

import signal
import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from sojourn_client.cli.main import main
from sojourn_local.template import ROOT
from tests.support.server import Server

Action = Callable[[], object]
Rows = Iterator[tuple[str, float | None]]

_PEAK = "peak "


class Size(NamedTuple):
    records: int
    calls: int
    """In the trace."""
    operations: int
    """Of a twin, or the tools of a server."""
    trials: int
    """Of each task."""
    words: int
    """In a reply. An attached text has five times as many, and an image 1,500 bytes for each."""
    notes: int
    """In memory. There are two schedules for every five."""
    turns: int
    """Of a conversation in chat. One in an eval has half as many. Also the posts of a Slack thread."""
    at_once: int
    """Calls in one answer of the model."""


def sojourn(folder: Path, *words: object) -> None:
    command = [Path(sys.executable).with_name("sojourn"), *map(str, words)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)  # noqa: S603
    assert done.returncode == 0, done.stdout + done.stderr


class Time:
    """The median in milliseconds, as the user waits."""

    def serve(self, folder: Path, *arguments: str, **variables: str) -> Server:
        return Server(folder, *arguments, environment=variables)

    def __call__(self, action: Action, repeats: int = 5) -> float:
        times = []
        for _ in range(repeats):
            started = time.perf_counter()
            action()
            times.append((time.perf_counter() - started) * 1000)
        return statistics.median(times)

    def here(self, action: Action) -> float:
        return self(action, 1)

    elsewhere = __call__


class Memory:
    """The most that Python holds in the server during an action, in MB above what it held before."""

    def serve(self, folder: Path, *arguments: str, **variables: str) -> Server:
        command = [sys.executable, "-m", __name__]
        self._server = Server(folder, *arguments, command=command, environment=variables | {"PYTHONPATH": str(ROOT)})
        return self._server

    def __call__(self, action: Action, repeats: int = 5) -> float:
        if repeats > 1:
            action()  # What is imported on first use does not grow with the input.
        self._ask_for_peak()
        action()
        return self._ask_for_peak()

    def here(self, action: Action) -> float:
        """For an action that runs in this process."""
        _take_peak()
        action()
        peak = _take_peak()
        tracemalloc.stop()
        return peak

    def elsewhere(self, action: Action, repeats: int) -> None:
        """For an action that no server takes part in."""

    def _ask_for_peak(self) -> float:
        process = self._server.process
        process.send_signal(signal.SIGUSR1)
        return next(float(line.removeprefix(_PEAK)) for line in process.stdout if line.startswith(_PEAK))


Gauge = Time | Memory


def _take_peak() -> float:
    """Since the last time."""
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    tracemalloc.start()
    return peak / 2**20


if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, lambda *_: print(f"{_PEAK}{_take_peak()}", flush=True))
    sys.exit(main())
