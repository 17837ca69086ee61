"""Marked text for Slack. Its markup has no escapes, so people are shown a rich text block, in which text is text."""

import html
import re

from sojourn import jsontext
from sojourn.chat.channels.formatting import spans
from sojourn.chat.channels.formatting.spans import Mark, Marked
from sojourn.jsontext import JsonObject

MAX_LENGTH = 3900
NO_PREVIEWS: JsonObject = {"unfurl_links": False, "unfurl_media": False}
"""A preview would have Slack fetch any address that the model has been talked into writing."""

_MAX_BLOCK_BYTES = 12_000  # Slack refuses blocks of more than about 13,000.
_SIGNS = {"bold": "*", "italic": "_", "strikethrough": "~"}
_STYLES = {"bold": "bold", "italic": "italic", "strikethrough": "strike", "code": "code"}
_LINE = re.compile(r"(?:(?<=\n)[ >]*+)?+(\S(?:.*\S)?)")
_ADDRESS = re.compile(f"({spans.BARE_ADDRESS})")


def render(part: Marked) -> JsonObject:
    """`text` is for notifications and search, and is shown only if Slack refuses the block."""
    return {"text": markup(part), "blocks": [_rich_text(part)]}


def fits(part: Marked) -> bool:
    return len(markup(part)) <= MAX_LENGTH and len(jsontext.dump(_rich_text(part))) <= _MAX_BLOCK_BYTES


def markup(part: Marked) -> str:
    """Only our own links are in angle brackets, so nothing in the text can ping anyone."""
    letters = [html.escape(letter, quote=False) for letter in part.text]
    for mark in reversed(part.marks):
        opening, closing = _signs(mark)
        for start, end in _spans(part.text, mark):
            letters[start] = opening + letters[start]
            letters[end - 1] += closing
    return "".join(letters)


def _rich_text(part: Marked) -> JsonObject:
    pieces: list[JsonObject] = []
    for text, marks in spans.runs(part):
        kinds = {mark.kind: mark.detail for mark in marks}
        if "pre" in kinds:
            pieces.append({"type": "rich_text_preformatted", "elements": [{"type": "text", "text": text}]})
            continue
        if not pieces or pieces[-1]["type"] != "rich_text_section":
            text = text.removeprefix("\n") if pieces else text  # A code block ends its own line.
            pieces.append({"type": "rich_text_section", "elements": []})
        pieces[-1]["elements"] += _elements(text, kinds)
    return {"type": "rich_text", "elements": [piece for piece in pieces if piece["elements"]]}


def _elements(text: str, kinds: dict[str, str]) -> list[JsonObject]:
    """In rich text, Slack makes no link of an address by itself."""
    styles = {_STYLES[kind]: True for kind in kinds if kind in _STYLES}
    elements: list[JsonObject] = []
    for number, words in enumerate([text] if kinds.keys() & {"link", "code"} else _ADDRESS.split(text)):
        address = words if number % 2 else kinds.get("link")
        kind = {"type": "link", "url": address} if address else {"type": "text"}
        elements += [{**kind, "text": words, **({"style": styles} if styles else {})}] if words else []
    return elements


def _spans(text: str, mark: Mark) -> list[tuple[int, int]]:
    """A style holds only within one line, and only if its signs touch the text."""
    if mark.kind in _SIGNS:
        return [line.span(1) for line in _LINE.finditer(text, mark.start, mark.end)]
    return [(mark.start, mark.end)]


def _signs(mark: Mark) -> tuple[str, str]:
    if mark.kind == "link":
        return f"<{html.escape(mark.detail, quote=False)}|", ">"
    sign = _SIGNS.get(mark.kind, "`")
    return ("```\n", "\n```") if mark.kind == "pre" else (sign, sign)
