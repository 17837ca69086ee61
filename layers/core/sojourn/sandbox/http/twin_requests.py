"""From an API's path, query and body to a declared tool and its flat arguments.

Only what a tool's `http` names becomes an argument. So headers, and keys in the query, are never stored.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import parse_qsl

from sojourn import jsontext
from sojourn.errors import InvalidRequest, TooLarge
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.calls import MAX_ARGUMENT_BYTES
from sojourn.sandbox.tools.arguments import decoded, types_of
from sojourn.sandbox.tools.declared.pages import PATH_ARGUMENT
from sojourn.sandbox.tools.declared.shelves import Listed
from sojourn.sandbox.tools.declared.spec import Declaration
from sojourn.web.http import Request

MAX_BODY_BYTES = 8 * MAX_ARGUMENT_BYTES
MAX_FIELDS = 1000

_BRACKETED = re.compile(r"\[([^\[\]]*)\]")

Pairs = list[tuple[str, str]]


class PathMatch(NamedTuple):
    tool: str
    values: dict[str, str]
    rank: tuple[int, ...]
    """The highest wins: /users/me before /users/{id}."""


def matches(path: str, index: Iterable[Listed]) -> dict[str, PathMatch]:
    """The best tool for each method that this path takes."""
    segments = _segments(path)
    best: dict[str, PathMatch] = {}
    for name, method, template in index:
        if method is None or template is None:
            continue
        # Some documents tell two operations on one path apart by a made-up ending. The plain one answers here.
        plain = template.partition("#")[0].partition("?")[0]
        if not path.startswith(plain.partition("{")[0].removesuffix("/")):
            continue  # As nearly all do, of up to 500 for each request.
        parts = _segments(plain)
        if len(parts) == len(segments) and (values := _values_in(segments, parts)) is not None:
            rank = (*(len(PATH_ARGUMENT.sub("", part)) for part in parts), plain == template)
            if method not in best or rank > best[method].rank:
                best[method] = PathMatch(name, values, rank)
    return best


def arguments(request: Request, spec: Declaration, match: PathMatch) -> JsonObject:
    assert spec.http
    route, schema = spec.http, spec.argument_schema
    schemas = schema.get("properties", {})
    found = _from_pairs(_pairs(request.query_string), route.query or {}, schemas)
    if route.body is not None:
        found |= _from_body(request, route.body, schema)
    return found | {name: _typed(text, schemas.get(name)) for name, text in match.values.items()}


def _segments(path: str) -> list[str]:
    return path.removesuffix("/").split("/")[1:]


def _values_in(segments: list[str], parts: list[str]) -> dict[str, str] | None:
    values = {}
    for segment, part in zip(segments, parts, strict=True):
        if "{" not in part:
            if part != segment:
                return None
            continue
        pieces = PATH_ARGUMENT.split(part)  # `{id}.json` gives "", "id" and ".json".
        if not (segment.startswith(pieces[0]) and segment.endswith(pieces[-1])):
            return None
        rest = segment.removeprefix(pieces[0]).removesuffix(pieces[-1])
        for name, divider in zip(pieces[1::2], [*pieces[2:-1:2], ""], strict=False):
            values[name], _, rest = rest.partition(divider) if divider else (rest, "", "")
            if not values[name]:
                return None
    return values


def _from_body(request: Request, members: dict[str, str] | str, schema: JsonObject) -> JsonObject:
    if len(request.body) > MAX_BODY_BYTES:
        raise TooLarge(f"The body is larger than the limit of {MAX_BODY_BYTES:,} bytes.", "Send less in one call.")
    schemas = schema.get("properties", {})
    if (pairs := _form(request)) is not None:
        if isinstance(members, str):
            return {members[1:]: _typed(_nested(pairs), schemas.get(members[1:]))}
        # A form has no way to say that a list is empty.
        lists = [name for name in schema.get("required", ()) if f"${name}" in members.values()]
        empty: JsonObject = {name: [] for name in lists if "array" in types_of(schemas.get(name))}
        return empty | _from_pairs(pairs, members, schemas)
    if not request.body.strip():
        return {}
    if isinstance(members, str):
        is_json = "json" in request.media_type or types_of(schemas.get(members[1:])) != ["string"]
        return {members[1:]: request.json() if is_json else request.body.decode(errors="replace")}
    if "xml" in request.media_type:
        raise InvalidRequest("A twin reads no XML.", "Send the body as JSON or as a form.")
    if not isinstance(body := request.json(), dict):
        raise InvalidRequest("The body is not a JSON object.", "Send the members that the API's document names.")
    # Where the API refuses members that it does not know, their names are enough for that.
    unknown = body.keys() - members.keys() if schema.get("additionalProperties") is False else ()
    return dict.fromkeys(sorted(unknown)) | {
        members[name][1:]: value for name, value in body.items() if name in members
    }


def _form(request: Request) -> Pairs | None:
    """A file stands for its name. `curl -d` calls JSON a form, unless it is told otherwise."""
    if request.media_type == "multipart/form-data":
        from sojourn.web.forms import parts_of

        return [(name, file.name or file.content.decode(errors="replace")) for name, file in parts_of(request)]
    if request.media_type == "application/x-www-form-urlencoded" and not request.body.lstrip().startswith((b"{", b"[")):
        return _pairs(request.body.decode(errors="replace"))
    return None


def _pairs(text: str) -> Pairs:
    try:
        return parse_qsl(text, keep_blank_values=True, max_num_fields=MAX_FIELDS)
    except ValueError:
        raise TooLarge(f"The request has more than the limit of {MAX_FIELDS} fields.", "Send fewer.") from None


def _from_pairs(pairs: Pairs, names: dict[str, str], schemas: JsonObject) -> JsonObject:
    """A name with brackets may be a parameter's whole name, or a way into one."""
    given = _nested([pair for pair in pairs if pair[0] not in names])
    for name, text in pairs:
        if name in names:
            _put(given, [name], text)
    texts = {names[name][1:]: value for name, value in given.items() if name in names}
    typed = {name: _typed(value, schemas.get(name)) for name, value in texts.items()}
    # `limit=` is how many clients leave out what is not text.
    return {name: value for name, value in typed.items() if value != "" or _takes_text(schemas.get(name))}


def _split(text: str, element_schema: Json) -> list[str]:
    """`a,b` is a list and `late, again` is one text. Numbers may also be divided as `1|2` or `1 2`."""
    return re.split(",(?! )" if _takes_text(element_schema) else r"[,|\s]+", text) if text else []


def _takes_text(schema: Json) -> bool:
    return "string" in (types_of(schema) or ["string"])


def _nested(pairs: Pairs) -> JsonObject:
    """`a[b][0]=x` as nested objects, and `a=x&a=y` or `a[]=x` as a list."""
    members: JsonObject = {}
    for name, text in pairs:
        first, bracket, rest = name.partition("[")
        _put(members, [first, *_BRACKETED.findall(bracket + rest)][: jsontext.MAX_DEPTH // 2], text)
    return members


def _put(node: JsonObject, steps: list[str], text: str) -> None:
    *above, last = steps
    for step in above:
        step = step or str(len(node))
        if not isinstance(node.get(step), dict):
            node[step] = {}
        node = node[step]
    last = last or str(len(node))
    earlier = node.get(last)
    node[last] = text if earlier is None else [*(earlier if isinstance(earlier, list) else [earlier]), text]


def _typed(value: Json, schema: Json) -> Json:
    """A query or a form carries only text; the schema says what was meant."""
    types = types_of(schema)
    if not types or (isinstance(value, str) and "string" in types):
        return value
    if value == "null" and "null" in types:
        return None
    if isinstance(value, str):
        value = decoded(value.lower() if "boolean" in types else value, schema)
    if "array" in types and not (isinstance(value, dict) and "object" in types):
        elements = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
        if isinstance(value, str) and "object" not in types_of(schema.get("items")):
            elements = _split(value, schema.get("items"))
        return [_typed(element, schema.get("items")) for element in elements]
    if isinstance(value, dict):
        return {name: _typed(member, schema.get("properties", {}).get(name)) for name, member in value.items()}
    return value
