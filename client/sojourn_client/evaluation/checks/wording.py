"""The results of the sandbox's own checks, in words. Nothing is cut, since the cause may be anywhere in a value."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sojourn.jsontext import Json, JsonObject
from sojourn_client.evaluation.trials.trial import Grade

if TYPE_CHECKING:
    from sojourn.web import shapes


def grade_of(result: shapes.CheckResult) -> Grade:
    expected, actual = result["expected"], result["actual"]
    if isinstance(expected, str):
        headline = f"Found {actual['count']}."
    else:
        wanted = [line for change in expected["examples"] for line in change_lines(change)] or ["No change."]
        expected = "\n".join(["the data that the reference calls give", *wanted])
        headline = f"Records that differ: {actual['count']}."
    calls = [
        f"{call['tool']} {as_text(call['arguments'])}{'' if call['ok'] else ' (failed)'}"
        for call in actual.get("calls", ())
    ]
    changes = [line for change in actual.get("examples", ()) for line in change_lines(change)]
    lines = [" ".join(filter(None, [headline, actual.get("hint")])), *calls, *changes]
    return Grade(passed=result["passed"], expected=expected, actual="\n".join(lines))


def change_lines(change: JsonObject | shapes.RecordChange) -> Iterator[str]:
    """A change has the sides `before` and `after` or, where it is a mistake, `expected` and `actual`."""
    whole: JsonObject = dict(change)
    record = f"{whole['collection']} {whole['id']}"
    for field in whole.get("fields") or ():
        if "expected" in field or "actual" in field:
            yield f"{record} {field['path']}: {_side(field, 'actual')}, but should be {_side(field, 'expected')}"
        else:
            yield f"{record} {field['path']}: {_side(field, 'before')} -> {_side(field, 'after')}"
    if not whole.get("fields"):
        words = {"after": "added", "before": "removed", "actual": "should not be there", "expected": "is missing"}
        yield from (f"{record} ({word}): {as_text(whole[side])}" for side, word in words.items() if whole.get(side))


def as_text(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)


def _side(field: JsonObject, side: str) -> str:
    return as_text(field[side]) if side in field else "(none)"
