"""The caps on one sandbox."""

from dataclasses import dataclass
from typing import Self

from sojourn.errors import CallLimit, DataLimit, ResetLimit, TraceLimit
from sojourn.settings import Settings


@dataclass(frozen=True)
class Limits:
    """Fixed when the sandbox is made, so that a deploy cannot change the terms of a running test."""

    max_calls: int
    max_resets: int
    max_records: int
    max_data_bytes: int
    max_trace_bytes: int

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        return cls(
            max_calls=settings.max_calls,
            max_resets=settings.max_resets,
            max_records=settings.max_records,
            max_data_bytes=settings.max_data_bytes,
            max_trace_bytes=settings.max_trace_bytes,
        )

    def stored(self) -> dict[str, int]:
        return {
            "max_calls": self.max_calls,
            "max_resets": self.max_resets,
            "max_records": self.max_records,
            "max_data_bytes": self.max_data_bytes,
            "max_trace_bytes": self.max_trace_bytes,
        }

    @classmethod
    def from_stored(cls, stored: dict[str, int]) -> Self:
        return cls(
            max_calls=stored["max_calls"],
            max_resets=stored["max_resets"],
            max_records=stored["max_records"],
            max_data_bytes=stored["max_data_bytes"],
            max_trace_bytes=stored["max_trace_bytes"],
        )

    def check_calls(self, calls: int) -> None:
        if calls > self.max_calls:
            raise CallLimit(
                f"This sandbox has used its limit of {self.max_calls} tool calls, and a reset refills none.",
                "Create a new sandbox, or have the operator raise SOJOURN_MAX_CALLS.",
            )

    def check_resets(self, resets: int) -> None:
        if resets > self.max_resets:
            raise ResetLimit(
                f"This sandbox has used its limit of {self.max_resets} resets.",
                "Create a new sandbox, or have the operator raise SOJOURN_MAX_RESETS.",
            )

    def check_data(self, records: int, data_bytes: int) -> None:
        if records > self.max_records:
            raise DataLimit(
                f"That makes at least {records} records, and a sandbox's limit is {self.max_records}.",
                "Keep fewer records, or have the operator raise SOJOURN_MAX_RECORDS.",
            )
        if data_bytes > self.max_data_bytes:
            raise DataLimit(
                f"That makes at least {data_bytes} bytes of JSON, and a sandbox's limit is {self.max_data_bytes}.",
                "Keep fewer or smaller records, or have the operator raise SOJOURN_MAX_DATA_BYTES.",
            )

    def check_trace(self, trace_bytes: int) -> None:
        if trace_bytes > self.max_trace_bytes:
            raise TraceLimit(
                f"This call would take the trace past its limit of {self.max_trace_bytes} bytes.",
                "Ask for a smaller result, create a new sandbox, or have the operator raise SOJOURN_MAX_TRACE_BYTES.",
            )
