"""A sandbox's data after some entry: the starting data plus the changes of that run."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import dropwhile
from typing import NamedTuple

from sojourn import jsontext
from sojourn.sandbox.data.changes import Change, Overlay, Touched, fold, growth, overlaid
from sojourn.sandbox.data.collection import Collection, Record, Rows, order
from sojourn.sandbox.entries import CallEntry
from sojourn.sessions.lifecycle import Entry
from sojourn.sessions.store import SessionStore

_CHUNKS_PER_READ = 12


class _Folded(NamedTuple):
    """The overlay that these entries make, kept so that the next call folds only what is new."""

    seqs: Sequence[int]
    overlay: Overlay
    size: int


class Snapshot:
    """Reads only what it is asked for. Its records are shared with the instance's cache: never change one."""

    def __init__(
        self,
        store: SessionStore,
        sandbox_id: str,
        collections: Mapping[str, Collection],
        changed_seqs: Sequence[int],
        touched: Touched,
    ) -> None:
        self.collections = collections
        self._store = store
        self._sandbox_id = sandbox_id
        self._changed_seqs = changed_seqs
        self._touched = touched
        self._overlay: Overlay | None = None
        self._chunks: dict[str, Rows] = {}
        self._scratch: list[list[Change]] = []

    @property
    def writes(self) -> int:
        """How many calls of the run have changed data."""
        return len(self._changed_seqs) + len(self._scratch)

    def after_writes(self, writes: int) -> "Snapshot":
        earlier = Snapshot(self._store, self._sandbox_id, self.collections, self._changed_seqs[:writes], self._touched)
        earlier._scratch = self._scratch[: writes - len(earlier._changed_seqs)]
        return earlier

    def plus(self, changes: list[Change]) -> "Snapshot":
        """A scratch copy, as if a call had made these changes."""
        later = self.after_writes(self.writes)
        later._scratch += [changes] if changes else []
        later._touched = self._touched.plus(changes)
        return later

    def get(self, collection: Collection, record_id: str) -> Record | None:
        chunk = collection.chunk_of(record_id)
        chunks = [chunk] if chunk else []
        if not self._touched.may_include(collection.name, record_id):
            self._read([], chunks)
        elif change := self._load(chunks).get(collection.name, {}).get(record_id):
            return change["after"]
        return self._chunks[chunk].get(record_id) if chunk else None

    def rows(self, collection: Collection) -> Rows:
        chunks = collection.chunks()
        overlay = self._load(chunks)
        rows: Rows = {}
        for chunk in chunks:
            rows |= self._chunks[chunk]
        return overlaid(rows, overlay.get(collection.name, {}))

    def rows_after(self, collection: Collection, last_id: str | None) -> Iterator[tuple[str, Record]]:
        """The same from some id on, read as they are consumed, so that a page costs no more than its own chunks."""
        chunks = collection.chunks()
        if not chunks:
            yield from _after(self.rows(collection), last_id)
            return
        changes: dict[str, dict[str, Change]] = {chunk: {} for chunk in chunks}
        for record_id, change in self.touched(collection).items():
            changes[collection.chunk_of(record_id) or chunks[0]][record_id] = change
        first = chunks.index((last_id and collection.chunk_of(last_id)) or chunks[0])
        for start in range(first, len(chunks), _CHUNKS_PER_READ):
            self._load(group := chunks[start : start + _CHUNKS_PER_READ])
            for chunk in group:
                yield from _after(
                    overlaid(self._chunks[chunk], changes[chunk]), last_id if chunk == chunks[first] else None
                )

    def touched(self, collection: Collection) -> Mapping[str, Change]:
        """Every record that the run has written, even if it has since been put back."""
        return self._load([]).get(collection.name, {})

    def count(self, collection: Collection) -> int:
        return collection.count + sum(map(growth, self.touched(collection).values()))

    def _load(self, chunks: list[str]) -> Overlay:
        """The first read fetches the changes that this instance has not yet folded along with its chunks."""
        if self._overlay is not None:
            self._read([], chunks)
            return self._overlay
        known = self._folded_before()
        entries = self._read(self._changed_seqs[len(known.seqs) :], chunks)
        if changes := [change for entry in entries for change in CallEntry.from_stored(entry.detail).changes]:
            size = known.size + len(jsontext.dump(changes))
            known = _Folded(self._changed_seqs, _extended(known.overlay, changes), size)
            self._store.keep_derived(self._sandbox_id, known, size)
        self._overlay = _extended(known.overlay, [change for changes in self._scratch for change in changes])
        return self._overlay

    def _read(self, seqs: Sequence[int], chunks: list[str]) -> list[Entry]:
        chunks = [chunk for chunk in chunks if chunk not in self._chunks]
        if not (seqs or chunks):
            return []
        entries, loaded = self._store.read(self._sandbox_id, seqs, chunks)
        self._chunks.update(zip(chunks, loaded, strict=True))
        return entries

    def _folded_before(self) -> _Folded:
        known: _Folded | None = self._store.derived(self._sandbox_id)
        return known if known and known.seqs == self._changed_seqs[: len(known.seqs)] else _Folded([], {}, 0)


def _after(rows: Rows, last_id: str | None) -> Iterator[tuple[str, Record]]:
    return dropwhile(lambda row: last_id is not None and order(row[0]) <= order(last_id), rows.items())


def _extended(overlay: Overlay, changes: list[Change]) -> Overlay:
    if changes:
        overlay = {name: dict(touched) for name, touched in overlay.items()}
        for change in changes:
            fold(overlay, change)
    return overlay
