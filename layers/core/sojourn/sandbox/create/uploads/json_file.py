"""A JSON or JSON Lines file as collections."""

import io
from collections.abc import Callable

from sojourn import jsontext
from sojourn.errors import InvalidData, InvalidRequest
from sojourn.jsontext import Json
from sojourn.sandbox.create.record_ids import Source


def read_json(text: str, name: str, origin: str) -> dict[str, Source]:
    """One collection, named after the file, or several, named by the file's members."""
    content = _parse(text, origin)
    if not isinstance(content, dict) or not _holds_collections(content, name, origin):
        return {name: Source(content, origin)}
    return {member: Source(records, f"{origin}, collection {member[:64]!r}") for member, records in content.items()}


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
        lines = " A file with one record on each line is named .jsonl." * ("Extra data" in refusal.detail)
        raise InvalidData(refusal.detail + lines, refusal.remedy) from None
    jsontext.check_depth(value, what)
    return value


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
