"""A sandbox's secrets. Each can do one job, and none leads to a stronger one. Only their hashes are stored."""

import base64
import hashlib
import hmac
import re
from dataclasses import dataclass
from enum import Flag, auto
from typing import NamedTuple

from sojourn.errors import SessionNotFound

KEYED = "_key"
"""Ends the id of a sandbox that was made with an API key, so that all others can be refused without a read."""

_RUN_TOKEN = re.compile(r"run([1-9][0-9]{0,8})-.+")


class Right(Flag):
    CALL = auto()
    READ = auto()
    MANAGE = auto()


class Access(NamedTuple):
    """What a request presents."""

    sandbox_id: str
    token: str

    @property
    def is_for_one_run(self) -> bool:
        """By the token's form, which does not say that it is valid."""
        return bool(_RUN_TOKEN.fullmatch(self.token))

    @classmethod
    def of_owner(cls, root: str, *, keyed: bool = False) -> "Access":
        """The id and the owner's token of the sandbox that follows from this secret."""
        return cls(f"sb_{derive(root, 'id')[:20]}{KEYED if keyed else ''}", derive(root, "owner"))


@dataclass(frozen=True)
class Secrets:
    """Everything that follows from the owner's token."""

    owner: str

    @property
    def tools(self) -> str:
        return derive(self.owner, "tools")

    @property
    def viewer(self) -> str:
        return derive(self.owner, "viewer")

    def for_run(self, run: int) -> str:
        return _run_token(_hash(self.owner), run)

    def hashes(self) -> dict[str, str]:
        return {"owner": _hash(self.owner), "tools": _hash(self.tools), "viewer": _hash(self.viewer)}


_RIGHTS = {"owner": Right.CALL | Right.READ | Right.MANAGE, "tools": Right.CALL, "viewer": Right.READ}


def grants(hashes: dict[str, str], token: str, needed: Right) -> bool:
    presented = _hash(token)
    return any(needed in _RIGHTS[role] and hmac.compare_digest(presented, known) for role, known in hashes.items())


def authorize(hashes: dict[str, str], token: str, needed: Right) -> int | None:
    """Refuse a token that lacks the right. Returns the run that the token is confined to, if it is."""
    if grants(hashes, token, needed):
        return None
    if needed is Right.CALL and (match := _RUN_TOKEN.fullmatch(token)):
        run = int(match[1])
        if hmac.compare_digest(_hash(token), _hash(_run_token(hashes["owner"], run))):
            return run
    raise SessionNotFound


def run_access(sandbox_id: str, hashes: dict[str, str], run: int) -> Access:
    return Access(sandbox_id, _run_token(hashes["owner"], run))


def derive(secret: str, purpose: str) -> str:
    """160 bits in lower-case letters and digits, which survive any shell, URL or double-click."""
    return base64.b32encode(hmac.digest(secret.encode(), purpose.encode(), "sha256")[:20]).decode().lower()


def _run_token(owner_hash: str, run: int) -> str:
    return f"run{run}-{derive(owner_hash, f'run {run}')}"


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()[:40]
