"""A JSON or JSON Lines file as collections."""

import io
import re
from collections.abc import Callable

from sojourn import jsontext
from sojourn.errors import InvalidData, InvalidRequest
from sojourn.jsontext import Json
from sojourn.sandbox.create.record_ids import Source

_RECORD_ON_EACH_LINE = re.compile(r"\s*+\{[^\r\n]*\}[ \t]*+[\r\n]\s*+\{")


def read_json(
    text: str, name: str, origin: str, check_size: Callable[[int, int], None]
) -> tuple[dict[str, Source], list[str]]:
    """One collection, named after the file, or several, named by the file's members; and the members left out."""
    if _RECORD_ON_EACH_LINE.match(text):
        return {name: read_json_lines(text, origin, check_size)}, []
    content = _parse(text, origin)
    if not isinstance(content, dict):
        return {name: Source(content, origin)}, []
    if _is_one_record(content):
        return {name: Source([content], origin)}, []
    left_out = _wrapping(content)
    if not left_out and not _holds_collections(content, name, origin):
        return {name: Source(content, origin)}, []
    members = {member: records for member, records in content.items() if member not in left_out}
    return {m: Source(records, f"{origin}, collection {m[:64]!r}") for m, records in members.items()}, list(left_out)


def read_json_lines(text: str, origin: str, check_size: Callable[[int, int], None]) -> Source:
    records, lines, size = [], [], 0
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.isspace():
            records.append(_parse(line.strip(), f"{origin}, row {number}"))
            lines.append(number)
            size += len(jsontext.dump(records[-1]))
            check_size(len(records), size)
    return Source(records, origin, lines)


def _parse(text: str, what: str) -> Json:
    try:
        value = jsontext.parse(text, what)
    except InvalidRequest as refusal:
        raise InvalidData(refusal.detail, refusal.remedy) from None
    jsontext.check_depth(value, what)
    return value


def _is_one_record(content: dict[str, Json]) -> bool:
    """It has an id of its own, or plain values and nothing that could be a collection."""
    has_plain_values = any(not isinstance(value, dict | list) for value in content.values())
    has_id = "_id" in content or not isinstance(content.get("id", []), dict | list)
    could_hold_records = sum(isinstance(value, dict) for value in content.values()) * 2 > len(content)
    return has_plain_values and (has_id or not (could_hold_records or any(map(_is_collection, content.values()))))


def _wrapping(content: dict[str, Json]) -> dict[str, Json]:
    """The members that stand beside a list of records and are no collection, such as `type`, `count` or `meta`."""
    if not any(isinstance(value, list) and _is_collection(value) for value in content.values()):
        return {}
    return {member: value for member, value in content.items() if value != {} and not _is_collection(value)}


def _is_collection(value: Json) -> bool:
    if isinstance(value, dict):
        return bool(value) and all(isinstance(record, dict) for record in value.values())
    return isinstance(value, list) and (not value or any(isinstance(record, dict) for record in value))


def _holds_collections(content: dict[str, Json], name: str, origin: str) -> bool:
    """Whether an object's members are collections, as opposed to records by id."""
    members = {member: value for member, value in content.items() if value != {}}
    for member, value in members.items():
        if not isinstance(value, dict | list):
            raise InvalidData(
                f"{origin}: its member {member[:64]!r} is neither a collection nor a record.",
                "Send a list of records, an object of records by id, or an object of such collections.",
            )
    objects = [value for value in members.values() if isinstance(value, dict)]
    records = [value for value in objects if not all(isinstance(field, dict) for field in value.values())]
    if members and not records:
        # Members that share a key such as "profile" may just as well be records whose fields are all objects.
        words = [key for value in objects for key in value if key.replace("_", "").isalpha()]
        if len(objects) < len(members) or len(words) == len(set(words)):
            return True
    elif members and len(records) == len(members) and not (len(records) == 1 and _is_all_lists(records[0])):
        return False
    raise InvalidData(
        f"{origin} may be one collection of records by id, or several collections.",
        f'For one, wrap the content as {{"{name}": ...}}; for several, send one file each, or make them lists.',
    )


def _is_all_lists(value: dict[str, Json]) -> bool:
    return all(isinstance(field, list) for field in value.values())
