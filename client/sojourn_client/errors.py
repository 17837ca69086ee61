"""Everything that the client raises."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sojourn.web import shapes


class SojournError(Exception):
    pass


class Unreachable(SojournError):
    """No usable answer came, despite retries."""


class Refused(SojournError):
    """The service said no, and why."""

    def __init__(
        self, status: int, code: str, detail: str, remedy: str, question: shapes.FileQuestion | None = None
    ) -> None:
        super().__init__(f"{code}: {detail} {remedy}")
        self.status = status
        self.code = code
        self.detail = detail
        self.remedy = remedy
        self.question = question
        """For a file that can be read in more than one way: the option that settles it, and its likely values."""


class ToolFailed(SojournError):
    """The call was made and traced, and the tool said no."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
