"""A string that is exactly `$name` stands for that value, and `$name.member` or `$name.0` for a part of it.

`$$` at the start of a string stands for `$`. There is no more.
"""

import re
from collections.abc import Iterator
from datetime import datetime

from sojourn.jsontext import Json, JsonObject

ABSENT = object()
"""What an optional argument that was not given fills in."""

_PLACEHOLDER = re.compile(r"\$([^\W\d][\w.-]*)")


def name_in(template: Json) -> str | None:
    match = _PLACEHOLDER.fullmatch(template) if isinstance(template, str) else None
    return match[1] if match else None


def names_in(template: Json) -> Iterator[str]:
    if isinstance(template, dict | list):
        for part in template.values() if isinstance(template, dict) else template:
            yield from names_in(part)
    elif name := name_in(template):
        yield name


def filled(template: Json, values: JsonObject) -> Json:
    """Whatever depends only on absent arguments is left out. An argument's own text is never looked into."""
    if name := name_in(template):
        return _looked_up(name, values)
    if isinstance(template, dict):
        members = {key: value for key, part in template.items() if (value := filled(part, values)) is not ABSENT}
        return members if members or not template else ABSENT
    if isinstance(template, list):
        elements = [value for part in template if (value := filled(part, values)) is not ABSENT]
        return elements if elements or not template else ABSENT
    return template[1:] if isinstance(template, str) and template.startswith("$$") else template


def filled_or(fallback: Json, template: Json, values: JsonObject) -> Json:
    value = filled(template, values)
    return fallback if value is ABSENT or value is None else value


def literal(value: Json) -> Json:
    """The template that gives exactly this value."""
    if isinstance(value, dict):
        return {name: literal(member) for name, member in value.items()}
    if isinstance(value, list):
        return [literal(element) for element in value]
    return f"${value}" if isinstance(value, str) and value.startswith("$") else value


def times(now: datetime) -> JsonObject:
    """`$now` in each of its spellings."""
    seconds = int(now.timestamp())
    return {
        "now": now.isoformat(timespec="seconds").replace("+00:00", "Z"),
        "now.date": now.date().isoformat(),
        "now.seconds": seconds,
        "now.milliseconds": seconds * 1000,
    }


def _looked_up(name: str, values: Json) -> Json:
    """A name that has dots of its own comes first."""
    if isinstance(values, list):
        values = {str(place): element for place, element in enumerate(values)}
    if not isinstance(values, dict):
        return ABSENT
    if name in values:
        return values[name]
    first, dot, rest = name.partition(".")
    return _looked_up(rest, values.get(first)) if dot else ABSENT
