"""Two round trips in place of three, on an instance that has never seen the sandbox.

Such an instance reads the header, then the chunk that the header points to, and then writes. But most calls name one
record, and a chunk can be found by a record's id alone. So it is fetched while the header is. This only fills the
cache: after a wrong guess, the call reads what it needs as it would have.
"""

from contextlib import suppress
from threading import Thread
from typing import Self

from sojourn.errors import Refusal, StorageError
from sojourn.jsontext import JsonObject
from sojourn.sandbox.data.collection import names_from
from sojourn.sessions.store import SessionStore


def record_named_by(arguments: JsonObject) -> tuple[str, str] | None:
    """A guess at the collection and id: from `collection` and `id`, or from a name such as `order_id`."""
    if isinstance(collection := arguments.get("collection"), str):
        record_id = arguments.get("id")
    elif name := next((name for name in arguments if name.endswith("_id")), None):
        collection, record_id = f"{name.removesuffix('_id')}s", arguments[name]
    else:
        return None
    return (collection, str(record_id)) if isinstance(record_id, str | int) else None


class LookAhead:
    def __init__(self, store: SessionStore, sandbox_id: str, arguments: JsonObject) -> None:
        self._store = store
        self._sandbox_id = sandbox_id
        self._read_units = 0
        record = None if store.last_seen(sandbox_id) else record_named_by(arguments)
        self._thread = Thread(target=self._fetch, args=record) if record else None

    def __enter__(self) -> Self:
        if self._thread:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.wait()  # Lambda freezes whatever is still running when the answer goes out.
        self._store.capacity.read_units += self._read_units  # They are counted by thread, and the request pays.

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def _fetch(self, collection: str, record_id: str) -> None:
        with suppress(StorageError, Refusal):  # If it matters, the call's own read meets it again.
            self._store.keep_first_part(self._sandbox_id, *names_from(collection, record_id))
        self._read_units = self._store.capacity.read_units
