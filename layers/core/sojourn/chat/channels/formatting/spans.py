"""Plain text with marks on it, which can be cut anywhere and put into any channel's format."""

import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

BLANK = "\0"
BARE_ADDRESS = r"""https?://[^\s\0<>]*[^\s\0<>.,;:!?)'"]"""

_BREAKS = ("\n\n", "\n", ". ", " ")
_JOINER = "\N{ZERO WIDTH JOINER}"


class Mark(NamedTuple):
    kind: str
    """bold, italic, strikethrough, code, pre or link."""
    start: int
    end: int
    detail: str = ""
    """A link's address, or a code block's language."""


@dataclass
class Marked:
    text: str = ""
    marks: list[Mark] = field(default_factory=list)
    """In the order of their starts, the outer ones first. None is within another of its kind."""

    def cut(self, start: int, end: int) -> "Marked":
        marks = [
            Mark(mark.kind, max(mark.start, start) - start, min(mark.end, end) - start, mark.detail)
            for mark in takewhile(lambda mark: mark.start < end, self.marks)
            if mark.end > start
        ]
        return Marked(self.text[start:end], marks)

    def without(self, *kinds: str) -> str:
        """The text with a `BLANK` for each letter that is under such a mark."""
        pieces, done = [], 0
        for mark in self.marks:
            if mark.kind in kinds and mark.end > done:
                pieces += [self.text[done : mark.start], BLANK * (mark.end - max(mark.start, done))]
                done = mark.end
        return "".join(pieces) + self.text[done:]


def split(whole: Marked, fits: Callable[[Marked], bool], longest: int) -> Iterator[Marked]:
    """Parts that fit, each ended at the best place in its second half: a paragraph, line, sentence or word."""
    text, start, seen = whole.text, 0, 0
    near: list[Mark] = []  # Only the marks within reach, so that a part costs the same in a reply of any length.
    while start < len(text):
        reached = bisect_left(whole.marks, start + longest, key=lambda mark: mark.start)
        near, seen = [mark for mark in near + whole.marks[seen:reached] if mark.end > start], reached
        window = Marked(text, near).cut(start, start + longest)
        end = start + _room(window, fits)
        if end < len(text):
            end = _best_break(text, start, end)
        if (kept := text[start:end].rstrip("\n")).strip():  # The gap between two posts stands for the line break.
            yield window.cut(0, len(kept))
        start = end


def runs(part: Marked) -> Iterator[tuple[str, list[Mark]]]:
    """The text in stretches, each with the marks that hold for all of it."""
    edges = sorted({0, len(part.text), *(edge for mark in part.marks for edge in (mark.start, mark.end))})
    starting = {start: list(marks) for start, marks in groupby(part.marks, lambda mark: mark.start)}
    held: list[Mark] = []
    for start, end in pairwise(edges):
        held = [mark for mark in held if mark.end > start] + starting.get(start, [])
        yield part.text[start:end], held


def _room(window: Marked, fits: Callable[[Marked], bool]) -> int:
    if fits(window):
        return len(window.text)
    return max(1, bisect_left(range(1, len(window.text)), True, key=lambda end: not fits(window.cut(0, end))))


def _best_break(text: str, start: int, end: int) -> int:
    middle = (start + end + 1) // 2
    for separator in _BREAKS:
        if (found := text.rfind(separator, middle, end)) >= 0:
            return found + len(separator)
    return next((at for at in range(end, middle, -1) if not _is_within_a_symbol(text, at)), end)


def _is_within_a_symbol(text: str, at: int) -> bool:
    """An accent, a skin tone and the members of a joined emoji stay with what they belong to."""
    return _JOINER in text[at - 1 : at + 1] or unicodedata.category(text[at]) in ("Mn", "Mc", "Me", "Sk")
