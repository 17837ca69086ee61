"""One tool call, from its arguments to the entry that records it."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

from sojourn import jsontext, logs
from sojourn.clock import Instant
from sojourn.errors import DataLimit, Refusal, StorageError, TooLarge, ToolError
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox import faults
from sojourn.sandbox.data.records import Records
from sojourn.sandbox.entries import CALL, CallEntry, CallFailure
from sojourn.sandbox.faults import Strike
from sojourn.sandbox.model import SandboxSession
from sojourn.sandbox.tools.function import Tool
from sojourn.sessions.lifecycle import Draft
from sojourn.validation import unknown_tool

MAX_NAME_LENGTH = 128
MAX_ARGUMENT_BYTES = 128 * 1024
MAX_RESULT_BYTES = 256 * 1024

_TIMED_OUT = CallFailure("timeout", "The call timed out. It may or may not have been applied.")


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: JsonObject
    masked: JsonObject | None = None
    """The arguments without the caller's credentials, where they may hold any."""

    @property
    def traced_arguments(self) -> JsonObject:
        return self.arguments if self.masked is None else self.masked

    def __post_init__(self) -> None:
        if len(self.tool) > MAX_NAME_LENGTH:
            raise TooLarge(f"The tool's name is longer than {MAX_NAME_LENGTH} characters.", "Use a listed tool.")
        jsontext.check_depth(self.arguments, "The argument")
        if len(jsontext.dump(self.arguments)) > MAX_ARGUMENT_BYTES:
            raise TooLarge(
                f"The arguments are larger than the limit of {MAX_ARGUMENT_BYTES:,} bytes.", "Send less in one call."
            )

    def run(self, tools: Mapping[str, Tool], records: Records) -> Json:
        if self.tool not in tools:
            raise unknown_tool(self.tool, tools)
        try:
            result = tools[self.tool].run(records, self.arguments)
        except (ToolError, Refusal, StorageError):
            raise
        except Exception as error:  # A bug in a scenario's code: the call is traced, like any that fails.
            reference = logs.report("A tool crashed", error, tool=self.tool)
            raise ToolError(f"The tool crashed and changed nothing (reference {reference}).", code="crashed") from None
        if len(jsontext.dump(result)) > MAX_RESULT_BYTES:
            raise TooLarge(
                f"The result would be larger than the limit of {MAX_RESULT_BYTES:,} bytes.",
                "Narrow the call so that it returns less.",
            )
        return result


def draft_call(
    sandbox: SandboxSession, call: Call, tools: Mapping[str, Tool], records: Records, key: str | None, now: Instant
) -> Draft:
    """A call that fails, or meets the data limit, is still traced and counted. Any other refusal leaves no mark."""
    limits, seq = sandbox.setup.limits, sandbox.session.seq + 1
    totals = replace(sandbox.totals, calls=sandbox.totals.calls + 1).with_key_at(seq, key)
    limits.check_calls(totals.calls)

    struck = None
    if any(fault.tool == call.tool for fault in sandbox.faults):
        nth = totals.tool_calls.get(call.tool, 0) + 1
        totals = replace(totals, tool_calls={**totals.tool_calls, call.tool: nth})
        struck = faults.strike(sandbox.faults, call.tool, nth, sandbox.setup.seed)
    effect = struck or Strike()

    started = time.perf_counter()
    canned = call.tool in tools and tools[call.tool].is_canned
    entry = CallEntry(tool=call.tool, arguments=call.traced_arguments, fault=struck, canned=canned, key=key)
    try:
        if effect.error:
            raise ToolError(effect.error, code="unavailable")
        result = call.run(tools, records)
        if changes := records.changes():
            grown = totals.with_write_at(seq, changes)
            limits.check_data(grown.records, grown.data_bytes)
            totals = grown
        entry = replace(entry, result=result, changes=changes)
    except ToolError as error:
        entry = replace(entry, error=CallFailure(error.code, error.message))
    except DataLimit as refusal:
        entry = replace(entry, error=CallFailure(refusal.code, f"{refusal.detail} {refusal.remedy}"), refusal=refusal)
    if effect.lose_result and not entry.refusal:
        entry = replace(entry, error=_TIMED_OUT)
    detail = replace(entry, duration_ms=round((time.perf_counter() - started) * 1000 + effect.delay_ms, 2)).stored()

    totals = replace(totals, trace_bytes=totals.trace_bytes + len(jsontext.dump(detail)))
    limits.check_trace(totals.trace_bytes)
    return Draft(CALL, detail, totals.stored(), idle_expires_at=now + sandbox.session.header.policy.idle)
