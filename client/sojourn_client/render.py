"""Traces, changes and verdicts as lines of plain text, for the terminal, pytest and the reports."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sojourn.web import shapes

# What would steer a terminal, or be illegal in XML.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def brief(value: Any, length: int = 200) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= length else text[: length - 1] + "…"


def changes_in(diff: shapes.Diff) -> list[shapes.RecordChange]:
    return [*diff["added"], *diff["changed"], *diff["removed"]]


def change_rows(changes: Iterable[shapes.RecordChange]) -> Iterator[tuple[str, str, str, str]]:
    """Record, field, before and after."""
    for change in changes:
        record = f"{change['collection']} {change['id']}"
        if change["before"] is None:
            yield record, "(added)", "", brief(change["after"])
        elif change["after"] is None:
            yield record, "(removed)", brief(change["before"]), ""
        for field in change["fields"]:
            before = brief(field["before"]) if "before" in field else ""
            yield record, field["path"], before, brief(field["after"]) if "after" in field else ""


def change_lines(changes: Iterable[shapes.RecordChange]) -> list[str]:
    return [f"{record} {path}: {old or '-'} -> {new or '-'}" for record, path, old, new in change_rows(changes)]


def entry_lines(entry: shapes.TraceEntry) -> list[str]:
    if entry["kind"] == "reset":
        return [f"--- run {entry['run']}" + (f": {entry['label']}" if entry.get("label") else "")]
    if entry["kind"] == "end":
        return [f"--- finished ({entry.get('reason')})"]
    error, fault = entry["error"], " [fault]" if entry["fault"] else ""
    outcome = f"{error['code']}: {error['message']}" if error else brief(entry["result"], 100)
    head = f"{entry['seq']:>3} {entry['tool']} {brief(entry['arguments'])} ({entry['duration_ms']:g} ms){fault}"
    return [
        head,
        f"    {'!' if error else '='} {outcome}",
        *(f"    ~ {line}" for line in change_lines(entry["changes"])),
    ]


def trace_text(entries: Iterable[shapes.TraceEntry]) -> str:
    return printable("\n".join(line for entry in entries for line in entry_lines(entry)))


def result_texts(result: shapes.CheckResult) -> tuple[str, str]:
    """Expected and actual."""
    expected, actual = result["expected"], result["actual"]
    if not isinstance(expected, str):
        expected = f"the data that the reference calls give ({expected['count']} records changed)"
    found = [f"{call['tool']} {brief(call['arguments'], 80)}" for call in actual.get("calls", ())]
    for example in actual.get("examples", ()):
        fields = [
            f"{field['path']} {brief({k: v for k, v in field.items() if k != 'path'}, 100)}"
            for field in example.get("fields", ())
        ]
        found.append(f"{example['collection']} {example['id']}: {', '.join(fields) or 'whole record'}")
    details = [] if result["passed"] else [*filter(None, [actual.get("hint")]), *found]
    return expected, "\n".join([f"found {actual['count']}", *details])
