"""A day's count of tokens, for each sender and for their pipe: exact, at about one write for each model call.

Only the senders' counters are exact. The pipe's is paid in advance, so it is never below their sum, and they need
adding up only once it has reached the limit.
"""

import threading
from dataclasses import dataclass
from typing import NamedTuple

from cachetools import LRUCache

from sojourn import jsontext
from sojourn.clock import Instant
from sojourn.errors import StorageError
from sojourn.storage.read_ahead import NOTHING, ReadAhead
from sojourn.storage.table import Key, Table, key_of

_ATTEMPTS = 3
_SENDER = "tokens#"
_ADVANCES_PER_LIMIT = 100


class Day(NamedTuple):
    """One day of one pipe, which is one partition."""

    pipe: str
    ends_at: Instant

    def counter(self, sender: str | None = None) -> Key:
        partition = f"count#{jsontext.digest(self.pipe, None, self.ends_at)}"
        return Key(partition, "tokens" if sender is None else _SENDER + jsontext.digest(self, sender))

    def counters(self, sender: str) -> list[Key]:
        """The sender's and the pipe's."""
        return [self.counter(sender), self.counter()]


@dataclass
class _Account:
    """What this instance knows of a day."""

    spent: int = 0
    in_advance: int = 0
    last_sum: int = 0


class TokenCounts:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._accounts: LRUCache[Day, _Account] = LRUCache(256)
        self._lock = threading.Lock()

    def read(self, day: Day, sender: str, ahead: ReadAhead = NOTHING) -> tuple[int, int]:
        """What the sender has used, and the most that the pipe can have."""
        keys = day.counters(sender)
        totals = {key_of(found): found["total"] for found in ahead.get_all(self._table, keys)}
        return totals.get(keys[0], 0), totals.get(keys[1], 0)

    def has_reached(self, day: Day, limit: int) -> bool:
        """Whether the pipe really has. The sum only grows, so a yes needs no second look."""
        account = self._account(day)
        if account.last_sum < limit:
            senders = self._table.query(day.counter().pk, _SENDER, _SENDER + "~")
            account.last_sum = sum(found["total"] for found in senders)
        return account.last_sum >= limit

    def add_for_sender(self, day: Day, sender: str, tokens: int) -> None:
        self._add(day, day.counter(sender), tokens)

    def add_for_pipe(self, day: Day, limit: int, tokens: int) -> None:
        """An advance is never more than this instance has spent, so the counter is at most twice the truth."""
        account = self._account(day)
        with self._lock:
            covered = min(tokens, account.in_advance)
            advance = min(account.spent, limit // _ADVANCES_PER_LIMIT)
            account.spent += tokens
            account.in_advance -= covered
        if covered < tokens:
            self._add(day, day.counter(), tokens - covered + advance)
            with self._lock:
                account.in_advance += advance

    def _add(self, day: Day, counter: Key, tokens: int) -> None:
        """At least once: where the table's answer is lost, a call had better count twice than not at all."""
        if all(self._table.add(counter, tokens, day.ends_at) is None for _ in range(_ATTEMPTS)):
            raise StorageError("Tokens could not be counted.")

    def _account(self, day: Day) -> _Account:
        with self._lock:
            return self._accounts.setdefault(day, _Account())
