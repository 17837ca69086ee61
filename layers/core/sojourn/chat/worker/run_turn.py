"""From a message for an agent to its outcome: an answer, a question for the user, or a clear failure."""

import time
from dataclasses import dataclass, replace
from functools import partial

from sojourn.agent import history
from sojourn.agent.config import Agent
from sojourn.agent.entries import Question, TurnFailure
from sojourn.agent.loop import Briefing, Turn
from sojourn.agent.model_calls import ModelCalls
from sojourn.agent.models.registry import Models
from sojourn.agent.tools.toolbox import SERVER_FAILED, Servers, Toolbox
from sojourn.chat import local_time, session_state
from sojourn.chat.approval import OpenQuestion
from sojourn.chat.budget.limits import Budgets
from sojourn.chat.config import Config
from sojourn.chat.messages import Message, MessageStatus
from sojourn.chat.pipes import Pipe
from sojourn.chat.store import ConversationStore
from sojourn.chat.wording import Wording
from sojourn.chat.worker import replies
from sojourn.chat.worker.pick_session import SessionPicker
from sojourn.chat.worker.turn_log import TurnLog
from sojourn.clock import SECOND
from sojourn.errors import Failure, SessionFinished, SessionNotFound, TurnFailed
from sojourn.sessions.log import Sessions
from sojourn.settings import Settings


@dataclass(frozen=True)
class TurnRunner:
    config: Config
    settings: Settings
    sessions: Sessions
    conversations: ConversationStore
    picker: SessionPicker
    budgets: Budgets
    models: Models
    servers: Servers

    def answer(self, pipe: Pipe, message: Message, stop_at: float, give_up: Failure | None) -> Message:
        """The message with its outcome. `give_up` ends a turn that is not finished yet, without another step.

        Raises TurnFailed if there is no session to record the failure in.
        """
        message = self._heeding_question(message, pipe.wording)
        if message.status != MessageStatus.QUEUED:
            return message
        agent = self.config.available(pipe, message.sender).get(message.agent)
        if agent is None or not pipe.admits(message.sender):
            raise TurnFailed("agent_removed", f"@{message.agent} is not available to you here.")
        policy = session_state.policy_for(agent.idle_seconds, self.settings)
        try:
            log = self.picker.pick(message, policy, attempt=round((stop_at - time.monotonic()) * SECOND))
            if log.is_open and give_up:
                log.journal.record(TurnFailure(error=give_up, forget=False), closes=True)
            elif log.is_open:
                self._take_turn(pipe, agent, message, log, stop_at)
        except (SessionFinished, SessionNotFound):
            raise TurnFailed("session_finished", "The session ended before the answer was ready.") from None
        if isinstance(log.journal.entries[-1], Question):
            asked_at = log.last.at
            question = OpenQuestion(message.id, agent.id, log.header.id, log.last.seq, asked_at, asked_at + policy.idle)
            self.conversations.ask(message.conversation, question)
        return replies.with_outcome(message, log, pipe.wording)

    def _heeding_question(self, message: Message, wording: Wording) -> Message:
        question = self.conversations.question(message.conversation)
        asking = self.conversations.get(message.pipe, question.message_id) if question else None
        if question is None or asking is None:
            return message
        if question.is_answered_too_soon(message, asking):
            return replace(message, status=MessageStatus.ANSWERED, answer=wording.too_soon)
        if question.is_settled_by(message, asking):
            message = question.applied_to(message, asking)
            if message.decision:
                self.conversations.amend(message)  # A retry finds the question gone, and must still know.
            self.conversations.drop_question(message.conversation)
        return message

    def _take_turn(self, pipe: Pipe, agent: Agent, message: Message, log: TurnLog, stop_at: float) -> None:
        journal = log.journal
        # One apology for a tool server is enough. After it, the conversation goes on without that server.
        endings = (turn.entries[-1] for turn in journal.earlier)
        has_apologised = any(isinstance(end, TurnFailure) and end.error.code == SERVER_FAILED for end in endings)
        toolbox = Toolbox(
            partial(self.servers.open, log.header),
            stop_at,
            history.servers_used(journal),
            makes_do=has_apologised and not message.decision,
        )
        note = local_time.today(pipe, self.sessions.now())
        briefing = Briefing(note, pipe.locale, self.config.specialists(pipe, message.sender))
        with self.budgets.tab(pipe, message.sender) as tab:
            Turn(journal, ModelCalls(self.models, tab, stop_at), toolbox, briefing).run(agent)
