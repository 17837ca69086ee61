"""Plans from names such as `create_issue` or `issues.list`, and from the arguments that such operations share."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sojourn.sandbox.twins.inference.actions import STATE_VERBS, effect_of
from sojourn.sandbox.twins.inference.envelopes import list_in, record_in, written_by
from sojourn.sandbox.twins.inference.resources import ID_WORDS, KEY_WORDS, AddressPart, Plan, Resource
from sojourn.sandbox.twins.reading.operation import ApiOperation, Parameter
from sojourn.sandbox.twins.words import bare, first_of, is_plural, singular, words

_VERBS = {
    verb: op
    for op, verbs in {
        "create": "create add new insert post",
        "get": "get read retrieve fetch show describe view info",
        "search": "list search find query",
        "update": "update edit modify patch set change rename",
        "delete": "delete remove destroy",
    }.items()
    for verb in verbs.split()
}
_FILLERS = frozenset("a an the all my one single details detail info".split())
_JOINTS = frozenset("by for from to in on of with".split())
_SWITCHES = ("method", "action", "operation", "command")
_UNKNOWN = "Its name and arguments do not show which records it reads or changes."


class _Named(NamedTuple):
    operation: ApiOperation
    verb: str
    op: str
    noun: str


def plans(names: Mapping[ApiOperation, str]) -> list[Plan]:
    read = [found for operation, name in names.items() if (found := _read(operation, name))]
    groups: dict[str, list[_Named]] = {}
    for named in read:
        groups.setdefault(named.noun, []).append(named)
    resources: dict[str, Resource] = {}
    for noun in sorted(groups, key=len):  # An issue before its comments.
        kinds = {named.op for named in groups[noun]} - {"action"}
        has_key = any(_key_in(named.operation, noun) for named in groups[noun] if named.op != "search")
        is_a_field = any(named.op == "update" and _changed_by(named, resources) for named in groups[noun])
        if "create" in kinds or (len(kinds) > 1 and has_key and not is_a_field):
            changes = [named for named in read if named.op == "update" and _field_changed(named, noun)]
            resources[noun] = _resource(noun, groups[noun] + changes, resources)
    planned = {named.operation: plan for named in read if (plan := _plan(named, resources))}
    return [planned.get(operation) or Plan(operation, "fixed", reason=_why_not(operation)) for operation in names]


def _read(operation: ApiOperation, name: str) -> _Named | None:
    parts = [word for word in words(name) if word not in _FILLERS or word == words(name)[-1] == "info"]
    place = next((place for place, word in enumerate(parts) if word in _VERBS or word in STATE_VERBS), None)
    if place is None or _switch_in(operation):
        return None
    verb, after = parts[place], [word for word in parts[place + 1 :] if word not in _FILLERS]
    after = after[2:] if after[:1] == ["or"] else after  # create_or_update_file
    noun = "_".join(after[: next((n for n, word in enumerate(after) if word in _JOINTS), None)] or parts[:place][-2:])
    op = _VERBS.get(verb, "action")
    if op == "get" and is_plural(noun) and after:
        op = "search"
    elif op in ("create", "delete") and is_plural(noun) and after and _takes_many(operation):
        return None
    return _Named(operation, verb, op, singular(noun)) if noun else None


def _resource(noun: str, group: Sequence[_Named], parents: Mapping[str, Resource]) -> Resource:
    resource = Resource(noun)
    for op in ("get", "search", "create"):
        answers = [named.operation.answer for named in group if named.op == op]
        forms = [list_in(answer, noun) if op == "search" else record_in(answer, noun) for answer in answers]
        resource.learn(form.record for form in forms if form)
    makes = [named.operation for named in group if named.op == "create"]
    on_one = [named.operation for named in group if named.op in ("get", "update", "delete", "action")]
    keys = [key for operation in on_one if (key := _key_in(operation, noun))]
    chosen = {one.wire_name: one.schema for operation in makes for one in written_by(operation, noun)}
    resource.choose_key(next(iter(keys), None), chosen)

    # What the operations on one record and those on many all require says where the records lie.
    placed = [named.operation for named in group if named.op in _VERBS.values() and named.verb != "search"]
    asked = Counter(one.name for operation in placed for one in _arguments(operation) if one.required)
    steps = []
    for parameter in _arguments((makes or placed or [group[0].operation])[0]):
        parent = next((one for one in parents.values() if _is_key_of(parameter, one)), None)
        is_shared = asked[parameter.name] == len(placed) > 1 and any(
            named.op != "create" and named.op != "update" for named in group
        )
        is_shared |= any(bare(parameter.name) in one.links for one in parents.values())
        is_key = parameter.name in {key.name for key in keys} or bare(parameter.name) == bare(resource.key)
        if parameter.required and not is_key and not parameter.schema.enum and (parent or is_shared):
            steps.append(AddressPart(parameter, parent))
    resource.home = [resource.link(step) for step in steps[:6]]

    if not resource.is_documented:
        not_fields = {one.name for one in [*keys, *(step.parameter for step in steps)]}
        for named in [named for op in ("create", "update") for named in group if named.op == op]:
            given = written_by(named.operation, noun)
            resource.fields = {
                one.wire_name: one.schema for one in given if one.name not in not_fields
            } | resource.fields
    return resource


def _plan(named: _Named, resources: Mapping[str, Resource]) -> Plan | None:
    operation, resource = named.operation, resources.get(named.noun)
    if resource is None and named.op == "update":
        resource = _changed_by(named, resources)
    if resource is None:
        return None
    steps = _steps(operation, resource)
    if named.op == "search":
        return Plan(operation, "search", resource, steps)
    if named.op == "create":
        return Plan(operation, "create", resource, steps)
    key = _key_in(operation, resource.noun)
    if key is None or not (_is_key_of(key, resource) or words(key.name)[-1:] == words(resource.key)[-1:]):
        return None
    if named.op == "action":
        effect = effect_of(named.verb, resource)
        return Plan(operation, "update", resource, steps, key, effect=effect) if effect else None
    return Plan(
        operation, "get" if named.op == "get" else "update" if named.op == "update" else "delete", resource, steps, key
    )


def _steps(operation: ApiOperation, resource: Resource) -> list[AddressPart]:
    steps = []
    for identity, link in resource.links.items():
        for parameter in _arguments(operation):
            if _is_key_of(parameter, link.parent) if link.parent else bare(parameter.name) == identity:
                steps.append(AddressPart(parameter, link.parent))
                break
    return steps


def _arguments(operation: ApiOperation) -> list[Parameter]:
    return [one for one in operation.parameters if one.schema.type in ("string", "integer", "number")]


def _key_in(operation: ApiOperation, noun: str) -> Parameter | None:
    """`issue_number`, `alertNumber` for a code scanning alert, `pullNumber` for a pull request, or plain `id`."""
    given = {parameter.name: parameter for parameter in _arguments(operation)}
    required = [name for name in given if given[name].required]
    by_noun = [f"{stem}_{word}" for word in KEY_WORDS for stem in _stems(noun)]
    name = first_of([*by_noun, *ID_WORDS, *_stems(noun)[:1], *KEY_WORDS, "sha", "path"], required)
    name = name or first_of([*by_noun[: 3 * len(ID_WORDS)], *ID_WORDS], given)
    if name is None and len(required) == 1 and _key_in_name(given[required[0]]):
        name = required[0]
    return given[name] if name else None


def _is_key_of(parameter: Parameter, resource: Resource) -> bool:
    stems = _stems(resource.noun)
    ending = "".join(words(resource.key)[-1:])
    return first_of([*(f"{stem}_{ending}" for stem in stems), stems[0]], [parameter.name]) is not None


def _stems(noun: str) -> list[str]:
    parts = words(noun)
    return [noun, parts[-1], parts[0] if parts[-1] == "request" else noun]


def _changed_by(named: _Named, resources: Mapping[str, Resource]) -> Resource | None:
    return next((resources[noun] for noun in reversed(list(resources)) if _field_changed(named, noun)), None)


def _field_changed(named: _Named, noun: str) -> bool:
    """Whether this is `update_issue_title`, with an argument `title`, for an issue."""
    if not named.noun.startswith(f"{noun}_"):
        return False
    rest = words(named.noun.removeprefix(noun))
    return any(
        words(singular(parameter.name))[-1] in rest
        for parameter in named.operation.parameters
        if not _key_in_name(parameter)
    )


def _key_in_name(parameter: Parameter) -> bool:
    return not set(ID_WORDS).isdisjoint(words(parameter.name)[-1:])


def _takes_many(operation: ApiOperation) -> bool:
    return any(parameter.required and parameter.schema.type == "array" for parameter in operation.parameters)


def _switch_in(operation: ApiOperation) -> str | None:
    return first_of(_SWITCHES, [one.name for one in operation.parameters if one.required and len(one.schema.enum) > 1])


def _why_not(operation: ApiOperation) -> str:
    switch = _switch_in(operation)
    return f"What it does depends on its argument `{switch}`." if switch else _UNKNOWN
