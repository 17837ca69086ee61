"""One turn: an agent answers a message, using tools and asking other agents where it needs to.

Each step is first looked up in the journal, and only done if it is not there. A chain is the agents at work, from the
user's own to the specialist whose step it is.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

from sojourn.agent import delegation, history, summaries
from sojourn.agent.call_plans import AskFirst, Plan, Recall, Refuse, Use, in_groups, plan_for
from sojourn.agent.config import Agent
from sojourn.agent.entries import (
    Delegation,
    ModelCall,
    ModelOutcome,
    Question,
    Step,
    Summary,
    ToolResult,
    ToolStep,
    TurnFailure,
)
from sojourn.agent.journal import Journal, NewEntry
from sojourn.agent.model_calls import ModelCalls
from sojourn.agent.models.types import Prompt, PromptFile, Said, UserSaid, tokens_in
from sojourn.agent.token_budget import cost
from sojourn.agent.tools.toolbox import OfferedTool, Toolbox
from sojourn.agent.watcher import Watcher
from sojourn.errors import Failure, TooLarge, ToolError, TurnFailed
from sojourn.timeouts import all_at_once

MAX_STEPS = 40
"""Model calls and tool calls in one turn, those of delegations included."""
MAX_TOKENS = 250_000
"""Likewise. An agent with a larger context may use four times that context."""

_TOOLS_MISSING = "\n\nSome of your tools cannot be reached just now. Do not make up what they would say."


@dataclass(frozen=True)
class Briefing:
    """What a turn's agents are told, and whom they may ask."""

    note: str
    """Ends each system prompt."""
    locale: str
    specialists: Mapping[str, Sequence[Agent]]
    """By the id of the agent that may delegate to them."""
    own_notes: Mapping[str, str] = field(default_factory=dict)
    """By agent, what only that one is told besides."""


class _Waiting(Exception):
    """The turn rests until the user answers these questions."""

    def __init__(self, questions: list[Question]) -> None:
        self.questions = questions


class Turn:
    def __init__(
        self,
        journal: Journal,
        models: ModelCalls,
        toolbox: Toolbox,
        briefing: Briefing,
        watcher: Watcher | None = None,
        *,
        max_steps: int = MAX_STEPS,
    ) -> None:
        self._journal = journal
        self._models = models
        self._toolbox = toolbox
        self._briefing = briefing
        self._watcher = watcher or Watcher()
        self._max_steps = max_steps
        self._steps = count(1 + len(journal.all(ModelCall)) + len(journal.all(ToolResult)))
        self._files: dict[str, tuple[PromptFile, ...]] = {}
        """By step, the images and PDFs of tool results. They are too large for the journal."""
        self._exchanges: dict[int, list[history.Exchange]] = {}
        """The earlier turns as every prompt repeats them, by how far the summary reaches."""
        self._fault: BaseException | None = None
        """What ended one of several calls that run at once. The others then start nothing more."""

    def run(self, agent: Agent) -> None:
        """Take the journal to the agent's answer, to a question for the user, or to a failure."""
        try:
            self._answer(agent)
        except TooLarge:
            error = Failure("too_large", "The model's answer was too large to keep.")
            self._journal.record(TurnFailure(error=error, forget=False), closes=True)
        except TurnFailed as failed:
            reason = {"reason": failed.reason} if failed.reason else {}
            self._journal.record(TurnFailure(error=failed.error, forget=failed.forget, **reason), closes=True)

    def _answer(self, agent: Agent) -> None:
        try:
            if not self._journal.has_begun:  # A turn that is resumed must see what it saw before.
                # Files come on top, or a large one would be summarised away before anyone could ask about it.
                files = tokens_in([UserSaid("", (file,)) for file in self._journal.files.values()])
                self._summarise(agent, [], agent.context_tokens + files)
            last = self._converse([agent], "", [])
        except _Waiting as waiting:
            self._watcher.check()
            last_one = waiting.questions[-1]
            self._journal.record_together([NewEntry(one, closes=one is last_one) for one in waiting.questions])
            return
        if last.error:
            raise TurnFailed.of(last.error, forget=last.forget, reason=last.reason)

    def _summarise(self, agent: Agent, said: list[Said], budget: int) -> bool:
        """Replace the oldest turns, if the prompt is over this budget and there are any."""
        summary, earlier = self._before()
        if oldest := history.overflow(earlier, self._prompt([agent], said), budget):
            self._watcher.check()
            ask = partial(self._models.ask, agent, on_text=self._watcher.listener(is_for_user=False))
            self._journal.record(summaries.summarise(ask, summary, oldest, agent.context_tokens))
        return bool(oldest)

    def _before(self) -> tuple[Summary | None, list[history.Exchange]]:
        summary = history.latest_summary(self._journal)
        if (through := summary.through if summary else 0) not in self._exchanges:
            self._exchanges[through] = history.exchanges(self._journal, summary)
        return summary, self._exchanges[through]

    def _converse(self, chain: list[Agent], within: str, said: list[Said]) -> ModelCall:
        """Let the last agent of the chain call tools until it answers, or its model fails.

        `said` is what follows the user's message. For a specialist, it starts with the task.
        """
        for number in count(1):
            step = f"{within}{number}"
            answer = self._journal.find(ModelCall, step) or self._call_model(chain, step, said)
            if answer.agent != chain[-1].id:
                raise _reconfigured()
            if not answer.tool_calls:
                break
            said.append(history.agent_said(answer))
            for result in self._results(chain, answer):
                said.append(replace(history.tool_said(result), files=self._files.get(result.step, ())))
        return answer

    def _call_model(self, chain: list[Agent], step: str, said: list[Said]) -> ModelCall:
        agent = chain[-1]
        self._check_tokens(chain[0])
        self._toolbox.of(agent)  # Listing may take a while, after which the checks would be out of date.
        self._watcher.expect_model_call()
        self._begin_steps(1)
        outcome = self._ask(chain, said).stored()
        if outage := self._toolbox.outages.get(agent.id):
            outcome["outage"] = outage
        answer = ModelCall(**outcome, step=step, depth=len(chain) - 1)
        # One that asks for calls is recorded with their start.
        return answer if answer.tool_calls else self._journal.record(answer, closes=answer.ends_turn)

    def _ask(self, chain: list[Agent], said: list[Said]) -> ModelOutcome:
        """While the provider finds the prompt too long, summarise earlier turns, and after that cut results."""
        agent, is_users = chain[-1], len(chain) == 1
        while True:
            prompt = self._prompt(chain, said)
            outcome = self._models.ask(agent, prompt, self._watcher.listener(is_for_user=is_users))
            if not outcome.overflowed:
                return outcome
            if not (is_users and self._summarise(agent, said, tokens_in(prompt) - 1)):
                if (shorter := history.halved(said)) is None:
                    return outcome
                said[:] = shorter

    def _prompt(self, chain: list[Agent], said: list[Said]) -> Prompt:
        agent, targets = chain[-1], self._targets(chain)
        if len(chain) == 1:
            said = [*history.context_of(*self._before(), self._journal), *said]
        tools = [tool.spec for tool in self._toolbox.of(agent).values()]
        system = f"{agent.translations.get(self._briefing.locale, agent.prompt)}\n\n{self._briefing.note}"
        system += f"\n\n{own}" if (own := self._briefing.own_notes.get(agent.id)) else ""
        system += _TOOLS_MISSING if agent.id in self._toolbox.outages else ""
        said = history.shortened(said, agent.context_tokens // 4)
        return Prompt(system, said, [delegation.tool(targets), *tools] if targets else tools)

    def _targets(self, chain: list[Agent]) -> list[Agent]:
        return delegation.targets(chain, self._briefing.specialists.get(chain[-1].id, ()))

    def _results(self, chain: list[Agent], answer: ModelCall) -> list[ToolResult]:
        plans = [plan_for(call, chain[-1], self._journal, self._toolbox) for call in answer.steps()]
        results = []
        try:
            for group in in_groups(plans):
                self._start(answer, [plan for plan in group if isinstance(plan, Use)])
                results += self._at_once([partial(self._result_of, chain, plan) for plan in group])
        except _Waiting as waiting:
            # One question covers every call of this answer that needs a yes.
            waiting.questions += [plan.question(answer.text) for plan in plans if isinstance(plan, AskFirst)]
            raise
        return results

    def _start(self, answer: ModelCall, uses: Sequence[Use]) -> None:
        """One look for a stop and one write serve all these calls, and the answer if it is not yet recorded."""
        unrecorded = [] if self._journal.find(ModelCall, answer.step) else [NewEntry(answer)]
        try:
            if starts := [use.start() for use in uses]:
                self._begin_steps(len(starts))
        except Exception:
            self._journal.record_together(unrecorded)  # It is paid for, even if no call may start.
            raise
        self._journal.record_together([*unrecorded, *starts])

    def _at_once(self, calls: Sequence[Callable[[], ToolResult]]) -> list[ToolResult]:
        if len(calls) == 1:
            return [calls[0]()]

        def run(call: Callable[[], ToolResult]) -> ToolResult | _Waiting:
            try:
                return call()
            except _Waiting as waiting:
                return waiting
            except BaseException as fault:
                self._fault = self._fault or fault
                raise

        ended = all_at_once([partial(run, call) for call in calls])
        if self._fault:
            raise self._fault
        outcomes = [one.result() for one in ended]
        if waiting := [one for one in outcomes if isinstance(one, _Waiting)]:
            raise _Waiting([question for one in waiting for question in one.questions])
        return [one for one in outcomes if isinstance(one, ToolResult)]

    def _result_of(self, chain: list[Agent], plan: Plan) -> ToolResult:
        if isinstance(plan, Recall):
            return plan.result
        if isinstance(plan, AskFirst):
            raise _Waiting([])
        try:
            if isinstance(plan, Refuse):
                raise ToolError(plan.cause)
            result = self._use(plan.tool, plan.call) if isinstance(plan, Use) else self._delegate(chain, plan.call)
        except ToolError as error:
            result = ToolResult(**plan.call.stored(), ok=False, result=error.message)
        self._watcher.finished(self._journal.record(result))
        return result

    def _use(self, tool: OfferedTool, call: ToolStep) -> ToolResult:
        self._watcher.started(call)
        text, self._files[call.step] = self._toolbox.run(tool, call.as_asked())
        return ToolResult(**call.stored(), ok=True, result=text)

    def _delegate(self, chain: list[Agent], call: ToolStep) -> Delegation:
        try:
            target, task = delegation.read(call.as_asked(), chain, self._targets(chain))
        except ToolError:
            if any(entry.is_within(call.step) for entry in self._journal.all(Step)):
                raise _reconfigured() from None
            raise
        self._begin_steps(1)
        self._watcher.started(call)
        # The user's own session with the specialist is neither read nor changed.
        files = history.user_said(self._journal.entries, self._journal.files).files
        last = self._converse([*chain, target], f"{call.step}.", [UserSaid(task, files)])
        if last.error:
            result = f"{target.id} failed: {last.error.message} (reference {last.error.reference})"
            return Delegation(**call.stored(), to=target.id, ok=False, result=result)
        return Delegation(**call.stored(), to=target.id, ok=True, result=last.text)

    def _check_tokens(self, agent: Agent) -> None:
        limit = max(MAX_TOKENS, 4 * agent.context_tokens)
        if sum(cost(call.usage or {}) for call in self._journal.all(ModelCall)) >= limit:
            raise TurnFailed("token_limit", f"The agent used the {limit:,} tokens of one turn without an answer.")

    def _begin_steps(self, number: int) -> None:
        if self._fault:
            raise self._fault
        self._watcher.check()
        taken = [next(self._steps) for _ in range(number)]
        if taken[-1] > self._max_steps:
            raise TurnFailed("step_limit", f"The agent reached the limit of {self._max_steps} steps without an answer.")


def _reconfigured() -> TurnFailed:
    return TurnFailed("interrupted", "The agents were reconfigured while this message was being answered.")
