"""Pages that end by count or by bytes, so that no answer outgrows what Lambda may return."""

from collections.abc import Callable, Iterable
from typing import Annotated, TypeVar

from pydantic import Field

from sojourn import jsontext
from sojourn.sessions.lifecycle import Entry
from sojourn.sessions.store import SessionStore
from sojourn.validation import Input

T = TypeVar("T")
Shown = TypeVar("Shown")

PAGE_BYTES = 2**20

Seq = Annotated[int, Field(ge=0, lt=10**9)]
PageSize = Annotated[int, Field(ge=1, le=1000)]


class TracePage(Input):
    after: Seq = 0
    limit: PageSize = 200


def page_of_trace(
    store: SessionStore,
    session_id: str,
    render: Callable[[Entry], Shown],
    *,
    after: int,
    last: int,
    limit: int,
    max_bytes: int = PAGE_BYTES,
) -> tuple[list[Shown], int | None]:
    """The rendered entries that follow `after` and, if the page ends before `last`, the `after` of the next one."""
    page, end = take_page(store.entries(session_id, after + 1, last, page=limit + 1), render, limit, max_bytes)
    return page, end.seq if end else None


def take_page(
    items: Iterable[T], render: Callable[[T], Shown], limit: int, max_bytes: int = PAGE_BYTES
) -> tuple[list[Shown], T | None]:
    """The rendered page and, if more follows, its last item. A page holds at least one."""
    page: list[Shown] = []
    last: T | None = None
    for candidate in items:
        if len(page) == limit:
            return page, last
        rendered = render(candidate)
        max_bytes -= len(jsontext.dump(rendered))
        if page and max_bytes < 0:
            return page, last
        page.append(rendered)
        last = candidate
    return page, None
