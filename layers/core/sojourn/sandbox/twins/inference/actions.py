"""What an action such as `cancel` does to a record: it brings about the state that it names."""

from collections.abc import Iterator

from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.tools.declared.placeholders import literal, name_in
from sojourn.sandbox.twins.inference.resources import ATTRIBUTES, Resource
from sojourn.sandbox.twins.reading.schema import Schema
from sojourn.sandbox.twins.sample_values import now_as
from sojourn.sandbox.twins.words import bare, words

_STATE_FIELDS = {"status", "state", "phase", "stage"}
_FIRST_STATES = frozenset("active open pending draft new created available queued enabled placed todo".split())
# The states that a verb may name besides its own participle, and the flags that it takes away.
_ALSO = {
    "activate": ("active", "enabled"),
    "cancel": ("canceled", "cancelled"),
    "complete": ("done",),
    "deactivate": ("inactive", "disabled"),
    "disable": ("inactive",),
    "enable": ("active",),
    "finalize": ("open",),
    "pay": ("paid",),
    "reactivate": ("active",),
    "reopen": ("open",),
    "restore": ("active",),
    "resume": ("active", "running"),
    "send": ("sent",),
    "start": ("running", "active", "inprogress"),
    "unpause": ("active",),
    "unsuspend": ("active",),
}
_UNDOES = {
    "activate": ("disabled", "inactive"),
    "deactivate": ("active", "enabled"),
    "disable": ("enabled", "active"),
    "enable": ("disabled",),
    "reopen": ("closed", "completed"),
    "restore": ("archived", "deleted", "trashed"),
    "resume": ("paused",),
}
STATE_VERBS = frozenset(
    "accept approve archive block capture close confirm decline dismiss expire lock merge pause publish refund reject "
    "resolve revoke ship stop submit suspend terminate unarchive unblock unlock unpublish unresolve verify void".split()
).union(_ALSO)


def is_state(field: str) -> bool:
    return not _STATE_FIELDS.isdisjoint(words(field)[-1:])


def first_state(schema: Schema) -> Json:
    """In which a new record begins."""
    states = schema.main.enum
    return next((state for state in states if bare(str(state)) in _FIRST_STATES), next(iter(states), None))


def effect_of(action: str, resource: Resource) -> JsonObject:
    """Empty if no field of the record shows it."""
    verbs = [word for word in words(action) if word not in ("mark", "as", "set", *words(resource.noun))]
    if len(verbs) != 1:
        return {}
    verb = verbs[0]
    done = [*_participles(verb), *_ALSO.get(verb, ())]
    undone = [*_UNDOES.get(verb, ()), *(_participles(verb[2:]) if verb.startswith("un") else ())]
    effect: JsonObject = {}
    for field, schema in resource.fields.items():
        rest = "".join(word for word in words(field) if word not in ("is", "at", "on", "date", "time"))
        if is_state(field) and not any(map(is_state, effect)):
            states = {bare(str(state)): state for state in schema.main.enum}
            if named := [states[state] for state in done if state in states]:
                effect[field] = literal(named[0])
            elif not states.keys().isdisjoint(undone) and bare(str(first_state(schema))) not in undone:
                effect[field] = literal(first_state(schema))
            elif not states and schema.type == "string" and verb in STATE_VERBS and field.lower() in _STATE_FIELDS:
                effect[field] = _ALSO[verb][0] if verb in _ALSO and verb != "complete" else done[0]
        elif schema.type == "boolean" and rest in (*done, *undone):
            effect[field] = rest in done
        elif rest != bare(field) and rest in (*done, *undone) and name_in(now_as(schema)):
            effect[field] = now_as(schema) if rest in done else None
    if not effect and resource.attributes and (inside := effect_of(action, resource.attributes)):
        return {ATTRIBUTES: inside}
    if not effect and not resource.is_documented and verb in STATE_VERBS:
        return {undone[0]: False} if undone else {done[0]: True}
    return effect


def _participles(verb: str) -> Iterator[str]:
    doubles = verb in ("ship", "stop", "submit", "ban", "pin", "star", "flag")
    yield verb + verb[-1] + "ed" if doubles else verb.removesuffix("e").replace("ify", "ifi") + "ed"
    yield verb
