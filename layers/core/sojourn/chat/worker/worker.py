"""Taking a queued message to its one answer, or its one clear failure, and that to its sender."""

import time
from dataclasses import dataclass, replace

from sojourn import logs
from sojourn.agent.models.types import clipped
from sojourn.chat import approval
from sojourn.chat.builtin_tools.schedule_store import ScheduleStore
from sojourn.chat.channels import Channels
from sojourn.chat.channels.base import SEND_SECONDS
from sojourn.chat.channels.signs import Signs
from sojourn.chat.config import Config
from sojourn.chat.files import FileStore
from sojourn.chat.material import MAX_FILES, UNKNOWN_ORIGIN, AttachedFile
from sojourn.chat.messages import Command, Message, MessageStatus
from sojourn.chat.pipes import Pipe
from sojourn.chat.queue import Job
from sojourn.chat.store import ConversationStore
from sojourn.chat.wording import ENGLISH
from sojourn.chat.worker import pieces, reading
from sojourn.chat.worker.commands import Commands
from sojourn.chat.worker.outbox import Outbox
from sojourn.chat.worker.replies import failed
from sojourn.chat.worker.run_turn import TurnAttempt, TurnRunner
from sojourn.clock import DAY, SECOND, Clock, Instant
from sojourn.errors import Failure, TurnFailed
from sojourn.settings import Settings
from sojourn.storage.read_ahead import ReadAhead

_RESERVE_SECONDS = 5  # Of the function's time, for recording a failure.
_ROOMY_ANSWER_BYTES = 200_000
_STUCK = "This message could not be answered, despite several attempts."


@dataclass(frozen=True)
class Worker:
    config: Config
    settings: Settings
    now: Clock
    conversations: ConversationStore
    turns: TurnRunner
    commands: Commands
    channels: Channels
    outbox: Outbox
    schedules: ScheduleStore
    files: FileStore

    def handle(self, job: Job, *, seconds_left: float) -> None:
        """If this raises, the queue delivers the message again, and the turn or the delivery resumes."""
        stop_at = time.monotonic() + seconds_left
        ahead = self.turns.read_ahead(job)
        message, pipe = self.conversations.get(job.pipe, job.message_id, ahead), self.config.pipes.get(job.pipe)
        if message is None:
            return
        last_time = None
        if message.schedule and message.status == MessageStatus.QUEUED:
            schedule = self.schedules.get(message.pipe, message.sender, message.schedule)
            if schedule is None or not (pipe and self.config.reaches(pipe, message.sender, message.agent)):
                self.schedules.remove([schedule] if schedule else [])
                self.conversations.settle(message.erased(), self._kept_until(message))
                return  # It was cancelled meanwhile, or its sender is no longer let in.
            last_time = schedule if schedule.cron is None or schedule.next_at is None else None
        # SQS forgets a duplicate after five minutes; the table does not.
        is_open = message.status == MessageStatus.QUEUED
        signs = Signs(message.draft)
        if pipe and is_open and message.address and not message.command:
            signs = self.channels.of(pipe).signs(message)
        signs.begin()
        try:
            if is_open:
                reserve = _RESERVE_SECONDS + (SEND_SECONDS if message.address else 0)
                outcome = self._outcome(
                    pipe, message, job, TurnAttempt(stop_at - reserve, ahead, signs, job.attempt > 1)
                )
                self.files.remove_uploads(message)
                if _is_personal_without_session(outcome):
                    self.conversations.list_chat(outcome, self._kept_until(outcome))
                message = self._as_settled(pipe, replace(outcome, draft=signs.draft))
                if not self.conversations.settle(message, self._kept_until(message)):
                    return
            if last_time:
                self.schedules.remove([last_time])
            if pipe and message.address:
                self.outbox.deliver(self.channels.of(pipe), message, stop_at)
        finally:
            signs.end()

    def _outcome(self, pipe: Pipe | None, message: Message, job: Job, attempt: TurnAttempt) -> Message:
        if pipe is None:
            return failed(message, Failure("agent_removed", "This pipe has been removed."), ENGLISH)
        channel = self.channels.of(pipe)
        try:
            if message.command:
                reply = self.commands.run(pipe, message, channel.command_sign)
                return replace(message, status=MessageStatus.ANSWERED, answer=reply)
            if pieces.is_in_pieces(self.conversations, message, attempt.ahead):
                message = pieces.whole(self.conversations, message, self.now)
                attempt = replace(attempt, ahead=ReadAhead())  # What was read before the wait may be out of date.
            if reply := reading.answer_to_unreadable(message, pipe.wording):
                return replace(message, status=MessageStatus.ANSWERED, answer=reply)
            # Whatever killed the earlier attempts must not kill the one that says so.
            give_up = _stuck(TimeoutError()) if job.is_last_attempt else None
            return self.turns.answer(channel, message, attempt, give_up)
        except TurnFailed as failure:
            return failed(message, failure.error, pipe.wording)
        except Exception as error:
            if not job.is_last_attempt:
                raise
            return failed(message, _stuck(error), pipe.wording)

    def _as_settled(self, pipe: Pipe | None, message: Message) -> Message:
        """Without what only its turn needed."""
        must_be_sent = pipe and message.address and not self.channels.of(pipe).can_fetch
        delivered_at = None if must_be_sent or approval.must_be_fetched(message) else self.now()
        message = replace(_as_kept(message), quoted=(), origin=UNKNOWN_ORIGIN, piece=None, joined=())
        return replace(message, sender="", progress=None, delivered_at=delivered_at)

    def _kept_until(self, message: Message) -> Instant:
        retention, longest = self.settings.retention_seconds * SECOND, self.settings.chat_max_seconds * SECOND
        if message.session_id:  # It goes with its session; this is the backstop.
            return self.now() + longest + retention + DAY
        return self.now() + (longest if message.command == Command.STRANGER else retention)


def _is_personal_without_session(message: Message) -> bool:
    """/forget finds a sender's other chats by their sessions, and must find this one too."""
    is_personal = message.command in (None, Command.MEMORY, Command.SCHEDULES)
    return is_personal and message.status == MessageStatus.ANSWERED and not message.session_id


def _as_kept(message: Message) -> Message:
    """The sender's text and file names stay for the transcript: only where /forget finds them, and as there is room."""
    if message.status == MessageStatus.FAILED and not message.session_id:
        return replace(message, text="", attachments=())
    text = message.text if len(message.answer.encode()) < _ROOMY_ANSWER_BYTES else clipped(message.text, 500)
    return replace(
        message, text=text, attachments=[AttachedFile(file.name) for file in message.attachments[:MAX_FILES]]
    )


def _stuck(error: Exception) -> Failure:
    return Failure("stuck", _STUCK, reference=logs.report("A message is on its last attempt", error))
