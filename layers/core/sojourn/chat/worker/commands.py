"""What Sojourn answers itself. Each command is safe to repeat."""

from contextlib import suppress

from sojourn.chat import local_time, session_state
from sojourn.chat.approval import OpenQuestion
from sojourn.chat.budget.limits import Budgets
from sojourn.chat.builtin_tools import commands as builtin_commands
from sojourn.chat.builtin_tools.offer import Builtins
from sojourn.chat.config import Config
from sojourn.chat.messages import Command, Conversation, Message, MessageStatus
from sojourn.chat.pipes import Pipe
from sojourn.chat.session_state import Owner, Position
from sojourn.chat.store import ConversationStore
from sojourn.chat.wording import Wording
from sojourn.chat.worker import replies
from sojourn.clock import HOUR, Instant
from sojourn.errors import SessionNotFound
from sojourn.sessions.lifecycle import END, Draft, Entry, Session
from sojourn.sessions.log import Sessions

_REDELIVERY = HOUR  # How long after a message its channel may well deliver it again.


class Commands:
    def __init__(
        self, config: Config, sessions: Sessions, conversations: ConversationStore, budgets: Budgets, builtins: Builtins
    ) -> None:
        self._config = config
        self._sessions = sessions
        self._conversations = conversations
        self._budgets = budgets
        self._builtins = builtins

    def run(self, pipe: Pipe, message: Message, sign: str) -> str:
        """The reply. `sign` is what starts a command on the pipe's channel."""
        wording = pipe.wording
        match message.command:
            case Command.NEW:
                cancelled = self._cancel(self._conversations.question(message.conversation), message, wording)
                self._start_over(message)
                return " ".join(filter(None, [wording.started_over, cancelled]))
            case Command.STOP:
                return self._stop(message, wording)
            case Command.FORGET:
                self._forget(pipe, message)
                return wording.forgotten
            case Command.MEMORY:
                return builtin_commands.memory(self._builtins.memory(message), pipe, sign)
            case Command.SCHEDULES:
                return builtin_commands.schedules(self._builtins.schedules(pipe, message), pipe, sign)
            case Command.AGENTS:
                return self._agents(pipe, message)
            case Command.STATUS:
                return self._status(pipe, message)
            case Command.STRANGER:
                return wording.stranger.format(sender=message.sender)
            case Command.ATTACHMENT:
                return wording.only_a_file
            case _:
                return self._help(pipe, message, sign)

    def _help(self, pipe: Pipe, message: Message, sign: str) -> str:
        agents = self._config.available(pipe, message.sender).values()
        offered = {name for agent in agents for name in agent.builtin_tools}
        more = [line for name, line in pipe.wording.builtin_help.items() if name in offered]
        return "\n".join([pipe.wording.help, *more]).format(default=pipe.default_agent, sign=sign)

    def _agents(self, pipe: Pipe, message: Message) -> str:
        lines = [
            f"- @{agent.id}{f' ({pipe.wording.default})' * (agent.id == pipe.default_agent)}: "
            f"{agent.description or agent.name}"
            for agent in self._config.available(pipe, message.sender).values()
        ]
        return "\n".join([pipe.wording.agents, *lines])

    def _status(self, pipe: Pipe, message: Message) -> str:
        lines = [
            pipe.wording.session.format(agent=Owner.of(found).agent, until=local_time.shown(pipe, found.deadline.at))
            for found in session_state.existing(self._sessions, self._conversations.sessions_of(message.conversation))
            if not found.is_over(self._sessions.now())
        ]
        standing = self._budgets.standing(pipe, message.sender)
        working = pipe.wording.working if self._conversations.under_way(message.conversation) else None
        return "\n".join(filter(None, [working, *(lines or [pipe.wording.no_session]), standing]))

    def _stop(self, message: Message, wording: Wording) -> str:
        """Each message that it stops gets a reply of its own, which says what had been done."""
        question = self._conversations.question(message.conversation)
        is_meant = question and (question.asked_at <= message.arrived_at or question.message_id in message.stops)
        cancelled = self._cancel(question if is_meant else None, message, wording)
        stopping = wording.stopping if message.stops else None
        return " ".join(filter(None, [stopping, cancelled])) or wording.nothing_to_stop

    def _cancel(self, question: OpenQuestion | None, message: Message, wording: Wording) -> str | None:
        """What to say of the calls that waited for a yes."""
        if question is None:
            return None
        self._conversations.drop_question(message.conversation)
        return replies.not_run(question.tools, wording)

    def _start_over(self, message: Message) -> None:
        def end(session: Session, now: Instant) -> Draft | Entry:
            if session.tail and session.is_closed:
                return session.tail
            return Draft(END, idle_expires_at=min(now, session.deadline.at))

        for session_id in self._conversations.sessions_of(message.conversation):
            with suppress(SessionNotFound):
                self._sessions.commit(session_id, end)

    def _forget(self, pipe: Pipe, message: Message) -> None:
        schedules = self._builtins.schedules(pipe, message)
        schedules.erase()  # First, so that none starts a new session meanwhile.
        listed = self._conversations.listed_sessions(message.pipe, message.sender)
        chats = self._conversations.listed_chats(message.pipe, message.sender)
        for conversation in {message.conversation, *listed.values(), *chats}:
            self._erase_settled(conversation)
        for session_id in listed:
            self._erase_session(pipe, session_id)
        # Last, since a turn in another chat could add to these until now.
        schedules.erase()
        self._builtins.memory(message).erase()

    def _erase_settled(self, conversation: Conversation) -> None:
        settled = [one for one in self._conversations.messages(conversation) if one.status != MessageStatus.QUEUED]
        recent_from = self._sessions.now() - _REDELIVERY
        self._conversations.remove(one for one in settled if one.arrived_at <= recent_from)
        for one in settled:
            if one.arrived_at > recent_from:
                self._keep_only_id(one)

    def _erase_session(self, pipe: Pipe, session_id: str) -> None:
        def end_last_turn(session: Session) -> None:
            """Before the delete, which leaves no sign of that turn. Safe to repeat."""
            if session.tail is None:
                return
            position = Position.of(session)
            if position.is_open:  # A retry would begin it anew, and repeat its calls.
                self._conversations.stop(pipe.id, [position.message_id], self._sessions.now())
                return
            last = self._conversations.get(pipe.id, position.message_id)
            if last and last.status == MessageStatus.QUEUED:
                self._keep_only_id(last)  # Its reply is not yet recorded, and would outlive the session.

        with suppress(SessionNotFound):
            self._sessions.delete(session_id, before=end_last_turn)
        # Cleanup would do both in a moment, but the sender is about to be told that it is done.
        self._sessions.store.remove_header(session_id)
        self._sessions.store.remove_rest(session_id)

    def _keep_only_id(self, message: Message) -> None:
        """Or a late redelivery would be answered a second time."""
        self._conversations.replace(message.erased(), message.arrived_at + _REDELIVERY)
