"""An operation's answers as templates: its envelope around the result, its paging, and its errors."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from itertools import islice
from random import Random

from sojourn import timeouts
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.tools.declared.placeholders import literal
from sojourn.sandbox.tools.declared.spec import Paging, Template
from sojourn.sandbox.twins.reading.operation import ApiOperation
from sojourn.sandbox.twins.reading.schema import Schema
from sojourn.sandbox.twins.sample_values import Sampler, allows
from sojourn.sandbox.twins.words import bare, words

_YES = frozenset("ok success deleted succeeded".split())
_FACTS = {
    name: fact
    for fact, names in {
        "total": "total totalcount totalitems totalresults totalrecords totalelements totalentries itemstotal count",
        "size": "limit perpage pagesize size itemsperpage maxresults",
        "offset": "offset skip start startat",
        "number": "page currentpage pagenumber number",
        "pages": "pages totalpages pagestotal pagecount lastpage",
        "more": "more hasmore hasnext hasnextpage moreresults truncated istruncated",
        "first_id": "firstid",
        "last_id": "lastid",
    }.items()
    for name in names.split()
}
_MESSAGES = frozenset("message detail description errormessage errordescription msg error title reason".split())
_OF_AN_ERROR = _MESSAGES | {"code", "status", "statuscode", "type", "object", "name", "ok", "success"}
_ERROR_WORDS = {
    "400": ("validation", "invalidrequest", "badrequest", "invalid"),
    "401": ("unauthorized", "authentication"),
    "403": ("forbidden", "permission"),
    "404": ("notfound", "missing"),
    "409": ("conflict", "duplicate", "exists"),
    "422": ("validation", "unprocessable", "invalid"),
    "429": ("ratelimit", "toomany"),
    "500": ("internal", "server", "apierror"),
    "503": ("unavailable", "internal", "server", "apierror"),
    "504": ("timeout", "internal", "server", "apierror"),
}
_MOST_MEMBERS = 30
_URLS = frozenset("url uri href link links".split())


def envelope(body: Schema, path: tuple[str, ...], result: Template, paging: Paging | None, is_list: bool) -> Template:
    """What else the schema requires is left to the tool's `shape`."""
    if not path:
        return result
    template: JsonObject = {}
    for name, schema in body.members.items():
        if name == path[0]:
            template[name] = envelope(schema, path[1:], result, paging, is_list)
        elif (beside := _beside((name,), schema, path[-1], (paging or Paging()) if is_list else None)) is not None:
            template[name] = beside
        elif name in body.always_required and allows(schema, schema.example):
            template[name] = literal(schema.example)
    return template


def narrowed(body: Schema, path: tuple[str, ...]) -> Schema:
    """The body's schema, in which the record shows only the fields that are documented."""
    if body.options:
        return replace(body, options=tuple(narrowed(option, path) for option in body.options))
    if path:
        inner = {path[0]: narrowed(body.properties[path[0]], path[1:])} if path[0] in body.properties else {}
        return replace(body, properties={**body.properties, **inner})
    if body.items:
        return replace(body, items=narrowed(body.items, ()) if not body.items.items else body.items)
    return replace(body, others=False) if body.properties and body.others is None else body


def confirming(body: Schema) -> Schema:
    """The schema of a delete's answer, in which `deleted` and `success` are true."""
    yes = [name for name, found in body.properties.items() if bare(name) in _YES and found.type == "boolean"]
    properties = {**body.properties, **dict.fromkeys(yes, Schema(("boolean",), enum=(True,)))}
    return replace(body, properties=properties, required=tuple(dict.fromkeys([*body.required, *yes])))


def error_bodies(operation: ApiOperation, now: datetime, elsewhere: Mapping[str, Template]) -> dict[str, Template]:
    """By status. Where the operation describes no error, it answers as the rest of the API does."""
    schemas = {
        status.lower(): schema
        for status, schema in islice(operation.errors.items(), _MOST_MEMBERS)
        if schema and (schema.members or schema.type in ("array", "string"))
    }
    usual = next((schemas[status] for status in ("4xx", "default", "400", "404", *schemas) if status in schemas), None)
    if usual is None:
        return dict(elsewhere)
    statuses = dict.fromkeys([*filter(str.isdecimal, schemas), *_ERROR_WORDS, "default"])
    bodies = {one: _error(schemas.get(one, usual), "", one, Sampler(Random(0), now), 4) for one in statuses}
    return {status: body for status, body in bodies.items() if status == "default" or body != bodies["default"]}


def error_statuses(operation: ApiOperation, makes_records: bool) -> dict[str, int]:
    """Where the document has another status in place of the usual one."""
    documented = operation.errors.keys()
    invalid = 422 if "422" in documented and "400" not in documented else 400
    statuses = {"invalid_arguments": invalid} if invalid != 400 else {}
    if makes_records and "409" not in documented and not documented.isdisjoint(["400", "422"]):
        statuses |= {"duplicate_id": 422 if "422" in documented else 400}
    return statuses


def _beside(way: tuple[str, ...], schema: Schema, key: str, paging: Paging | None) -> Template:
    """A member of an envelope that is not the result."""
    name = bare(way[-1])
    if paging and (fact := _paging_fact(way, schema, paging)):
        return f"$paging.{fact}"
    if len(schema.enum) == 1:
        return literal(schema.enum[0])
    if schema.type == "boolean" and name in _YES:
        return True
    if name == "key" and schema.type == "string":
        return literal(key)
    if name in ("object", "type", "kind", "status") and allows(schema, schema.example):
        return literal(schema.example)
    if len(way) < 3 and name not in ("error", "errors"):
        timeouts.check()
        members = islice(schema.members.items(), _MOST_MEMBERS)
        inner = {one: _beside((*way, one), found, key, paging) for one, found in members}
        return {one: template for one, template in inner.items() if template is not None} or None
    return None


def _paging_fact(way: tuple[str, ...], schema: Schema, paging: Paging) -> str | None:
    said, own = {word for step in way for word in words(step)}, words(way[-1])
    if schema.type not in ("string", "integer", "number", "boolean", None):
        return None
    is_number, is_back = schema.type in ("integer", "number"), not said.isdisjoint(["prev", "previous", "before"])
    fact = _FACTS.get("".join(own))
    if fact == "more":
        return fact if schema.type == "boolean" else None
    if fact and "next" not in said and not is_back and (is_number or fact.endswith("_id")):
        return fact
    if schema.type == "boolean" or own[-1:] in (("type",), ("title",), ("method",), ("rel",)):
        return None
    if is_number:
        if "next" in said:
            return "next_number" if paging.number else "next_offset" if paging.offset else "next_cursor"
        return "previous_number" if is_back and paging.number else None
    is_url = schema.format.startswith("ur") or not said.isdisjoint(_URLS) or str(schema.example).startswith("http")
    if is_url or (own[-1:] in (("next",), ("previous",)) and not paging.after):
        ends = {"next": "next_url", "first": "first_url", "self": "url"}
        plain = "url" if own in (("url",), ("uri",), ("href",)) and len(said - _URLS - {"meta"}) == 0 else None
        return "previous_url" if is_back else next((ends[word] for word in ends if word in said), plain)
    if not is_back and not said.isdisjoint(["next", "cursor", "after", "continuation", "marker"]):
        return "next_cursor" if paging.after else "next_number" if paging.number and "page" in said else None
    return None


def _error(schema: Schema, name: str, status: str, sampler: Sampler, depth: int) -> Template:
    schema, plain = schema.main, bare(name)
    if schema.type == "object" and depth:
        return {
            one: _error(found, one, status, sampler, depth - 1)
            for one, found in islice(schema.properties.items(), _MOST_MEMBERS)
            if one in schema.required
            or bare(one) in (_OF_AN_ERROR if found.is_scalar else ("error", "errors", "detail"))
            if one in schema.required or found.type
        }
    if schema.type == "array" and depth and plain in ("errors", "detail", ""):
        return [_error(schema.element, "error", status, sampler, depth - 1)]
    if schema.type == "boolean":
        return False
    is_free = not schema.enum and not schema.pattern and not schema.format.startswith(("u", "date"))
    if schema.type in ("integer", "number") and is_free and ("status" in plain or "code" in plain):
        return "$error.status"
    if schema.type == "string" and is_free and schema.limits.get("maxLength", 1000) >= 1000:
        if plain in _MESSAGES or not plain:
            return "$error.message"
        if plain in ("code", "errorcode", "type", "name") and schema.example != "error":
            return "$error.code"
    return literal(_error_kind(schema, status) if schema.enum else sampler.value(schema, name, depth=0))


def _error_kind(schema: Schema, status: str) -> Json:
    """Of the kinds that the document lists, the one that names this status, as `not_found` does 404."""
    wanted = [status, *_ERROR_WORDS.get(status, ())]
    return next((kind for word in wanted for kind in schema.enum if word in bare(str(kind))), schema.enum[0])
