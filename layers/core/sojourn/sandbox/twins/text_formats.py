"""A format, as `new_ids` takes it, for text that must match a pattern or look like an example."""

import re
import string
from functools import lru_cache
from random import Random
from re import _parser  # type: ignore[attr-defined]  # Python's own reader of patterns. None is ever run by it.
from typing import Any

from sojourn.sandbox.tools.declared import id_formats
from sojourn.sandbox.tools.declared.id_formats import ALPHABETS, NUMBER, UUID
from sojourn.sandbox.twins.reading.schema import Schema

_MAX_LENGTH = 180
_LOOKS_LIKE_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_PREFIXED = re.compile(r"((?:[A-Za-z]{1,16}[_-]){0,2})([A-Za-z0-9]{4,64})")
_PREFERRED = ("alnum", "ALNUM", "hex", "HEX", "letters", "LETTERS", "digits")
_CATEGORIES = {"DIGIT": string.digits, "WORD": string.ascii_letters + string.digits + "_", "SPACE": " "}
_PRINTABLE = string.ascii_letters + string.digits + "-_.:/@ +#"


def id_format(schema: Schema) -> str:
    if schema.type in ("integer", "number"):
        return NUMBER
    example = schema.example if isinstance(schema.example, str) else ""
    if schema.format in ("uuid", "guid") or (_LOOKS_LIKE_UUID.fullmatch(example) and not schema.pattern):
        return UUID
    if (found := of_pattern(schema)) and id_formats.varies(found):
        return found
    if schema.format == "email":
        return "{letters:8}@example.com"
    if (like := _PREFIXED.fullmatch(example)) and (like[1] or not like[2].isalpha()) and _fits(len(example), schema):
        alphabet = next((name for name in ("digits", "hex", "ALNUM") if set(like[2]) <= set(ALPHABETS[name])), "alnum")
        return f"{like[1]}{{{alphabet}:{len(like[2])}}}"
    length = max(min(12, schema.limits.get("maxLength", 12)), schema.limits.get("minLength", 0), 1)
    return f"{{alnum:{min(length, 99)}}}"


def of_pattern(schema: Schema) -> str | None:
    """Open repeats are stretched until the text has a length that the schema allows."""
    if not 0 < len(schema.pattern) <= 500:
        return None
    least = int(schema.limits.get("minLength", 0))
    formats = [
        found for stretch in (8, least, 4, 2, 1, 16, 32) if (found := _of_pattern(schema.pattern, stretch)) is not None
    ]
    fitting = (found for found in formats if _fits(len(id_formats.new_id(found, "", 0, Random(0))), schema))
    return next(fitting, next(iter(formats), None))


def _fits(length: int, schema: Schema) -> bool:
    return schema.limits.get("minLength", 0) <= length <= schema.limits.get("maxLength", length)


@lru_cache(maxsize=1024)
def _of_pattern(pattern: str, stretch: int) -> str | None:
    try:
        slots = _slots(_parser.parse(pattern), stretch)
    except (re.error, OverflowError, RecursionError, ValueError):
        return None
    text, run = "", 0
    for slot, following in zip(slots, [*slots[1:], None], strict=False):
        run += 1
        if slot not in ALPHABETS:
            text, run = text + slot, 0
        elif slot != following or run == 99:
            text, run = f"{text}{{{slot}:{run}}}", 0
    return text if len(text) <= 2 * _MAX_LENGTH and text.isprintable() else None


def _slots(parsed: Any, stretch: int) -> list[str]:
    """For each character of the text, that character or the name of its alphabet. Of alternatives, the first."""
    slots: list[str] = []
    for code, detail in parsed:
        kind = str(code)
        if kind == "LITERAL":
            slots.append(chr(detail))
        elif kind in ("IN", "ANY", "NOT_LITERAL"):
            allowed = _class(detail) if kind == "IN" else set(_PRINTABLE) - {chr(detail or 0)}
            slots.append(next((name for name in _PREFERRED if set(ALPHABETS[name]) <= allowed), None) or max(allowed))
        elif kind.endswith("REPEAT"):
            least, most, inner = detail
            once = _slots(inner, stretch)
            times = max(least, min(most, stretch)) if len(once) == 1 and once[0] in ALPHABETS and most > 1 else least
            slots += once * min(times, _MAX_LENGTH + 1)
        elif kind in ("SUBPATTERN", "BRANCH"):
            options = [detail[-1]] if kind == "SUBPATTERN" else detail[-1]
            slots += max(
                (_slots(option, stretch) for option in options),
                key=lambda found: len(set(found) & ALPHABETS.keys()) > 0,
            )
        if len(slots) > _MAX_LENGTH:
            raise ValueError
    return slots


def _class(members: Any) -> set[str]:
    allowed: set[str] = set()
    for code, detail in members:
        if str(code) == "LITERAL":
            allowed.add(chr(detail))
        elif str(code) == "RANGE":
            allowed.update(map(chr, range(detail[0], min(detail[1], detail[0] + 127) + 1)))
        elif str(code) == "CATEGORY":
            named = set(_CATEGORIES.get(str(detail).rpartition("_")[2], ""))
            allowed |= set(_PRINTABLE) - named if "NOT" in str(detail) else named
    return set(_PRINTABLE) - allowed if str(members[0][0]) == "NEGATE" else allowed
