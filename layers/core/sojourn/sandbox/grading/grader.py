"""Judging one run by a list of checks. It changes nothing."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from sojourn import jsontext, timeouts
from sojourn.errors import InvalidRequest, ToolError
from sojourn.jsontext import Json, JsonObject
from sojourn.paging import take_page
from sojourn.sandbox.calls import Call
from sojourn.sandbox.data import diff, paths
from sojourn.sandbox.data.changes import Change
from sojourn.sandbox.data.collection import Record
from sojourn.sandbox.data.records import Records
from sojourn.sandbox.data.snapshot import Snapshot
from sojourn.sandbox.data.where import Where
from sojourn.sandbox.grading.checks import CallCheck, DataCheck, NoOtherChanges, ReferenceCheck, read_check
from sojourn.sandbox.model import SandboxSession
from sojourn.sandbox.tools import arguments
from sojourn.sandbox.tools.function import Tool
from sojourn.validation import UNKNOWN_TOOL, listed, suggestion, unknown_tool

if TYPE_CHECKING:
    from sojourn.web import shapes

MAX_REFERENCE_CALLS = 100

_EXAMPLES = 10
_EXAMPLE_BYTES = 16 * 1024
# A reference call may fail by a tool's rules. If it is not even a proper call, the check is malformed.
_MALFORMED = (UNKNOWN_TOOL, "invalid_arguments", "unknown_collection", "unknown_field", "crashed")


class _Called(NamedTuple):
    seq: int
    tool: str
    arguments: JsonObject
    ok: bool
    took_effect: bool
    """Also true where a fault then lost the result."""

    def shown(self) -> JsonObject:
        return {"seq": self.seq, "tool": self.tool, "arguments": self.arguments, "ok": self.ok}


class Grader:
    def __init__(
        self, sandbox: SandboxSession, run: int, tools: Mapping[str, Tool], records_on: Callable[[Snapshot], Records]
    ) -> None:
        self._sandbox = sandbox
        self._run = run
        self._span = sandbox.span(run)
        self._tools = tools
        self._records_on = records_on
        self._data = sandbox.data(self._span[1])
        self._accounted_for: set[tuple[str, str]] = set()
        self._reference_calls = 0

    def grade(self, raw_checks: list[Json]) -> shapes.RunVerdict:
        """Raises InvalidRequest if any check is malformed: such a check must never count as passed."""
        results: dict[int, shapes.CheckResult] = {}
        # `no_other_changes` goes last, since it asks what the others have accounted for.
        for index, raw in sorted(enumerate(raw_checks), key=lambda pair: pair[1] == {"no_other_changes": True}):
            try:
                results[index] = self._judge(raw)
            except InvalidRequest as refusal:
                raise InvalidRequest(f"`checks.{index}`: {refusal.detail}", refusal.remedy) from None
            except ToolError as error:
                raise InvalidRequest(f"`checks.{index}`: {error.message}", "Correct the check.") from None
        ordered = [results[index] for index in sorted(results)]
        return {"run": self._run, "passed": all(result["passed"] for result in ordered), "results": ordered}

    def _judge(self, raw: Json) -> shapes.CheckResult:
        match read_check(raw):
            case DataCheck() as check:
                return self._judge_data(check)
            case CallCheck() as check:
                return self._judge_calls(check)
            case ReferenceCheck() as check:
                return self._judge_reference(check)
            case NoOtherChanges():
                others = [c for c in self._changes if (c["collection"], c["id"]) not in self._accounted_for]
                return _result(not others, "no change that no other check expects", self._examples(others))

    def _judge_data(self, check: DataCheck) -> shapes.CheckResult:
        name, where = getattr(check, check.kind), Where(check.where or {})
        at_start = list(self._records_on(self._data.after_writes(0)).rows(name).values())
        self._check_fields([*(check.where or ()), *(check.fields or ())], name, at_start, check.new_fields)

        candidates = [c for c in self._changes if c["collection"] == name and diff.kind_of(c) == check.kind]
        matching = [
            change
            for change in candidates
            if where.matches((change["before"] if change["after"] is None else change["after"]) or {})
            and (check.fields is None or _same_without(change, check.fields))
        ]
        self._accounted_for.update((name, change["id"]) for change in matching)
        passed = check.allows(len(matching))
        mismatch = None if matching else where.type_mismatch(at_start)
        if mismatch and passed:
            raise ToolError(f"This check could never fail: {mismatch}")
        expected = f"{check.wanted} {check.kind} in {name}{_where_text(check.where)}"
        expected += f", differing only in {listed(check.fields)}" if check.fields is not None else ""
        actual = {**self._examples(matching or candidates), "count": len(matching)}
        return _result(passed, expected, actual | ({"hint": mismatch} if mismatch else {}))

    def _judge_calls(self, check: CallCheck) -> shapes.CheckResult:
        for name in (check.called, check.before):
            if name is not None and name not in self._tools:
                raise unknown_tool(name, self._tools)
        where, schema = Where(check.where or {}), self._tools[check.called].definition["inputSchema"]
        for path in check.where or ():
            self._check_argument(path, schema)

        relevant = [call for call in self._calls if call.tool in (check.called, check.before)]
        barrier = next((call.seq for call in relevant if call.tool == check.before), self._span[1] + 1)
        successes_only = check.ok is None and check.demands_a_call
        matching = [
            call
            for call in relevant
            if call.tool == check.called and call.seq < barrier and check.ok in (None, call.ok)
            if call.took_effect or not successes_only
            if where.matches(arguments.as_understood(call.arguments, schema))
        ]
        outcome = {None: "", True: "successful ", False: "failed "}[successes_only or check.ok]
        expected = f"{check.wanted} {outcome}calls of {check.called}{_where_text(check.where)}"
        expected += f", before any of {check.before}" if check.before else ""
        calls, _ = take_page(relevant, _Called.shown, _EXAMPLES, _EXAMPLE_BYTES)
        return _result(check.allows(len(matching)), expected, {"count": len(matching), "calls": calls})

    def _judge_reference(self, check: ReferenceCheck) -> shapes.CheckResult:
        self._reference_calls += len(check.same_data_as)
        if self._reference_calls > MAX_REFERENCE_CALLS:
            raise ToolError(f"The checks have more than the limit of {MAX_REFERENCE_CALLS} reference calls.")
        scratch, failures = self._data.after_writes(0), []
        for index, call in enumerate(check.same_data_as):
            timeouts.check()
            records = self._records_on(scratch)
            try:
                Call(call.name, call.arguments).run(self._tools, records)
            except ToolError as error:
                if error.code in _MALFORMED:
                    raise ToolError(f"Reference call {index} is malformed. {error.message}") from None
                failures.append({"index": index, "code": error.code, "message": error.message})
            else:
                scratch = scratch.plus(records.changes())

        expected = list(diff.since_start(scratch))
        self._accounted_for.update((change["collection"], change["id"]) for change in expected)
        wrong = [c for c in diff.between(scratch, self._data) if not _same_without(c, check.ignore)]
        return _result(
            not wrong,
            {**self._examples(expected), "failed_calls": failures},
            self._examples(wrong, sides=("expected", "actual")),
        )

    @cached_property
    def _changes(self) -> list[Change]:
        return list(diff.since_start(self._data))

    @cached_property
    def _calls(self) -> list[_Called]:
        return [
            _Called(entry.seq, call.tool, call.arguments, not call.error, not call.error or call.result is not None)
            for entry, call in self._sandbox.calls(self._run)
        ]

    def _check_fields(self, named: list[str], name: str, at_start: list[Record], new_fields: list[str]) -> None:
        """What is valid on an untouched run stays valid, so that an agent's mistake fails and is not refused."""
        for path in named:
            if not at_start or path in new_fields or any(tool.may_write(name, path) for tool in self._tools.values()):
                continue
            written = [change["after"] for change in self._changes if change["collection"] == name]
            try:
                paths.check_known([path], [*filter(None, written), *at_start], name)
            except ToolError as error:
                raise ToolError(f"{error.message} If the run is to add it, list it in `new_fields`.") from None

    def _check_argument(self, path: str, schema: JsonObject) -> None:
        """Through the schema as far as that goes. Below it, a free-form object holds the fields of some record."""
        steps = path.split(".")
        while steps and "properties" in schema:
            known = schema["properties"]
            if steps[0] not in known and ".".join(steps) not in known:
                raise ToolError(f"The tool has no argument {path[:64]!r}.{suggestion(steps[0], known)}")
            schema, steps = (known[steps[0]], steps[1:]) if steps[0] in known else ({}, [])
            while isinstance(schema, dict) and "items" in schema:
                schema, steps = schema["items"], steps[bool(steps) and (steps[0].isdigit() or steps[0] == "*") :]
            schema = schema if isinstance(schema, dict) else {}
        if steps and "$ref" not in schema and "anyOf" not in schema:
            records = self._records_on(self._data)
            everything = [record for name in self._data.collections for record in records.rows(name).values()]
            if not any(paths.values_at(call.arguments, path) for call in self._calls):
                paths.check_known([".".join(steps)], everything, "any collection")

    def _examples(self, changes: list[Change], sides: tuple[str, str] = ("before", "after")) -> JsonObject:
        def brief(change: Change) -> JsonObject:
            shown = diff.with_sides(self._sandbox.shown(change), sides)
            drop = sides if shown["fields"] else ["fields"]
            return {name: value for name, value in shown.items() if name not in drop}

        return {"count": len(changes), "examples": take_page(changes, brief, _EXAMPLES, _EXAMPLE_BYTES)[0]}


def _same_without(change: Change, ignored: list[str]) -> bool:
    return jsontext.same(paths.without(change["before"], ignored), paths.without(change["after"], ignored))


def _where_text(where: JsonObject | None) -> str:
    return f" where {jsontext.dump(where).decode()}" if where else ""


def _result(passed: bool, expected: Json, actual: Json) -> shapes.CheckResult:
    return {"passed": passed, "expected": expected, "actual": actual}
