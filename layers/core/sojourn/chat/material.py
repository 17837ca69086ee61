"""What comes with a message beside its sender's own words. It is only ever read: none of it is a command, an approval
or a mention."""

import mimetypes
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sojourn.agent.models.files import IMAGES, PDF, is_text
from sojourn.agent.models.types import clipped
from sojourn.clock import Duration

MAX_FILE_BYTES = 4_000_000
MAX_FILES = 10
MAX_MESSAGE_BYTES = 12_000_000

PIECE_GAP: Duration = 1500
"""The pieces of one message come within so long of each other."""
TEXT = "text"
"""The series of typed text."""
FORWARDS = "forwards"
"""The series of forwarded messages. They go with whatever the sender wrote just before."""

_MOST_QUOTED = 40_000
_TEXT_SUFFIXES = set("cfg conf csv go ini java jsonl log md rs sql toml ts tsv yaml yml".split())

QuoteKind = Literal["forward", "reply", "excerpt", "shared"]
Obstacle = Literal["kind", "size", "lost"]
"""Why a file is not read."""


class Quote(NamedTuple):
    """Words that the sender points at. `shared` is a place, a contact, a poll or the like, put into words."""

    kind: QuoteKind
    author: str
    text: str


@dataclass(frozen=True)
class AttachedFile:
    name: str
    media_type: str = ""
    size: int = 0
    """As far as the channel tells."""
    source: str | None = None
    """How the channel finds the file. None if it cannot."""
    data: bytes | None = field(default=None, repr=False, compare=False)
    """Only on the way in, where the file came in the request itself."""

    @property
    def readable_as(self) -> str | None:
        """Apps often call a text file `application/octet-stream`, or a CSV file a workbook, so its name counts too."""
        by_suffix = "text/plain" if self.name.rpartition(".")[2].lower() in _TEXT_SUFFIXES else None
        types = [self.media_type.partition(";")[0].strip().lower(), mimetypes.guess_type(self.name)[0], by_suffix]
        return next((kind for kind in types if kind and (kind in IMAGES or kind == PDF or is_text(kind))), None)


class Authorship(NamedTuple):
    """Who wrote a message, and where."""

    sender_name: str | None = None
    chat_name: str | None = None
    post: str | None = None
    """Its id in its chat."""


UNKNOWN_ORIGIN = Authorship()


class Piece(NamedTuple):
    """A channel may deliver one message as several: a long text in parts, or an album file by file."""

    series: str
    """The same for all that can belong together."""
    number: int
    may_go_on: bool

    @property
    def is_of_an_album(self) -> bool:
        return self.series not in (TEXT, FORWARDS)


class ThreadPost(NamedTuple):
    """What was written in a thread before the message."""

    guid: str
    sender: str
    author: str
    """The sender's name."""
    text: str
    """Without the bot's own name."""
    is_ours: bool
    attachments: Sequence[AttachedFile] = ()


def shortened(quotes: Sequence[Quote]) -> list[Quote]:
    """So that they fit the message's record."""
    return [quote._replace(text=clipped(quote.text, _MOST_QUOTED // len(quotes))) for quote in quotes]


def obstacles(attachments: Sequence[AttachedFile]) -> Iterator[Obstacle | None]:
    """For each file of a message, what speaks against reading it."""
    files, room = 0, MAX_MESSAGE_BYTES
    for attachment in attachments:
        if not attachment.readable_as:
            yield "kind"
        elif attachment.size > min(MAX_FILE_BYTES, room) or files == MAX_FILES:
            yield "size"
        elif attachment.source is None:
            yield "lost"
        else:
            files, room = files + 1, room - attachment.size
            yield None
