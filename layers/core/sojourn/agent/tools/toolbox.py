"""The tools on offer in one turn, under each agent's rules and within the turn's time."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from sojourn import logs
from sojourn.agent.config import Agent, ToolServer
from sojourn.agent.models.types import DELEGATE, ToolCall, ToolSpec, clipped, usable_name
from sojourn.agent.tools.server import Output, SandboxHost, Server
from sojourn.errors import Failure, StorageError, ToolError, ToolServerError, TurnFailed
from sojourn.jsontext import JsonObject
from sojourn.secret_refs import Vault
from sojourn.sessions.lifecycle import Header
from sojourn.timeouts import within
from sojourn.validation import suggestion, unknown_tool

if TYPE_CHECKING:
    from sojourn.agent.tools.connections import Connections

T = TypeVar("T")

MAX_RESULT_LENGTH = 30_000
SERVER_FAILED = "tool_server_failed"


class OfferedTool(NamedTuple):
    spec: ToolSpec
    server: Server
    server_number: int
    own_name: str
    """The server's name for it, which providers may not accept, or another server may have taken."""
    asks_first: bool
    is_parallel: bool
    """Whether it may run beside other calls of the same answer."""


class Servers:
    def __init__(self, vault: Vault, sandboxes: SandboxHost) -> None:
        self._vault = vault
        self._sandboxes = sandboxes
        self._connections: Connections | None = None

    def open(self, session: Header, agent: Agent, choice: ToolServer) -> Server:
        if choice.url is None:
            assert choice.sandbox
            return self._sandboxes.of(session, agent.id, choice.sandbox)
        # Only the worker that needs the client imports it.
        from sojourn.agent.tools.connections import Connections
        from sojourn.agent.tools.mcp_client import Remote

        self._connections = self._connections or Connections()
        return Remote.chosen(choice, self._vault, self._connections, owner=f"{session.id}/{agent.id}")


class Toolbox:
    """Each method raises TurnFailed if a server fails. With `makes_do`, one that cannot list its tools is left out."""

    def __init__(
        self,
        open_server: Callable[[Agent, ToolServer], Server],
        stop_at: float,
        used: Mapping[tuple[str, str], int | None],
        *,
        makes_do: bool,
    ) -> None:
        """`used` gives, by agent and name, the server of each tool that the model remembers having called."""
        self._open_server = open_server
        self._stop_at = stop_at
        self._used = used
        self._makes_do = makes_do
        self._listed: dict[str, dict[str, OfferedTool]] = {}
        self.outages: dict[str, Failure] = {}
        """By agent, the error for which a server was left out."""

    def of(self, agent: Agent) -> dict[str, OfferedTool]:
        """By the name that the model sees."""
        if agent.id not in self._listed:
            tools: dict[str, OfferedTool] = {}
            for number, choice in enumerate(agent.servers):
                try:
                    server, definitions = self._in_time(partial(self._list, agent, choice))
                except TurnFailed as failure:
                    if not self._makes_do:
                        raise
                    self.outages[agent.id] = failure.error
                    continue
                # Such a name stays with its server, also while that is down, or the next call would go astray.
                taken = tools.keys() | {
                    name for (user, name), at in self._used.items() if user == agent.id and at not in (number, None)
                }
                for place, own_name in enumerate(filter(choice.offers, definitions)):
                    name, definition = _free_name(own_name, taken), definitions[own_name]
                    taken.add(name)
                    spec = ToolSpec(name, definition.get("description") or own_name, definition["inputSchema"], place)
                    is_parallel = choice.parallel or (definition.get("annotations") or {}).get("readOnlyHint") is True
                    tools[name] = OfferedTool(spec, server, number, own_name, choice.asks_before(own_name), is_parallel)
            self._listed.setdefault(agent.id, tools)  # Two delegations to one agent may both have listed.
        return self._listed[agent.id]

    def find(self, agent: Agent, call: ToolCall) -> OfferedTool:
        """Raises ToolError, in words for the model, if the call cannot be carried out."""
        tools = self.of(agent)
        if call.name not in tools:
            raise unknown_tool(call.name, tools)
        if not isinstance(call.arguments, dict):
            raise ToolError("The arguments must be a JSON object.")
        return tools[call.name]

    def run(self, tool: OfferedTool, call: ToolCall) -> Output:
        """Raises ToolError for the tool's own "no"."""
        try:
            result = self._in_time(partial(tool.server.call, tool.own_name, call.as_object))
        except ToolError as error:
            raise ToolError(_for_the_model(error.message)) from None
        text, files = Output(result) if isinstance(result, str) else result
        return Output(_for_the_model(text), files)

    def _list(self, agent: Agent, choice: ToolServer) -> tuple[Server, dict[str, JsonObject]]:
        server = self._open_server(agent, choice)
        definitions = {definition["name"]: definition for definition in server.definitions()}
        if unmatched := choice.unmatched(definitions):
            # A guard that nearly names an unguarded tool is a typo, and that tool must not run free meanwhile.
            unguarded = [name for name in definitions if choice.offers(name) and not choice.asks_before(name)]
            for key, rule in unmatched:
                if key != "tools" and (hint := suggestion(rule, unguarded, closeness=0.8)):
                    raise ToolServerError(f"The rule `{key}: {rule}` names no tool.{hint}")
            logs.logger().warning("Rules match no tool", extra={"agent": agent.id, "rules": unmatched})
        return server, definitions

    def _in_time(self, request: Callable[[], T]) -> T:
        try:
            return within(self._stop_at - time.monotonic(), request)
        except (ToolError, StorageError):  # Our own table's fault is no server's, and the turn is retried.
            raise
        except Exception as error:
            failure = _explained(error)
            reference = logs.report("A tool server failed", error.__cause__ or error, cause=str(failure))
            raise TurnFailed(SERVER_FAILED, str(failure), reference=reference, reason=failure.reason) from None


def _explained(error: Exception) -> ToolServerError:
    if isinstance(error, ToolServerError):
        return error
    if isinstance(error, TimeoutError):
        return ToolServerError("A tool server gave no usable answer in time.")
    return ToolServerError("A tool server failed.", reason=type(error).__name__)


def _for_the_model(text: str) -> str:
    return clipped(text, MAX_RESULT_LENGTH) if text.strip() else "(no output)"


def _free_name(wanted: str, taken: set[str]) -> str:
    name, number = usable_name(wanted), 1
    while name in taken or name == DELEGATE:
        number += 1
        name = f"{usable_name(wanted)[:60]}_{number}"
    return name
