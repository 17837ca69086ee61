"""A string that is exactly `$name` stands for that argument. `$$` at the start stands for `$`. There is no more."""

import re
from collections.abc import Iterator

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


def filled(template: Json, arguments: JsonObject) -> Json:
    """Whatever depends only on absent arguments is left out. An argument's own text is never looked into."""
    if name := name_in(template):
        return arguments.get(name, ABSENT)
    if isinstance(template, dict):
        members = {key: value for key, part in template.items() if (value := filled(part, arguments)) is not ABSENT}
        return members if members or not template else ABSENT
    if isinstance(template, list):
        elements = [value for part in template if (value := filled(part, arguments)) is not ABSENT]
        return elements if elements or not template else ABSENT
    return template[1:] if isinstance(template, str) and template.startswith("$$") else template
