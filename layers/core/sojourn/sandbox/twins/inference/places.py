"""The places of an API: its paths that end in a name, and what their operations show about them."""

import re
from dataclasses import dataclass, field

from sojourn.sandbox.tools.declared.pages import PATH_ARGUMENT
from sojourn.sandbox.twins.inference.actions import STATE_VERBS
from sojourn.sandbox.twins.inference.envelopes import list_in, many_in, record_in, records_in
from sojourn.sandbox.twins.inference.resources import ID_WORDS, Resource
from sojourn.sandbox.twins.reading.operation import ApiOperation
from sojourn.sandbox.twins.words import first_of, is_plural, singular, words

Path = tuple[str, ...]
"""Segments, with `{}` for each argument."""

ARGUMENT = "{}"
SEARCHES = frozenset("search find list query filter all".split())


@dataclass(eq=False)
class NamedPath:
    """A path that ends in a name, with the operations on it and on its records."""

    path: Path
    own: list[ApiOperation] = field(default_factory=list)
    on_records: list[ApiOperation] = field(default_factory=list)
    resource: Resource | None = None

    @property
    def noun(self) -> str:
        return singular(self.path[-1])

    def with_method(self, *methods: str) -> list[ApiOperation]:
        return [operation for operation in self.own if operation.method in methods]


def is_collection(place: NamedPath) -> bool:
    """Of a path that has no operations on single records."""
    reads, makes = place.with_method("GET"), place.with_method("POST")
    if reads:
        found = list_in(reads[0].answer, place.noun)
        if found is None:
            return is_plural(place.path[-1]) and bool(makes or appends(place)) and may_list(reads[0], place.noun)
        replaced = place.with_method("PUT", "PATCH") and not makes and found.path
        is_named = is_plural(place.path[-1]) or not found.path or singular(found.path[-1]) == place.noun
        return not found.record.is_scalar and not replaced and (is_named or bool(makes))
    shows_id = makes and first_of(
        [*ID_WORDS, f"{place.noun}_id"], record_in(makes[0].answer, place.noun).record.members
    )
    if makes and place.path[-1] in record_in(makes[0].answer, place.noun).record.members and ARGUMENT in place.path:
        return False  # It answers with the parent, of which this is a field.
    first = next(iter(words(place.path[-1])), "")
    is_verb = first in STATE_VERBS or first in ("add", "remove", "set", "get", "create", "update", "delete", *SEARCHES)
    return bool(shows_id) and is_plural(place.path[-1]) and not is_verb


def appends(place: NamedPath) -> bool:
    """`PATCH /children` with a list `children`, where no schema says that the list is replaced."""
    changes = place.with_method("PATCH")
    is_unknown = not any(operation.answer_is_promised for operation in place.own)
    return bool(changes) and is_unknown and many_in(changes[0], place.noun) is not None


def is_owned(place: NamedPath, fields: set[str]) -> bool:
    """Whether its records belong to the parent. Else they are only tied to it, and a delete here only unties one."""
    above = {singular(segment) for segment in place.path[:-1]}
    return (
        bool(place.with_method("POST"))
        or any(not above.isdisjoint(words(name)) for name in fields)
        or ARGUMENT not in place.path
    )


def fields_shown(place: NamedPath) -> set[str]:
    """The fields of the first form of its records."""
    forms = [record_in(one.answer, place.noun) for one in place.on_records if one.method == "GET"]
    forms += [found for one in place.with_method("GET") if (found := list_in(one.answer, place.noun))]
    forms += [records_in(one.answer, place.noun) for one in place.with_method("POST")]
    return set(forms[0].record.members) if forms else set()


def may_list(operation: ApiOperation, noun: str) -> bool:
    """Whether its answer is a list, or may be one."""
    answer = operation.answer
    return not answer or not (operation.answer_is_promised or answer.members) or list_in(answer, noun) is not None


def answers_array(operation: ApiOperation) -> bool:
    return operation.answer is not None and operation.answer.type == "array"


def path_of(operation: ApiOperation) -> Path:
    """`/orders/{id}.json` is `/orders/{id}`, and `/orders/{id}:cancel` is `/orders/{id}/cancel`."""
    path = re.sub(r"\.(json|xml)$", "", re.split("[?#]", operation.path)[0]).replace("}:", "}/")
    segments: list[str] = []
    for segment in filter(None, path.split("/")):
        segments += [ARGUMENT] * len(PATH_ARGUMENT.findall(segment)) or [segment]
    return tuple(segments)


def up_to_last_name(path: Path) -> Path:
    while path[-1:] == (ARGUMENT,):
        path = path[:-1]
    return path
