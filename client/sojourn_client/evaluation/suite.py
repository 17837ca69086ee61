"""The suite file."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveInt, model_validator

from sojourn.agent.config import ModelChoice
from sojourn.config_fields import ANY_CASE, matching
from sojourn.jsontext import JsonObject
from sojourn.yamlfile import Loaded, Section
from sojourn_client import documents
from sojourn_client.documents import SandboxOptions

DEFAULT_MAX_CALLS = 100

_AS_TEXT = BeforeValidator(lambda value: json.dumps(value) if isinstance(value, int | float) else value)
Word = Annotated[str, _AS_TEXT]
Text = Annotated[str, Field(min_length=1), _AS_TEXT]
Name = Annotated[str, Field(min_length=1, max_length=80), _AS_TEXT]
Command = Annotated[
    list[Word],
    Field(min_length=1),
    BeforeValidator(lambda value: shlex.split(value) if isinstance(value, str) else value),
]


class Price(Section):
    """US dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached_input: NonNegativeFloat | None = None


class Variant(Section):
    id: Name
    command: Command | None = None
    agent: Text | None = None
    model: ModelChoice | None = None
    system: Text | None = None
    env: dict[Annotated[str, matching(r"\w+", "should be the name of a variable")], Word] = Field(default_factory=dict)
    price: Price | None = None
    direct: bool = False

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.command) == bool(self.agent or self.model):
            raise ValueError("needs either `command` or `agent`, or else a `model`")
        if self.command and self.system:
            raise ValueError("takes `system` only with a model")
        return self


class UserPart(Section):
    """What the user does after the first message."""

    script: list[Text] | None = None
    instructions: Text | None = None
    system: Text | None = None
    """The whole system prompt of the user's model, where `instructions` are put into ours."""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if [self.script, self.instructions, self.system].count(None) != 2:
            raise ValueError("needs one of `script`, `instructions` and `system`")
        return self

    @property
    def needs_model(self) -> bool:
        return self.script is None


class TaskEntry(Section):
    """With the id of one of the scenario's tasks, what is left out is that task's."""

    id: Name
    prompt: Text | None = None
    user: UserPart | None = None
    faults: list[JsonObject] | None = None
    checks: Annotated[list[JsonObject], Field(min_length=1)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _may_be_the_id_alone(cls, value: Any) -> Any:
        return {"id": value} if isinstance(value, str | int) else value


class SuiteSandbox(SandboxOptions):
    tau2: Annotated[str, ANY_CASE, matching(r"[\w-]{1,40}", "should be the name of a domain")] | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.tau2 and (self.scenario or self.data or self.files or self.tools):
            raise ValueError("takes no other scenario, data or tools beside `tau2`")
        return self


class Suite(Section):
    sandbox: SuiteSandbox = SuiteSandbox(seed=1)
    policy: Text | None = None
    tasks: Annotated[list[TaskEntry], Field(min_length=1)] | None = None
    variants: Annotated[list[Variant], Field(min_length=1)]
    user_model: ModelChoice | None = None
    judge_model: ModelChoice | None = None
    trials: Annotated[int, Field(ge=1, le=100)] = 4
    parallel: Annotated[int, Field(ge=1, le=64)] = 4
    timeout_seconds: Annotated[float, Field(gt=0, le=7000)] = 300
    max_calls: PositiveInt | None = None
    max_turns: PositiveInt = 50
    min_pass_rate: Annotated[float, Field(ge=0, le=1)] | None = None


def load(path: Path) -> Loaded[Suite]:
    loaded = documents.read(path, Suite)
    for member in ("variants", "tasks"):
        ids = [found.id for found in getattr(loaded.value, member) or ()]
        for index, name in enumerate(ids):
            if name in ids[:index]:
                raise loaded.error((member, index, "id"), f"is {name!r}, like an earlier one.")
    return loaded
