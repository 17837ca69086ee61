"""How arguments become a record's fields, and what the API itself puts into a new record."""

from collections.abc import Sequence

from sojourn.jsontext import JsonObject
from sojourn.sandbox.tools.declared.placeholders import literal
from sojourn.sandbox.twins import text_formats
from sojourn.sandbox.twins.inference.actions import first_state, is_state
from sojourn.sandbox.twins.inference.resources import ATTRIBUTES, ID_WORDS, Resource
from sojourn.sandbox.twins.reading.operation import Parameter
from sojourn.sandbox.twins.sample_values import allows, now_as
from sojourn.sandbox.twins.words import first_of, plural, words

_MADE = frozenset("created create creation inserted added".split())
_CHANGED = frozenset("updated update modified edited changed".split())
_WHEN = frozenset("at on date time timestamp datetime last utc gmt".split())


def field_for(parameter: Parameter, resource: Resource) -> str:
    """`FriendlyName` is stored as `friendly_name`, if that is how the API shows it."""
    name = parameter.wire_name
    if name == resource.key_given_as and parameter.place != "query":
        return resource.key
    if name in resource.fields:
        return name
    spellings = [name, plural(name)] if parameter.schema.type == "array" else [name]
    return first_of(spellings, [*resource.fields, resource.key]) or name.replace(".", "_")


def written(parameters: Sequence[Parameter], resource: Resource) -> JsonObject:
    """An id is also put where the API shows the record that it refers to, as `owner: {id}` for `owner_id`."""
    template: JsonObject = {}
    for parameter in parameters:
        field, parts = field_for(parameter, resource), words(parameter.wire_name)
        is_id = len(parts) > 1 and parts[-1] in ID_WORDS and field not in resource.fields
        holder = first_of(["_".join(parts[:-1])], resource.fields) if is_id else field
        shown = resource.fields.get(holder or "")
        inner = (
            first_of(ID_WORDS, shown.members) if shown and parameter.schema.is_scalar and not shown.is_scalar else None
        )
        if holder and inner:
            template.setdefault(holder, {inner: parameter.placeholder})
        if not inner or holder != field:
            template[field] = parameter.placeholder
        if field == resource.key != parameter.wire_name and parameter.wire_name in resource.fields:
            template[parameter.wire_name] = parameter.placeholder
    if (attributes := resource.attributes) and ATTRIBUTES not in template:
        inside = [one for one in parameters if field_for(one, attributes) in attributes.fields]
        moved = {field_for(one, resource) for one in inside} - {*resource.fields, resource.key}
        template = {name: value for name, value in template.items() if name not in moved}
        template |= {ATTRIBUTES: written(inside, attributes)} if inside else {}
    return template


def defaults(parameters: Sequence[Parameter], resource: Resource) -> JsonObject:
    template: JsonObject = {}
    for name, schema in resource.fields.items():
        if name in resource.key_fields or schema.write_only:
            continue
        if _is_time_of(name, _MADE | _CHANGED) and (now := now_as(schema)):
            template[name] = now
        elif allows(schema, schema.default):
            template[name] = literal(schema.default)
        elif len(schema.main.enum) == 1 or (is_state(name) and schema.main.enum):
            template[name] = literal(first_state(schema))
        elif name == "object" and allows(schema, schema.example):
            template[name] = literal(schema.example)
        elif resource.is_documented and schema.type == "boolean":
            template[name] = words(name)[-1:] in (("active",), ("enabled",))
        elif resource.is_documented and schema.type == "array" and not schema.main.limits.get("minItems"):
            template[name] = []
        elif resource.is_documented and schema.nullable:
            template[name] = None
    if attributes := resource.attributes:
        inside = [one for one in parameters if field_for(one, attributes) in attributes.fields]
        template[ATTRIBUTES] = defaults(inside, attributes)
        parameters = [one for one in parameters if one not in inside]
    for parameter in parameters:
        if allows(parameter.schema, parameter.schema.default):
            template[field_for(parameter, resource)] = literal(parameter.schema.default)
    return {name: value for name, value in template.items() if name not in resource.key_fields}


def new_ids(resource: Resource) -> dict[str, str]:
    """For the key, and for an id that a record has beside a key such as its name."""
    formats = {} if resource.is_single else {resource.key: text_formats.id_format(resource.key_schema)}
    for name, schema in resource.fields.items():
        if name.lower() in ID_WORDS and name not in resource.key_fields and schema.type in ("string", "integer"):
            formats[name] = text_formats.id_format(schema.main)
    return dict(list(formats.items())[:4])


def touched(resource: Resource) -> JsonObject:
    """What each change sets."""
    times = {name: now_as(schema) for name, schema in resource.fields.items() if _is_time_of(name, _CHANGED)}
    inside = resource.attributes and touched(resource.attributes)
    return {name: now for name, now in times.items() if now and "." not in name} | (
        {ATTRIBUTES: inside} if inside else {}
    )


def _is_time_of(field: str, events: frozenset[str]) -> bool:
    rest = [word for word in words(field) if word not in _WHEN]
    return len(rest) == 1 and rest[0] in events and (rest[0].endswith("ed") or len(words(field)) > 1)
