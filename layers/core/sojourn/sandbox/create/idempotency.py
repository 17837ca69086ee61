"""Idempotency for the writes that have no log to look in: creating a sandbox, and deleting one."""

from typing import NamedTuple

from sojourn import jsontext
from sojourn.clock import HOUR, SECOND, Clock
from sojourn.errors import InvalidRequest
from sojourn.settings import Settings
from sojourn.storage.table import Item, Key, Table, item

SHORTEST_SECRET_KEY = 16


class Attempt(NamedTuple):
    """A request that carries an Idempotency-Key."""

    key: str
    scope: str
    """Whose key it is, so that nobody gets another's answer by guessing one."""
    fingerprint: str


def check_secret(key: str) -> None:
    """A create's key is all that it takes to be given the sandbox's secrets again, and an address is often shared."""
    if len(key) < SHORTEST_SECRET_KEY:
        raise InvalidRequest(
            f"`Idempotency-Key` is shorter than {SHORTEST_SECRET_KEY} characters. On a create it is a secret: "
            "whoever repeats it gets the sandbox's token.",
            "Use a random one, such as a UUID.",
        )


def reused_key() -> InvalidRequest:
    return InvalidRequest("This `Idempotency-Key` was used for a different request.", "Send a new key with each one.")


class Receipts:
    def __init__(self, table: Table, settings: Settings, now: Clock) -> None:
        self._table = table
        self._lifetime = min(HOUR, settings.retention_seconds * SECOND)
        self._now = now

    def find(self, attempt: Attempt) -> str | None:
        found = self._table.get(_key(attempt))
        return _value(found, attempt) if found and self._is_live(found) else None

    def file(self, attempt: Attempt, value: str) -> str:
        """Returns the value on file: this one, unless another attempt was faster."""
        expires_at = self._now() + self._lifetime
        new = item(_key(attempt), expires_at, punctual=True, fingerprint=attempt.fingerprint, value=value)
        earlier = self._table.claim(new)
        if earlier and self._is_live(earlier):
            return _value(earlier, attempt)
        if earlier:
            self._table.put(new)
        return value

    def _is_live(self, receipt: Item) -> bool:
        return bool(self._now() < receipt["ttl"] * SECOND)


def _key(attempt: Attempt) -> Key:
    return Key(f"receipt#{jsontext.digest(attempt.scope, attempt.key)}", "receipt")


def _value(found: Item, attempt: Attempt) -> str:
    if found["fingerprint"] != attempt.fingerprint:
        raise reused_key()
    return str(found["value"])
