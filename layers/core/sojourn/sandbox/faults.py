"""Errors, delays and lost results on purpose, the same in every run."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import TYPE_CHECKING, Annotated, Self, cast

from pydantic import Field, model_validator

from sojourn import jsontext
from sojourn.errors import InvalidRequest
from sojourn.validation import Input, unknown_tool

if TYPE_CHECKING:
    from sojourn.web import shapes

MAX_DELAY_MS = 10_000

_PHRASES = {status.value: status.phrase for status in HTTPStatus}


@dataclass(frozen=True)
class Strike:
    """What faults do to one call."""

    error: str | None = None
    lose_result: bool = False
    delay_ms: int = 0
    status: int | None = None
    """Of the error, for a call that came under `api_url`."""

    def stored(self) -> shapes.FaultEffect:
        stored: shapes.FaultEffect = {}
        if self.error:
            stored["error"] = self.error
        if self.lose_result:
            stored["lose_result"] = True
        if self.delay_ms:
            stored["delay_ms"] = self.delay_ms
        if self.status:
            stored["status"] = self.status
        return stored

    @classmethod
    def from_stored(cls, stored: shapes.FaultEffect) -> Self:
        return cls(
            stored.get("error"),
            stored.get("lose_result", False),
            stored.get("delay_ms", 0),
            stored.get("status"),
        )


class Fault(Input):
    tool: str
    on_call: Annotated[int, Field(ge=1)] | None = None
    rate: Annotated[float, Field(ge=0, le=1)] | None = None
    error: Annotated[str, Field(min_length=1, max_length=500)] | None = None
    status: Annotated[int, Field(ge=400, le=599)] | None = None
    lose_result: bool = False
    delay_ms: Annotated[int, Field(ge=1, le=MAX_DELAY_MS)] | None = None

    @model_validator(mode="after")
    def _is_one_fault(self) -> Self:
        if self.on_call is not None and self.rate is not None:
            raise ValueError("takes `on_call` or `rate`, not both")
        if self.error and self.lose_result:
            raise ValueError("takes `error` or `lose_result`, not both")
        if not (self.error or self.status or self.lose_result or self.delay_ms):
            raise ValueError("needs `error`, `status`, `lose_result` or `delay_ms`")
        return self

    @property
    def message(self) -> str | None:
        """A `status` alone is an error too. Beside `lose_result`, it is how the loss is reported."""
        if self.error or self.lose_result or not self.status:
            return self.error
        return f"HTTP {self.status}: {_PHRASES.get(self.status, 'Error')}."

    def stored(self) -> shapes.PlannedFault:
        effect = Strike(self.error, self.lose_result, self.delay_ms or 0, self.status)
        stored = cast("shapes.PlannedFault", {"tool": self.tool, **effect.stored()})
        if self.on_call is not None:
            stored["on_call"] = self.on_call
        if self.rate is not None:
            stored["rate"] = self.rate
        return stored

    @classmethod
    def from_stored(cls, stored: shapes.PlannedFault) -> Self:
        """It was validated when it came in, and a cold tool call should not have to build the validator."""
        return cls.model_construct(
            tool=stored["tool"],
            on_call=stored.get("on_call"),
            rate=stored.get("rate"),
            error=stored.get("error"),
            status=stored.get("status"),
            lose_result=stored.get("lose_result", False),
            delay_ms=stored.get("delay_ms"),
        )


Faults = Annotated[list[Fault], Field(max_length=20)]


def check_tools(faults: Sequence[Fault], tools: Collection[str]) -> None:
    """A fault that could never strike would make a test pass for the wrong reason."""
    for index, fault in enumerate(faults):
        if fault.tool not in tools:
            detail = f"`faults.{index}.tool`: {unknown_tool(fault.tool, tools).message}"
            raise InvalidRequest(detail, "Name one of the sandbox's tools.")


def strike(faults: Sequence[Fault], tool: str, nth: int, seed: int | str) -> Strike | None:
    """What happens to the run's nth call of this tool: the first error or loss that applies, and the longest delay."""
    striking = [
        fault
        for index, fault in enumerate(faults)
        if fault.tool == tool and fault.on_call in (None, nth)
        if fault.rate is None or int(jsontext.digest(seed, index, tool, nth), 16) < fault.rate * 2**128
    ]
    if not striking:
        return None
    first = next((fault for fault in striking if fault.message or fault.lose_result), striking[0])
    return Strike(first.message, first.lose_result, max(fault.delay_ms or 0 for fault in striking), first.status)
