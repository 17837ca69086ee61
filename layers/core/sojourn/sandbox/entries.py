"""What a sandbox writes to its log: tool calls and resets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from sojourn.errors import DataLimit
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.data.changes import Change
from sojourn.sandbox.faults import Fault, Strike
from sojourn.sessions.lifecycle import Entry

if TYPE_CHECKING:
    from sojourn.web import shapes

CALL = "call"
RESET = "reset"


@dataclass(frozen=True)
class CallFailure:
    code: str
    message: str

    def stored(self) -> shapes.Error:
        return {"code": self.code, "message": self.message}

    @classmethod
    def from_stored(cls, stored: shapes.Error) -> Self:
        return cls(stored["code"], stored["message"])


@dataclass(frozen=True, kw_only=True)
class CallEntry:
    tool: str
    arguments: JsonObject
    result: Json = None
    """What the tool returned, even if a fault then kept it from the caller."""
    error: CallFailure | None = None
    refusal: DataLimit | None = None
    """The one cap that a call can meet and still be traced."""
    changes: Sequence[Change] = ()
    duration_ms: float = 0
    fault: Strike | None = None
    canned: bool = False
    """The tool gives a fixed answer, whatever the data."""
    key: str | None = None
    """The digest of the request's Idempotency-Key."""

    def outcome(self) -> shapes.Outcome:
        """What the caller is told."""
        if self.refusal:
            raise self.refusal
        return {"ok": False, "error": self.error.stored()} if self.error else {"ok": True, "result": self.result}

    def stored(self) -> JsonObject:
        members = {
            "tool": self.tool,
            "arguments": self.arguments,
            "changes": self.changes,
            "result": self.result,
            "error": self.error and self.error.stored(),
            "refusal": self.refusal and [self.refusal.detail, self.refusal.remedy],
            "duration_ms": self.duration_ms,
            "fault": self.fault and self.fault.stored(),
            "canned": self.canned or None,
            "key": self.key,
        }
        return {name: value for name, value in members.items() if value is not None}

    @classmethod
    def from_stored(cls, stored: JsonObject) -> Self:
        return cls(
            tool=stored["tool"],
            arguments=stored["arguments"],
            changes=stored["changes"],
            result=stored.get("result"),
            error=CallFailure.from_stored(stored["error"]) if "error" in stored else None,
            refusal=DataLimit(*stored["refusal"]) if "refusal" in stored else None,
            duration_ms=stored["duration_ms"],
            fault=Strike.from_stored(stored["fault"]) if "fault" in stored else None,
            canned=stored.get("canned", False),
            key=stored.get("key"),
        )


@dataclass(frozen=True, kw_only=True)
class ResetEntry:
    label: str | None
    faults: Sequence[Fault] | None
    """None leaves in force the faults that were."""
    key: str | None
    """The digest of the request's Idempotency-Key."""

    def stored(self) -> JsonObject:
        faults = None if self.faults is None else [fault.stored() for fault in self.faults]
        return {"label": self.label, "faults": faults, "key": self.key}

    @classmethod
    def from_stored(cls, stored: JsonObject) -> Self:
        faults = None if stored["faults"] is None else [Fault.from_stored(fault) for fault in stored["faults"]]
        return cls(label=stored["label"], faults=faults, key=stored["key"])


def call_in(entry: Entry) -> CallEntry | None:
    return CallEntry.from_stored(entry.detail) if entry.kind == CALL else None


def reset_in(entry: Entry) -> ResetEntry | None:
    return ResetEntry.from_stored(entry.detail) if entry.kind == RESET else None
