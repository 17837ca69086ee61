"""Which agent a message is for."""

import re
from collections.abc import Collection
from typing import NamedTuple

from sojourn.chat.wording import ENGLISH, Wording

# Not after a letter or one of the signs that an e-mail address or a path may have there, and not running on into one.
# Underscores that start a word are italics.
_MENTION = re.compile(r"(?<![\w@/\\=%+])(?<!\w[.-])_*+@(\w(?:[\w-]|\.(?!\.))*+)(?![@/])")
_URL = re.compile(r"(?:://|\bwww\.|\bmailto:|(?<=\w)\.[a-z]{2,20}(?=/))\S+", re.IGNORECASE)
_TICKS = re.compile(r"(`+)")
_QUOTATION = re.compile(r"^ {0,3}>.*", re.MULTILINE)


class Addressee(NamedTuple):
    agent: str
    notice: str | None = None


def route(text: str, agents: Collection[str], default: str, wording: Wording = ENGLISH) -> Addressee:
    """The first mention of an installed agent picks it, for this message only."""
    prose = _URL.sub("/", own_words(text))
    mentions = [(match.start(), match[1].rstrip("._-").lower()) for match in _MENTION.finditer(prose)]
    for _, name in mentions:
        if name in agents:
            return Addressee(name)
    if mentions and not prose[: mentions[0][0]].strip():
        known = ", ".join(f"@{agent}" for agent in agents)
        return Addressee(default, wording.unknown_agent.format(name=mentions[0][1][:64], default=default, known=known))
    return Addressee(default)


def own_words(text: str) -> str:
    """Without code and quotations."""
    return _QUOTATION.sub("\0", _without_code(text))


def _without_code(text: str) -> str:
    """As in Markdown, a run of backticks opens a span only if an equal run closes it."""
    pieces = _TICKS.split(text)
    last_at = {pieces[index]: index for index in range(1, len(pieces), 2)}
    kept, opener = [], None
    for index, piece in enumerate(pieces):
        if opener:
            opener = None if piece == opener else opener
        elif index % 2 and last_at[piece] > index:
            opener = piece
            kept.append("\0")
        else:
            kept.append(piece)
    return "".join(kept)
