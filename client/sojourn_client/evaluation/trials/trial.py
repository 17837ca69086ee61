"""The record of a trial. These classes are the form in which trials are saved and given in `results.json`."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field

from sojourn.jsontext import Json, JsonObject
from sojourn.validation import UNKNOWN_TOOL
from sojourn.web import shapes
from sojourn_client.evaluation.usage import Usage

TrialOutcome = Literal["passed", "failed", "error"]


class Saved(BaseModel):
    model_config = ConfigDict(frozen=True)


class Utterance(Saved):
    kind: Literal["user", "agent"]
    text: str


class ToolUse(Saved):
    kind: Literal["call"] = "call"
    tool: str
    arguments: JsonObject | str
    result: Json = None
    error: str | None = None
    changes: list[shapes.RecordChange] = Field(default_factory=list)
    fault: bool = False
    traced: bool = True
    """False for a call that the agent's own loop turned down, so that the sandbox never saw it."""

    @property
    def reached_a_tool(self) -> bool:
        """A made-up name has no effect, and may be one that fits in no address, such as `orders/get`."""
        return self.traced and not (self.error or "").startswith(f"{UNKNOWN_TOOL}:")


TrialSteps = list[Annotated[Utterance | ToolUse, Field(discriminator="kind")]]


class Grade(Saved):
    """The result of one check, in words."""

    passed: bool
    expected: str
    actual: str
    """Its first line says what happened, and the others give the details."""
    judged_by: str | None = None
    """The model whose opinion this is."""
    broken: bool = False
    """The check itself failed, and so says nothing about the agent."""

    @property
    def summary(self) -> str:
        return f"Expected {self.expected.splitlines()[0]}. {self.actual.splitlines()[0]}"


class Origin(Saved):
    """What a trial was run and graded under, so that a saved one is reused only where it still holds."""

    seed: int | str = 0
    request: str = ""
    setup: str = ""
    checks: str = ""


class Trial(Saved):
    variant: str
    task: str
    number: int
    origin: Origin = Origin()
    failure: str | None = None
    """The agent's own: it crashed, or passed a limit."""
    trouble: str | None = None
    """Not the agent's: a cap or an outage."""
    seconds: float = 0
    transcript: TrialSteps = Field(default_factory=list)
    log: str = ""
    """What a command wrote to standard error."""
    results: list[Grade] = Field(default_factory=list)
    diff: list[shapes.RecordChange] = Field(default_factory=list)
    usage: Usage | None = None
    user_usage: Usage | None = None
    judge_usage: Usage | None = None

    @property
    def key(self) -> tuple[str, str, int]:
        return self.variant, self.task, self.number

    @property
    def title(self) -> str:
        return f"{self.variant}: {self.task} #{self.number}"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def outcome(self) -> TrialOutcome:
        """An error counts neither for the agent nor against it."""
        if self.trouble:
            return "error"
        if self.failure or any(not (result.passed or result.broken) for result in self.results):
            return "failed"
        return "passed" if self.results and all(result.passed for result in self.results) else "error"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reason(self) -> str | None:
        unmet = sorted((result for result in self.results if not result.passed), key=lambda result: result.broken)
        return self.trouble or self.failure or (unmet[0].summary if unmet else None)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def calls(self) -> int:
        return sum(isinstance(step, ToolUse) for step in self.transcript)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def output(self) -> str:
        """The agent's last message."""
        return next((step.text for step in reversed(self.transcript) if step.kind == "agent"), "")
