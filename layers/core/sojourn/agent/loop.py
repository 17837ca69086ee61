"""One turn: an agent answers a message, using tools and asking other agents where it needs to.

Each step is first looked up in the journal, and only done if it is not there. A chain is the agents at work, from the
user's own to the specialist whose step it is.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from sojourn.agent import delegation, history, summaries
from sojourn.agent.config import Agent
from sojourn.agent.entries import (
    Delegation,
    ModelCall,
    Question,
    Step,
    Summary,
    ToolResult,
    ToolStarted,
    ToolStep,
    TurnFailure,
)
from sojourn.agent.journal import Journal
from sojourn.agent.model_calls import ModelCalls
from sojourn.agent.models.types import DELEGATE, Prompt, Said, ToolCall, UserSaid
from sojourn.agent.tools.toolbox import Toolbox
from sojourn.errors import Failure, TooLarge, ToolError, TurnFailed

MAX_STEPS = 40
"""Model calls and tool calls in one turn, those of delegations included."""

_TOOLS_MISSING = "\n\nSome of your tools cannot be reached just now. Do not make up what they would say."


@dataclass(frozen=True)
class Briefing:
    """What a turn's agents are told, and whom they may ask."""

    note: str
    """Ends each system prompt."""
    locale: str
    specialists: Mapping[str, Sequence[Agent]]
    """By the id of the agent that may delegate to them."""


class _Waiting(Exception):
    """The turn rests until the user answers its question."""


class Turn:
    def __init__(self, journal: Journal, models: ModelCalls, toolbox: Toolbox, briefing: Briefing) -> None:
        self._journal = journal
        self._models = models
        self._toolbox = toolbox
        self._briefing = briefing
        self._steps = count(1 + len(journal.all(ModelCall)) + len(journal.all(ToolResult)))

    def run(self, agent: Agent) -> None:
        """Take the journal to the agent's answer, to a question for the user, or to a failure."""
        try:
            with suppress(_Waiting):
                last = self._converse([agent], "", self._context(agent))
                if last.error:
                    raise TurnFailed.of(last.error, forget=last.forget)
        except TooLarge:
            error = Failure("too_large", "The model's answer was too large to keep.")
            self._journal.record(TurnFailure(error=error, forget=False), closes=True)
        except TurnFailed as failed:
            self._journal.record(TurnFailure(error=failed.error, forget=failed.forget), closes=True)

    def _context(self, agent: Agent) -> list[Said]:
        journal = self._journal
        summary = next(iter(journal.all(Summary)), None) or history.latest_summary(journal.earlier)
        earlier = history.exchanges(journal.earlier, summary)
        context = history.context_of(summary, earlier, journal.message)
        if len(journal.entries) > 1:  # The turn is resumed, and must see what it saw before.
            return context
        if oldest := history.overflow(earlier, self._prompt([agent], context), agent.context_tokens):
            summary = journal.record(summaries.summarise(self._models, agent, summary, oldest))
            return history.context_of(summary, earlier[len(oldest) :], journal.message)
        return context

    def _converse(self, chain: list[Agent], within: str, said: list[Said]) -> ModelCall:
        """Let the last agent of the chain call tools until it answers, or its model fails."""
        for number in count(1):
            step = f"{within}{number}"
            answer = self._journal.find(ModelCall, step) or self._call_model(chain, step, said)
            if answer.agent != chain[-1].id:
                raise _reconfigured()
            if not answer.tool_calls:
                break
            said.append(asked := history.agent_said(answer))
            for place, call in enumerate(asked.calls, 1):
                said.append(history.tool_said(self._result_of(chain, f"{step}.{place}", call)))
        return answer

    def _call_model(self, chain: list[Agent], step: str, said: list[Said]) -> ModelCall:
        self._count_step()
        agent = chain[-1]
        outcome = self._models.ask(agent, self._prompt(chain, said)).stored()
        if outage := self._toolbox.outages.get(agent.id):
            outcome["outage"] = outage
        answer = ModelCall(**outcome, step=step, depth=len(chain) - 1)
        return self._journal.record(answer, closes=answer.ends_turn)

    def _prompt(self, chain: list[Agent], said: list[Said]) -> Prompt:
        agent, targets = chain[-1], self._targets(chain)
        tools = [tool.spec for tool in self._toolbox.of(agent).values()]
        system = f"{agent.translations.get(self._briefing.locale, agent.prompt)}\n\n{self._briefing.note}"
        system += _TOOLS_MISSING if agent.id in self._toolbox.outages else ""
        return Prompt(system, tuple(said), [delegation.tool(targets), *tools] if targets else tools)

    def _targets(self, chain: list[Agent]) -> list[Agent]:
        return delegation.targets(chain, self._briefing.specialists.get(chain[-1].id, ()))

    def _result_of(self, chain: list[Agent], step: str, call: ToolCall) -> ToolResult:
        if recorded := self._journal.find(ToolResult, step):
            return recorded
        self._count_step()
        about = ToolStep(
            step=step,
            agent=chain[-1].id,
            depth=len(chain) - 1,
            call_id=call.id,
            tool=call.name,
            arguments=call.arguments,
        )
        try:
            self._heed_journal(step)
            result = self._delegate(chain, call, about) if call.name == DELEGATE else self._use(chain[-1], call, about)
        except ToolError as error:
            result = ToolResult(**about.stored(), ok=False, result=error.message)
        return self._journal.record(result)

    def _heed_journal(self, step: str) -> None:
        """Raises ToolError if the journal already rules this call out. No tool server is asked for that."""
        if self._journal.find(ToolStarted, step):
            raise ToolError(history.UNKNOWN_OUTCOME)
        if (question := self._journal.find(Question, step)) and not self._journal.is_approved(question):
            raise ToolError(history.NOT_APPROVED)

    def _use(self, agent: Agent, call: ToolCall, about: ToolStep) -> ToolResult:
        tool, approved = self._toolbox.find(agent, call), self._journal.find(Question, about.step)
        if approved and approved.server != tool.server_number:
            raise ToolError("The tools changed while the user was being asked, so the call was not run.")
        if tool.asks_first and not approved:
            asking = self._journal.find(ModelCall, about.step.rpartition(".")[0])
            question = Question(**about.stored(), text=asking.text if asking else "", server=tool.server_number)
            self._journal.record(question, closes=True)
            raise _Waiting
        self._journal.record(ToolStarted(**about.stored(), server=tool.server_number), owns=tool.server.owns)
        return ToolResult(**about.stored(), ok=True, result=self._toolbox.run(tool, call))

    def _delegate(self, chain: list[Agent], call: ToolCall, about: ToolStep) -> Delegation:
        try:
            target, task = delegation.read(call, chain, self._targets(chain))
        except ToolError:
            if any(entry.is_within(about.step) for entry in self._journal.all(Step)):
                raise _reconfigured() from None
            raise
        # The specialist gets only the task. The user's own session with it is neither read nor changed.
        last = self._converse([*chain, target], f"{about.step}.", [UserSaid(task)])
        if last.error:
            result = f"{target.id} failed: {last.error.message} (reference {last.error.reference})"
            return Delegation(**about.stored(), to=target.id, ok=False, result=result)
        return Delegation(**about.stored(), to=target.id, ok=True, result=last.text)

    def _count_step(self) -> None:
        if next(self._steps) > MAX_STEPS:
            raise TurnFailed("step_limit", f"The agent reached the limit of {MAX_STEPS} steps without an answer.")


def _reconfigured() -> TurnFailed:
    return TurnFailed("interrupted", "The agents were reconfigured while this message was being answered.")
