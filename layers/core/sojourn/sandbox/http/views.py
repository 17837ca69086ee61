"""What a sandbox shows of itself: its trace and its data."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from itertools import islice, zip_longest
from typing import TYPE_CHECKING

from sojourn import jsontext
from sojourn.clock import rfc3339
from sojourn.errors import InvalidRequest, NotFound, TooLarge, ToolError
from sojourn.paging import PAGE_BYTES, Shown, page_of_trace, take_page
from sojourn.sandbox.data import paths
from sojourn.sandbox.data.changes import Change
from sojourn.sandbox.data.collection import Collection, Record
from sojourn.sandbox.data.diff import between, kind_of, with_sides
from sojourn.sandbox.data.search import Search
from sojourn.sandbox.data.snapshot import Snapshot
from sojourn.sandbox.entries import call_in, reset_in
from sojourn.sandbox.model import SandboxSession
from sojourn.sessions.lifecycle import Entry
from sojourn.validation import listed, suggestion

if TYPE_CHECKING:
    from sojourn.web import shapes

EXPORT_BYTES = 2 * 2**20

_PLACE = re.compile(r"at-[0-9]{1,9}")
_CURSOR = re.compile(r"([0-9]{1,9})-([0-9]{1,9})-([0-9]{1,9})")


def trace(
    sandbox: SandboxSession, run: int | None, after: int, limit: int, max_bytes: int = PAGE_BYTES
) -> shapes.Trace:
    first, last = sandbox.span(run) if run else (1, sandbox.session.seq)
    render, after = partial(shown_entry, sandbox), max(first - 1, after)
    page, cursor = page_of_trace(
        sandbox.store, sandbox.session.id, render, after=after, last=last, limit=limit, max_bytes=max_bytes
    )
    return {"entries": page, "next": cursor}


def export(sandbox: SandboxSession, run: int | None, after: int | None) -> tuple[bytes, int | None]:
    """JSON Lines, and where to go on. Only a caller who asks for pages is given less than everything."""
    page = trace(sandbox, run, after or 0, sandbox.session.seq + 1, EXPORT_BYTES)
    if page["next"] and after is None:
        raise TooLarge(
            f"This trace is larger than the {EXPORT_BYTES} bytes of one export.",
            "Ask with `after=0`, and then follow the `Link` header until there is none.",
        )
    return b"".join(jsontext.dump(entry) + b"\n" for entry in page["entries"]), page["next"]


def shown_entry(sandbox: SandboxSession, entry: Entry) -> shapes.TraceEntry:
    call, reset = call_in(entry), reset_in(entry)
    shown: shapes.TraceEntry = {
        "seq": entry.seq,
        "run": sandbox.totals.run_of(entry.seq),
        "kind": "call" if call else "reset" if reset else "end",
        "at": rfc3339(entry.at),
        "tool": call.tool if call else None,
        "arguments": call.arguments if call else None,
        "ok": not call.error if call else None,
        "result": call.result if call else None,
        "error": call.error.stored() if call and call.error else None,
        "changes": [sandbox.shown(change) for change in call.changes] if call else [],
        "duration_ms": call.duration_ms if call else None,
        "fault": call.fault.stored() if call and call.fault else None,
    }
    if call and call.canned:
        shown["mode"] = "canned"
    if reset:
        shown["label"] = reset.label
    elif not call:
        shown["reason"] = sandbox.finish_reason
    return shown


def collections(data: Snapshot) -> dict[str, shapes.CollectionSummary]:
    return {name: {"count": data.count(found), "key": found.shown_key} for name, found in data.collections.items()}


def data_at(sandbox: SandboxSession, run: int | None, seq: int | None) -> Snapshot:
    """Now, at the end of a run, or after an entry."""
    first, last = sandbox.span(run) if run else (0, sandbox.session.seq)
    if seq is not None and not first <= seq <= last:
        raise InvalidRequest(
            f"`seq`: {f'run {run}' if run else 'the trace'} has no entry {seq}.", f"Name one from {first} to {last}."
        )
    return sandbox.data(last if seq is None else seq)


def records(data: Snapshot, name: str, after: str | None, limit: int) -> shapes.RecordPage:
    collection = _collection(data, name)
    rows = data.rows_after(collection, _id_in(after) if after else None)
    page, end = take_page(rows, lambda row: _listed(collection, *row), limit)
    return {"records": page, "total": data.count(collection), "next": end[0].encode().hex() if end else None}


def found_records(data: Snapshot, search: Search, offset: int, after: str | None, limit: int) -> shapes.RecordPage:
    """Unlike `records`, this reads the whole collection. Its cursor is a place in the list."""
    collection = _collection(data, search.collection)
    if after and not _PLACE.fullmatch(after):
        raise _bad_cursor()
    start, rows = int(after.removeprefix("at-")) if after else offset, data.rows(collection)
    try:
        paths.check_known([term.removeprefix("-") for term in search.sort], list(rows.values()), collection.name)
    except ToolError as error:
        raise InvalidRequest(f"`sort`: {error.message}", "Name a field, with `-` before it for descending.") from None
    ids = search.ids(rows)
    page, end = take_page(ids[start:], lambda record_id: _listed(collection, record_id, rows[record_id]), limit)
    return {"records": page, "total": len(ids), "next": f"at-{start + len(page)}" if end else None}


def _collection(data: Snapshot, name: str) -> Collection:
    if name not in data.collections:
        raise NotFound(
            f"This sandbox has no collection {name[:64]!r}.{suggestion(name, data.collections)}",
            f"Use one of: {listed(data.collections)}.",
        )
    return data.collections[name]


def _listed(collection: Collection, record_id: str, record: Record) -> shapes.ListedRecord:
    return {"id": collection.shown(record_id), "record": record}


def diff(sandbox: SandboxSession, run: int, after: str | None, limit: int) -> shapes.Diff:
    changes, cursor = _page_of_changes(sandbox, (0, sandbox.span(run)[1]), after, limit, sandbox.shown)
    answer: shapes.Diff = {"run": run, "added": [], "changed": [], "removed": [], "next": cursor}
    for change in changes:
        answer[kind_of(change)].append(change)
    return answer


def compare(sandbox: SandboxSession, a: int, b: int, after: str | None, limit: int) -> shapes.RunComparison:
    """Where two runs' calls first part, and how their end states differ."""
    ends, parting = (sandbox.span(a)[1], sandbox.span(b)[1]), _parting(sandbox, a, b)
    changes, cursor = _page_of_changes(
        sandbox, ends, after, limit, lambda change: with_sides(sandbox.shown(change), ("a", "b"))
    )
    return {
        "same_calls": parting is None,
        "same_data": not changes and after is None,
        "first_difference": parting,
        "differences": changes,
        "next": cursor,
    }


def _parting(sandbox: SandboxSession, a: int, b: int) -> shapes.Parting | None:
    pairs = zip_longest(sandbox.calls(a), sandbox.calls(b), fillvalue=(None, None))
    for index, ((in_a, one), (in_b, other)) in enumerate(pairs):
        if not (one and other and one.tool == other.tool and jsontext.same(one.arguments, other.arguments)):
            shown_a, shown_b = (shown_entry(sandbox, entry) if entry else None for entry in (in_a, in_b))
            return {"index": index, "a": shown_a, "b": shown_b}
    return None


def _page_of_changes(
    sandbox: SandboxSession, seqs: tuple[int, int], after: str | None, limit: int, render: Callable[[Change], Shown]
) -> tuple[list[Shown], str | None]:
    """The cursor names the two entries that the first page compared, so later calls do not shift the list."""
    first, second, offset = *seqs, 0
    if after:
        match = _CURSOR.fullmatch(after)
        if not match or max(int(match[1]), int(match[2])) > sandbox.session.seq:
            raise _bad_cursor()
        first, second, offset = map(int, match.groups())
    changes = islice(enumerate(between(sandbox.data(first), sandbox.data(second)), 1), offset, None)
    page, end = take_page(changes, lambda place: render(place[1]), limit)
    return page, f"{first}-{second}-{end[0]}" if end else None


def _id_in(cursor: str) -> str:
    """A cursor is an id in hex, so that one like "#W1" survives being pasted into a URL."""
    try:
        return bytes.fromhex(cursor).decode()
    except ValueError:
        raise _bad_cursor() from None


def _bad_cursor() -> InvalidRequest:
    return InvalidRequest("`after` is not a cursor of this list.", "Pass the previous page's `next`.")
