"""Where the record, or the list of records, lies in a body: `{"data": ...}`, `{"orders": [...]}` or bare."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from sojourn.sandbox.tools.declared.placeholders import name_in
from sojourn.sandbox.twins.inference.resources import ID_WORDS
from sojourn.sandbox.twins.reading.operation import ApiOperation, Parameter
from sojourn.sandbox.twins.reading.schema import ANY, Schema
from sojourn.sandbox.twins.words import bare, first_of, is_plural, singular, words

LISTS = ("data", "items", "results", "entries", "records", "value", "values", "content", "resources", "result", "list")
_WRAPPERS = ("data", "result", "item", "record", "response", "resource", "payload", "value", "embedded")
_BESIDE = frozenset("errors error warnings links meta metadata included messages pagination paging pages".split())


class Located(NamedTuple):
    path: tuple[str, ...]
    """The members that lead to it."""
    record: Schema
    is_list: bool


def record_in(body: Schema | None, noun: str) -> Located:
    path: tuple[str, ...] = ()
    body = body or ANY
    while len(path) < 2 and not (path and _is_called(path[0], noun)) and (name := _wrapper_in(body, noun)):
        path, body = (*path, name), body.members[name]
    return Located(path, body.element, True) if body.type == "array" else Located(path, body, False)


def records_in(body: Schema | None, noun: str) -> Located:
    """The same where the answer may be a list, though it is about one record or about those just made."""
    one = record_in(body, noun)
    many = None if one.path or _has_id(one.record, noun) else list_in(body, noun)
    return many if many and many.path and _names_a_list(many.path[-1], noun) else one


def many_in(operation: ApiOperation, noun: str) -> Parameter | None:
    """The argument that holds a list of new records, where it takes the place of a record's fields."""
    given = operation.at("body", "whole_body")
    lists = [
        one
        for one in given
        if _holds_records(one.schema) and (one.place != "body" or _names_a_list(one.wire_name, noun))
    ]
    others = [one for one in given if one not in lists]
    is_alone = len(others) <= 2 and not any(one.schema.type == "object" for one in others)
    is_field = (
        lists
        and lists[0].wire_name in record_in(operation.answer, noun).record.members
        and _has_id(record_in(operation.answer, noun).record, noun)
    )
    return lists[0] if lists and is_alone and not is_field else None


def list_in(body: Schema | None, noun: str, depth: int = 2) -> Located | None:
    """A body with an id of its own is a record, unless it names its list as an envelope would."""
    if body is None:
        return None
    if body.type == "array":
        return Located((), body.element, True)
    lists = [name for name, found in body.members.items() if _holds_records(found) and bare(name) not in _BESIDE]
    named = [name for name in lists if _is_called(name, noun)]
    name = next(iter(named), None) or first_of(LISTS, lists)
    if name is None and len(lists) == 1 and not _has_id(body, noun) and _is_mostly_paging(body):
        name = lists[0]
    if name is not None:
        return Located((name,), body.members[name].element, True)
    for name, found in body.members.items():
        is_wrapper = bare(name) in _WRAPPERS or _is_called(name, noun)
        if depth and is_wrapper and not _has_id(body, noun) and (inner := list_in(found, noun, depth - 1)):
            return inner._replace(path=(name, *inner.path))
    return None


def written_by(operation: ApiOperation, noun: str) -> list[Parameter]:
    """The arguments that carry a record's fields. Those inside an envelope are named by their way there."""
    given = operation.at("body")
    body = Schema(("object",), properties={parameter.wire_name: parameter.schema for parameter in given})
    wrapper = _wrapper_in(body, noun, is_request=True)
    for parameter in given:
        if parameter.wire_name == wrapper and parameter.schema.members:
            return list(_inside(parameter))
    return given


def given_to_make(operation: ApiOperation, noun: str) -> list[Parameter]:
    """The same for a create, where they may be those of each record in a list."""
    if many := many_in(operation, noun):
        return list(_inside(replace(many, name="each", schema=many.schema.element, required=True)))
    return written_by(operation, noun)


def _inside(wrapper: Parameter) -> Iterator[Parameter]:
    for name, schema in wrapper.schema.members.items():
        if not schema.read_only and name_in(f"${wrapper.name}.{name}"):
            required = wrapper.required and name in wrapper.schema.always_required
            yield Parameter(f"{wrapper.name}.{name}", name, "body", schema, required)


def _wrapper_in(body: Schema, noun: str, *, is_request: bool = False) -> str | None:
    objects = [name for name, found in body.members.items() if found.type == "object" and bare(name) not in _BESIDE]
    if not objects or (_has_id(body, noun) and not is_request):
        return None
    others = [name for name in body.members if name not in objects and bare(name) not in _BESIDE]
    named, usual = next((name for name in objects if _is_called(name, noun)), None), first_of(_WRAPPERS, objects)
    if named and (len(others) < 8 or _has_id(body.members[named], noun)):
        return named
    if usual and (not others if is_request else len(others) <= 4 or bare(usual) in ("data", "result")):
        return usual
    alone = len(objects) == 1 and len(others) <= (0 if is_request else 2)
    return objects[0] if alone and _has_id(body.members[objects[0]], objects[0]) else None


def _is_called(name: str, noun: str) -> bool:
    """`users` or `team_users` for a user, and `user` for a team's user."""
    own, wanted = words(singular(name)), words(noun)
    return own[-len(wanted) :] == wanted or wanted[-len(own) :] == own


def _names_a_list(name: str, noun: str) -> bool:
    return _is_called(name, noun) or bare(name) in LISTS


def _has_id(body: Schema, noun: str) -> bool:
    return first_of([*ID_WORDS, f"{noun}_id"], body.members) is not None


def _holds_records(schema: Schema) -> bool:
    return schema.type == "array" and schema.element.type in ("object", None)


def _is_mostly_paging(body: Schema) -> bool:
    plain = [name for name, found in body.members.items() if found.type == "string" and not is_plural(name)]
    return len([name for name in plain if {"next", "cursor", "token", "url", "page"}.isdisjoint(words(name))]) <= 2
