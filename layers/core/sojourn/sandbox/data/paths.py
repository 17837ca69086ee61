"""Dotted paths into a record.

A path passes through every element of an array, `*` passes through every member of an object, and a number picks one
element. A field whose own name has dots, such as `Sepal.Length`, is found under that name.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from typing import Any

from sojourn import timeouts
from sojourn.errors import ToolError
from sojourn.jsontext import Json, JsonObject
from sojourn.validation import listed, suggestion

MAX_PATH_LENGTH = 300
MAX_PATH_STEPS = 24

_NOTHING = object()
_SAMPLED_RECORDS = 50


def values_at(node: Json, path: str) -> list[Json]:
    if type(node) is dict and path in node:  # A short cut for the usual case.
        return [node[path]]
    found: list[Json] = []
    for place, rest in _entered(node, path):
        found += [node[place]] if rest is None else values_at(node[place], rest)
    return found


def narrowed(record: JsonObject, paths: list[str]) -> JsonObject:
    """Only these paths of the record, in its own shape."""
    kept = _narrowed(record, paths)
    return {} if kept is _NOTHING else kept


def picked(node: Json, path: str | None) -> Json:
    """The value at the path: a list wherever the path fans out, and null where it leads nowhere."""
    if path is None:
        return node
    found, head = [picked(node[place], rest) for place, rest in _entered(node, path)], path.partition(".")[0]
    return found if head == "*" or (isinstance(node, list) and not head.isdigit()) else next(iter(found), None)


def without(node: Json, paths: list[str]) -> Json:
    """The node less these paths. All of them refer to it as it is, so removing one element shifts no other."""
    entered = _entered_by_all(node, paths)
    if not entered:
        return node
    places = node if isinstance(node, dict) else range(len(node))
    kept = {p: without(node[p], _onward(entered.get(p, []))) for p in places if None not in entered.get(p, [])}
    return kept if isinstance(node, dict) else list(kept.values())


def merged(target: Json, changes: Json) -> Json:
    """Objects merge; everything else, null and arrays too, replaces."""
    if not (isinstance(target, dict) and isinstance(changes, dict)):
        return changes
    for name in changes:
        if "." in name and name not in target and values_at(target, name):  # It would hide the field that was meant.
            nested = reduce(lambda inner, step: f'{{"{step}": {inner}}}', reversed(name[:100].split(".")), "...")
            raise ToolError(f"A change takes no dotted path. Nest it: {nested}.", code="invalid_arguments")
    return target | {name: merged(target.get(name), value) for name, value in changes.items()}


def check_known(paths: Iterable[str], records: list[JsonObject], collection: str) -> None:
    """A misspelt field must not pass for "nothing matches"."""
    for path in paths:
        timeouts.check()
        _splits(path)
        if records and not any(values_at(record, path) for record in records):
            known = dict.fromkeys(found for record in records[:_SAMPLED_RECORDS] for found in _paths_of(record))
            fields = dict.fromkeys(field for record in records for field in record)
            raise ToolError(
                f"No record of {collection!r} has the field {path!r}.{suggestion(path, [*fields, *known][:1000])} "
                f"Its fields are: {listed(fields)}.",
                code="unknown_field",
            )


@lru_cache(maxsize=256)
def _splits(path: str) -> tuple[tuple[str, str | None], ...]:
    """Each way to cut the path into a first name and the rest, shortest name first."""
    steps = path.split(".")
    if len(path) > MAX_PATH_LENGTH or len(steps) > MAX_PATH_STEPS:
        limits = f"{MAX_PATH_LENGTH} characters or {MAX_PATH_STEPS} steps"
        raise ToolError(f"A path is longer than the limit of {limits}.", code="invalid_arguments")
    return (*((".".join(steps[:n]), ".".join(steps[n:])) for n in range(1, len(steps))), (path, None))


def _steps(node: JsonObject, path: str) -> list[tuple[str, str | None]]:
    """The members that the path enters, each with what is left of the path."""
    if path in node:
        return [(path, None)]
    splits = _splits(path)
    if splits[0][0] == "*":
        return [(name, splits[0][1]) for name in node]
    for split in splits:
        if split[0] in node:
            return [split]
    return []


def _elements(node: list[Json], path: str) -> list[tuple[int, str | None]]:
    """The same for an array."""
    head, rest = _splits(path)[0]
    if head.isascii() and head.isdigit() and int(head) < len(node):
        return [(int(head), rest)]
    return [(index, rest if head == "*" else path) for index in range(len(node))]


def _entered(node: Json, path: str) -> Sequence[tuple[Any, str | None]]:
    return _steps(node, path) if isinstance(node, dict) else _elements(node, path) if isinstance(node, list) else []


def _entered_by_all(node: Json, paths: list[str]) -> dict[Any, list[str | None]]:
    entered: dict[Any, list[str | None]] = {}
    for path in paths:
        for place, rest in _entered(node, path):
            entered.setdefault(place, []).append(rest)
    return entered


def _onward(rests: list[str | None]) -> list[str]:
    return [rest for rest in rests if rest is not None]


def _narrowed(node: Json, paths: list[str]) -> Json:
    entered = _entered_by_all(node, paths)
    found = {p: node[p] if None in rests else _narrowed(node[p], _onward(rests)) for p, rests in entered.items()}
    kept = {place: value for place, value in found.items() if value is not _NOTHING}
    return [kept[index] for index in sorted(kept)] if isinstance(node, list) else kept or _NOTHING


def _paths_of(node: Json, prefix: str = "") -> Iterator[str]:
    if isinstance(node, dict):
        for name, value in node.items():
            yield prefix + name
            yield from _paths_of(value, f"{prefix}{name}.")
    elif isinstance(node, list):
        for element in node[:3]:
            yield from _paths_of(element, prefix)
