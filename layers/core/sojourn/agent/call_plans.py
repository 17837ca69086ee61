"""What is to become of each call that a model asked for, by the journal and the tools' rules. Nothing is run here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from sojourn.agent import history
from sojourn.agent.config import Agent
from sojourn.agent.entries import Question, ToolResult, ToolStarted, ToolStep
from sojourn.agent.journal import Journal, NewEntry
from sojourn.agent.models.types import DELEGATE
from sojourn.agent.tools.toolbox import OfferedTool, Toolbox
from sojourn.errors import ToolError

_TOOLS_CHANGED = "The tools changed while the user was being asked, so the call was not run."


@dataclass(frozen=True)
class Plan:
    call: ToolStep

    @property
    def may_overlap(self) -> bool:
        """With the calls next to it. A delegation that is over still joins its neighbours, as it did at first."""
        return self.call.tool == DELEGATE


@dataclass(frozen=True)
class Recall(Plan):
    result: ToolResult


@dataclass(frozen=True)
class Refuse(Plan):
    cause: str


class Delegate(Plan):
    """To a specialist, whose steps are looked up one by one."""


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
    def start(self) -> NewEntry:
        return NewEntry(ToolStarted(**self.call.stored(), server=self.tool.server_number), owns=self.tool.server.owns)


def in_groups(plans: Sequence[Plan]) -> Iterator[list[Plan]]:
    """Neighbours that may overlap run at once. Any other call waits for those before it, and holds up the rest."""
    for may_overlap, neighbours in groupby(plans, lambda plan: plan.may_overlap):
        if may_overlap:
            yield list(neighbours)
        else:
            yield from ([plan] for plan in neighbours)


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
