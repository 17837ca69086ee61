"""From a message for an agent to its outcome: an answer, a question for the user, or a clear failure."""

import time
from dataclasses import dataclass, replace
from functools import partial

from sojourn.agent import history
from sojourn.agent.config import Agent
from sojourn.agent.journal import Journal
from sojourn.agent.loop import Turn
from sojourn.agent.models.registry import Models
from sojourn.agent.models.types import Completion, Prompt
from sojourn.agent.tools.toolbox import SERVER_FAILED, Servers, Toolbox
from sojourn.chat import local_time, session_state
from sojourn.chat.approval import Question
from sojourn.chat.budget.limits import Budgets, Tab
from sojourn.chat.config import Config
from sojourn.chat.messages import Message, Status
from sojourn.chat.pipes import Pipe
from sojourn.chat.store import ConversationStore
from sojourn.chat.wording import Wording
from sojourn.chat.worker.pick_session import Binder
from sojourn.clock import SECOND
from sojourn.errors import SessionFinished, SessionNotFound, TooLarge, TurnFailed
from sojourn.jsontext import JsonObject
from sojourn.sessions.log import Sessions
from sojourn.settings import Settings


@dataclass(frozen=True)
class Answers:
    config: Config
    settings: Settings
    sessions: Sessions
    conversations: ConversationStore
    binder: Binder
    budgets: Budgets
    models: Models
    servers: Servers

    def answer(self, pipe: Pipe, message: Message, stop_at: float, give_up: TurnFailed | None) -> Message:
        """The message with its outcome. `give_up` ends a turn that is not finished yet, without another step.

        Raises TurnFailed if there is no session to record the failure in.
        """
        message = self._heeding_question(message, pipe.wording)
        if message.status != Status.QUEUED:
            return message
        agent = self.config.available(pipe, message.sender).get(message.agent)
        if agent is None or not pipe.admits(message.sender):
            raise TurnFailed("agent_removed", f"@{message.agent} is not available to you here.")
        policy = session_state.policy_for(agent.idle_seconds, self.settings)
        try:
            journal = self.binder.bind(message, policy, attempt=round((stop_at - time.monotonic()) * SECOND))
            if journal.is_open and (failure := give_up or self._take_turn(pipe, agent, message, journal, stop_at)):
                journal.fail(failure)
        except (SessionFinished, SessionNotFound):
            raise TurnFailed("session_finished", "The session ended before the answer was ready.") from None
        if (ending := journal.turn[-1]).kind == session_state.QUESTION:
            question = Question(message.id, agent.id, journal.header.id, ending.seq, ending.at, ending.at + policy.idle)
            self.conversations.ask(message.conversation, question)
        return _with_outcome(message, journal, pipe.wording)

    def _heeding_question(self, message: Message, wording: Wording) -> Message:
        question = self.conversations.question(message.conversation)
        asking = self.conversations.get(message.pipe, question.message_id) if question else None
        if question is None or asking is None:
            return message
        if question.is_answered_too_soon(message, asking):
            return replace(message, status=Status.ANSWERED, text=wording.too_soon)
        if question.is_settled_by(message, asking):
            message = question.applied_to(message, asking)
            if message.approval:
                self.conversations.amend(message)  # A retry finds the question gone, and must still know.
            self.conversations.drop_question(message.conversation)
        return message

    def _take_turn(
        self, pipe: Pipe, agent: Agent, message: Message, journal: Journal, stop_at: float
    ) -> TurnFailed | None:
        # One apology for a tool server is enough. After it, the conversation goes on without that server.
        errors = (entry.detail["error"] for entry in journal.earlier_turns if entry.kind == session_state.FAILURE)
        makes_do = not message.approval and any(error["code"] == SERVER_FAILED for error in errors)
        used = history.servers_used([*journal.earlier_turns, *journal.turn])
        toolbox = Toolbox(self.servers, journal.header, stop_at, used, makes_do=makes_do)
        today = local_time.today(pipe, self.sessions.now())
        try:
            with self.budgets.tab(pipe, message.sender) as tab:
                complete = partial(self._complete, tab, stop_at)
                Turn(self.config, pipe, message.sender, today, journal, toolbox, complete).run(agent)
        except TooLarge:
            return TurnFailed("too_large", "The model's answer was too large to keep.")
        except TurnFailed as failure:
            return failure
        return None

    def _complete(self, tab: Tab, stop_at: float, agent: Agent, prompt: Prompt) -> Completion:
        tab.check()
        return self.models.complete(agent, prompt, tab.charge, timeout=stop_at - time.monotonic())


def failed(message: Message, error: JsonObject, wording: Wording) -> Message:
    reference = error["reference"] and wording.reference.format(reference=error["reference"])
    apology = [wording.apology, wording.causes.get(error["code"], error["message"]), reference]
    return replace(message, status=Status.FAILED, text=" ".join(filter(None, apology)), error=error)


def _with_outcome(message: Message, journal: Journal, wording: Wording) -> Message:
    own = [entry for entry in journal.turn if entry.totals["message"] == message.id]
    ending = own[-1].detail
    outage = next((entry.detail["outage"] for entry in own if "outage" in entry.detail), None)
    notices = [
        message.notice,
        outage and f"{wording.without_tools} {wording.reference.format(reference=outage['reference'])}",
        wording.summarised if any(entry.detail.get("is_first") for entry in own) else None,
        wording.cut_short if ending.get("cut_short") else None,
    ]
    notice = " ".join(filter(None, notices)) or None
    bound = replace(message, session_id=journal.header.id, new_session=own[0].seq == 1, notice=notice)
    if "error" in ending:
        return failed(bound, ending["error"], wording)
    return replace(bound, status=Status.ANSWERED, text=ending["text"])
