"""From a schedule's timer to a queued message. Every step is safe to repeat."""

from dataclasses import dataclass

from sojourn.chat import session_state
from sojourn.chat.builtin_tools import times
from sojourn.chat.builtin_tools.schedule_store import Schedule, ScheduleStore
from sojourn.chat.messages import Message, MessageStatus
from sojourn.chat.queue import Queue
from sojourn.chat.store import ConversationStore
from sojourn.clock import Clock, Instant
from sojourn.settings import Settings
from sojourn.storage.table import Key


@dataclass(frozen=True)
class Firing:
    settings: Settings
    now: Clock
    schedules: ScheduleStore
    conversations: ConversationStore
    queue: Queue

    def on_timer(self, timer: Key) -> None:
        """After downtime, a schedule fires once for all the times that it missed."""
        schedule, now = self.schedules.of_timer(timer), self.now()
        if schedule is None or schedule.next_at is None:
            return
        if now < schedule.next_at:  # The stream has reported an earlier timer again.
            self.schedules.set_timer(schedule)
            return
        kept_until = session_state.queued_until(now, self.settings)
        message = self.conversations.add(_message(schedule, now), kept_until)
        if message.status == MessageStatus.QUEUED:
            self.queue.send(message)
        self.schedules.advance(schedule, _following(schedule, now), kept_until)


def _message(schedule: Schedule, now: Instant) -> Message:
    """Its id follows from the schedule and its time, so a second attempt finds the first one's message."""
    return Message(
        id=schedule.conversation.message_id(f"schedule {schedule.id} {schedule.next_at}"),
        pipe=schedule.conversation.pipe,
        agent=schedule.agent,
        arrived_at=now,
        text=schedule.prompt,
        sender=schedule.sender,
        address=schedule.address,
        group=schedule.group,
        schedule=schedule.id,
    )


def _following(schedule: Schedule, now: Instant) -> Instant | None:
    at = times.next_time(schedule.cron, schedule.zone, now) if schedule.cron else None
    return at if at and at <= schedule.ends_at else None
