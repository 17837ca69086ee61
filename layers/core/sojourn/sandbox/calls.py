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
from sojourn.sandbox.data.snapshot import Change, growth
from sojourn.sandbox.model import CALL, Sandbox
from sojourn.sandbox.tools.function import Tool
from sojourn.sessions.lifecycle import Draft
from sojourn.validation import listed, suggestion

MAX_NAME_LENGTH = 128
MAX_ARGUMENT_BYTES = 128 * 1024
MAX_RESULT_BYTES = 256 * 1024

UNKNOWN_TOOL = "unknown_tool"

_TIMED_OUT = {"code": "timeout", "message": "The call timed out. It may or may not have been applied."}


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: JsonObject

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
            raise ToolError(
                f"There is no tool {self.tool!r}.{suggestion(self.tool, tools)} The tools are: {listed(tools)}.",
                code=UNKNOWN_TOOL,
            )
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
    sandbox: Sandbox, call: Call, tools: Mapping[str, Tool], records: Records, key: str | None, now: Instant
) -> Draft:
    """A call that fails, or meets the data limit, is still traced and counted. Any other refusal leaves no mark."""
    limits, seq = sandbox.limits, sandbox.session.seq + 1
    totals = replace(sandbox.totals, calls=sandbox.totals.calls + 1).with_key_at(seq, key)
    limits.check_calls(totals.calls)

    fault: JsonObject = {}
    if any(planned["tool"] == call.tool for planned in sandbox.faults):
        nth = totals.tool_calls.get(call.tool, 0) + 1
        totals = replace(totals, tool_calls={**totals.tool_calls, call.tool: nth})
        fault = faults.strike(sandbox.faults, call.tool, nth, sandbox.setup["seed"])

    started = time.perf_counter()
    detail: JsonObject = {"tool": call.tool, "arguments": call.arguments, "changes": []}
    try:
        if "error" in fault:
            raise ToolError(fault["error"], code="unavailable")
        result = call.run(tools, records)
        if changes := records.changes():
            count = totals.records + sum(map(growth, changes))
            size = totals.data_bytes + sum(map(_growth_in_bytes, changes))
            limits.check_data(count, size)
            totals = totals.with_change_at(seq, count, size)
        detail |= {"result": result, "changes": changes}
    except ToolError as error:
        detail["error"] = {"code": error.code, "message": error.message}
    except DataLimit as refusal:
        detail["error"] = {"code": refusal.code, "message": f"{refusal.detail} {refusal.remedy}"}
        detail["refusal"] = [refusal.detail, refusal.remedy]
    detail["duration_ms"] = round((time.perf_counter() - started) * 1000 + fault.get("delay_ms", 0), 2)
    if fault.get("lose_result") and "refusal" not in detail:
        detail["error"] = _TIMED_OUT
    detail |= {name: value for name, value in [("fault", fault), ("key", key)] if value}

    totals = replace(totals, trace_bytes=totals.trace_bytes + len(jsontext.dump(detail)))
    limits.check_trace(totals.trace_bytes)
    return Draft(CALL, detail, vars(totals), idle_expires_at=now + sandbox.session.header.policy.idle)


def outcome_of(detail: JsonObject) -> JsonObject:
    """What the caller of a recorded call is told."""
    if "refusal" in detail:
        raise DataLimit(*detail["refusal"])
    return {"ok": False, "error": detail["error"]} if "error" in detail else {"ok": True, "result": detail["result"]}


def _growth_in_bytes(change: Change) -> int:
    before, after = (
        0 if record is None else len(jsontext.dump(record)) for record in (change["before"], change["after"])
    )
    return after - before
