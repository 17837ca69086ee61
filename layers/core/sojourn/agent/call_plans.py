"""What is to become of each call that a model asked for, by the journal and the tools' rules. Nothing is run here."""

from dataclasses import dataclass

from sojourn.agent import history
from sojourn.agent.config import Agent
from sojourn.agent.entries import Question, ToolResult, ToolStarted, ToolStep
from sojourn.agent.journal import Journal
from sojourn.agent.models.types import DELEGATE
from sojourn.agent.tools.toolbox import OfferedTool, Toolbox
from sojourn.errors import ToolError

_TOOLS_CHANGED = "The tools changed while the user was being asked, so the call was not run."


@dataclass(frozen=True)
class Plan:
    call: ToolStep

    @property
    def may_overlap(self) -> bool:
        """With the calls next to it."""
        return self.call.tool == DELEGATE


@dataclass(frozen=True)
class Recall(Plan):
    result: ToolResult


@dataclass(frozen=True)
class Refuse(Plan):
    cause: str


class Delegate(Plan):
    pass


@dataclass(frozen=True)
class _WithTool(Plan):
    tool: OfferedTool

    @property
    def may_overlap(self) -> bool:
        return self.tool.is_parallel


class AskFirst(_WithTool):
    def question(self, explanation: str) -> Question:
        return Question(**self.call.stored(), text=explanation, server=self.tool.server_number)


class Use(_WithTool):
    def start(self) -> ToolStarted:
        return ToolStarted(**self.call.stored(), server=self.tool.server_number)


def plan_for(call: ToolStep, agent: Agent, journal: Journal, toolbox: Toolbox) -> Plan:
    """No tool server is asked about a call that the journal settles."""
    if result := journal.find(ToolResult, call.step):
        return Recall(call, result)
    if journal.find(ToolStarted, call.step):
        return Refuse(call, history.UNKNOWN_OUTCOME)
    if call.tool == DELEGATE:
        return Delegate(call)
    question = journal.find(Question, call.step)
    is_approved = journal.is_approved(question) if question else None
    if is_approved is False:
        return Refuse(call, history.NOT_APPROVED)
    try:
        tool = toolbox.find(agent, call.as_asked())
    except ToolError as error:
        return Refuse(call, error.message)
    if question and question.server != tool.server_number:
        return Refuse(call, _TOOLS_CHANGED)
    return AskFirst(call, tool) if tool.asks_first and not is_approved else Use(call, tool)
