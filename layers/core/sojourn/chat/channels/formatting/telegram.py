"""Marked text as Telegram takes it: the formatting goes beside the text, so nothing needs escaping."""

import re

from sojourn.chat.channels.formatting import spans
from sojourn.chat.channels.formatting.spans import Mark, Marked
from sojourn.jsontext import JsonObject

MAX_LENGTH = 4096
MAX_ENTITIES = 100

_NAME = re.compile(r"(?<!\w)@\w[\w-]*")
_ADDRESS_OR_NAME = re.compile(rf"({spans.BARE_ADDRESS})|{_NAME.pattern}")


def render(part: Marked) -> list[JsonObject]:
    """The part, and ever plainer forms of it to fall back on: one address that Telegram dislikes must not cost it."""
    forms = _forms(part)
    plain = _without_pings(Marked(forms[-1].text), may_link=False)
    return [
        {"text": form.text, "entities": [_entity(form, mark) for mark in form.marks]}
        for form in (forms if plain in forms else [*forms, plain])
    ]


def fits(part: Marked) -> bool:
    return all(units(form.text) <= MAX_LENGTH and len(form.marks) <= MAX_ENTITIES for form in _forms(part))


def _forms(part: Marked) -> list[Marked]:
    # Of a link and the code within it, Telegram keeps only one.
    unlinked = part.without("link")
    kept = [mark for mark in part.marks if mark.kind != "code" or unlinked[mark.start] != spans.BLANK]
    usual = _without_pings(Marked(part.text, kept), may_link=True)
    if not any(mark.kind == "link" for mark in usual.marks):
        return [usual]
    addresses = "".join(f" ({mark.detail})" for mark in part.marks if mark.kind == "link")
    plain = Marked(part.text + addresses, [mark for mark in part.marks if mark.kind != "link"])
    return [usual, _without_pings(plain, may_link=False)]


def _without_pings(part: Marked, *, may_link: bool) -> Marked:
    """Telegram notifies whoever has an @name in the text, unless that is code or a link."""
    covers = [
        Mark("link", *found.span(), found[1]) if found[1] and may_link else Mark("code", *found.span())
        for found in _ADDRESS_OR_NAME.finditer(part.without("code", "pre", "link"))
        if _NAME.search(found[0])
    ]
    return Marked(part.text, sorted(part.marks + covers, key=lambda mark: (mark.start, -mark.end)))


def _entity(part: Marked, mark: Mark) -> JsonObject:
    place = {"offset": units(part.text[: mark.start]), "length": units(part.text[mark.start : mark.end])}
    if mark.kind == "link":
        return {"type": "text_link", **place, "url": mark.detail}
    return {"type": mark.kind, **place} | ({"language": mark.detail} if mark.detail else {})


def units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
