"""An `agent.yaml` folder as the agent under test, run on this machine by chat's own loop."""

import time
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from pathlib import Path

from sojourn import clock
from sojourn.agent.config import Agent, ToolServer, read_agent
from sojourn.agent.journal import Journal
from sojourn.agent.loop import Turn
from sojourn.agent.models.registry import Models
from sojourn.agent.models.types import Completion, Prompt
from sojourn.agent.tools.server import Server
from sojourn.agent.tools.toolbox import Servers, Toolbox
from sojourn.chat import local_time, session_state
from sojourn.chat.config import Config
from sojourn.chat.pipes import Pipe
from sojourn.errors import TurnFailed
from sojourn.jsontext import JsonObject
from sojourn.secret_refs import Vault
from sojourn.sessions.lifecycle import Entry, Header, Key, Policy
from sojourn.settings import Settings
from sojourn.timeouts import in_background
from sojourn_client.evaluation.agents import Assignment, Effort


class _Notepad(Journal):
    """A trial is never resumed, so its steps are only kept in memory."""

    def __init__(self, prompt: str) -> None:
        self.header = Header("trial", session_state.KIND, 0, Policy(0, 0, 0), {})
        self.earlier_turns, self.turn, self._recorded = [], [], deque()
        self._append(session_state.MESSAGE, {"text": prompt}, closes=False)

    def _append(self, kind: str, detail: JsonObject, *, closes: bool, owns: tuple[Key, ...] = ()) -> Entry:
        self.turn.append(Entry(len(self.turn) + 1, "", kind, 0, None, {"open": not closes}, detail))
        return self.turn[-1]


class _NoSandboxes:
    def of(self, session: Header, agent: str, scenario: str) -> Server:
        raise AssertionError("a trial's only tool server is its run")


class FolderAgent:
    def __init__(self, folder: Path, timeout: float) -> None:
        if not (folder / "agent.yaml").is_file():
            raise ValueError(f"names {folder}, which has no agent.yaml.")
        settings = Settings.from_environment(table="none")
        self._agent = replace(read_agent(folder, settings), delegates_to=[])
        self._timeout = timeout
        self._vault = Vault(None)
        self._models = Models(self._vault)
        self._stopped: Future[Effort] = Future()

    def __call__(self, assignment: Assignment) -> Effort:
        done, _ = wait([in_background(lambda: self._work(assignment)), self._stopped], return_when=FIRST_COMPLETED)
        return done.pop().result()

    def stop(self) -> None:
        self._stopped.set_result(Effort("", trouble="The eval was stopped."))

    def _work(self, assignment: Assignment) -> Effort:
        agent = replace(self._agent, servers=[ToolServer(url=assignment.mcp_url)])
        pipe, journal = Pipe(id="eval", default_agent=agent.id), _Notepad(assignment.prompt)
        stop_at = time.monotonic() + self._timeout
        toolbox = Toolbox(Servers(self._vault, _NoSandboxes()), journal.header, stop_at, used={}, makes_do=False)

        def complete(agent: Agent, prompt: Prompt) -> Completion:
            return self._models.complete(agent, prompt, lambda _usage: None, timeout=stop_at - time.monotonic())

        config, today = Config({}, {agent.id: agent}, []), local_time.today(pipe, clock.now())
        try:
            Turn(config, pipe, "eval", today, journal, toolbox, complete).run(agent)
        except TurnFailed as failure:
            if failure.error["code"] == "step_limit" or time.monotonic() >= stop_at:
                return Effort("", failure=str(failure))
            return Effort("", trouble=f"outage: {failure}")
        return Effort(journal.turn[-1].detail["text"])
