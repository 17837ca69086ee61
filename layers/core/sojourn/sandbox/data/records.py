"""The data as one tool call sees it."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import count

from sojourn import jsontext
from sojourn.errors import ToolError
from sojourn.jsontext import JsonObject
from sojourn.sandbox.data import paths
from sojourn.sandbox.data.changes import Change, Overlay, fold, overlaid
from sojourn.sandbox.data.collection import Collection, Record, Rows, as_integer, checked_size, id_from
from sojourn.sandbox.data.snapshot import Snapshot
from sojourn.sandbox.data.where import Where
from sojourn.validation import listed, suggestion

Id = str | int


def not_found(collection: str, record_id: str) -> ToolError:
    return ToolError(
        f"{collection!r} has no record {record_id[:200]!r}. Check the id, or search for the record.",
        code="record_not_found",
    )


class Records:
    """Writes are seen by the rest of the call, and take effect together if the tool returns.

    New ids and the time come from the seed and the number of writes so far. So the same writes after a reset give
    the same data, however many reads lie between them.
    """

    def __init__(self, snapshot: Snapshot, seed: int | str, starts_at: datetime) -> None:
        self.snapshot = snapshot
        self.seed = seed
        self._starts_at = starts_at
        self._pending: Overlay = {}

    @property
    def now(self) -> datetime:
        """The scenario's own time, which moves on by a minute with each call that changes data."""
        return self._starts_at + timedelta(minutes=self.snapshot.writes)

    def has(self, collection: str, record_id: Id) -> bool:
        return self._current(self.collection(collection), str(record_id)) is not None

    def get(self, collection: str, record_id: Id) -> Record:
        """A copy: to change the record, pass it to `put`."""
        record: Record = jsontext.copy(self._existing(self.collection(collection), str(record_id)))
        return record

    def find(self, collection: str, where: JsonObject | None = None) -> list[Record]:
        """Copies of the records that match, in id order."""
        found: list[Record] = jsontext.copy(list(filter(Where(where or {}).matches, self.rows(collection).values())))
        return found

    def create(self, collection: str, record: Record, *, reuse_id: bool = False) -> Id:
        """Add a record and return its id, which is made up if the record brings none.

        With `reuse_id`, it may bring that of a deleted record, as suits a key such as a name.
        """
        target = self.collection(collection)
        if len(target.key) == 1 and record.get(target.key[0]) is None:
            record = {target.key[0]: None, **record, target.key[0]: self.new_id(collection)}
        record_id = self._id_of(target, record) if target.key else str(self.new_id(collection))
        if reuse_id and self.has(collection, record_id):
            raise ToolError(f"{collection!r} already has a record {record_id!r}.", code="duplicate_id")
        if not reuse_id and self._was_used(target, record_id):
            fate = "already has" if self._current(target, record_id) is not None else "has had"
            raise ToolError(
                f"{collection!r} {fate} a record {record_id!r}, and an id is never used twice. Choose another id.",
                code="duplicate_id",
            )
        self._write(target, record_id, None, record)
        return target.shown(record_id)

    def put(self, collection: str, record_id: Id, record: Record) -> Record:
        """Replace a record that exists."""
        target, record_id = self.collection(collection), str(record_id)
        before = self._existing(target, record_id)
        if target.key and self._id_of(target, record) != record_id:
            raise ToolError(
                f"The key `{', '.join(target.key)}` of a record cannot change. Create a new record instead.",
                code="invalid_arguments",
            )
        self._write(target, record_id, before, record)
        return record

    def update(self, collection: str, record_id: Id, changes: JsonObject, unset: Iterable[str] = ()) -> Record:
        record, unset = paths.merged(self.get(collection, record_id), changes), list(unset)
        if absent := [path for path in unset if not paths.values_at(record, path)]:
            touched = self.snapshot.touched(self.collection(collection)).values()  # A repeated unset is no typo.
            earlier = [change["before"] for change in touched if change["before"]]
            paths.check_known(absent, [*earlier, *self.rows(collection).values()], collection)
        return self.put(collection, record_id, paths.without(record, unset))

    def delete(self, collection: str, record_id: Id) -> None:
        target = self.collection(collection)
        self._write(target, str(record_id), self._existing(target, str(record_id)), None)

    def new_id(self, collection: str, prefix: str | None = None) -> Id:
        """An id that this run has not used: the next number where ids are numbers, else `prefix` and six digits."""
        target = self.collection(collection)
        if target.integer_ids and prefix is None:
            used = [*self.snapshot.touched(target), *self._pending.get(collection, {})]
            first = max([target.highest, *(as_integer(record_id) or 0 for record_id in used)]) + 1
            candidates: Iterator[Id] = count(first)
        else:
            draws = (int(jsontext.digest(self.seed, self.snapshot.writes, collection, n), 16) for n in count())
            stem = f"{collection}_" if prefix is None else prefix
            candidates = (f"{stem}{100_000 + draw % 900_000}" for draw in draws)
        return next(candidate for candidate in candidates if not self._was_used(target, str(candidate)))

    def collection(self, name: str) -> Collection:
        collections = self.snapshot.collections
        if name not in collections:
            raise ToolError(
                f"There is no collection {name[:64]!r}.{suggestion(name, collections)} "
                f"The collections are: {listed(collections)}.",
                code="unknown_collection",
            )
        return collections[name]

    def rows(self, collection: str) -> Rows:
        """All records by id. Not copies, and so only for reading."""
        return overlaid(self.snapshot.rows(self.collection(collection)), self._pending.get(collection, {}))

    def changes(self) -> list[Change]:
        """What this call has changed."""
        written = (change for changes in self._pending.values() for change in changes.values())
        return [change for change in written if jsontext.dump(change["before"]) != jsontext.dump(change["after"])]

    def _current(self, collection: Collection, record_id: str) -> Record | None:
        change = self._pending.get(collection.name, {}).get(record_id)
        return change["after"] if change else self.snapshot.get(collection, record_id)

    def _existing(self, collection: Collection, record_id: str) -> Record:
        record = self._current(collection, record_id)
        if record is None:
            raise not_found(collection.name, record_id)
        return record

    def _was_used(self, collection: Collection, record_id: str) -> bool:
        return (
            self._current(collection, record_id) is not None
            or record_id in self.snapshot.touched(collection)
            or record_id in self._pending.get(collection.name, {})
        )

    def _id_of(self, collection: Collection, record: Record) -> str:
        try:
            return id_from([record.get(field) for field in collection.key])
        except ValueError as cause:
            raise ToolError(f"The key `{', '.join(collection.key)}` {cause}.", code="invalid_arguments") from None

    def _write(self, collection: Collection, record_id: str, before: Record | None, after: Record | None) -> None:
        if after is not None:
            checked_size(collection.name, record_id, after)
        change = Change(collection=collection.name, id=record_id, before=before, after=jsontext.copy(after))
        fold(self._pending, change)
