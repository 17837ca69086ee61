"""A reply as the posts that a channel takes."""

from collections.abc import Callable

from sojourn.chat.channels.formatting import spans
from sojourn.chat.channels.formatting.spans import Marked


def of(reply: str, fits: Callable[[Marked], bool], longest: int) -> list[Marked]:
    from sojourn.chat.channels.formatting import markdown  # Only the worker has its parser.

    return list(spans.split(markdown.parse(reply), fits, longest))
