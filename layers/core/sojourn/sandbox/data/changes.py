"""What a call does to one record, and what many such changes add up to."""

from collections.abc import Mapping
from typing import TypedDict

from sojourn import jsontext
from sojourn.sandbox.data.collection import Record, Rows, order


class Change(TypedDict):
    """This is also its stored form. `before` is None for a record that was added, and `after` for one removed."""

    collection: str
    id: str
    before: Record | None
    after: Record | None


Overlay = dict[str, dict[str, Change]]
"""By collection and id: the record before its first change, and after its last."""


def fold(overlay: Overlay, change: Change) -> None:
    changes = overlay.setdefault(change["collection"], {})
    earlier = changes.get(change["id"])
    changes[change["id"]] = {**change, "before": earlier["before"]} if earlier else change


def overlaid(rows: Rows, changes: Mapping[str, Change]) -> Rows:
    """These rows with the changes applied, in id order."""
    if not changes:
        return rows
    result = dict(rows)
    for record_id, change in changes.items():
        if change["after"] is None:
            result.pop(record_id, None)
        else:
            result[record_id] = change["after"]
    if all(record_id in rows for record_id in changes):
        return result
    return {record_id: result[record_id] for record_id in sorted(result, key=order)}


def growth(change: Change) -> int:
    """+1 for a record added, -1 for one removed."""
    return (change["after"] is not None) - (change["before"] is not None)


def growth_in_bytes(change: Change) -> int:
    return _size(change["after"]) - _size(change["before"])


def _size(record: Record | None) -> int:
    return 0 if record is None else len(jsontext.dump(record))
