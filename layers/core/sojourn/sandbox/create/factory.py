"""Making a sandbox, once, however often the request is retried."""

import secrets
from collections.abc import Callable
from typing import NamedTuple

from sojourn.clock import SECOND
from sojourn.errors import NotFound, SessionNotFound
from sojourn.sandbox.create.idempotency import Attempt, Receipts
from sojourn.sandbox.create.request import Blueprint
from sojourn.sandbox.credentials import Secrets, derive
from sojourn.sandbox.limits.rate import Meter
from sojourn.sandbox.model import KIND, Sandbox
from sojourn.sessions.lifecycle import Header, Policy
from sojourn.sessions.log import Sessions
from sojourn.settings import Settings


class Made(NamedTuple):
    sandbox: Sandbox
    secrets: Secrets


class Factory:
    def __init__(self, sessions: Sessions, receipts: Receipts, meter: Meter, settings: Settings) -> None:
        self._sessions = sessions
        self._receipts = receipts
        self._meter = meter
        self._policy = Policy(
            idle=settings.sandbox_idle_seconds * SECOND,
            max_age=settings.sandbox_max_seconds * SECOND,
            retention=settings.retention_seconds * SECOND,
        )

    def make(self, draw_up: Callable[[], Blueprint], address: str, attempt: Attempt | None) -> Made:
        """The secrets follow from a random salt and the caller's key, so a receipt can give them again without
        holding them."""
        if attempt and (salt := self._receipts.find(attempt)):
            return self._made_earlier(salt, attempt)

        blueprint = draw_up()
        self._meter.admit_sandbox(address)
        salt = secrets.token_hex(32)
        sandbox_id, own = _identity(salt, attempt)
        setup = {**blueprint.setup, "token_hashes": own.hashes()}
        header = Header(sandbox_id, KIND, self._sessions.now(), self._policy, setup)
        session = self._sessions.create(header, parts=blueprint.parts)

        if attempt and (winner := self._receipts.file(attempt, salt)) != salt:
            self._sessions.delete(sandbox_id, allow=lambda _: None)
            return self._made_earlier(winner, attempt)
        return Made(Sandbox(session, self._sessions.store), own)

    def _made_earlier(self, salt: str, attempt: Attempt) -> Made:
        sandbox_id, own = _identity(salt, attempt)
        try:
            return Made(Sandbox(self._sessions.load(sandbox_id), self._sessions.store), own)
        except SessionNotFound:
            raise NotFound(
                "The sandbox that this `Idempotency-Key` made has been deleted.", "Send a new key."
            ) from None


def _identity(salt: str, attempt: Attempt | None) -> tuple[str, Secrets]:
    root = salt + (attempt.key if attempt else "")
    return f"sb_{derive(root, 'id')[:20]}", Secrets(derive(root, "owner"))
