"""Running trials, several at once, and grading saved ones again."""

import threading
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import NamedTuple

from sojourn.errors import ConfigError
from sojourn_client import Sandbox, SojournError, ToolFailed
from sojourn_client.evaluation.agents.base import AgentUnderTest, Effort
from sojourn_client.evaluation.checks.grading import TaskGrader
from sojourn_client.evaluation.models import SupportModel
from sojourn_client.evaluation.tasks import EvalTask
from sojourn_client.evaluation.trials.conversation import LiveConversation, TrialLimits, too_many_calls
from sojourn_client.evaluation.trials.trial import ToolUse, Trial
from sojourn_client.evaluation.trials.trouble import Trouble
from sojourn_client.evaluation.trials.users import user_for
from sojourn_client.evaluation.usage import Tokens
from sojourn_client.sandbox_pool import Runs

_ATTEMPTS = 3
_STOPPED = Trouble("The eval was stopped.")


class TrialJob(NamedTuple):
    task: EvalTask
    trial: Trial
    only_grade: bool = False
    """The trial is a saved one. Otherwise it is blank, and is to be run."""


@dataclass(frozen=True)
class Bench:
    """All that trials share."""

    original: Sandbox
    agents: Mapping[str, AgentUnderTest]
    graders: Mapping[str, TaskGrader]
    user_model: SupportModel | None
    limits: TrialLimits


class Runner:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._stopping = threading.Event()
        self._under_way: set[LiveConversation] = set()
        self._changed = threading.Condition()

    def run(self, jobs: Sequence[TrialJob], parallel: int) -> Generator[Trial]:
        """The trials, as they end. Closing the iterator ends those that are under way, and their programs."""
        waiting: SimpleQueue[TrialJob] = SimpleQueue()
        ended: SimpleQueue[Trial | BaseException] = SimpleQueue()
        for job in jobs:
            waiting.put(job)
        try:
            for _ in range(min(parallel, len(jobs))):
                threading.Thread(target=self._work, args=(waiting, ended), daemon=True).start()
            for _ in jobs:
                if isinstance(trial := ended.get(), BaseException):
                    raise trial
                yield trial
        finally:
            self._stop()

    def _stop(self) -> None:
        with self._changed:
            self._stopping.set()
            for conversation in self._under_way:
                conversation.end(_STOPPED)
            self._changed.wait_for(lambda: not self._under_way, timeout=5)

    def _work(self, waiting: SimpleQueue[TrialJob], ended: SimpleQueue[Trial | BaseException]) -> None:
        """Each worker has a sandbox of its own, which it resets between trials."""
        limits = self._bench.limits
        runs = Runs(self._bench.original, limits.seconds, limits.calls)
        with suppress(Empty):
            while not self._stopping.is_set():
                job = waiting.get_nowait()
                do = self._regraded if job.only_grade else self._tried
                try:
                    ended.put(do(runs, job.task, job.trial))
                except BaseException as error:
                    ended.put(error)

    def _tried(self, runs: Runs, task: EvalTask, blank: Trial) -> Trial:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                trial, trouble = self._attempt(runs, task, blank)
            except (SojournError, OSError) as error:  # The client has done its own retrying.
                return blank.model_copy(update={"trouble": str(error)})
            if not trouble or trouble.retry_in is None or attempt == _ATTEMPTS:
                break
            self._pause(trouble.retry_in)
        return trial

    def _pause(self, seconds: float) -> None:
        self._stopping.wait(seconds)

    def _attempt(self, runs: Runs, task: EvalTask, blank: Trial) -> tuple[Trial, Trouble | None]:
        bench = self._bench
        sandbox, run = runs.start(blank.title, faults=task.faults)
        user_tokens = Tokens(bench.user_model.choice if bench.user_model else None)
        user = user_for(task.user, bench.user_model, user_tokens)
        conversation = LiveConversation(task, blank.number, sandbox, run, user, bench.limits)
        effort = self._converse(bench.agents[blank.variant], conversation)
        trial = blank.model_copy(
            update={
                "seconds": conversation.agent_seconds,
                "transcript": list(conversation.transcript),
                "log": effort.log,
                "usage": effort.usage,
                "user_usage": user_tokens.usage,
            }
        )
        # Whatever else a runaway met, it has failed. Only its trace tells that of an agent that calls directly.
        ending = too_many_calls(bench.limits) if trial.calls > bench.limits.calls else conversation.ending
        if isinstance(ending, Trouble):
            return trial.model_copy(update={"trouble": ending.reason}), ending
        return bench.graders[task.id].graded(trial.model_copy(update={"failure": ending}), sandbox, run), None

    def _converse(self, agent: AgentUnderTest, conversation: LiveConversation) -> Effort:
        with self._changed:
            self._under_way.add(conversation)
            if self._stopping.is_set():
                conversation.end(_STOPPED)
        try:
            prompt = conversation.open()
            return agent.converse(conversation, prompt) if prompt and not conversation.ending else Effort()
        finally:
            with self._changed:
                self._under_way.remove(conversation)
                self._changed.notify_all()

    def _regraded(self, runs: Runs, task: EvalTask, saved: Trial) -> Trial:
        """Runs are repeatable, so the saved calls bring back the run that is to be graded, long after it is gone."""
        sandbox, run = runs.start(f"{saved.title}, again", faults=task.faults)
        calls = [step for step in saved.transcript if isinstance(step, ToolUse) and step.reached_a_tool]
        for call in calls:
            assert isinstance(call.arguments, dict)
            with suppress(ToolFailed):
                sandbox.call(call.tool, **call.arguments)
        again = [(e["ok"], e["changes"]) for e in sandbox.trace(run=run) if e["kind"] == "call"]
        if again != [(call.error is None, call.changes) for call in calls]:
            raise ConfigError(
                f"{saved.title} cannot be graded again, since its calls now have other effects: the sandbox's data or "
                "tools have changed. Run the eval anew."
            )
        return self._bench.graders[task.id].graded(saved, sandbox, run)
