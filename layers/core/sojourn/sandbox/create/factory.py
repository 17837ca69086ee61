"""Making a sandbox, once, however often the request is retried."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from sojourn.clock import SECOND, Instant
from sojourn.errors import NotFound, SessionNotFound
from sojourn.sandbox.create.idempotency import Attempt, Receipts
from sojourn.sandbox.create.request import Blueprint
from sojourn.sandbox.credentials import Access, Right, Secrets
from sojourn.sandbox.limits.meter import Meter
from sojourn.sandbox.model import KIND, SandboxSession
from sojourn.sessions.lifecycle import Header, Policy
from sojourn.sessions.log import Sessions
from sojourn.settings import Settings


class Made(NamedTuple):
    sandbox: SandboxSession
    secrets: Secrets


def build(sessions: Sessions, blueprint: Blueprint, owner: Access, at: Instant, policy: Policy) -> SandboxSession:
    setup = replace(blueprint.setup, token_hashes=Secrets(owner.token).hashes())
    session = sessions.create(Header(owner.sandbox_id, KIND, at, policy, setup.stored()), parts=blueprint.parts)
    return SandboxSession(session, sessions.store, setup)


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

    def make(
        self, draw_up: Callable[[], Blueprint], address: str, api_key: str | None, attempt: Attempt | None
    ) -> Made:
        """The secrets follow from a random salt and the caller's key, so a receipt can give them again without
        holding them."""
        if attempt and (salt := self._receipts.find(attempt)):
            return self._made_earlier(_owner(salt, api_key, attempt))

        blueprint = draw_up()
        blueprint = blueprint._replace(setup=replace(blueprint.setup, api_key=api_key))
        self._meter.count_sandbox(address, has_key=api_key is not None)
        salt = secrets.token_hex(32)
        owner = _owner(salt, api_key, attempt)
        sandbox = build(self._sessions, blueprint, owner, self._sessions.now(), self._policy)

        if attempt and (winner := self._receipts.file(attempt, salt)) != salt:
            self._sessions.delete(owner.sandbox_id, before=lambda _: None)
            return self._made_earlier(_owner(winner, api_key, attempt))
        return Made(sandbox, Secrets(owner.token))

    def _made_earlier(self, owner: Access) -> Made:
        try:
            session = self._sessions.load(owner.sandbox_id)
        except SessionNotFound:
            raise NotFound(
                "The sandbox that this `Idempotency-Key` made has been deleted.", "Send a new key."
            ) from None
        return Made(
            SandboxSession.unlocked(session, self._sessions.store, owner.token, Right.MANAGE), Secrets(owner.token)
        )


def _owner(salt: str, api_key: str | None, attempt: Attempt | None) -> Access:
    return Access.of_owner(salt + (attempt.key if attempt else ""), keyed=api_key is not None)
