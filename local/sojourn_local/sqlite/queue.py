"""The `Fifo` protocol on SQLite, and its receiving end."""

import threading
import time

from sojourn import logs
from sojourn_local.sources import queue_record
from sojourn_local.sqlite.database import Database
from sojourn_local.template import Properties

_FIRST_OF_EACH_GROUP = "SELECT min(id), body, receives FROM queue GROUP BY grp ORDER BY 1"


class SqliteQueue:
    """That a message is hidden is known in memory only, so after a crash every open turn resumes at once."""

    def __init__(self, database: Database, *, visibility_seconds: int, max_receives: int) -> None:
        self.may_have_mail = threading.Event()
        self._database = database
        self._visibility_seconds = visibility_seconds
        self._max_receives = max_receives
        self._hidden_until: dict[str, float] = {}

    def send(self, body: str, *, group: str, once: str) -> None:
        with self._database.transaction() as connection:
            connection.execute("INSERT OR IGNORE INTO queue (grp, once, body) VALUES (?, ?, ?)", (group, once, body))
        self.may_have_mail.set()

    def hide(self, receipt: str, seconds: int) -> None:
        self._hidden_until[receipt] = time.monotonic() + seconds

    def receive(self) -> list[Properties]:
        """At most one message. Only one thread may call this."""
        hidden_until = self._hidden_until.copy()  # First, or one that is deleted meanwhile would look free.
        for number, body, receives in self._database.read(_FIRST_OF_EACH_GROUP):
            receipt = str(number)
            if hidden_until.get(receipt, 0) > time.monotonic():
                continue
            if receives >= self._max_receives:
                logs.logger().error("A message is given up", extra={"receives": receives})
                self.delete(receipt)
                continue
            with self._database.transaction() as connection:
                connection.execute("UPDATE queue SET receives = receives + 1 WHERE id = ?", [number])
            self.hide(receipt, self._visibility_seconds)
            return [queue_record(receipt, receipt, body, {"ApproximateReceiveCount": str(receives + 1)})]
        return []

    def delete(self, receipt: str) -> None:
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM queue WHERE id = ?", [receipt])
            self._database.note_erasure()
        self._hidden_until.pop(receipt, None)
        self.may_have_mail.set()  # The group's next message may be waiting.
