"""A scenario: starting data drawn from a seed, and the tools that work on it."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, datetime
from random import Random
from typing import TypeVar

from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.create.record_ids import Keys
from sojourn.sandbox.data.records import Records
from sojourn.sandbox.tools.function import FunctionTool, Tool

F = TypeVar("F", bound=Callable[..., Json])


@dataclass(frozen=True)
class Task:
    """Something for an agent to do, and how to tell whether it did."""

    prompt: str
    """The user's first message."""
    _: KW_ONLY
    checks: list[JsonObject]
    """On the calls and the data."""
    reference: list[JsonObject] = field(default_factory=list)
    """Calls, as `{name, arguments}`, that pass the checks."""
    mistake: list[JsonObject] = field(default_factory=list)
    """Plausible calls that fail them."""
    user: JsonObject | None = None
    """The user's later messages, as in an eval's suite."""
    answer_checks: list[JsonObject] = field(default_factory=list)
    """On what the agent says, which only an eval can see."""
    answer: str = ""
    """Words that pass those."""


@dataclass(frozen=True)
class Scenario:
    description: str
    """What an agent is told about this world when it connects."""
    _: KW_ONLY
    data: Callable[[Random], Mapping[str, Json]] | None = None
    """Makes the collections. All its randomness must come from its argument."""
    keys: Keys = field(default_factory=dict)
    starts_at: datetime = datetime(2026, 6, 15, 9, tzinfo=UTC)
    """What `Records.now` says before the first write."""
    tools: dict[str, Tool] = field(default_factory=dict)
    tasks: dict[str, Callable[[Records], Task]] = field(default_factory=dict)

    def task(self, function: Callable[[Records], Task]) -> Callable[[Records], Task]:
        """Offer a task under the function's name. It gets the starting data, and so can hold for any seed."""
        self.tasks[function.__name__] = function
        return function

    def tool(self, *, read_only: bool = False) -> Callable[[F], F]:
        """Offer a typed function, whose first parameter is the `Records`, as a tool."""

        def add(function: F) -> F:
            self.tools[function.__name__] = FunctionTool(function, read_only=read_only)
            return function

        return add
