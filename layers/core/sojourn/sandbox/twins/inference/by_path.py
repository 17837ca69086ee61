"""Plans from REST's conventions: `/orders` is a collection, `/orders/{id}` one of its records, and what lies below
that is a child, a single part or an action."""

from collections.abc import Sequence
from dataclasses import replace

from sojourn.sandbox.tools.declared.pages import PATH_ARGUMENT
from sojourn.sandbox.twins.inference.actions import effect_of
from sojourn.sandbox.twins.inference.envelopes import given_to_make, list_in, many_in, record_in, records_in, written_by
from sojourn.sandbox.twins.inference.places import (
    ARGUMENT,
    SEARCHES,
    NamedPath,
    Path,
    answers_array,
    appends,
    fields_shown,
    is_collection,
    is_owned,
    may_list,
    path_of,
    up_to_last_name,
)
from sojourn.sandbox.twins.inference.resources import ID_WORDS, KEY_WORDS, AddressPart, Plan, Resource
from sojourn.sandbox.twins.reading.operation import ApiOperation, Parameter
from sojourn.sandbox.twins.words import first_of, snake, words

_WRITES = ("POST", "PUT", "PATCH")
_NO_RECORDS = "Its path and schemas do not show which records it reads or changes."


def plans(operations: Sequence[ApiOperation]) -> list[Plan]:
    return _Api(operations).plans()


class _Api:
    def __init__(self, operations: Sequence[ApiOperation]) -> None:
        self._places: dict[Path, NamedPath] = {}
        for operation in sorted(operations, key=lambda operation: len(path_of(operation))):
            path = path_of(operation)
            name = up_to_last_name(path)
            place = self._places.setdefault(name, NamedPath(name or ("items",)))
            (place.own if name == path else place.on_records).append(operation)
        self._outermost = [
            place for place in self._places.values() if place.on_records and len(place.on_records[0].at("path")) == 1
        ]

    def plans(self) -> list[Plan]:
        places = sorted(self._places.values(), key=lambda place: (not place.on_records, len(place.path)))
        homes: dict[Resource, list[NamedPath]] = {}
        for place in places:
            place.resource = self._shared_resource(place, homes) or self._own_resource(place)
            if place.resource:
                homes.setdefault(place.resource, []).append(place)
        for resource, sharing in homes.items():
            _describe(resource, sharing)
        for resource, (home, *_) in homes.items():
            steps = self._steps((home.on_records or home.own)[0])
            above = steps[:-1] if home.on_records else steps
            resource.home = list(dict.fromkeys(resource.link(step) for step in above if step.resource is not resource))
        return [
            *(self._on_record(operation, place) for place in places for operation in place.on_records),
            *(self._on_place(operation, place) for place in places for operation in place.own),
        ]

    def _shared_resource(self, place: NamedPath, homes: dict[Resource, list[NamedPath]]) -> Resource | None:
        """`/projects/{id}/tasks` may make and list what `/tasks/{id}` reads."""
        if not place.on_records and not is_collection(place):
            return None
        own, makes = fields_shown(place), bool(place.with_method("POST"))
        for resource, (home, *others) in homes.items():
            if resource.is_single or not home.on_records or home.noun != place.noun:
                continue
            if place.on_records and makes and any(other.with_method("POST") for other in (home, *others)):
                continue
            theirs = fields_shown(home)
            is_alike = len(own & theirs) >= 0.7 * min(len(own), len(theirs))
            if is_alike and (not place.on_records or (own and ARGUMENT not in home.path and is_owned(place, own))):
                return resource
        return None

    def _own_resource(self, place: NamedPath) -> Resource | None:
        if place.on_records:
            reads = [operation for operation in place.on_records if operation.method == "GET"]
            only_lists = all(one.answer and one.answer.type == "array" for one in place.on_records)
            return (
                Resource(place.noun) if not only_lists and (reads or place.own or len(place.on_records) > 1) else None
            )
        if is_collection(place) and not self._searched(place):
            return Resource(place.noun)
        if place.with_method("GET") and any(operation.at("body") for operation in place.with_method(*_WRITES)):
            return Resource(snake(place.path[-1]) or "item", is_single=True)
        return None

    def _searched(self, place: NamedPath) -> Resource | None:
        """The resource that `/orders/search`, `/search-orders` or `/pet/findByStatus` lists."""
        above = self._places.get(place.path[:-1])
        verb, *rest = words(place.path[-1]) or ("",)
        is_search = verb in SEARCHES
        above = self._places.get((*place.path[:-1], "_".join(rest))) or above
        return above.resource if above and is_search and above.resource and not above.resource.is_single else None

    def _steps(self, operation: ApiOperation) -> list[AddressPart]:
        """One for each argument in the path. Of several in a row, the last is the id."""
        path, parameters = path_of(operation), {parameter.name: parameter for parameter in operation.at("path")}
        names = iter(PATH_ARGUMENT.findall(operation.path))
        steps = []
        for end, segment in enumerate(path, 1):
            if segment == ARGUMENT and (name := next(names, None)):
                steps.append(
                    AddressPart(parameters[name], self._identified(path[:end]) or self._named_by(parameters[name]))
                )
        return steps

    def _identified(self, path: Path) -> Resource | None:
        """The resource whose id is this path's last argument."""
        place = self._places.get(up_to_last_name(path))
        if place is None or place.resource is None or place.resource.is_single:
            return None
        length = len(path_of(place.on_records[0])) if place.on_records else len(place.path) + 1
        return place.resource if len(path) == length else None

    def _named_by(self, parameter: Parameter) -> Resource | None:
        """The organization in `/projects/{organization_slug}/{project}`, if there is an `/organizations/{id}`."""
        noun = "_".join(word for word in words(parameter.wire_name) if word not in (*KEY_WORDS, "or"))
        return next((place.resource for place in self._outermost if place.noun == noun), None)

    def _on_record(self, operation: ApiOperation, place: NamedPath) -> Plan:
        *steps, last = self._steps(operation)
        resource, method = self._identified(path_of(operation)), operation.method
        if resource is None or method in ("HEAD", "OPTIONS") or (method == "GET" and answers_array(operation)):
            return self._canned(operation)
        if method in _WRITES:
            sharing = [other for other in self._places.values() if other.resource is resource]
            may_create = method != "PATCH" and not any(other.with_method("POST") for other in sharing)
            has_fields = operation.at("body", "whole_body", "query")
            if method == "POST" and not has_fields and not may_create:
                return self._canned(operation)
            return Plan(operation, "update", resource, steps, last.parameter, may_create=may_create)
        return Plan(operation, "get" if method == "GET" else "delete", resource, steps, last.parameter)

    def _on_place(self, operation: ApiOperation, place: NamedPath) -> Plan:
        resource, method, steps = place.resource, operation.method, self._steps(operation)
        if resource is None:
            if (searched := self._searched(place)) and method in ("GET", "POST") and may_list(operation, searched.noun):
                return Plan(operation, "search", searched, steps)
            return (
                self._named_create(operation, place, steps)
                or self._action(operation, place, steps)
                or self._canned(operation)
            )
        if resource.is_single:
            if method == "GET":
                return Plan(operation, "get", resource, steps, may_create=not place.with_method("DELETE"))
            if method in _WRITES:
                return Plan(operation, "update", resource, steps, may_create=True)
            return Plan(operation, "delete", resource, steps) if method == "DELETE" else self._canned(operation)

        if method == "GET" and may_list(operation, resource.noun):
            return Plan(operation, "search", resource, steps)
        many = many_in(operation, resource.noun)
        if many and (method == "POST" or appends(place)):
            return Plan(operation, "create", resource, steps, many=many)
        if many or any(parameter.schema.type == "array" for parameter in operation.at("whole_body")):
            return self._canned(operation, "It changes many records at once.")
        if method == "POST" or (method == "PUT" and not place.with_method("POST") and not answers_array(operation)):
            return Plan(operation, "create", resource, steps)
        if method in ("PUT", "PATCH", "DELETE") and (key := _key_among(operation, resource)):
            return Plan(operation, "delete" if method == "DELETE" else "update", resource, steps, key)
        return self._canned(operation)

    def _named_create(self, operation: ApiOperation, place: NamedPath, steps: list[AddressPart]) -> Plan | None:
        """`POST /users/create`, or for several at once `/users/batch` or `/user/createWithList`."""
        above, said = self._places.get(place.path[:-1]), set(words(place.path[-1]))
        makes_one = place.path[-1].lower() in ("create", "new", "add")
        makes = makes_one or said <= {"batch", "bulk"} or "create" in said
        if above and above.resource and not above.resource.is_single and operation.method == "POST" and makes:
            many = many_in(operation, above.resource.noun)
            return Plan(operation, "create", above.resource, steps, many=many) if many or makes_one else None
        return None

    def _action(self, operation: ApiOperation, place: NamedPath, steps: list[AddressPart]) -> Plan | None:
        """`/orders/{id}/cancel`, also with `/actions` between."""
        above = [segment for segment in place.path[:-1] if segment not in ("actions", "action")]
        if (
            operation.method not in (*_WRITES, "DELETE")
            or above[-1:] != [ARGUMENT]
            or not self._identified(tuple(above))
        ):
            return None
        *outer, (key, resource) = steps
        assert resource
        name = place.path[-1]
        if name.lower() == "delete":
            return Plan(operation, "delete", resource, outer, key)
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


def _describe(resource: Resource, places: list[NamedPath]) -> None:
    noun, home = resource.noun, places[0]
    on_records = [operation for place in places for operation in place.on_records]
    own = [operation for place in places for operation in place.own]
    reads = [one for one in (own if resource.is_single else on_records) if one.method == "GET"]
    makes = [one for one in own if one.method in _WRITES]
    lists = [] if resource.is_single else [list_in(one.answer, noun) for one in own if one.method == "GET"]
    shown_in = record_in if resource.is_single else records_in
    resource.learn(shown_in(one.answer, noun).record for one in reads)
    resource.learn(found.record for found in lists if found)
    writes = makes + [one for one in on_records if one.method in _WRITES]
    shown = [shown_in(one.answer, noun).record for one in writes]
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
    seen = [*resource.fields, *(resource.attributes.fields if resource.attributes else ())]
    resource.unseen = {
        name: replace(schema, write_only=False)
        for name, schema in taken.items()
        if name in asked and schema.is_scalar and not first_of([name], seen)
    }
    if not resource.is_documented:
        resource.fields = written if resource.is_single else chosen | written


def _key_among(operation: ApiOperation, resource: Resource) -> Parameter | None:
    """For `PUT /pets` with the id in its body."""
    given = {one.wire_name: one for one in [*operation.at("query"), *written_by(operation, resource.noun)]}
    name = first_of([resource.key, f"{resource.noun}_{resource.key}"], given)
    return given[name] if name and given[name].schema.is_scalar and "." not in given[name].name else None
