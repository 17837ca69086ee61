"""What a sandbox says of its tools when it is made: which keep state, and which only give a fixed answer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sojourn import jsontext
from sojourn.sandbox.tools.declared.spec import Declaration

if TYPE_CHECKING:
    from sojourn.web import shapes

_MAX_BYTES = 350 * 1024  # An item holds 400 KB.


def reported(tool: Declaration) -> shapes.TwinOperation:
    return {
        "name": tool.name,
        "method": tool.http.method if tool.http else None,
        "path": tool.http.path if tool.http else None,
        "mode": "canned" if tool.op == "fixed" else "stateful",
        "reason": tool.note,
    }


def of_own(tools: Sequence[Declaration]) -> list[shapes.TwinOperation]:
    """Tools that a caller wrote or edited make a twin if any has a route or a fixed answer."""
    return storable(list(map(reported, tools))) if any(tool.http or tool.op == "fixed" for tool in tools) else []


def storable(operations: list[shapes.TwinOperation]) -> list[shapes.TwinOperation]:
    """Of a document with thousands of operations, those that are left out are listed only as far as there is room."""
    room, kept = _MAX_BYTES, set()
    for place, operation in sorted(enumerate(operations), key=lambda found: found[1]["mode"] == "left_out"):
        if (room := room - len(jsontext.dump(operation)) - 1) >= 0:
            kept.add(place)
    return [operation for place, operation in enumerate(operations) if place in kept]
