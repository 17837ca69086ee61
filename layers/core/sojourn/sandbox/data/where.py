"""`where`: a map from dotted paths to a value or to `{operator: value}`, all of which must hold."""

import operator
from collections.abc import Callable

from sojourn import jsontext, timeouts
from sojourn.errors import ToolError
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.data.paths import check_known, values_at
from sojourn.validation import listed, suggestion

Test = Callable[[list[Json]], bool]
"""Takes the values that a record has at a path."""

OPERATORS = ("eq", "ne", "lt", "lte", "gt", "gte", "in", "contains", "exists")
MAX_CONDITIONS = 20

_ORDERINGS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}
_PLAIN = (str, int, float)
_KINDS = {bool: "true or false", int: "numbers", float: "numbers", str: "text", list: "arrays", dict: "objects"}


class Where:
    def __init__(self, spec: JsonObject) -> None:
        self._conditions = [
            (path, name, operand) for path, wanted in spec.items() for name, operand in operations(path, wanted)
        ]
        if len(self._conditions) > MAX_CONDITIONS:
            raise _invalid(f"`where` has more than the limit of {MAX_CONDITIONS} conditions.")
        self._tests = [(path, _test(path, name, operand)) for path, name, operand in self._conditions]

    def matches(self, record: JsonObject) -> bool:
        timeouts.check()
        for path, test in self._tests:  # noqa: SIM110 - a loop is twice as quick as a generator here.
            if not test(values_at(record, path)):
                return False
        return True

    def check_against(self, records: list[JsonObject], collection: str) -> None:
        check_known((path for path, _, _ in self._conditions), records, collection)

    def type_mismatch(self, records: list[JsonObject]) -> str | None:
        """Why a comparison can never hold, if that is because it has the wrong type of value."""
        for path, name, operand in self._conditions:
            operands = operand if name == "in" else [operand]
            sent = {_KINDS.get(type(value)) for value in operands} - {None}
            if name == "contains":
                sent = {_KINDS[str], _KINDS[list]}
            if name == "exists" or not sent:
                continue
            timeouts.check()
            held = {_KINDS.get(type(value)) for record in records for value in _spread(values_at(record, path))}
            if (held := held - {None}) and not held & sent:
                return f"{path!r} holds {_named(held)}, but was compared with {_named(sent)}."
        return None


def operations(path: str, wanted: Json) -> list[tuple[str, Json]]:
    if not isinstance(wanted, dict):
        return [("eq", wanted)]
    for name in [name for name in wanted if name not in OPERATORS] or ([] if wanted else [""]):
        raise _invalid(
            f"`where` has the unknown operator {name[:40]!r} for {path[:100]!r}.{suggestion(name, OPERATORS)} "
            f'Use {listed(OPERATORS)}; a dotted path such as "address.city" reaches a nested field.'
        )
    return list(wanted.items())


def _test(path: str, name: str, operand: Json) -> Test:
    if name == "eq":
        return _one_of([operand])
    if name == "ne":
        equal = _one_of([operand])
        return lambda values: not equal(values)
    if name == "in":
        if not isinstance(operand, list):
            raise _invalid(f"`in` for {path[:100]!r} takes an array of values.")
        return _one_of(operand)
    if name == "exists":
        if not isinstance(operand, bool):
            raise _invalid(f"`exists` for {path[:100]!r} takes true or false.")
        return lambda values: bool(values) == operand
    if name == "contains":
        return _contains(operand)
    if type(operand) not in (int, float, str):
        raise _invalid(f"`{name}` for {path[:100]!r} takes a number or a text.")
    holds, kind = _ORDERINGS[name], _KINDS[type(operand)]
    return lambda values: any(_KINDS.get(type(value)) == kind and holds(value, operand) for value in _spread(values))


def _one_of(operands: list[Json]) -> Test:
    wanted = set(map(_hashable, operands))

    def holds(values: list[Json]) -> bool:
        if len(values) == 1 and type(values[0]) in _PLAIN:
            return values[0] in wanted
        return any(_hashable(value) in wanted for value in _spread(values))

    return holds


def _contains(operand: Json) -> Test:
    """A part of a text, in any letter case, or an element of an array."""
    part = operand.casefold() if isinstance(operand, str) else None

    def holds(value: Json) -> bool:
        if isinstance(value, list):
            return any(jsontext.same(element, operand) for element in value)
        return part is not None and isinstance(value, str) and part in value.casefold()

    return lambda values: any(map(holds, values))


def _spread(values: list[Json]) -> list[Json]:
    """An array stands for itself and for each of its elements."""
    return values + [element for value in values if isinstance(value, list) for element in value]


def _hashable(value: Json) -> object:
    """Equal exactly where the JSON values are: 1 is 1.0, but not true."""
    if isinstance(value, dict):
        return frozenset((name, _hashable(member)) for name, member in value.items())
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return (bool, value) if isinstance(value, bool) else value


def _named(kinds: set[str | None]) -> str:
    return " and ".join(sorted(map(str, kinds)))


def _invalid(message: str) -> ToolError:
    return ToolError(message, code="invalid_arguments")
