"""What a call does to one record, and what many such changes add up to."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypedDict

from sojourn import jsontext
from sojourn.sandbox.data.collection import Record, Rows, order

_MOST_HINTS = 32


class Change(TypedDict):
    """This is also its stored form. `before` is None for a record that was added, and `after` for one removed."""

    collection: str
    id: str
    before: Record | None
    after: Record | None


Overlay = dict[str, dict[str, Change]]
"""By collection and id: the record before its first change, and after its last."""


class Touched(NamedTuple):
    """Enough about the records that a run has changed to tell that another is still as it began.

    Reading that one then needs none of the run's entries. Every entry carries this, so it is kept small: three hex
    digits of a hash for each record, and None, for "any may be", once there are more than a few dozen.
    """

    hints: tuple[str, ...] | None = ()

    def may_include(self, collection: str, record_id: str) -> bool:
        return self.hints is None or _hint(collection, record_id) in self.hints

    def plus(self, changes: Iterable[Change]) -> "Touched":
        if self.hints is None:
            return self
        hints = {*self.hints, *(_hint(change["collection"], change["id"]) for change in changes)}
        return Touched(tuple(sorted(hints)) if len(hints) <= _MOST_HINTS else None)

    def stored(self) -> str | None:
        return None if self.hints is None else " ".join(self.hints)

    @classmethod
    def from_stored(cls, stored: str | None) -> "Touched":
        return cls(None if stored is None else tuple(stored.split()))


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


def _hint(collection: str, record_id: str) -> str:
    return jsontext.digest(collection, record_id)[:3]


def _size(record: Record | None) -> int:
    return 0 if record is None else len(jsontext.dump(record))
