"""Running the trials."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from sojourn_client import Sandbox, SojournError
from sojourn_client.evaluation.agents import Agent, Assignment
from sojourn_client.evaluation.relay import Relay
from sojourn_client.evaluation.suite import Suite, Task, Variant
from sojourn_client.sandbox_pool import Runs

if TYPE_CHECKING:
    from sojourn.web import shapes

_ATTEMPTS = 3
_MAY_PASS = ("rate_limit", "busy", "internal_error", "outage")


@dataclass(frozen=True)
class Trial:
    variant: str
    task: str
    number: int
    outcome: Literal["passed", "failed", "error"] = "error"
    """An error is the infrastructure's, and counts neither for the agent nor against it."""
    reason: str | None = None
    calls: int = 0
    seconds: float = 0
    output: str = ""
    results: list[shapes.CheckResult] = field(default_factory=list)
    diff: shapes.Diff | None = None
    trace: list[shapes.TraceEntry] = field(default_factory=list)


class _Worker(threading.local):
    runs: Runs | None = None
    status: shapes.SandboxStatus | None = None


class Runner:
    def __init__(self, suite: Suite, original: Sandbox, agents: Mapping[str, Agent]) -> None:
        self._suite = suite
        self._original = original
        self._agents = agents
        self._worker = _Worker()
        self._stopping = threading.Event()

    def run(self, tasks: list[Task]) -> Iterator[Trial]:
        """The trials, as they end. Variants take turns, so that a slow minute hits them all alike."""
        suite = self._suite
        plan = [(v, task, number) for number in range(1, suite.trials + 1) for task in tasks for v in suite.variants]
        with Relay(self._original.mcp_url) as relay, ThreadPoolExecutor(suite.parallel) as pool:
            try:
                for done in as_completed([pool.submit(self._trial, relay, *step) for step in plan]):
                    yield done.result()
            finally:
                self._stopping.set()
                pool.shutdown(wait=False, cancel_futures=True)
                for agent in self._agents.values():
                    agent.stop()

    def _trial(self, relay: Relay, variant: Variant, task: Task, number: int) -> Trial:
        blank = Trial(variant.id, task.id, number)
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                trial = self._attempt(relay, variant, task, blank)
            except (SojournError, OSError) as error:  # The client has done its own retrying.
                return replace(blank, reason=str(error))
            if trial.outcome != "error" or not (trial.reason or "").startswith(_MAY_PASS) or attempt == _ATTEMPTS:
                break
            asked = re.search(r"Try again in (\d+) seconds", trial.reason or "")
            if self._stopping.wait(int(asked[1]) if asked else 0.5):
                break
        return trial

    def _attempt(self, relay: Relay, variant: Variant, task: Task, blank: Trial) -> Trial:
        worker = self._worker
        worker.runs = worker.runs or Runs(self._original, self._suite.timeout_seconds)
        before, worker.status = worker.status, None
        sandbox, run = worker.runs.start(f"{variant.id}: {task.id} #{blank.number}", before)

        with relay.watching(sandbox.run_mcp_url) as watch:
            url, started = watch.target if variant.direct else watch.url, time.monotonic()
            effort = self._agents[variant.id](Assignment(task.prompt or "", url, task.id, blank.number))
            seconds = time.monotonic() - started

        status = worker.status = sandbox.status()
        if run == 1:
            calls = status["calls"]
        else:
            calls = status["calls"] - before["calls"] if before else len(sandbox.trace(run=run)) - 1
        trial = replace(blank, calls=calls, seconds=seconds, output=effort.output)
        unseen = _cap_met(status) if variant.direct else None
        if trouble := next(filter(None, [*watch.troubles, effort.trouble, unseen]), None):
            return replace(trial, reason=trouble)

        verdict = sandbox.check(task.checks or [], run=run)
        if verdict["passed"] and not effort.failure:
            return replace(trial, outcome="passed")
        evidence = replace(trial, results=verdict["results"], diff=sandbox.diff(run=run), trace=sandbox.trace(run=run))
        return replace(evidence, outcome="failed", reason=effort.failure or "A check failed.")


def _cap_met(status: shapes.SandboxStatus) -> str | None:
    """What can be told without the relay."""
    if status["state"] == "finished":
        return "session_finished: the sandbox finished during the trial."
    if status["calls"] >= status["limits"]["max_calls"]:
        return "call_limit: the sandbox used all its calls. The operator can raise SOJOURN_MAX_CALLS."
    return None
