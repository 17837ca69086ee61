"""An `agent.yaml` folder as the agent under test, run on this machine by the loop that chat uses."""

import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from sojourn.agent.config import ToolServer, read_agent
from sojourn.agent.entries import ModelCall, TurnFailure
from sojourn.agent.journal import Journal
from sojourn.agent.loop import Briefing, Turn
from sojourn.agent.model_calls import ModelCalls
from sojourn.agent.models.registry import Models
from sojourn.agent.spending import NoBudget
from sojourn.agent.tools.mcp_client import Remote
from sojourn.agent.tools.toolbox import Toolbox
from sojourn.secret_refs import Vault
from sojourn.settings import Settings
from sojourn.timeouts import in_background
from sojourn_client.evaluation.agents import Assignment, Effort


class FolderAgent:
    def __init__(self, folder: Path, timeout: float) -> None:
        if not (folder / "agent.yaml").is_file():
            raise ValueError(f"names {folder}, which has no agent.yaml.")
        self._agent = read_agent(folder, Settings.from_environment(table="none"))
        self._timeout = timeout
        self._models = Models(Vault(None))
        self._stopped: Future[Effort] = Future()

    def __call__(self, assignment: Assignment) -> Effort:
        done, _ = wait([in_background(lambda: self._work(assignment)), self._stopped], return_when=FIRST_COMPLETED)
        return done.pop().result()

    def stop(self) -> None:
        self._stopped.set_result(Effort("", trouble="The eval was stopped."))

    def _work(self, assignment: Assignment) -> Effort:
        agent = replace(self._agent, servers=[ToolServer(url=assignment.mcp_url)])
        journal, stop_at = Journal.in_memory(assignment.prompt), time.monotonic() + self._timeout
        toolbox = Toolbox(lambda *_: Remote(assignment.mcp_url, None), stop_at, used={}, makes_do=False)
        briefing = Briefing(f"Today is {datetime.now(UTC):%A, %Y-%m-%d} (time zone UTC).", "en", specialists={})
        Turn(journal, ModelCalls(self._models, NoBudget(), stop_at), toolbox, briefing).run(agent)
        if not isinstance(ending := journal.entries[-1], TurnFailure):
            return Effort(journal.all(ModelCall)[-1].text)
        if ending.error.code == "step_limit" or time.monotonic() >= stop_at:
            return Effort("", failure=ending.error.message)
        return Effort("", trouble=f"outage: {ending.error.message}")
