"""Plans from REST's conventions: `/orders` is a collection, `/orders/{id}` one of its records, and what lies below
that is a child, a single part or an action."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from sojourn.sandbox.tools.declared.pages import PATH_ARGUMENT
from sojourn.sandbox.twins.inference.actions import STATE_VERBS, effect_of
from sojourn.sandbox.twins.inference.envelopes import given_to_make, list_in, made_in, many_in, record_in, written_by
from sojourn.sandbox.twins.inference.resources import ID_WORDS, Plan, Resource, Step
from sojourn.sandbox.twins.reading.operation import ApiOperation, Parameter
from sojourn.sandbox.twins.words import first_of, is_plural, singular, snake, words

Path = tuple[str, ...]
"""Segments, with `{}` for each argument."""

_ARGUMENT = "{}"
_WRITES = ("POST", "PUT", "PATCH")
_SEARCHES = frozenset("search find list query filter all".split())
_NO_RECORDS = "Its path and schemas do not show which records it reads or changes."


@dataclass(eq=False)
class _Place:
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


def plans(operations: Sequence[ApiOperation]) -> list[Plan]:
    return _Api(operations).plans()


class _Api:
    def __init__(self, operations: Sequence[ApiOperation]) -> None:
        self._places: dict[Path, _Place] = {}
        for operation in sorted(operations, key=lambda operation: len(_path_of(operation))):
            path = _path_of(operation)
            name = _up_to_last_name(path)
            place = self._places.setdefault(name, _Place(name or ("items",)))
            (place.own if name == path else place.on_records).append(operation)

    def plans(self) -> list[Plan]:
        places = sorted(self._places.values(), key=lambda place: (not place.on_records, len(place.path)))
        homes: dict[Resource, list[_Place]] = {}
        for place in places:
            place.resource = self._shared_resource(place, homes) or self._own_resource(place)
            if place.resource:
                homes.setdefault(place.resource, []).append(place)
        for resource, sharing in homes.items():
            _describe(resource, sharing)
        for resource, (home, *_) in homes.items():
            steps = self._steps((home.on_records or home.own)[0])
            resource.home = [resource.link(step) for step in (steps[:-1] if home.on_records else steps)]
        return [
            *(self._on_record(operation, place) for place in places for operation in place.on_records),
            *(self._on_place(operation, place) for place in places for operation in place.own),
        ]

    def _shared_resource(self, place: _Place, homes: dict[Resource, list[_Place]]) -> Resource | None:
        """`/projects/{id}/tasks` may make and list what `/tasks/{id}` reads."""
        if not place.on_records and not _is_collection(place):
            return None
        own, makes = _records_shown(place), bool(place.with_method("POST"))
        for resource, (home, *others) in homes.items():
            if resource.is_single or not home.on_records or home.noun != place.noun:
                continue
            if place.on_records and makes and any(other.with_method("POST") for other in (home, *others)):
                continue
            theirs = _records_shown(home)
            is_alike = len(own & theirs) >= 0.7 * min(len(own), len(theirs))
            if is_alike and (not place.on_records or (own and _ARGUMENT not in home.path and _is_owned(place, own))):
                return resource
        return None

    def _own_resource(self, place: _Place) -> Resource | None:
        if place.on_records:
            reads = [operation for operation in place.on_records if operation.method == "GET"]
            only_lists = all(one.answer and one.answer.type == "array" for one in place.on_records)
            return (
                Resource(place.noun) if not only_lists and (reads or place.own or len(place.on_records) > 1) else None
            )
        if _is_collection(place) and not self._searched(place):
            return Resource(place.noun)
        if place.with_method("GET") and any(operation.at("body") for operation in place.with_method(*_WRITES)):
            return Resource(snake(place.path[-1]) or "item", is_single=True)
        return None

    def _searched(self, place: _Place) -> Resource | None:
        """The resource that `/orders/search`, `/search-orders` or `/pet/findByStatus` lists."""
        above = self._places.get(place.path[:-1])
        verb, *rest = words(place.path[-1]) or ("",)
        is_search = verb in _SEARCHES
        above = self._places.get((*place.path[:-1], "_".join(rest))) or above
        return above.resource if above and is_search and above.resource and not above.resource.is_single else None

    def _steps(self, operation: ApiOperation) -> list[Step]:
        """One for each argument in the path. Of several in a row, the last is the id."""
        path, parameters = _path_of(operation), {parameter.name: parameter for parameter in operation.at("path")}
        names = iter(PATH_ARGUMENT.findall(operation.path))
        steps = []
        for end, segment in enumerate(path, 1):
            if segment == _ARGUMENT and (name := next(names, None)):
                place = self._places.get(_up_to_last_name(path[:end]))
                width = max((len(_path_of(one)) for one in place.on_records[:1]), default=0) if place else 0
                is_id = (
                    place and place.resource and not place.resource.is_single and end == (width or len(place.path) + 1)
                )
                steps.append(Step(parameters[name], place.resource if place and is_id else None))
        return steps

    def _on_record(self, operation: ApiOperation, place: _Place) -> Plan:
        *steps, last = self._steps(operation)
        resource, method = last.resource, operation.method
        if resource is None or method in ("HEAD", "OPTIONS") or (method == "GET" and _is_array(operation)):
            return self._canned(operation)
        if method in _WRITES:
            sharing = [other for other in self._places.values() if other.resource is resource]
            may_create = method != "PATCH" and not any(other.with_method("POST") for other in sharing)
            has_fields = operation.at("body", "whole_body", "query")
            if method == "POST" and not has_fields and not may_create:
                return self._canned(operation)
            return Plan(operation, "update", resource, steps, last.parameter, may_create=may_create)
        return Plan(operation, "get" if method == "GET" else "delete", resource, steps, last.parameter)

    def _on_place(self, operation: ApiOperation, place: _Place) -> Plan:
        resource, method, steps = place.resource, operation.method, self._steps(operation)
        if resource is None:
            if (searched := self._searched(place)) and method in ("GET", "POST") and _lists(operation, searched.noun):
                return Plan(operation, "search", searched, steps)
            return (
                self._batch(operation, place, steps) or self._action(operation, place, steps) or self._canned(operation)
            )
        if resource.is_single:
            if method == "GET":
                return Plan(operation, "get", resource, steps, may_create=not place.with_method("DELETE"))
            if method in _WRITES:
                return Plan(operation, "update", resource, steps, may_create=True)
            return Plan(operation, "delete", resource, steps) if method == "DELETE" else self._canned(operation)

        if method == "GET" and _lists(operation, resource.noun):
            return Plan(operation, "search", resource, steps)
        many = many_in(operation, resource.noun)
        if many and (method == "POST" or _appends(place)):
            return Plan(operation, "create", resource, steps, many=many)
        if many or any(parameter.schema.type == "array" for parameter in operation.at("whole_body")):
            return self._canned(operation, "It changes many records at once.")
        if method == "POST" or (method == "PUT" and not place.with_method("POST") and not _is_array(operation)):
            return Plan(operation, "create", resource, steps)
        if method in ("PUT", "PATCH", "DELETE") and (key := _key_among(operation, resource)):
            return Plan(operation, "delete" if method == "DELETE" else "update", resource, steps, key)
        return self._canned(operation)

    def _batch(self, operation: ApiOperation, place: _Place, steps: list[Step]) -> Plan | None:
        """`POST /users/batch` or `/user/createWithList`."""
        above, said = self._places.get(place.path[:-1]), set(words(place.path[-1]))
        makes = said <= {"batch", "bulk"} or "create" in said
        if above and above.resource and not above.resource.is_single and operation.method == "POST" and makes:
            many = many_in(operation, above.resource.noun)
            return Plan(operation, "create", above.resource, steps, many=many) if many else None
        return None

    def _action(self, operation: ApiOperation, place: _Place, steps: list[Step]) -> Plan | None:
        """`/orders/{id}/cancel`, also with `/actions` between."""
        above = [segment for segment in place.path[:-1] if segment not in ("actions", "action")]
        if operation.method not in (*_WRITES, "DELETE") or above[-1:] != [_ARGUMENT] or not steps[-1].resource:
            return None
        *outer, (key, resource) = steps
        assert resource
        name = place.path[-1]
        if effect := effect_of(f"un{name}" if operation.method == "DELETE" else name, resource):
            return Plan(operation, "update", resource, outer, key, effect=effect)
        if operation.method == "DELETE":
            return None
        noun = snake(name).removeprefix("add_").removeprefix("set_").removeprefix("update_")
        listed = first_of([noun, f"{noun}s"], [one for one, found in resource.fields.items() if found.type == "array"])
        if listed and operation.method == "POST" and not snake(name).startswith(("set_", "update_")):
            return Plan(operation, "update", resource, outer, key, append_to=listed)
        given = [parameter.wire_name for parameter in written_by(operation, resource.noun)]
        is_change = noun in ("update", "edit", "modify", "rename", "move") or first_of([noun], given)
        if is_change and not snake(name).startswith("add_") and any(first_of([one], resource.fields) for one in given):
            return Plan(operation, "update", resource, outer, key)
        return None

    def _canned(self, operation: ApiOperation, reason: str = _NO_RECORDS) -> Plan:
        return Plan(operation, "fixed", steps=self._steps(operation), reason=reason)


def _describe(resource: Resource, places: list[_Place]) -> None:
    noun, home = resource.noun, places[0]
    on_records = [operation for place in places for operation in place.on_records]
    own = [operation for place in places for operation in place.own]
    reads = [one for one in (own if resource.is_single else on_records) if one.method == "GET"]
    makes = [one for one in own if one.method in _WRITES]
    lists = [] if resource.is_single else [list_in(one.answer, noun) for one in own if one.method == "GET"]
    resource.learn(record_in(one.answer, noun).record for one in reads)
    resource.learn(found.record for found in lists if found)
    writes = makes + [one for one in on_records if one.method in _WRITES]
    shown = [
        (made_in if one in makes and not resource.is_single else record_in)(one.answer, noun).record for one in writes
    ]
    resource.learn(
        one
        for one in shown
        if not resource.fields or len(one.members.keys() & resource.fields) > 1 or first_of(ID_WORDS, one.members)
    )

    changes = writes if resource.is_single else [one for one in writes if one not in makes]
    written = {one.wire_name: one.schema for operation in changes for one in written_by(operation, noun)}
    chosen = {one.wire_name: one.schema for operation in makes for one in given_to_make(operation, noun)}
    if not resource.is_single:
        named = [operation.at("path")[-1] for operation in home.on_records]
        outer = [one.wire_name for operation in home.own for one in operation.at("path")]
        resource.choose_key(next(iter(named), None), chosen, outer)
        resource.key_is_chosen |= bool(named) and not makes and any(one.method in _WRITES for one in home.on_records)
    asked = {one.wire_name for operation in own if operation.method == "GET" for one in operation.at("query")}
    taken = chosen | {one.wire_name: one.schema for operation in makes for one in operation.at("query") if one.required}
    resource.unseen = {name: taken[name] for name in taken if name in asked and not first_of([name], resource.fields)}
    if not resource.is_documented:
        resource.fields = written if resource.is_single else chosen | written


def _key_among(operation: ApiOperation, resource: Resource) -> Parameter | None:
    """For `PUT /pets` with the id in its body."""
    given = {one.wire_name: one for one in [*operation.at("query"), *written_by(operation, resource.noun)]}
    name = first_of([resource.key, f"{resource.noun}_{resource.key}"], given)
    return given[name] if name and given[name].schema.is_scalar and "." not in given[name].name else None


def _is_collection(place: _Place) -> bool:
    """Of a path that has no operations on single records."""
    reads, makes = place.with_method("GET"), place.with_method("POST")
    if reads:
        found = list_in(reads[0].answer, place.noun)
        if found is None:
            return is_plural(place.path[-1]) and bool(makes or _appends(place)) and _lists(reads[0], place.noun)
        replaced = place.with_method("PUT", "PATCH") and not makes and found.path
        is_named = is_plural(place.path[-1]) or not found.path or singular(found.path[-1]) == place.noun
        return not found.record.is_scalar and not replaced and (is_named or bool(makes))
    shows_id = makes and first_of(
        [*ID_WORDS, f"{place.noun}_id"], record_in(makes[0].answer, place.noun).record.members
    )
    if makes and place.path[-1] in record_in(makes[0].answer, place.noun).record.members and _ARGUMENT in place.path:
        return False  # It answers with the parent, of which this is a field.
    first = next(iter(words(place.path[-1])), "")
    is_verb = first in STATE_VERBS or first in ("add", "remove", "set", "get", "create", "update", "delete", *_SEARCHES)
    return bool(shows_id) and is_plural(place.path[-1]) and not is_verb


def _appends(place: _Place) -> bool:
    """`PATCH /children` with a list `children`, where no schema says that the list is replaced."""
    changes = place.with_method("PATCH")
    is_unknown = not any(operation.answer_is_promised for operation in place.own)
    return bool(changes) and is_unknown and many_in(changes[0], place.noun) is not None


def _is_owned(place: _Place, fields: set[str]) -> bool:
    """Whether its records belong to the parent. Else they are only tied to it, and a delete here only unties one."""
    above = {singular(segment) for segment in place.path[:-1]}
    return (
        bool(place.with_method("POST"))
        or any(not above.isdisjoint(words(name)) for name in fields)
        or _ARGUMENT not in place.path
    )


def _records_shown(place: _Place) -> set[str]:
    """The fields of the first form of its records."""
    forms = [record_in(one.answer, place.noun) for one in place.on_records if one.method == "GET"]
    forms += [found for one in place.with_method("GET") if (found := list_in(one.answer, place.noun))]
    forms += [made_in(one.answer, place.noun) for one in place.with_method("POST")]
    return set(forms[0].record.members) if forms else set()


def _lists(operation: ApiOperation, noun: str) -> bool:
    """Whether its answer is a list, or may be one."""
    answer = operation.answer
    return not answer or (not answer.members and not answer.is_scalar) or list_in(answer, noun) is not None


def _is_array(operation: ApiOperation) -> bool:
    return operation.answer is not None and operation.answer.type == "array"


def _path_of(operation: ApiOperation) -> Path:
    """`/orders/{id}.json` is `/orders/{id}`, and `/orders/{id}:cancel` is `/orders/{id}/cancel`."""
    path = re.sub(r"\.(json|xml)$", "", re.split("[?#]", operation.path)[0]).replace("}:", "}/")
    segments: list[str] = []
    for segment in filter(None, path.split("/")):
        segments += [_ARGUMENT] * len(PATH_ARGUMENT.findall(segment)) or [segment]
    return tuple(segments)


def _up_to_last_name(path: Path) -> Path:
    while path[-1:] == (_ARGUMENT,):
        path = path[:-1]
    return path
