"""An `agent.yaml` folder or a model's address as the agent under test, run by the loop that chat uses."""

import sys
import threading
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from sojourn import jsontext
from sojourn.agent.config import Agent, ToolServer
from sojourn.agent.entries import ModelCall, ModelOutcome, ToolResult, ToolStarted, TurnEntry, TurnFailure
from sojourn.agent.journal import Journal, NewEntry
from sojourn.agent.loop import MAX_STEPS, Briefing, Turn
from sojourn.agent.model_calls import ModelCalls
from sojourn.agent.models.registry import Models
from sojourn.agent.tools.toolbox import Toolbox
from sojourn.agent.watcher import stopped
from sojourn.errors import ToolError
from sojourn.jsontext import JsonObject
from sojourn.storage.table import Key
from sojourn.timeouts import in_background
from sojourn_client import Client, Refused, Sandbox, SojournError, ToolFailed
from sojourn_client.evaluation.agents.base import Effort, facts_of, filled
from sojourn_client.evaluation.agents.relay import Relay
from sojourn_client.evaluation.suite import Variant
from sojourn_client.evaluation.trials.conversation import LiveConversation
from sojourn_client.evaluation.trials.trial import ToolUse
from sojourn_client.evaluation.trials.trouble import NOT_THE_AGENTS_DOING, Trouble
from sojourn_client.evaluation.usage import Tokens

_OWN_FAILURES = ("step_limit", "token_limit", "too_large")


@dataclass(frozen=True)
class World:
    """The sandbox, as agents meet it."""

    policy: str
    tools: list[JsonObject]
    client: Client
    relay: Relay


class LoopAgent:
    def __init__(self, variant: Variant, agent: Agent, models: Models, world: World) -> None:
        self._variant = variant
        self._agent = replace(agent, servers=[ToolServer(sandbox="the trial's run")])
        self._world = world
        self._models = models
        # A folder is tried as chat would run it. An agent behind an address never meets chat's limit.
        self._max_steps = MAX_STEPS if variant.agent else sys.maxsize
        self.digest = jsontext.digest(variant.model_dump(), agent.prompt, agent.model.model_dump())

    def converse(self, conversation: LiveConversation, prompt: str) -> Effort:
        world, system = self._world, self._variant.system
        # An agent that is given the address calls the tools itself, and is offered none.
        has_own_client = "{mcp_url}" in (system or "")
        tokens = Tokens(self._agent.model, self._variant.price)
        with world.relay.serving(conversation) if has_own_client else nullcontext("") as mcp_url:
            agent = replace(self._agent, servers=[]) if has_own_client else self._agent
            if system:
                agent = replace(agent, prompt=filled(system, facts_of(conversation, prompt, world.policy, mcp_url)))
            work = in_background(partial(self._take_turns, agent, conversation, prompt, tokens))
            conversation.wait_for(work)
        if work.done():
            work.result()
        if conversation.ending:
            conversation.catch_up()
        return Effort(tokens.usage)

    def _take_turns(self, agent: Agent, conversation: LiveConversation, prompt: str, tokens: Tokens) -> None:
        world, observer = self._world, _Observer(conversation, tokens)
        run = _TrialTools(conversation, world.client.sandbox(conversation.sandbox.id, conversation.token), world.tools)
        # A scenario has a date of its own, which today's would contradict.
        note = world.policy or f"Today is {datetime.now(UTC):%A, %Y-%m-%d} (time zone UTC)."
        briefing = Briefing("" if "{policy}" in (self._variant.system or "") else note, "en", specialists={})
        journal: Journal | None = None
        message: str | None = prompt
        while message:
            fresh, stop_at = Journal.in_memory(message, after=journal), conversation.deadline
            journal = Journal(fresh.earlier, fresh.entries, observer)
            toolbox = Toolbox(lambda *_: run, stop_at, used={}, makes_do=False)
            models = ModelCalls(self._models, observer, stop_at)
            Turn(journal, models, toolbox, briefing, max_steps=self._max_steps).run(agent)
            if isinstance(last := journal.entries[-1], TurnFailure):
                observer.end_for(last)
            message = conversation.user_answers()


class _Observer:
    """The loop's log and its budget. It hears what the agent says, and stops it once the conversation is ended."""

    def __init__(self, conversation: LiveConversation, tokens: Tokens) -> None:
        self._conversation = conversation
        self._tokens = tokens
        self._lock = threading.Lock()
        self._started: set[str] = set()
        self._last_outcome: ModelOutcome | None = None
        self._was_answered = False

    def end_for(self, failure: TurnFailure) -> None:
        """An answer that came but was of no use, such as an empty one, is the agent's failure and no outage."""
        last = self._last_outcome if self._last_outcome and self._last_outcome.error else None
        cause = failure.error.message + (f" ({last.reason})" if last and last.reason else "")
        if time.monotonic() >= self._conversation.deadline:
            self._conversation.end_for_time()
        elif failure.error.code in _OWN_FAILURES or (last and (last.overflowed or self._was_answered)):
            self._conversation.end(cause)
        else:
            self._conversation.end(Trouble.outage(cause))

    def check(self) -> None:
        self._was_answered = False
        if self._conversation.ending:
            raise stopped()

    def charge(self, usage: dict[str, int], /) -> None:
        self._was_answered = True
        self._tokens.add(usage)

    def append(self, entries: Sequence[NewEntry]) -> None:
        with self._lock:
            for new in entries:
                self._observe(new.entry)

    def _observe(self, entry: TurnEntry) -> None:
        conversation = self._conversation
        if conversation.ending:
            return
        if isinstance(entry, ModelOutcome):
            self._last_outcome = entry
        if isinstance(entry, ModelCall):
            self._started.clear()
            conversation.agent_says(entry.text)
        elif isinstance(entry, ToolStarted):
            self._started.add(entry.step)
        elif isinstance(entry, ToolResult) and entry.step not in self._started and conversation.admits_call():
            conversation.add(ToolUse(tool=entry.tool, arguments=entry.arguments, error=entry.result, traced=False))


@dataclass(frozen=True)
class _TrialTools:
    """The trial's run as a tool server, over the connections that the eval has open anyway."""

    conversation: LiveConversation
    sandbox: Sandbox
    tools: list[JsonObject]
    owns: tuple[Key, ...] = ()

    def definitions(self) -> list[JsonObject]:
        return self.tools

    def call(self, tool: str, arguments: JsonObject) -> str:
        if not self.conversation.admits_call():
            raise ToolError("The trial is over.")
        try:
            result = self.sandbox.call(tool, **arguments)
        except SojournError as error:
            if isinstance(error, Refused) and error.code in NOT_THE_AGENTS_DOING:
                self.conversation.end(Trouble.refusal(error.code, str(error)))
            elif not isinstance(error, Refused | ToolFailed):
                self.conversation.end(Trouble.outage(str(error)))
            raise ToolError(str(error)) from None
        return result if isinstance(result, str) else jsontext.dump(result).decode()
