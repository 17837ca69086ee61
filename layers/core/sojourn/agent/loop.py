"""One turn: an agent answers a message, using tools and asking other agents where it needs to."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial

from sojourn import logs
from sojourn.agent import delegation, history
from sojourn.agent.config import Agent
from sojourn.agent.journal import Journal
from sojourn.agent.models.types import DELEGATE, Completion, Prompt, Said, ToolCall, ToolSaid, UserSaid, clipped
from sojourn.agent.tools.toolbox import Tool, Toolbox
from sojourn.chat import approval, session_state
from sojourn.chat.config import Config
from sojourn.chat.pipes import Pipe
from sojourn.errors import ModelError, ToolError, TurnFailed
from sojourn.jsontext import JsonObject

MAX_STEPS = 40
"""Model calls and tool calls in one turn, those of delegations included."""

_TOOLS_MISSING = "\n\nSome of your tools cannot be reached just now. Do not make up what they would say."
_GREETING = Prompt("You are greeted. Answer in one word.", [UserSaid("Hello.")])
_NO_SUMMARY = "(Some earlier messages could not be summarised, and are missing here.)"


class _Waiting(Exception):
    """The turn rests until the user answers its question."""


@dataclass
class Turn:
    config: Config
    pipe: Pipe
    sender: str
    today: str
    journal: Journal
    toolbox: Toolbox
    complete: Callable[[Agent, Prompt], Completion]
    steps: int = 0

    def run(self, agent: Agent) -> None:
        """Take the journal to the agent's answer, or to a question for the user. Raises TurnFailed."""
        asked = UserSaid(self.journal.turn[0].detail["text"])
        with suppress(_Waiting):
            last = self._converse([agent], self._context(agent, asked))
            if error := last.get("error"):
                raise TurnFailed(**error, forget=last["forget"])

    def _context(self, agent: Agent, asked: UserSaid) -> list[Said]:
        turns, summary = history.turns_in(self.journal.earlier_turns), history.summary_in(self.journal.earlier_turns)
        if self.journal.upcoming == session_state.SUMMARY:
            summary = self.journal.step(session_state.SUMMARY, {})
        elif self.journal.upcoming is None:
            whole = self._prompt([agent], history.context_of(summary, turns, asked))
            if oldest := history.overflow(turns, whole, agent.context_tokens):
                facts = {"agent": agent.id, "through": oldest[-1].last_seq, "is_first": summary is None}
                summary = self.journal.step(
                    session_state.SUMMARY, facts, partial(self._summarise, agent, summary, oldest)
                )
        return history.context_of(summary, turns, asked)

    def _summarise(self, agent: Agent, earlier: JsonObject | None, turns: Sequence[history.PastTurn]) -> JsonObject:
        outcome = self._ask_model(agent, history.summary_prompt(earlier, turns))
        # An account that is out of credit looks like a rejection too, but then even a greeting is refused.
        if "error" in outcome and (not outcome["forget"] or "error" in self._ask_model(agent, _GREETING)):
            raise TurnFailed(**outcome["error"])  # Nothing is lost: the next message tries again.
        # Content that the provider rejects today it will reject tomorrow, and the conversation has to go on.
        text = outcome.get("text", "").strip() or f"{earlier['text'] if earlier else ''} {_NO_SUMMARY}".strip()
        return {**outcome, "text": clipped(text, agent.context_tokens)}  # In characters, so a third of the budget.

    def _converse(self, chain: list[Agent], said: list[Said]) -> JsonObject:
        """Let the last agent of the chain call tools until it answers, or its model fails."""
        agent, depth = chain[-1], len(chain) - 1
        while True:
            self._count_step()
            detail = self.journal.step(
                session_state.MODEL_CALL,
                {"agent": agent.id, "depth": depth},
                partial(self._ask_next, chain, said),
                closes=lambda detail: depth == 0 and "error" not in detail and not detail["tool_calls"],
            )
            if "error" in detail or not detail["tool_calls"]:
                return detail
            reply = history.agent_said(detail)
            said += [reply, *(self._use_tool(chain, call) for call in reply.calls)]

    def _ask_next(self, chain: list[Agent], said: list[Said]) -> JsonObject:
        outcome, outage = self._ask_model(chain[-1], self._prompt(chain, said)), self.toolbox.outages.get(chain[-1].id)
        return {**outcome, "outage": outage} if outage else outcome

    def _prompt(self, chain: list[Agent], said: list[Said]) -> Prompt:
        agent, targets = chain[-1], self._targets(chain)
        tools = [tool.spec for tool in self.toolbox.of(agent).values()]
        system = f"{agent.translations.get(self.pipe.locale, agent.prompt)}\n\n{self.today}"
        system += _TOOLS_MISSING if agent.id in self.toolbox.outages else ""
        return Prompt(system, tuple(said), [delegation.tool(targets), *tools] if targets else tools)

    def _targets(self, chain: list[Agent]) -> list[Agent]:
        return delegation.targets(chain, self.config.delegates(chain[-1], self.pipe, self.sender))

    def _ask_model(self, agent: Agent, prompt: Prompt) -> JsonObject:
        started = time.perf_counter()
        try:
            completion = self.complete(agent, prompt)
            outcome = {
                "text": completion.said.text,
                "tool_calls": [asdict(call) for call in completion.said.calls],
                "usage": completion.usage,
                "cut_short": completion.cut_short,
            }
        except ModelError as error:
            reference = logs.report("A model call failed", error.__cause__ or error, agent=agent.id, cause=str(error))
            failure = {"code": "model_failed", "message": str(error), "reference": reference}
            outcome = {"error": failure, "forget": error.rejected_content}
        return {"model": agent.model.name, **outcome, "duration_ms": round((time.perf_counter() - started) * 1000, 2)}

    def _use_tool(self, chain: list[Agent], call: ToolCall) -> ToolSaid:
        self._count_step()
        facts = {"agent": chain[-1].id, "depth": len(chain) - 1, "call_id": call.id, "tool": call.name}
        facts["arguments"] = call.arguments
        try:
            if call.name == DELEGATE:
                kind, outcome = session_state.DELEGATION, self._delegate(chain, call)
            else:
                kind, outcome = session_state.TOOL_CALL, self._call(chain[-1], call, facts)
        except ToolError as error:
            kind, outcome = session_state.TOOL_CALL, {"ok": False, "result": error.message}
        return history.tool_said(self.journal.step(kind, facts, lambda: outcome))

    def _delegate(self, chain: list[Agent], call: ToolCall) -> JsonObject:
        target, task = delegation.read(call, chain, self._targets(chain))
        # The specialist gets only the task. The user's own session with it is neither read nor changed.
        last = self._converse([*chain, target], [UserSaid(task)])
        if error := last.get("error"):
            result = f"{target.id} failed: {error['message']} (reference {error['reference']})"
            return {"to": target.id, "ok": False, "result": result}
        return {"to": target.id, "ok": True, "result": last["text"]}

    def _call(self, agent: Agent, call: ToolCall, facts: JsonObject) -> JsonObject:
        """As far as the journal goes, it decides, and no tool server is asked."""
        journal, find, approved = self.journal, partial(self.toolbox.find, agent, call), None
        if journal.upcoming == session_state.QUESTION or (not journal.upcoming and find().asks_first):
            approved = self._get_approval(facts, find)
        if journal.upcoming == session_state.TOOL_STARTED:
            journal.step(session_state.TOOL_STARTED, facts)
        elif not journal.upcoming:
            tool = find()
            if approved and approved["server"] != tool.server_number:
                raise ToolError("The tools changed while the user was being asked, so the call was not run.")
            journal.step(
                session_state.TOOL_STARTED, facts, lambda: {"server": tool.server_number}, owns=tool.server.owns
            )
            return self.toolbox.run(tool, call)
        return {"ok": False, "result": history.UNKNOWN_OUTCOME}  # It stands only if no result was recorded.

    def _get_approval(self, facts: JsonObject, find: Callable[[], Tool]) -> JsonObject:
        """The question to which the user said yes."""

        def ask() -> JsonObject:
            return {"text": approval.wording_of(facts, self.pipe.wording), "server": find().server_number}

        question = self.journal.step(session_state.QUESTION, facts, ask, closes=lambda _: True)
        if not self.journal.upcoming:
            raise _Waiting
        if not self.journal.step(session_state.APPROVAL, {})["approved"]:
            raise ToolError(history.NOT_APPROVED)
        return question

    def _count_step(self) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise TurnFailed("step_limit", f"The agent reached the limit of {MAX_STEPS} steps without an answer.")
