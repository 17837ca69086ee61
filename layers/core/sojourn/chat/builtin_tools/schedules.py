"""Setting, listing and cancelling a sender's reminders and schedules."""

import secrets
from dataclasses import dataclass

from sojourn import jsontext
from sojourn.chat.builtin_tools import times
from sojourn.chat.builtin_tools.schedule_store import Schedule, ScheduleStore
from sojourn.chat.builtin_tools.server import BuiltinServer, BuiltinTool
from sojourn.chat.messages import Message
from sojourn.clock import Clock, Instant
from sojourn.errors import ToolError

MAX_SCHEDULES = 20
"""For one sender on one pipe, reminders included."""
MAX_PROMPT_LENGTH = 2000

_PROMPT = (
    "What you will be told at that time, such as 'Remind me to call the dentist'. "
    "You may have nothing else of this conversation by then."
)


@dataclass(frozen=True)
class Schedules:
    """As seen from one message's chat: in private all of the sender's, and in a group only those set there."""

    store: ScheduleStore
    now: Clock
    message: Message
    zone: str

    def pending(self) -> list[Schedule]:
        """The soonest first."""
        found = (one for one in self._all() if one.next_at and self.message.may_show(one.group))
        return sorted(found, key=lambda one: one.next_at or 0)

    def remind(self, prompt: str, fire_at: str) -> Schedule:
        at = times.reminder_time(fire_at, self.zone, self.now())
        return self._add(prompt, None, at, ends_at=at)

    def repeat(self, prompt: str, cron: str) -> Schedule:
        now = self.now()
        cron = times.checked_cron(cron, self.zone, now)
        return self._add(prompt, cron, times.next_time(cron, self.zone, now), ends_at=now + times.HORIZON)

    def cancel(self, schedule_id: str) -> bool:
        """One, or with `all` every one that can be seen from here. Returns whether there was any."""
        gone = [
            one for one in self._all() if schedule_id.lower() in (one.id, "all") and self.message.may_show(one.group)
        ]
        self.store.remove(gone)
        return bool(gone)

    def erase(self) -> None:
        self.store.remove(self._all())

    def _all(self) -> list[Schedule]:
        return self.store.of_sender(self.message.pipe, self.message.sender)

    def _add(self, prompt: str, cron: str | None, at: Instant | None, ends_at: Instant) -> Schedule:
        if len(prompt) > MAX_PROMPT_LENGTH:
            raise ToolError(f"`prompt` has at most {MAX_PROMPT_LENGTH} characters.")
        if sum(one.next_at is not None for one in self._all()) >= MAX_SCHEDULES:
            raise ToolError(
                f"The user has {MAX_SCHEDULES} reminders and schedules, which is the limit. Cancel one first."
            )
        message = self.message
        schedule = Schedule(
            id=f"s{secrets.token_hex(3)}",
            conversation=message.conversation,
            sender=message.sender,
            agent=message.agent,
            address=message.address,
            group=message.group,
            prompt=prompt,
            cron=cron,
            zone=self.zone,
            next_at=at,
            ends_at=ends_at,
        )
        self.store.add(schedule)
        return schedule


def tools(schedules: Schedules, *, may_set: bool) -> BuiltinServer:
    def cancel(schedule_id: str) -> str:
        if schedule_id.lower() == "all" or not schedules.cancel(schedule_id):
            raise ToolError("Nothing has that id. list_schedules gives the ids.")
        return "Cancelled."

    setting = {
        "set_reminder": BuiltinTool(
            "Have yourself prompted once, at a later time. Your answer then goes to the user in this chat.",
            {
                "prompt": _PROMPT,
                "fire_at": f"A time in {schedules.zone}, as YYYY-MM-DDTHH:MM. Or a wait: PT20M is in 20 minutes.",
            },
            lambda prompt, fire_at: f"Set. {_described(schedules.remind(prompt, fire_at))}",
        ),
        "set_schedule": BuiltinTool(
            "Have yourself prompted again and again, for a year. Each answer goes to the user in this chat.",
            {
                "prompt": _PROMPT,
                "cron": f"Minute, hour, day, month, weekday in {schedules.zone}: '30 8 * * 1-5' is weekdays at 8:30.",
            },
            lambda prompt, cron: f"Set. {_described(schedules.repeat(prompt, cron))}",
        ),
    }
    keeping = {
        "list_schedules": BuiltinTool(
            "List the user's reminders and schedules.",
            {},
            lambda: "\n".join(map(_described, schedules.pending())) or "There are none.",
            is_read_only=True,
        ),
        "cancel_schedule": BuiltinTool("Cancel a reminder or a schedule.", {"id": "Its id."}, cancel),
    }
    return BuiltinServer(setting | keeping if may_set else keeping)


def _described(schedule: Schedule) -> str:
    when = times.local(schedule.next_at or 0, schedule.zone)
    when = f"`{schedule.cron}`, next on {when}" if schedule.cron else f"on {when}"
    return f"{schedule.id}: {jsontext.dump(schedule.prompt).decode()} {when}."
