"""Which built-in tools a turn's agents get, and what they are told of their memory."""

from collections.abc import Iterable
from dataclasses import dataclass

from sojourn.agent.config import Agent
from sojourn.agent.tools.server import Server
from sojourn.chat.builtin_tools import memory, schedules
from sojourn.chat.builtin_tools.memory import Memory
from sojourn.chat.builtin_tools.schedule_store import ScheduleStore
from sojourn.chat.builtin_tools.schedules import Schedules
from sojourn.chat.messages import Message
from sojourn.chat.pipes import Pipe
from sojourn.clock import Clock
from sojourn.storage.table import Table


@dataclass(frozen=True)
class Builtins:
    table: Table
    now: Clock

    def memory(self, message: Message) -> Memory:
        return Memory(self.table, self.now, message)

    def schedules(self, pipe: Pipe, message: Message) -> Schedules:
        return Schedules(ScheduleStore(self.table), self.now, message, pipe.timezone)

    def server(self, name: str, pipe: Pipe, message: Message, *, is_scheduled: bool) -> Server:
        """A scheduled turn cannot schedule more."""
        if name == "memory":
            return memory.tools(self.memory(message))
        return schedules.tools(self.schedules(pipe, message), may_set=not is_scheduled)

    def notes(self, agents: Iterable[Agent], message: Message) -> dict[str, str]:
        """By agent, what ends its system prompt. Where none has memory, nothing is read."""
        remembering = [agent.id for agent in agents if "memory" in agent.builtin_tools]
        return dict.fromkeys(remembering, self.memory(message).for_the_prompt()) if remembering else {}
