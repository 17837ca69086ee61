"""A trial while it runs: what has been said and done so far, and whether it may go on."""

import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, InvalidStateError, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sojourn.errors import ModelError
from sojourn_client import Sandbox, SojournError
from sojourn_client.evaluation.models import SUPPORT_SECONDS
from sojourn_client.evaluation.tasks import EvalTask
from sojourn_client.evaluation.trials.trial import ToolUse, TrialSteps, Utterance
from sojourn_client.evaluation.trials.trouble import Trouble
from sojourn_client.evaluation.trials.users import SimulatedUser, UserTurn

_LOOKS_AT_THE_CLOCK_EVERY = 0.25
_LOOKS_AT_THE_TRACE_EVERY = 5  # Even 64 trials at once then stay under a deployment's cap on requests.


@dataclass(frozen=True)
class TrialLimits:
    calls: int
    turns: int
    seconds: float


class LiveConversation:
    """Any thread may use it. The first reason to end it early is the one that counts."""

    def __init__(
        self, task: EvalTask, number: int, sandbox: Sandbox, run: int, user: SimulatedUser, limits: TrialLimits
    ) -> None:
        self.task = task
        self.number = number
        self.sandbox = sandbox
        self.mcp_url = sandbox.run_mcp_url
        self.token = self.mcp_url.rpartition("/")[2]
        """It stops working with the run, so a straggler cannot touch the next trial."""
        self.api_url = sandbox.created.get("api_url", "").replace(sandbox.created["tools_token"], self.token)
        """Blank unless the sandbox is the twin of an HTTP API."""
        self.transcript: TrialSteps = []
        self.deadline = time.monotonic() + limits.seconds
        """On the monotonic clock. The time that the user takes is not the agent's, and moves it."""
        self._run = run
        self._user = user
        self._limits = limits
        self._ending: Future[str | Trouble] = Future()
        self._unseen: Trouble | None = None
        self._lock = threading.RLock()
        self._calls = 0
        self._last_seq = 0
        self._user_has_left = False

    @property
    def ending(self) -> str | Trouble | None:
        """Why it was ended early: the agent's failure, or trouble."""
        return self._unseen or (self._ending.result() if self._ending.done() else None)

    @property
    def agent_seconds(self) -> float:
        return self._limits.seconds - (self.deadline - time.monotonic())

    def end(self, cause: str | Trouble) -> None:
        with suppress(InvalidStateError):
            self._ending.set_result(cause)

    def end_for_time(self) -> None:
        self.end(f"It did not finish within {self._limits.seconds:g} seconds.")

    def end_for_calls(self) -> None:
        self.end(too_many_calls(self._limits))

    def wait_for(self, work: Future[Any], *, calls_directly: bool = False) -> None:
        """Until the work is done, the conversation is ended, or its time is up."""
        look_at = time.monotonic() + _LOOKS_AT_THE_TRACE_EVERY
        while not (work.done() or self.ending):
            if (left := self.deadline - time.monotonic()) <= 0:
                self.end_for_time()
            wait([work, self._ending], min(left, _LOOKS_AT_THE_CLOCK_EVERY), FIRST_COMPLETED)
            if calls_directly and time.monotonic() >= look_at:
                self._end_if_the_trace_shows_a_runaway()
                look_at = time.monotonic() + _LOOKS_AT_THE_TRACE_EVERY

    def _end_if_the_trace_shows_a_runaway(self) -> None:
        """Left until its time is up, it would use up the caps that all trials share."""
        self.catch_up()
        if sum(isinstance(step, ToolUse) for step in self.transcript) > self._limits.calls:
            self.end_for_calls()

    def admits_call(self) -> bool:
        """Counts a tool call that is about to be made."""
        with self._lock:
            self._calls += 1
            if self._calls > self._limits.calls:
                self.end_for_calls()
        return not self.ending

    def open(self) -> str | None:
        """The user's first message, or None if the user's model gave none."""
        turn = UserTurn(self.task.prompt) if self.task.prompt else self._ask_user()
        if not turn.text:
            self.end(Trouble.outage("the user's model left before it had said anything."))
            return None
        self.transcript.append(Utterance(kind="user", text=turn.text))
        return turn.text

    def add(self, step: Utterance | ToolUse) -> None:
        """After the calls that the sandbox has traced by now, which is what keeps the transcript in order."""
        with self._lock:
            self.catch_up()
            self.transcript.append(step)

    def agent_says(self, text: str) -> None:
        if text.strip():
            self.add(Utterance(kind="agent", text=text.strip()))

    def user_answers(self) -> str | None:
        """None if the user has left, or the conversation was ended."""
        with self._lock:
            if self._user_has_left or self.ending:
                return None
            turn = self._ask_user()
            self._user_has_left = turn.leaves
            if not turn.leaves and sum(step.kind == "user" for step in self.transcript) >= self._limits.turns:
                self.end(f"The conversation had not ended after {self._limits.turns} turns (`max_turns`).")
                return None
            if turn.text:
                self.add(Utterance(kind="user", text=turn.text))
            return None if turn.leaves else turn.text

    def catch_up(self) -> None:
        """Add the calls that the sandbox has traced since the last time."""
        with self._lock:
            self._add_new_calls()

    def _add_new_calls(self) -> None:
        try:
            entries = self.sandbox.trace(run=self._run, after=self._last_seq)
        except SojournError as error:
            self.end(Trouble.outage(f"the trace could not be read. {error}"))
            return
        for entry in entries:
            self._last_seq = entry["seq"]
            if entry["kind"] == "end":
                self.end(Trouble.refusal("session_finished", "session_finished: the sandbox finished in mid-trial."))
            elif entry["kind"] == "call":
                error_text = entry["error"] and f"{entry['error']['code']}: {entry['error']['message']}"
                self.transcript.append(
                    ToolUse(
                        tool=entry["tool"] or "",
                        arguments=entry["arguments"] or {},
                        result=entry["result"],
                        error=error_text or None,
                        changes=entry["changes"],
                        fault=bool(entry["fault"]),
                    )
                )

    def look_for_unseen_refusals(self) -> None:
        """For an agent whose calls the eval did not see. A call that a cap refuses leaves no mark in the trace."""
        status = self.sandbox.status()
        if status["calls"] >= status["limits"]["max_calls"]:
            self.end_for_calls()
        elif refused := self.sandbox.refusal(run=self._run):
            # It came before whatever ended the trial, such as the time that the agent spent waiting for the cap.
            self._unseen = Trouble.refusal(refused["code"], f"{refused['code']}: {refused['message']}")

    def _ask_user(self) -> UserTurn:
        allowance, started = SUPPORT_SECONDS + 1, time.monotonic()
        self.deadline += allowance
        try:
            return self._user.next_turn([step for step in self.transcript if isinstance(step, Utterance)])
        except ModelError as error:
            self.end(Trouble.outage(f"the user's model failed. {error}"))
            return UserTurn("", leaves=True)
        finally:
            self.deadline -= allowance - (time.monotonic() - started)


def too_many_calls(limits: TrialLimits) -> str:
    return f"It went past the limit of {limits.calls} tool calls (`max_calls`)."
