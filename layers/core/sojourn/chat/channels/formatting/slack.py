"""Marked text in Slack's own markup."""

import html
import re

from sojourn.chat.channels.formatting import spans
from sojourn.chat.channels.formatting.spans import Mark, Marked

_STYLES = {"bold": "*", "italic": "_", "strikethrough": "~"}
_LINE = re.compile(r"(?:(?<=\n)[ >]*+)?+(\S(?:.*\S)?)")
# Slack leaves a sign alone within an address, within a word, and between spaces.
_ACTIVE_SIGN = re.compile(rf"{spans.BARE_ADDRESS}|(?<=[^\W_])[*_~](?=[^\W_])|(?<= )[*_~](?= )|([*_~])")
_TICK = "\N{MODIFIER LETTER GRAVE ACCENT}"


def render(part: Marked) -> str:
    """Only our own links are in angle brackets, so nothing in the text can ping anyone."""
    letters = _escaped(part)
    for mark in reversed(part.marks):
        opening, closing = _signs(mark)
        for start, end in _spans(part.text, mark):
            letters[start] = opening + letters[start]
            letters[end - 1] += closing
    return "".join(letters)


def _escaped(part: Marked) -> list[str]:
    """Slack has no escape for its signs. Soft hyphens around one disarm it unseen, and a backtick gets a look-alike."""
    letters = [html.escape(letter, quote=False) for letter in part.text.replace("```", _TICK * 3)]
    prose, inline = part.without("code", "pre"), part.without("pre")
    signs = inline + "".join("".join(_signs(mark)) for mark in part.marks if mark.kind not in ("link", "pre"))
    paired = {sign for sign in "*_~`" if signs.count(sign) > 1}
    for found in _ACTIVE_SIGN.finditer(prose):
        if found[1] in paired:
            letters[found.start()] = f"\N{SOFT HYPHEN}{found[1]}\N{SOFT HYPHEN}"
    for found in re.finditer("`", inline if "`" in paired else ""):
        letters[found.start()] = _TICK
    return letters


def _spans(text: str, mark: Mark) -> list[tuple[int, int]]:
    """A style holds only within one line, and only if its signs touch the text."""
    if mark.kind in _STYLES:
        return [line.span(1) for line in _LINE.finditer(text, mark.start, mark.end)]
    return [(mark.start, mark.end)]


def _signs(mark: Mark) -> tuple[str, str]:
    if mark.kind == "link":
        return f"<{html.escape(mark.detail, quote=False)}|", ">"
    sign = _STYLES.get(mark.kind, "`")
    return ("```\n", "\n```") if mark.kind == "pre" else (sign, sign)
