"""How two states of the data differ, down to the field."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Literal

from sojourn import jsontext
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.data.changes import Change
from sojourn.sandbox.data.collection import order
from sojourn.sandbox.data.snapshot import Snapshot

if TYPE_CHECKING:
    from sojourn.web import shapes

_MISSING = object()


def between(before: Snapshot, after: Snapshot) -> Iterator[Change]:
    """The records that differ. Both states began as the starting data, so only what they touched can."""
    for collection in before.collections.values():
        earlier, later = before.touched(collection), after.touched(collection)
        for record_id in sorted(earlier.keys() | later.keys(), key=order):
            old = earlier[record_id]["after"] if record_id in earlier else later[record_id]["before"]
            new = later[record_id]["after"] if record_id in later else earlier[record_id]["before"]
            if not jsontext.same(old, new):
                yield Change(collection=collection.name, id=record_id, before=old, after=new)


def since_start(data: Snapshot) -> Iterator[Change]:
    return between(data.after_writes(0), data)


def kind_of(change: Change | shapes.RecordChange) -> Literal["added", "changed", "removed"]:
    return "added" if change["before"] is None else "removed" if change["after"] is None else "changed"


def fields_of(change: Change) -> list[shapes.FieldChange]:
    """`{path, before, after}` for each field that differs. A side on which the field is missing is left out."""
    return list(_fields(change["before"], change["after"], "")) if kind_of(change) == "changed" else []


def with_sides(change: shapes.RecordChange, sides: tuple[str, str]) -> JsonObject:
    """The change with other names for `before` and `after`, as when two runs are compared."""
    names = {"before": sides[0], "after": sides[1]}

    def renamed(members: Mapping[str, Json]) -> JsonObject:
        return {names.get(name, name): value for name, value in members.items()}

    return renamed({**change, "fields": [renamed(field) for field in change["fields"]]})


def _fields(before: Json, after: Json, path: str) -> Iterator[shapes.FieldChange]:
    if jsontext.same(before, after):
        return
    if isinstance(before, list) and isinstance(after, list) and _is_edit_in_place(before, after):
        before, after = dict(enumerate(before)), dict(enumerate(after))
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            below = f"{path}.{name}" if path else str(name)
            yield from _fields(before.get(name, _MISSING), after.get(name, _MISSING), below)
    else:
        field: shapes.FieldChange = {"path": path}
        if before is not _MISSING:
            field["before"] = before
        if after is not _MISSING:
            field["after"] = after
        yield field


def _is_edit_in_place(before: list[Json], after: list[Json]) -> bool:
    """Otherwise elements have moved, and comparing them by position would only mislead."""
    return len(before) == len(after) or before == after[: len(before)]
