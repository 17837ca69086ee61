"""Sandboxes that belong to a conversation. Its sessions share one for each agent and scenario.

A `shared` item holds the sandbox's secret and the sessions that have used it. It and the sandbox disappear with the
last of those to take it over. An id is never used twice, since instances cache what they have read under it.
"""

import secrets
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from sojourn import jsontext
from sojourn.errors import Refusal, SessionNotFound, ToolError, ToolServerError
from sojourn.jsontext import JsonObject
from sojourn.sandbox.calls import Call
from sojourn.sandbox.catalog import Catalog
from sojourn.sandbox.create.factory import build
from sojourn.sandbox.create.request import NewSandbox, draw_up
from sojourn.sandbox.credentials import Access, derive
from sojourn.sandbox.limits.per_sandbox import Limits
from sojourn.sandbox.service import SandboxService
from sojourn.sessions.lifecycle import Header, Policy
from sojourn.sessions.log import Sessions
from sojourn.sessions.store import backstop, header_key
from sojourn.storage.table import Key, Table, item


@dataclass(frozen=True)
class EmbeddedSandboxes:
    table: Table
    sessions: Sessions
    catalog: Catalog
    limits: Limits

    def of(self, session: Header, agent: str, scenario: str) -> "Embedded":
        return Embedded(self, session, jsontext.digest(agent, scenario), scenario)


class _Found(NamedTuple):
    secret: str
    is_made: bool
    users: list[str]
    """The sessions that use it and are not over, ending with the one that it will disappear with."""


class Embedded:
    """One turn's view of it. It is made with its first call."""

    def __init__(self, host: EmbeddedSandboxes, owner: Header, name: str, scenario: str) -> None:
        self.host = host
        self.owner = owner
        self.scenario = scenario
        self._name = name
        self._key = Key(f"shared#{jsontext.digest(owner.detail.get('conversation', owner.id), name)}", "sandbox")
        self._found: _Found | None = None
        self._lock = threading.RLock()

    @property
    def owns(self) -> tuple[Key, ...]:
        return header_key(Access.of_owner(self._find().secret).sandbox_id), self._key

    def definitions(self) -> list[JsonObject]:
        if self.scenario not in self.host.catalog.ids:
            raise ToolServerError(f"There is no scenario {self.scenario!r}.")
        return [tool.definition for tool in self.host.catalog.get(self.scenario).tools.values()]

    def call(self, tool: str, arguments: JsonObject) -> str:
        access = self._take_over()
        try:
            outcome = SandboxService(self.host.sessions, self.host.catalog).call(access, Call(tool, arguments))
        except Refusal as refusal:
            raise ToolError(str(refusal)) from None
        if not outcome["ok"]:
            raise ToolError(outcome["error"]["message"])
        return jsontext.dump(outcome["result"]).decode()

    def _find(self) -> _Found:
        with self._lock:
            self._found = self._found or self._in_use() or _Found(secrets.token_hex(16), False, [])
            return self._found

    def _in_use(self) -> _Found | None:
        if shared := self.host.table.get(self._key):
            secret = shared["secret"]
            users = [user for user in shared["users"].split() if user == self.owner.id or self._is_live(user)]
        elif "secret" in self.owner.detail:  # Format 2 gave each session sandboxes of its own.
            secret, users = derive(self.owner.detail["secret"], self._name), [self.owner.id]
        else:
            return None
        sandbox = self.host.sessions.store.load(Access.of_owner(secret).sandbox_id) if users else None
        is_usable = sandbox and (shared or sandbox.tail) and not sandbox.is_over(self.host.sessions.now())
        return _Found(secret, True, users) if is_usable else None

    def _is_live(self, session_id: str) -> bool:
        with suppress(SessionNotFound):
            return not self.host.sessions.load(session_id).is_over(self.host.sessions.now())
        return False

    def _take_over(self) -> Access:
        with self._lock:
            secret, is_made, users = self._find()
            access, owner = Access.of_owner(secret), self.owner
            if not is_made:
                self._make(access)
            if users[-1:] != [owner.id]:
                users = [*(user for user in users if user != owner.id), owner.id]
                self.host.sessions.store.hand_over(access.sandbox_id, owner.id)
                self.host.table.put(
                    item(self._key, backstop(owner), session=owner.id, secret=secret, users=" ".join(users))
                )
            self._found = _Found(secret, True, users)
            return access

    def _make(self, access: Access) -> None:
        new = NewSandbox(scenario=self.scenario, seed=access.sandbox_id)
        life = self.owner.policy.max_age + self.owner.policy.grace
        policy = Policy(idle=life, max_age=life, retention=self.owner.policy.retention)
        blueprint = draw_up(new, self.host.catalog, self.host.limits)
        build(self.host.sessions, blueprint, access, self.owner.created_at, policy)
