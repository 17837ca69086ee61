"""The stored forms of a header and an entry. A field of either class can be renamed; a name on this page cannot."""

from typing import NotRequired, TypedDict

from sojourn.clock import Duration, Instant
from sojourn.jsontext import JsonObject
from sojourn.sessions.lifecycle import Entry, Header, Policy


class StoredPolicy(TypedDict):
    idle: Duration
    max_age: Duration
    retention: Duration
    grace: Duration


class StoredHeader(TypedDict):
    id: str
    kind: str
    created_at: Instant
    policy: StoredPolicy
    detail: JsonObject


class StoredEntry(TypedDict):
    seq: int
    id: str
    kind: str
    at: Instant
    idle_expires_at: Instant | None
    totals: JsonObject
    detail: JsonObject
    preceded_by: NotRequired["list[StoredEntry] | StoredEntry | None"]
    """Format 2 had at most one, and no list."""


def stored_header(header: Header) -> StoredHeader:
    policy = header.policy
    return StoredHeader(
        id=header.id,
        kind=header.kind,
        created_at=header.created_at,
        policy=StoredPolicy(idle=policy.idle, max_age=policy.max_age, retention=policy.retention, grace=policy.grace),
        detail=header.detail,
    )


def header_from(stored: StoredHeader) -> Header:
    policy = stored["policy"]
    return Header(
        id=stored["id"],
        kind=stored["kind"],
        created_at=stored["created_at"],
        policy=Policy(policy["idle"], policy["max_age"], policy["retention"], policy["grace"]),
        detail=stored["detail"],
    )


def stored_entry(entry: Entry) -> StoredEntry:
    stored = StoredEntry(
        seq=entry.seq,
        id=entry.id,
        kind=entry.kind,
        at=entry.at,
        idle_expires_at=entry.idle_expires_at,
        totals=entry.totals,
        detail=entry.detail,
    )
    if entry.preceded_by:
        stored["preceded_by"] = [stored_entry(before) for before in entry.preceded_by]
    return stored


def entry_from(stored: StoredEntry) -> Entry:
    before = stored.get("preceded_by") or []
    return Entry(
        seq=stored["seq"],
        id=stored["id"],
        kind=stored["kind"],
        at=stored["at"],
        idle_expires_at=stored["idle_expires_at"],
        totals=stored["totals"],
        detail=stored["detail"],
        preceded_by=tuple(map(entry_from, before if isinstance(before, list) else [before])),
    )
