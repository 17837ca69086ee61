"""What a list's arguments mean: paging, order, words to look for, and conditions on fields."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sojourn.jsontext import JsonObject
from sojourn.sandbox.tools.declared.run import SORT_TERM
from sojourn.sandbox.tools.declared.spec import Paging, Sorting
from sojourn.sandbox.twins.inference.resources import ATTRIBUTES, ID_WORDS, Resource
from sojourn.sandbox.twins.reading.operation import Parameter
from sojourn.sandbox.twins.reading.schema import Schema
from sojourn.sandbox.twins.sample_values import allows
from sojourn.sandbox.twins.words import bare, first_of, singular, words

_SIZES = "limit page_size per_page page_limit max_results size count max_items first take top max".split()
_CURSORS = (
    "cursor starting_after start_cursor page_token next_token next_page_token continuation_token page_cursor "
    "page_after marker after after_id since_id start_after next_cursor next"
).split()
_OFFSETS = "offset skip page_offset start start_at start_index".split()
_NUMBERS = "page page_number page_num page_no".split()
_TEXTS = "q query search search_term search_query keyword keywords term".split()
_SORTS = "sort sort_by order_by sort_field ordering order".split()
_DIRECTIONS = "direction sort_order sort_direction order_direction sort_dir order sort".split()
_WILDCARDS = ("all", "any", "ALL", "ANY")
_COMPARISONS = {
    **dict.fromkeys(("after", "gt"), "gt"),
    **dict.fromkeys(("since", "from", "min", "gte", "start"), "gte"),
    **dict.fromkeys(("before", "lt"), "lt"),
    **dict.fromkeys(("until", "to", "max", "lte", "end"), "lte"),
    **dict.fromkeys(("contains", "like"), "contains"),
}
_MAX_CONDITIONS = 12  # With those on parents, within the limit of a `where`.


@dataclass
class ListArguments:
    paging: Paging | None = None
    sort: Sorting | None = None
    text: str | None = None
    where: JsonObject = field(default_factory=dict)
    wildcard: str | None = None
    filters: dict[str, Schema] = field(default_factory=dict)
    """By argument, the field that it is compared with."""
    ignored: list[str] = field(default_factory=list)


def understood(parameters: Sequence[Parameter], resource: Resource) -> ListArguments:
    rest = {parameter.name: parameter for parameter in parameters}

    def take(wanted: list[str], *types: str, among: Sequence[str] | None = None) -> Parameter | None:
        fitting = [name for name, one in rest.items() if one.schema.type in types and (among is None or name in among)]
        return rest.pop(name) if (name := first_of(wanted, fitting)) else None

    found = ListArguments()
    size, number = take(_SIZES, "integer", "number", "string"), take(_NUMBERS, "integer", "number")
    offset = take(_OFFSETS, "integer", "number")
    undated = [name for name, one in rest.items() if not one.schema.format.startswith("date")]
    after = take([*_CURSORS, "offset", "page"], "string", "integer", among=undated)
    if size or number or offset or after:
        usual = size.schema.default if size else None
        most = int(size.schema.limits.get("maximum", 50)) if size else 50
        found.paging = Paging(
            size=size.placeholder if size else None,
            after=after.placeholder if after else None,
            offset=offset.placeholder if offset else None,
            number=number.placeholder if number else None,
            first_number=0 if number and _starts_at_zero(number.schema) else 1,
            default_size=usual if type(usual) is int and usual > 0 else max(min(most, 50), 1),
        )
    two_ways = [name for name, one in rest.items() if _is_direction(one)]
    direction, by = take(_DIRECTIONS, "string", among=two_ways), take(_SORTS, "string", "array")
    if direction or by:
        found.sort = Sorting(by=by.placeholder if by else None, direction=direction.placeholder if direction else None)
    if by:
        found.ignored += [f"{by.name}={one}" for one in _unknown_orders(by, resource)]
    if text := take(_TEXTS, "string"):
        found.text = text.placeholder

    fields = {**resource.unseen, **resource.fields, resource.key: resource.key_schema}
    fields = {name: schema for name, schema in fields.items() if not schema.write_only}
    inside = resource.attributes.fields if resource.attributes else {}
    for parameter in rest.values():
        condition = _condition(parameter, fields, resource.noun)
        if condition is None and (nested := _condition(parameter, inside, resource.noun)):
            condition = f"{ATTRIBUTES}.{nested[0]}", nested[1], nested[2]
        if len(found.filters) < _MAX_CONDITIONS and condition:
            path, operator, schema = condition
            found.where.setdefault(path, {})[operator] = parameter.placeholder
            found.filters[parameter.name] = schema
            found.wildcard = found.wildcard or next((one for one in _WILDCARDS if one in parameter.schema.enum), None)
        else:
            found.ignored.append(parameter.name)
    return found


def _condition(parameter: Parameter, fields: dict[str, Schema], noun: str) -> tuple[str, str, Schema] | None:
    """The path, the operator and the schema of the field. `filter[status]` and `created_after` are understood too."""
    parts = [word for word in words(parameter.name.rpartition(".")[2]) if word not in ("filter", "eq", "in")]
    is_many = parameter.schema.type == "array"
    given = parameter.schema.element if is_many else parameter.schema
    name = "_".join(parts)
    readings = [(one, "in" if is_many else "eq") for one in (name, singular(name), singular(name).removeprefix(noun))]
    for word in [] if is_many else {*parts[:1], *parts[-1:]} & _COMPARISONS.keys():
        stem = "_".join(one for one in parts if one != word)
        readings += [(one, _COMPARISONS[word]) for one in (stem, f"{stem}_at", f"date_{stem}", f"{stem}_time")]
    for wanted, operator in readings:
        path = first_of([wanted], fields) if bare(wanted) else None
        if path is None or "." in path or path == "*" or (given.type == "boolean" and operator not in ("eq", "in")):
            continue
        held = fields[path].element if fields[path].type == "array" else fields[path]
        by_name = ["name"] if fields[path].type == "array" and given.type == "string" else []  # As tags are asked for.
        if held.type == "object" and (inner := first_of([*by_name, *ID_WORDS], held.members)):
            path, held = f"{path}.{inner}", held.members[inner]
        if _is_comparable(given.main, held.main) and (operator != "contains" or held.type == "string"):
            return path, operator, held
    return None


def _is_comparable(given: Schema, held: Schema) -> bool:
    kinds = {"integer" if schema.type == "number" else schema.type for schema in (given, held)}
    shares_values = not given.enum or not held.enum or any(allows(held, value) for value in given.enum)
    return given.is_scalar and len(kinds) == 1 and shares_values


def _unknown_orders(by: Parameter, resource: Resource) -> list[str]:
    """Those of its choices that name no field, such as `newest`."""
    choices = (by.schema.element if by.schema.type == "array" else by.schema).main.enum
    terms = {str(choice): SORT_TERM.fullmatch(str(choice)) for choice in choices}
    known = {*resource.fields, *resource.unseen, resource.key}
    return [choice for choice, term in terms.items() if term and term[2].partition(".")[0] not in known]


def _is_direction(parameter: Parameter) -> bool:
    values = [str(value).lower() for value in parameter.schema.main.enum]
    if values:
        return all(value.startswith(("asc", "desc")) for value in values)
    return bare(parameter.name) not in ("order", "sort")


def _starts_at_zero(schema: Schema) -> bool:
    return schema.default == 0 or (schema.default is None and schema.limits.get("minimum") == 0)
