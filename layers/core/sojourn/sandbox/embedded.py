"""Sandboxes that belong to another session, such as an agent's chat, and last exactly as long as it does."""

from dataclasses import dataclass

from sojourn import jsontext
from sojourn.errors import Refusal, ToolError, ToolServerError
from sojourn.jsontext import JsonObject
from sojourn.sandbox.calls import Call
from sojourn.sandbox.catalog import Catalog
from sojourn.sandbox.create.factory import build
from sojourn.sandbox.create.request import NewSandbox, draw_up
from sojourn.sandbox.credentials import Access, derive
from sojourn.sandbox.limits.per_sandbox import Limits
from sojourn.sandbox.service import SandboxService
from sojourn.sessions.lifecycle import Header, Key, Policy
from sojourn.sessions.log import Sessions
from sojourn.sessions.store import header_key


@dataclass(frozen=True)
class EmbeddedSandboxes:
    sessions: Sessions
    catalog: Catalog
    limits: Limits

    def of(self, session: Header, agent: str, scenario: str) -> "Embedded":
        """Id and token follow from the owner's secret, so a retry finds the same sandbox, and nobody else can."""
        root = derive(session.detail["secret"], jsontext.digest(agent, scenario))
        return Embedded(self, session, scenario, Access.of_owner(root))


@dataclass(frozen=True)
class Embedded:
    """It is made with its first call."""

    host: EmbeddedSandboxes
    owner: Header
    scenario: str
    access: Access

    @property
    def owns(self) -> tuple[Key, ...]:
        return (header_key(self.access.sandbox_id),)

    def definitions(self) -> list[JsonObject]:
        if self.scenario not in self.host.catalog.ids:
            raise ToolServerError(f"There is no scenario {self.scenario!r}.")
        return [tool.definition for tool in self.host.catalog.get(self.scenario).tools.values()]

    def call(self, tool: str, arguments: JsonObject) -> str:
        found = self.host.sessions.store.load(self.access.sandbox_id)
        if found is None or found.tail is None:  # One without a call may be half made. The same seed completes it.
            self._make()
        try:
            outcome = SandboxService(self.host.sessions, self.host.catalog).call(self.access, Call(tool, arguments))
        except Refusal as refusal:
            raise ToolError(str(refusal)) from None
        if not outcome["ok"]:
            raise ToolError(outcome["error"]["message"])
        return jsontext.dump(outcome["result"]).decode()

    def _make(self) -> None:
        sessions, sandbox_id = self.host.sessions, self.access.sandbox_id
        blueprint = draw_up(NewSandbox(scenario=self.scenario, seed=sandbox_id), self.host.catalog, self.host.limits)
        life = self.owner.policy.max_age + self.owner.policy.grace
        policy = Policy(idle=life, max_age=life, retention=self.owner.policy.retention)
        build(sessions, blueprint, self.access, self.owner.created_at, policy)
        sessions.store.hand_over(sandbox_id, self.owner.id)
