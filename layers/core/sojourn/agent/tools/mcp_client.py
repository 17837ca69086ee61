"""A remote MCP server, through the official client."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Self, TypeVar

import httpx2
from mcp import Client, MCPError
from mcp.shared.exceptions import ConnectionClosedError
from mcp.types import CONNECTION_CLOSED, METHOD_NOT_FOUND, PARSE_ERROR

from sojourn import jsontext
from sojourn.agent import event_loop
from sojourn.agent.config import ToolServer
from sojourn.agent.models.types import as_reason
from sojourn.agent.tools import results
from sojourn.agent.tools.connections import AS_SENT, BadResponse, Connection, Connections, ServerAddress, SessionLost
from sojourn.agent.tools.server import Output
from sojourn.errors import ToolError, ToolServerError
from sojourn.jsontext import JsonObject
from sojourn.secret_refs import Vault
from sojourn.storage.table import Key

T = TypeVar("T")

LIST_SECONDS = 20
LISTING_KEEPS_SECONDS = 60

_STATE_LOST = (
    "The tool server lost its session, so this call was not run. Whatever earlier calls selected or set up there "
    "must be done again."
)


class Remote:
    """The server as one turn uses it. Its methods may be called from several threads at once."""

    owns: tuple[Key, ...] = ()

    def __init__(
        self,
        url: str,
        token: str | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        timeout: float = 60,
        connections: Connections | None = None,
        owner: str = "",
    ) -> None:
        """Of `connections`, one that has a session is used only by the same `owner`."""
        sent = {name.lower(): value for name, value in (headers or {}).items()}
        sent |= {"authorization": f"Bearer {token}"} if token else {}
        self._address = ServerAddress(url, tuple(sent.items()))
        self._timeout = timeout
        self._connections = connections or Connections()
        self._owner = owner
        self._called_on: Connection | None = None

    @classmethod
    def chosen(cls, choice: ToolServer, vault: Vault, connections: Connections | None = None, owner: str = "") -> Self:
        """Raises ToolServerError."""

        def secret(reference: str, what: str) -> str:
            if (value := vault.get(reference)) is None:
                raise ToolServerError(f"A tool server's {what} is not set ({reference}).")
            return value

        assert choice.url
        token = choice.token and secret(choice.token, "token")
        headers = {name: secret(reference, f"header {name}") for name, reference in choice.headers.items()}
        return cls(choice.url, token, headers=headers, timeout=choice.timeout, connections=connections, owner=owner)

    def definitions(self) -> list[JsonObject]:
        """Raises ToolServerError."""
        return event_loop.start(self._request(self._list, min(self._timeout, LIST_SECONDS))).result()

    def call(self, tool: str, arguments: JsonObject) -> str | Output:
        """Raises ToolError for the tool's own "no", and ToolServerError."""

        async def call(connection: Connection, client: Client) -> JsonObject:
            if self._called_on and self._called_on is not connection and not self._called_on.is_shared:
                self._called_on = None
                raise ToolError(_STATE_LOST)
            try:
                sent = ((await client.call_tool(tool, arguments)).meta or {})[AS_SENT]
            except MCPError as error:
                if isinstance(error, ConnectionClosedError) or error.code == PARSE_ERROR or _is_dropped(error):
                    raise
                connection.listing = None  # The tool may have changed.
                sent = {"content": [error.message, error.data], "isError": True}
            self._called_on = connection
            return dict(sent)

        result = event_loop.start(self._request(call, self._timeout)).result()
        output = results.read(result)
        if result.get("isError") in (True, "true"):
            raise ToolError(output.text)
        return output if output.files else output.text

    async def _list(self, connection: Connection, client: Client) -> list[JsonObject]:
        if connection.listing and time.time() - connection.listing[0] < LISTING_KEEPS_SECONDS:
            return connection.listing[1]
        tools: list[JsonObject] = []
        cursors: list[str | None] = [None]
        while cursors.count(cursors[-1]) == 1:  # To the end, or to a cursor that leads in a circle.
            try:
                page = await client.list_tools(cursor=cursors[-1])
            except MCPError as error:
                if error.code != METHOD_NOT_FOUND or client.server_capabilities.tools:
                    raise
                break  # It has only resources or prompts.
            tools += [_mended((tool.meta or {})[AS_SENT]) for tool in page.tools]
            cursors.append(page.next_cursor)
        connection.listing = time.time(), tools
        return tools

    async def _request(self, use: Callable[[Connection, Client], Awaitable[T]], seconds: float) -> T:
        deadline = event_loop.LOOP.time() + seconds
        may_retry = True
        while True:
            connection = self._connections.to(self._address, self._owner)
            try:
                async with asyncio.timeout_at(deadline), connection.client() as client:
                    return await use(connection, client)
            except ToolError:
                raise
            except Exception as error:  # The client passes on those of its HTTP, JSON and task libraries.
                connection.retire()
                cause = _cause(error)
                if not (may_retry and isinstance(cause, SessionLost)):
                    raise self._explained(cause, seconds) from cause
                may_retry = False

    def _explained(self, error: BaseException, seconds: float) -> ToolServerError:
        if isinstance(error, TimeoutError):
            return ToolServerError("A tool server gave no usable answer in time.", reason=f"None in {seconds:g} s.")
        if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
            return ToolServerError("A tool server could not be reached.", reason=type(error).__name__)
        if isinstance(error, httpx2.TransportError | ConnectionClosedError):
            return ToolServerError("A tool server broke off its answer.", reason=type(error).__name__)
        secrets = [self._address.url, *(value.removeprefix("Bearer ") for _, value in self._address.headers)]
        return ToolServerError(f"A tool server {_fault(error)}.", reason=as_reason(str(error), secrets) or None)


def _fault(error: BaseException) -> str:
    if not isinstance(error, BadResponse):
        is_refusal = isinstance(error, MCPError) and error.code != PARSE_ERROR
        return "answered with an error" if is_refusal else "gave an answer that could not be understood"
    if error.status in (401, 403):
        return f"refused the credentials (HTTP {error.status})"
    if error.status == 429 or error.status >= 500:
        return f"is {'limiting requests' if error.status == 429 else 'failing'} (HTTP {error.status})"
    return f"does not speak MCP's Streamable HTTP at that address (HTTP {error.status})"


def _is_dropped(error: MCPError) -> bool:
    """Servers use this code for errors of their own too."""
    return error.code == CONNECTION_CLOSED and error.message.startswith("SSE stream")


def _cause(error: BaseException) -> BaseException:
    if isinstance(error, BaseExceptionGroup):
        return _cause(error.exceptions[0])
    return _cause(error.__cause__) if isinstance(error, ConnectionClosedError) and error.__cause__ else error


def _mended(tool: JsonObject) -> JsonObject:
    """With the members that we read in the types that the specification gives them."""
    schema = tool.get("inputSchema") or tool.get("input_schema")
    if isinstance(schema, str):
        with suppress(ValueError):
            schema = jsontext.load(schema.encode())
    kinds = {"description": str, "annotations": dict}
    sound = {key: value for key, value in tool.items() if isinstance(value, kinds.get(key, object))}
    return sound | {"inputSchema": schema if isinstance(schema, dict) else {}}
