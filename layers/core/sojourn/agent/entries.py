"""What a turn writes into its session's log.

These classes are the stored form: a member that is renamed or removed here breaks stored sessions. A member that was
never set is not stored.

A step's id says where in the turn it belongs. `2` is the agent's second model call, `2.1` the first tool call that
this asked for, and, if that is a delegation, `2.1.1` the specialist's first model call.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from sojourn.agent.models.types import Reasoning, ToolCall
from sojourn.errors import Failure
from sojourn.jsontext import JsonObject

_PRIVATE = {"forget", "overflowed", "reasoning"}


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class TurnEntry(_Stored):
    kind: ClassVar[str]

    def stored(self) -> JsonObject:
        return self.model_dump(exclude_unset=True)

    def shown(self) -> JsonObject:
        """For the trace."""
        return self.model_dump(exclude_unset=True, exclude=_PRIVATE)


class UserMessage(TurnEntry):
    """Begins a turn."""

    kind = "message"

    text: str
    scheduled: bool = False
    """A reminder or a schedule sent it."""


class KeptFile(_Stored):
    id: str
    name: str
    media_type: str
    size: int


class Material(TurnEntry):
    """What the user's message points at and carries, if anything. It follows that message."""

    kind = "material"

    text: str
    files: tuple[KeptFile, ...]
    notice: str
    """What the user is told was not read."""


class Approval(TurnEntry):
    """The user's yes or no to the questions at which the turn came to rest."""

    kind = "approval"

    text: str
    approved: bool


class RequestedCall(_Stored):
    id: str
    name: str
    arguments: JsonObject | str


class ModelOutcome(TurnEntry):
    """What a model answered, or why it did not."""

    agent: str
    model: str
    duration_ms: float
    text: str = ""
    tool_calls: tuple[RequestedCall, ...] = ()
    usage: dict[str, int] | None = None
    cut_short: bool = False
    reasoning: Reasoning | None = None
    tools_left_out: tuple[str, ...] = ()
    """Those that the provider refused to be offered."""
    error: Failure | None = None
    reason: str | None = None
    """The provider's own words for the error, or for why the answer was cut short."""
    forget: bool = False
    """The provider rejected what it was sent."""
    overflowed: bool = False
    """It did so because that was too long."""


class Summary(ModelOutcome):
    """Its text stands for the turns up to the entry `through`."""

    kind = "summary"

    through: int
    is_first: bool


class Step(TurnEntry):
    step: str = ""
    """Blank only as format 2 stored it; see `numbered`."""
    agent: str
    depth: int
    """How many delegations lie between the user's agent and this one."""

    def is_within(self, step: str) -> bool:
        return self.step == step or self.step.startswith(f"{step}.")


class ModelCall(ModelOutcome, Step):
    kind = "model_call"

    outage: Failure | None = None
    """Why some of the agent's tools were not on offer."""

    @property
    def ends_turn(self) -> bool:
        return not (self.depth or self.error or self.tool_calls)

    def steps(self) -> "list[ToolStep]":
        """The calls that it asks for."""
        return [
            ToolStep(
                step=f"{self.step}.{place}",
                agent=self.agent,
                depth=self.depth,
                call_id=call.id,
                tool=call.name,
                arguments=call.arguments,
            )
            for place, call in enumerate(self.tool_calls, 1)
        ]


class ToolStep(Step):
    call_id: str
    tool: str
    arguments: JsonObject | str

    def as_asked(self) -> ToolCall:
        return ToolCall(self.call_id, self.tool, self.arguments)


class Question(ToolStep):
    """This call waits for the user's approval."""

    kind = "question"

    text: str
    """What the agent said beside the call."""
    server: int | None = None


class ToolStarted(ToolStep):
    """Written before the call, so that one which is interrupted is never repeated."""

    kind = "tool_started"

    server: int | None = None
    """Its place among the agent's tool servers."""


class ToolResult(ToolStep):
    kind = "tool_call"

    ok: bool
    result: str


class Delegation(ToolResult):
    kind = "delegation"

    to: str


class TurnFailure(TurnEntry):
    kind = "failure"

    error: Failure
    reason: str | None = None
    """What the provider or the tool server said."""
    forget: bool
    """Keep the turn out of the agent's later context."""


_KINDS: dict[str, type[TurnEntry]] = {
    entry.kind: entry
    for entry in (
        UserMessage,
        Material,
        Approval,
        Summary,
        ModelCall,
        Question,
        ToolStarted,
        ToolResult,
        Delegation,
        TurnFailure,
    )
}


def read(kind: str, stored: JsonObject) -> TurnEntry:
    return _KINDS[kind].model_validate(stored)


def numbered(turn: Iterable[TurnEntry]) -> Iterator[TurnEntry]:
    """Give ids to the steps that format 2 stored without. It took one step at a time, so their order tells."""
    model_calls: Counter[str] = Counter()
    at_work: dict[int, tuple[str, int]] = {}  # By depth: the last model call, and which of its tool calls is next.
    for entry in turn:
        if not isinstance(entry, Step) or entry.step:
            yield entry
            continue
        if isinstance(entry, ModelCall):
            within = "{}.{}.".format(*at_work[entry.depth - 1]) if entry.depth else ""
            model_calls[within] += 1
            step = f"{within}{model_calls[within]}"
            at_work[entry.depth] = step, 1
        else:
            asked_in, number = at_work[entry.depth]
            step = f"{asked_in}.{number}"
            if isinstance(entry, ToolResult):
                at_work[entry.depth] = asked_in, number + 1
        yield entry.model_copy(update={"step": step})
