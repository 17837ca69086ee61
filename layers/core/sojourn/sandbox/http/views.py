"""What a sandbox shows of itself: its trace and its data."""

import re
from itertools import islice, zip_longest

from sojourn import jsontext
from sojourn.clock import rfc3339
from sojourn.errors import InvalidRequest, NotFound, TooLarge
from sojourn.jsontext import Json, JsonObject
from sojourn.paging import PAGE_BYTES, take_page
from sojourn.sandbox.data.diff import between, kind_of
from sojourn.sandbox.data.snapshot import Snapshot
from sojourn.sandbox.model import CALL, RESET, Sandbox
from sojourn.sessions.lifecycle import Entry
from sojourn.validation import listed, suggestion

EXPORT_BYTES = 2 * 2**20

_CURSOR = re.compile(r"([0-9]{1,9})-([0-9]{1,9})-([0-9]{1,9})")


def trace(sandbox: Sandbox, run: int | None, after: int, limit: int, max_bytes: int = PAGE_BYTES) -> JsonObject:
    first, last = sandbox.span(run) if run else (1, sandbox.session.seq)
    entries = sandbox.entries(max(first, after + 1), last, page=limit + 1)
    page, end = take_page(entries, lambda entry: shown_entry(sandbox, entry), limit, max_bytes)
    return {"entries": page, "next": end and end.seq}


def export(sandbox: Sandbox, run: int | None, after: int | None) -> tuple[bytes, int | None]:
    """JSON Lines, and where to go on. Only a caller who asks for pages is given less than everything."""
    page = trace(sandbox, run, after or 0, sandbox.session.seq + 1, EXPORT_BYTES)
    if page["next"] and after is None:
        raise TooLarge(
            f"This trace is larger than the {EXPORT_BYTES} bytes of one export.",
            "Ask with `after=0`, and then follow the `Link` header until there is none.",
        )
    return b"".join(jsontext.dump(entry) + b"\n" for entry in page["entries"]), page["next"]


def shown_entry(sandbox: Sandbox, entry: Entry) -> JsonObject:
    detail = entry.detail
    shown = {
        "seq": entry.seq,
        "run": sandbox.totals_in(entry).run,
        "kind": entry.kind,
        "at": rfc3339(entry.at),
        "tool": detail.get("tool"),
        "arguments": detail.get("arguments"),
        "ok": "error" not in detail if entry.kind == CALL else None,
        "result": detail.get("result"),
        "error": detail.get("error"),
        "changes": [sandbox.shown(change) for change in detail.get("changes", ())],
        "duration_ms": detail.get("duration_ms"),
        "fault": detail.get("fault"),
    }
    if entry.kind == CALL:
        return shown
    return shown | ({"label": detail["label"]} if entry.kind == RESET else {"reason": sandbox.session.deadline.reason})


def collections(data: Snapshot) -> JsonObject:
    return {name: {"count": data.count(found), "key": found.shown_key} for name, found in data.collections.items()}


def data_at(sandbox: Sandbox, run: int | None, seq: int | None) -> Snapshot:
    """Now, at the end of a run, or after an entry."""
    first, last = sandbox.span(run) if run else (0, sandbox.session.seq)
    if seq is not None and not first <= seq <= last:
        raise InvalidRequest(
            f"`seq`: {f'run {run}' if run else 'the trace'} has no entry {seq}.", f"Name one from {first} to {last}."
        )
    return sandbox.data(last if seq is None else seq)


def records(data: Snapshot, name: str, after: str | None, limit: int) -> JsonObject:
    if name not in data.collections:
        raise NotFound(
            f"This sandbox has no collection {name[:64]!r}.{suggestion(name, data.collections)}",
            f"Use one of: {listed(data.collections)}.",
        )
    collection = data.collections[name]
    rows = data.rows_after(collection, _id_in(after) if after else None)
    page, end = take_page(rows, lambda row: {"id": collection.shown(row[0]), "record": row[1]}, limit)
    return {"records": page, "next": end and end[0].encode().hex()}


def diff(sandbox: Sandbox, run: int, after: str | None, limit: int) -> JsonObject:
    changes, cursor = _page_of_changes(sandbox, (0, sandbox.span(run)[1]), after, limit, ("before", "after"))
    groups: JsonObject = {"added": [], "changed": [], "removed": []}
    for change in changes:
        groups[kind_of(change)].append(change)
    return {"run": run, **groups, "next": cursor}


def compare(sandbox: Sandbox, a: int, b: int, after: str | None, limit: int) -> JsonObject:
    """Where two runs' calls first part, and how their end states differ."""
    spans = sandbox.span(a), sandbox.span(b)
    calls = ((entry for entry in sandbox.entries(*span) if entry.kind == CALL) for span in spans)
    parting = None
    for index, pair in enumerate(zip_longest(*calls)):
        if not jsontext.same(*(entry and [entry.detail["tool"], entry.detail["arguments"]] for entry in pair)):
            shown_a, shown_b = (entry and shown_entry(sandbox, entry) for entry in pair)
            parting = {"index": index, "a": shown_a, "b": shown_b}
            break
    changes, cursor = _page_of_changes(sandbox, (spans[0][1], spans[1][1]), after, limit, ("a", "b"))
    return {
        "same_calls": parting is None,
        "same_data": not changes and after is None,
        "first_difference": parting,
        "differences": changes,
        "next": cursor,
    }


def _page_of_changes(
    sandbox: Sandbox, seqs: tuple[int, int], after: str | None, limit: int, sides: tuple[str, str]
) -> tuple[list[Json], str | None]:
    """The cursor names the two entries that the first page compared, so later calls do not shift the list."""
    first, second, offset = *seqs, 0
    if after:
        match = _CURSOR.fullmatch(after)
        if not match or max(int(match[1]), int(match[2])) > sandbox.session.seq:
            raise _bad_cursor()
        first, second, offset = map(int, match.groups())
    changes = islice(enumerate(between(sandbox.data(first), sandbox.data(second)), 1), offset, None)
    page, end = take_page(changes, lambda place: sandbox.shown(place[1], sides), limit)
    return page, end and f"{first}-{second}-{end[0]}"


def _id_in(cursor: str) -> str:
    """A cursor is an id in hex, so that one like "#W1" survives being pasted into a URL."""
    try:
        return bytes.fromhex(cursor).decode()
    except ValueError:
        raise _bad_cursor() from None


def _bad_cursor() -> InvalidRequest:
    return InvalidRequest("`after` is not a cursor of this list.", "Pass the previous page's `next`.")
