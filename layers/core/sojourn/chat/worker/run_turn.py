"""From a message for an agent to its outcome: an answer, a question for the user, or a clear failure."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from sojourn.agent import delegation, history
from sojourn.agent.config import Agent, BuiltinTools, ToolServer
from sojourn.agent.entries import Question, TurnFailure
from sojourn.agent.loop import Briefing, Turn
from sojourn.agent.model_calls import ModelCalls
from sojourn.agent.models.registry import Models
from sojourn.agent.tools.server import Server
from sojourn.agent.tools.toolbox import SERVER_FAILED, Servers, Toolbox
from sojourn.chat import session_state
from sojourn.chat.approval import Effect, OpenQuestion, verdict_in
from sojourn.chat.budget.limits import Budgets
from sojourn.chat.budget.retries import left_in_doubt
from sojourn.chat.builtin_tools.offer import Builtins
from sojourn.chat.channels.base import Channel
from sojourn.chat.channels.signs import Signs
from sojourn.chat.config import Config
from sojourn.chat.messages import MESSAGE_ID, Conversation, Decision, Message, MessageStatus, Progress
from sojourn.chat.pipes import Pipe
from sojourn.chat.queue import Job
from sojourn.chat.store import ConversationStore, expected_key, message_key, question_key, stop_key
from sojourn.chat.wording import Wording
from sojourn.chat.worker import for_the_model, replies
from sojourn.chat.worker.pick_session import SessionPicker
from sojourn.chat.worker.progress import ChannelProgress, LiveTurn, ProgressWriter
from sojourn.chat.worker.reading import MaterialReader
from sojourn.chat.worker.turn_log import TurnLog
from sojourn.clock import SECOND
from sojourn.errors import Failure, SessionFinished, SessionNotFound, TurnFailed
from sojourn.sessions.log import Sessions
from sojourn.settings import Settings
from sojourn.storage.read_ahead import ReadAhead
from sojourn.storage.table import Table


@dataclass(frozen=True)
class TurnAttempt:
    """One try at a message."""

    stop_at: float
    """On the monotonic clock."""
    ahead: ReadAhead
    signs: Signs
    is_retry: bool


@dataclass(frozen=True)
class TurnRunner:
    config: Config
    settings: Settings
    table: Table
    sessions: Sessions
    conversations: ConversationStore
    picker: SessionPicker
    budgets: Budgets
    models: Models
    servers: Servers
    builtins: Builtins
    reader: MaterialReader

    def read_ahead(self, job: Job) -> ReadAhead:
        """All that a turn reads before its first model call, in one request in place of six."""
        ahead = ReadAhead()
        if job.agent is None or job.attempt > 1:  # A retry adds to the counters before it reads them.
            return ahead
        conversation = Conversation.of_message(job.pipe, job.message_id)
        own = [message_key(job.pipe, job.message_id), stop_key(job.pipe, job.message_id), question_key(conversation)]
        if job.pipe in self.config.pipes and self.config.pipes[job.pipe].channel == "telegram":
            own.append(expected_key(conversation))
        ahead.fetch(self.table, [*own, *self.picker.will_read(conversation, job.agent), *job.counters])
        return ahead

    def answer(self, channel: Channel, message: Message, attempt: TurnAttempt, give_up: Failure | None) -> Message:
        """The message with its outcome. `give_up` ends a turn that is not finished yet, without another step.

        Raises TurnFailed if there is no session to record the failure in.
        """
        pipe = channel.pipe
        message = self._heeding_question(message, pipe.wording, attempt.ahead)
        if message.status != MessageStatus.QUEUED:
            return message
        if not self.config.reaches(pipe, message.sender, message.agent):
            raise TurnFailed("agent_removed", f"@{message.agent} is not available to you here.")
        agent = self.config.agents[message.agent]
        policy = session_state.policy_for(agent.idle_seconds, self.settings)
        try:
            named = message if give_up else channel.with_names(message)
            log = self.picker.pick(named, policy, round((attempt.stop_at - time.monotonic()) * SECOND), attempt.ahead)
            if attempt.is_retry:
                self.budgets.charge(pipe, message.sender, left_in_doubt(log.journal, is_open=log.is_open))
            if log.is_open and give_up:
                log.journal.record(TurnFailure(error=give_up, forget=False), closes=True)
            elif log.is_open:
                self._take_turn(channel, agent, named, log, attempt)
        except (SessionFinished, SessionNotFound):
            raise TurnFailed("session_finished", "The session ended before the answer was ready.") from None
        if isinstance(log.journal.entries[-1], Question):
            message = self._displacing_question(message, pipe.wording)
            self._note_question(message, log)
        return replies.with_outcome(message, log, pipe.wording)

    def _displacing_question(self, message: Message, wording: Wording) -> Message:
        """A message that left another agent's question open, as a reminder does, may come to a question itself."""
        earlier = self.conversations.question(message.conversation)
        if earlier and earlier.message_id != message.id:
            message = replies.with_notices(message, replies.not_run(earlier.tools, wording))
            self.conversations.amend(message)  # A retry finds that question gone, and must still know.
        return message

    def _note_question(self, message: Message, log: TurnLog) -> None:
        asked, policy = log.last, log.header.policy
        question = OpenQuestion(
            message_id=message.id,
            agent=message.agent,
            session=log.header.id,
            seq=asked.seq,
            asked_at=asked.at,
            expires_at=min(asked.at + policy.idle, log.header.hard_expires_at),
            specialists=[call.agent for call in log.journal.open_questions if call.depth],
            tools=[call.tool for call in log.journal.held_up],
        )
        self.conversations.ask(message.conversation, question, question.expires_at + policy.retention)

    def _heeding_question(self, message: Message, wording: Wording, ahead: ReadAhead) -> Message:
        """The message, with what it does to the conversation's open question."""
        question = self.conversations.question(message.conversation, ahead)
        effect = self._effect_on(question, message)
        if effect in (Effect.TOO_SOON, Effect.OUTDATED):
            answer = wording.too_soon if effect == Effect.TOO_SOON else wording.outdated
            return replace(message, status=MessageStatus.ANSWERED, answer=answer)
        if effect == Effect.NONE or question is None:
            return message
        if effect == Effect.CANCELS:
            message = replies.with_notices(message, replies.not_run(question.tools, wording))
        else:
            message = replace(message, agent=question.agent, decision=Decision(question.seq, effect == Effect.APPROVES))
        self.conversations.amend(message)  # A retry finds the question gone, and must still know.
        self.conversations.drop_question(message.conversation)
        return message

    def _effect_on(self, question: OpenQuestion | None, message: Message) -> Effect:
        asking = self.conversations.get(message.pipe, question.message_id) if question else None
        if question is None or asking is None:
            is_verdict = not message.decision and verdict_in(message.text) is not None
            return Effect.OUTDATED if is_verdict and self._names_a_question(message) else Effect.NONE
        effect = question.effect_of(message, asking)
        if effect == Effect.OUTDATED and not self._names_a_question(message):
            return Effect.TOO_SOON  # Its sender had an ordinary answer before them, and not yet the question.
        return effect

    def _names_a_question(self, message: Message) -> bool:
        """A yes may as well reply to an ordinary answer, such as "Shall I make it shorter?"."""
        named = message.in_reply_to or ""
        found = self.conversations.get(message.pipe, named) if MESSAGE_ID.fullmatch(named) else None
        return bool(found and found.awaits)

    def _open(self, pipe: Pipe, message: Message, log: TurnLog, agent: Agent, choice: ToolServer) -> Server:
        if isinstance(choice, BuiltinTools):
            return self.builtins.server(choice.name, pipe, message, is_scheduled=log.journal.message.scheduled)
        return self.servers.open(log.header, agent, choice)

    def _take_turn(self, channel: Channel, agent: Agent, message: Message, log: TurnLog, attempt: TurnAttempt) -> None:
        pipe, journal, stop_at, ahead = channel.pipe, log.journal, attempt.stop_at, attempt.ahead
        # One apology for a tool server is enough. After it, the conversation goes on without that server.
        endings = (turn.entries[-1] for turn in journal.earlier)
        has_apologised = any(isinstance(end, TurnFailure) and end.error.code == SERVER_FAILED for end in endings)
        toolbox = Toolbox(
            partial(self._open, pipe, message, log),
            stop_at,
            history.servers_used(journal),
            makes_do=has_apologised and not message.decision,
        )
        note = for_the_model.situation(pipe, message, log.asked_at, self.sessions.now())
        specialists = self.config.specialists(pipe, message.sender)
        own_notes = self.builtins.notes(delegation.within_reach(agent, specialists), message)
        briefing = Briefing(note, pipe.locale, specialists, own_notes)
        show: Callable[[Progress], None] = ProgressWriter(self.conversations, message)
        if message.address and not channel.can_fetch:
            show = ChannelProgress(self.conversations, message, attempt.signs)
        with (
            self.budgets.tab(pipe, message.sender, ahead) as tab,
            LiveTurn(self.conversations, message, self.sessions.now, show, ahead, tab.will_read) as live,
        ):
            if len(journal.entries) == 1:
                self.reader.read(channel, message, log)
            self.reader.load(log, agent.context_tokens // 2)
            Turn(journal, ModelCalls(self.models, tab, stop_at), toolbox, briefing, live).run(agent)
