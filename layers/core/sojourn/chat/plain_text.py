"""Someone else's text inside a reply's Markdown, where it has to stay text."""

import json
import re


def as_code(text: str) -> str:
    ticks, space = _ticks_around(text, 1), " " if "`" in text else ""
    return f"{ticks}{space}{_visible(text)}{space}{ticks}"


def as_code_block(text: str) -> list[str]:
    """Its lines, fences included."""
    fence = _ticks_around(text, 3)
    return [fence, *map(_visible, text.split("\n")), fence]


def _ticks_around(text: str, fewest: int) -> str:
    return "`" * max(fewest, 1 + max(map(len, re.findall("`+", text)), default=0))


def _visible(line: str) -> str:
    """What cannot be seen, or turns the text around, is spelt out."""
    return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in line)
