"""How a session lies in the table, and what of it an instance may keep.

One partition holds, in this order: `data#<name>` parts, `entry#<slot>`, `head` and `timer`. The header sorts
directly after the newest entry, so one Query of two items tells an instance all it needs to append.
"""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from cachetools import LRUCache

from sojourn import jsontext, timeouts
from sojourn.clock import DAY, Instant
from sojourn.errors import SessionNotFound, TooLarge
from sojourn.jsontext import Json
from sojourn.sessions.lifecycle import DELETE, Entry, Header, Session
from sojourn.sessions.stored import entry_from, header_from, stored_entry, stored_header
from sojourn.storage.read_ahead import ReadAhead
from sojourn.storage.table import Item, Key, Table, item, key_of, pack, unpack

HEAD = "head"
TIMER = "timer"

_PARTITION = "session#"
_ENTRY = "entry#"
_PART = "data#"
_DERIVED = "derived"  # Only in the cache.

_MAX_BODY_BYTES = 390 * 1024  # An item holds 400 KB, keys and names included.
_CACHED_JSON_BYTES = 12 * 2**20  # Parsed JSON takes five to eight times its length.
_SLOT_OVERHEAD = 200
_CATCH_UP = 40


class Seen(NamedTuple):
    """A session as this instance last saw it, and when it knew that to be the whole log."""

    session: Session
    at: Instant


class _Cached(NamedTuple):
    value: Any
    size: int


class _Packed(NamedTuple):
    body: bytes
    size: int


def session_id_of(pk: str) -> str:
    return pk.removeprefix(_PARTITION)


def header_key(session_id: str) -> Key:
    return _key(session_id, HEAD)


def part_key(session_id: str, name: str) -> Key:
    """What is stored under it is removed with the session."""
    return _key(session_id, _PART + name)


def next_slot(session: Session) -> Key:
    return _entry_key(session.id, session.seq + 1)


def backstop(header: Header) -> Instant:
    """When TTL removes what the stream and cleanup have missed."""
    return header.hard_expires_at + header.policy.retention + DAY


class SessionStore:
    """Headers, parts and entries never change, so they are cached; the tail moves, so it is only a hint."""

    def __init__(self, table: Table) -> None:
        self.capacity = table.capacity
        self._table = table
        self._cache: LRUCache[Key, _Cached] = LRUCache(_CACHED_JSON_BYTES, lambda kept: kept.size + _SLOT_OVERHEAD)
        self._lock = threading.Lock()

    def create(self, session: Session, parts: Mapping[str, Json], owns: Sequence[Key]) -> None:
        header = session.header
        text = jsontext.dump(stored_header(header))
        head = item(_key(header.id, HEAD), session.header.hard_expires_at + header.policy.retention, punctual=True)
        first = [{**head, "body": pack(text)}, _timer(header.id, session.next_check(header.created_at))]
        if session.tail:
            entry, size = self._entry_item(header, session.tail, owns)
            first.append(entry)
            self._keep(key_of(entry), session.tail, size)
        if not parts:
            self._table.write_all(put=first)
            return

        packing = timeouts.in_background(partial(_packed, parts))  # It takes about as long as this write.
        self._table.write_all(put=first)  # Before the parts, so that a create that crashes is still swept.
        packed = packing.result()
        self._table.write_all(
            put=[item(part_key(header.id, name), backstop(header), body=packed[name].body) for name in parts]
        )
        for name, part in parts.items():
            self._keep(part_key(header.id, name), part, packed[name].size)

    def load(self, session_id: str, since: int | None = None) -> Session | None:
        """With `since`, the entries from that slot on come along and are kept, which saves a further read."""
        first, most = (_ENTRY, 2) if since is None else (_entry_key(session_id, since).sk, _CATCH_UP)
        found = self._table.newest(_PARTITION + session_id, first, HEAD, most)
        if not found or found[0]["sk"] != HEAD:
            return None
        header = header_from(unpack(found[0]["body"])[0])
        entries = [self._opened(stored) for stored in found[1:]]
        return Session(header, entries[0] if entries else None)

    def is_current(self, session: Session, ahead: ReadAhead) -> bool:
        return ahead.get(self._table, next_slot(session)) is None

    def append(self, header: Header, entry: Entry, owns: Sequence[Key] = ()) -> Entry:
        """One conditional write. Returns the entry that now holds the slot: this one, or the one that won."""
        new, size = self._entry_item(header, entry, owns)
        if winner := self._table.claim(new):
            return self._opened(winner)  # type: ignore[no-any-return]
        self._keep(key_of(new), entry, size)
        return entry

    def read(self, session_id: str, seqs: Sequence[int], parts: Sequence[str] = ()) -> tuple[list[Entry], list[Json]]:
        """These slots (in ascending order) and parts, with as few requests as their number allows."""
        keys = [_entry_key(session_id, seq) for seq in seqs] + [part_key(session_id, name) for name in parts]
        with self._lock:
            found = {key: kept.value for key in keys if (kept := self._cache.get(key))}

        missing = [seq for seq, key in zip(seqs, keys, strict=False) if key not in found]
        # A batch read pays 4 KB for each item, a Query only for the bytes: a long, dense run is cheaper whole.
        if len(missing) > 25 and len(missing) * 4 > missing[-1] - missing[0]:
            wanted = set(keys)
            for stored in self._entry_items(session_id, missing[0], missing[-1]):
                if key_of(stored) in wanted:
                    found[key_of(stored)] = self._opened(stored)
        for stored in self._table.get_all([key for key in keys if key not in found]):
            found[key_of(stored)] = self._opened(stored)

        values = [found.get(key) for key in keys]
        entries: list[Any] = values[: len(seqs)]
        if len(found) < len(set(keys)) or any(entry.kind == DELETE for entry in entries):
            raise SessionNotFound  # Cleanup got there first.
        return entries, values[len(seqs) :]

    def keep_first_part(self, session_id: str, first: str, last: str) -> None:
        """Fetch into the cache the first part with a name in this range, if there is one."""
        if found := next(self._table.query(_PARTITION + session_id, _PART + first, _PART + last, page=1), None):
            self._opened(found)

    def entries(self, session_id: str, first: int, last: int, page: int) -> Iterator[Entry]:
        """A stretch of the log, read once and not kept."""
        first = max(first, 1)
        found = self._entry_items(session_id, first, last, page)
        start, wanted = list(islice(found, 1)), _entry_key(session_id, first)
        if first <= last and wanted not in map(key_of, start):  # It shares the slot of an earlier entry.
            start = self._table.newest(wanted.pk, _ENTRY, wanted.sk, 2)[:1] + start  # It gives no fewer than two.
        yield from _unbroken(map(_entry_in, chain(start, found)), first, last)

    def kept_entries(self, session_id: str, first_slot: int, last: int) -> list[Entry]:
        """A stretch of the log that will be wanted again. Only what this instance does not have is read."""
        known, slot = [], first_slot
        while slot <= last and (held := self._kept(_entry_key(session_id, slot))):
            known.append(held)
            slot = held.seq + 1
        rest = map(self._opened, self._entry_items(session_id, slot, last))
        return list(_unbroken(chain(known, rest), first_slot, last))

    def derived(self, session_id: str) -> Any:
        """What this instance last worked out from the session's entries, if it still has room for it."""
        return self._kept(_key(session_id, _DERIVED))

    def keep_derived(self, session_id: str, value: object, size: int) -> None:
        self._keep(_key(session_id, _DERIVED), value, size)

    def last_seen(self, session_id: str) -> Seen | None:
        return self._kept(_key(session_id, HEAD))  # type: ignore[no-any-return]

    def remember(self, seen: Seen) -> None:
        session = seen.session
        size = len(jsontext.dump([session.header.detail, session.tail]))
        self._keep(_key(session.id, HEAD), seen, size)

    def forget(self, session_id: str) -> None:
        with self._lock:
            self._cache.pop(_key(session_id, HEAD), None)

    def set_timer(self, session_id: str, at: Instant) -> None:
        self._table.put(_timer(session_id, at))

    def expire_header(self, session_id: str, at: Instant) -> None:
        self._table.set_expiry(_key(session_id, HEAD), at)

    def hand_over(self, session_id: str, owner_id: str) -> None:
        """Let a new session disappear with another one, whose log owns its `header_key`."""
        if head := self._table.get(header_key(session_id)):
            self._table.put({**head, "session": owner_id})

    def remove_header(self, session_id: str) -> None:
        self._table.write_all(delete=[_key(session_id, HEAD)])

    def remove_rest(self, session_id: str) -> None:
        """Remove what a session left behind. Safe to repeat, also after a crash half-way."""
        pk = _PARTITION + session_id
        rest = list(self._table.query(pk, _PART, TIMER, only=["owns"]))
        for owned in sorted({Key(*key) for found in rest for key in jsontext.load(found.get("owns", b"[]"))}):
            self._table.delete_if(owned, "session", session_id)  # A pointer may have moved on to a newer session.

        keys = [key_of(found) for found in rest]
        slots = [key for key in keys if key.sk.startswith(_ENTRY)]
        last = self._table.get(slots[-1]) if slots else None
        tail = _entry_in(last) if last else None
        if tail and tail.kind == DELETE:
            # An instance that has not heard of the delete must not find a free slot, so they stay, emptied.
            self._table.write_all(put=[_emptied(key, tail) for key in slots])
            keys = [key for key in keys if not key.sk.startswith(_ENTRY)]
        self._table.write_all(delete=keys)

    def _entry_items(self, session_id: str, first: int, last: int, page: int = 1000) -> Iterator[Item]:
        if first > last:
            return iter(())
        pk = _PARTITION + session_id
        return self._table.query(pk, _entry_key(session_id, first).sk, _entry_key(session_id, last).sk, page=page)

    def _entry_item(self, header: Header, entry: Entry, owns: Sequence[Key]) -> tuple[Item, int]:
        text = _text_of(entry)
        new = item(_entry_key(header.id, entry.slot), backstop(header), body=pack(text))
        if len(new["body"]) > _MAX_BODY_BYTES:
            raise TooLarge(
                f"This step would take more than the limit of {_MAX_BODY_BYTES:,} compressed bytes in the trace.",
                "Do it in several smaller steps.",
            )
        if owns:
            new["owns"] = jsontext.dump(owns)
        return new, len(text)

    def _opened(self, stored: Item) -> Any:
        value, size = unpack(stored["body"])
        if stored["sk"].startswith(_ENTRY):
            value = entry_from(value)
        self._keep(key_of(stored), value, size)
        return value

    def _kept(self, key: Key) -> Any:
        with self._lock:
            kept = self._cache.get(key)
        return kept.value if kept else None

    def _keep(self, key: Key, value: object, size: int) -> None:
        if size < _CACHED_JSON_BYTES // 4:
            with self._lock:
                self._cache[key] = _Cached(value, size)


def _key(session_id: str, sk: str) -> Key:
    return Key(_PARTITION + session_id, sk)


def _entry_key(session_id: str, seq: int) -> Key:
    return _key(session_id, f"{_ENTRY}{seq:09}")


def _packed(parts: Mapping[str, Json]) -> dict[str, _Packed]:
    texts = ((name, jsontext.dump(part)) for name, part in parts.items())
    return {name: _Packed(pack(text), len(text)) for name, text in texts}


def _text_of(entry: Entry) -> bytes:
    return jsontext.dump(stored_entry(entry))


def _entry_in(stored: Item) -> Entry:
    return entry_from(unpack(stored["body"])[0])


def _unbroken(slots: Iterable[Entry], first: int, last: int) -> Iterator[Entry]:
    """The entries from `first` to `last`, out of the slots that hold them."""
    found = (entry for held in slots for entry in (*held.preceded_by, held) if entry.seq >= first)
    for seq in range(first, last + 1):
        entry = next(found, None)
        if entry is None or entry.seq != seq or entry.kind == DELETE:
            raise SessionNotFound  # Cleanup got there first.
        yield entry


def _timer(session_id: str, at: Instant) -> Item:
    return item(_key(session_id, TIMER), at, punctual=True)


def _emptied(slot: Key, delete: Entry) -> Item:
    marker = replace(delete, seq=int(slot.sk.removeprefix(_ENTRY)))
    return item(slot, delete.detail["slots_until"], punctual=True, body=pack(_text_of(marker)))
