"""Connections to remote MCP servers, kept open between calls and turns. All of this runs on the event loop.

A server may keep state in its session, so a connection is its owner's alone. Only one to a server that gave out no
session is shared, and then keeps no cookies either.
"""

import asyncio
import re
import weakref
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import NamedTuple

import httpx2
from mcp import Client, MCPError
from mcp.client import MCPMessage, SendNext
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError
from mcp.types import METHOD_NOT_FOUND, ToolListChangedNotification

from sojourn import jsontext, logs
from sojourn.agent import event_loop
from sojourn.jsontext import Json, JsonObject

IDLE_SECONDS = 300
MAX_OPEN = 100
AS_SENT = "sojourn/as-sent"
"""The key in `_meta` under which a tool or a result is found as the server sent it."""

_MAX_EVENT_BYTES = 16 * 2**20
_CLOSING_SECONDS = 5
_LONGEST_ESCAPE = len(r"\ud83d\ude00")
_SESSION = "mcp-session-id"
# The specification says 404, but servers built after its first examples say 400.
_NO_SUCH_SESSION = re.compile(r"session.?id|(invalid|unknown|no valid) session|not initiali[sz]ed", re.IGNORECASE)
_ABOUT_THE_SESSION = re.compile(r"\bsession\b|(invalid|unknown) session|initiali[sz]", re.IGNORECASE)
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(?P<half>\\ud[89a-f]..)", re.IGNORECASE)

logs.silence("mcp", "client")


class ServerAddress(NamedTuple):
    url: str
    headers: tuple[tuple[str, str], ...]


class BadResponse(httpx2.RequestError):
    """An HTTP response that is no MCP message. The official client would make it look like the tool's own error."""

    def __init__(self, status: int, body: str) -> None:
        super().__init__(body)
        self.status = status


class SessionLost(BadResponse):
    """The server has forgotten the session, and so has not carried out the request."""


class _WholeCharacters(httpx2.AsyncByteStream):
    """JavaScript shortens a text through the middle of an emoji, and the official client then refuses the message."""

    def __init__(self, stream: object) -> None:
        assert isinstance(stream, httpx2.AsyncByteStream)
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        held = bytearray()
        async for chunk in self._stream:
            held += chunk
            if b"\\" not in held[-_LONGEST_ESCAPE:] or held.endswith((b"\n", b"\r")):
                yield _without_halves(held)
                held.clear()
        yield _without_halves(held)

    async def aclose(self) -> None:
        await self._stream.aclose()


def _without_halves(json: bytearray) -> bytes:
    return _ESCAPE.sub(lambda escape: rb"\ufffd" if escape["half"] else escape[0], bytes(json))


class Connection:
    def __init__(self, address: ServerAddress, owner: str) -> None:
        self.address = address
        self.owner = owner
        self.is_shared = False
        self.is_retired = False
        self.listing: tuple[float, list[JsonObject]] | None = None
        """When the tools were listed, and what they were."""
        self._has_session = False
        self._users = 0
        self._closing: asyncio.TimerHandle | None = None
        self._opened: asyncio.Future[Client | Exception] = event_loop.LOOP.create_future()
        self._holder = asyncio.create_task(self._hold())

    @asynccontextmanager
    async def client(self) -> AsyncIterator[Client]:
        self._users += 1
        self._schedule_closing()
        try:
            opened = await asyncio.shield(self._opened)
            if isinstance(opened, Exception):
                raise opened
            yield opened
        finally:
            self._users -= 1
            self._schedule_closing()

    def retire(self) -> None:
        """It gets no new requests, and closes once those under way have ended."""
        if not self.is_retired:
            self.is_retired = True
            self._schedule_closing()

    def _schedule_closing(self) -> None:
        if self._closing:
            self._closing.cancel()
        if self._users:
            return
        if self.is_retired:
            self._holder.cancel()
        else:
            self._closing = event_loop.LOOP.call_later(IDLE_SECONDS, self.retire)

    async def _hold(self) -> None:
        """The official client must be left by the task that entered it."""
        url, headers = self.address
        http = event_loop.http_client(None, headers=headers, event_hooks={"response": [self._check]})
        transport = streamable_http_client(
            url, http_client=http, max_sse_event_size=_MAX_EVENT_BYTES, keep_open_on_network_error=True
        )
        client = Client(
            transport, middleware=[_shielded], message_handler=self._hear, validate_tool_results=False, cache=None
        )
        try:
            async with http, client:
                if not self._has_session:
                    http.cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
                    self.is_shared = True
                self._opened.set_result(client)
                try:
                    await asyncio.Future()
                finally:
                    http.timeout = _CLOSING_SECONDS
        except Exception as error:
            if not self._opened.done():
                self._opened.set_result(error)
        finally:
            self.is_retired = True

    async def _hear(self, message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            self.listing = None

    async def _check(self, response: httpx2.Response) -> None:
        request, status = response.request, response.status_code
        self._has_session |= _SESSION in response.headers and response.is_success
        # A server from before `server/discover` may answer it in any way, and the client then shakes hands instead.
        if request.method != "POST" or request.headers.get("mcp-method") == "server/discover":
            return
        is_mcp = re.match("application/json|text/event-stream", response.headers.get("content-type", ""), re.IGNORECASE)
        if is_mcp and "content-encoding" not in response.headers:
            response.stream = _WholeCharacters(response.stream)
        if status in (202, 204, 307, 308) or (response.is_success and (is_mcp or _asks(request, "notifications/"))):
            return
        body = (await response.aread()).decode(errors="replace")
        if is_mcp and status in (400, 404) and _asks(request, "tools/call") and _is_tools_own(body):
            return
        if _SESSION in request.headers and (status == 404 or (status == 400 and _NO_SUCH_SESSION.search(body))):
            raise SessionLost(status, body)
        if status in (401, 403) or not (is_mcp and '"jsonrpc"' in body):
            raise BadResponse(status, body)


class Connections:
    def __init__(self) -> None:
        self._open: list[Connection] = []
        """The one used last comes last."""
        weakref.finalize(self, event_loop.LOOP.call_soon_threadsafe, _retire, self._open).atexit = False

    def to(self, address: ServerAddress, owner: str) -> Connection:
        usable = (c for c in self._open if c.address == address and (c.is_shared or c.owner == owner))
        connection = next((c for c in usable if not c.is_retired), None) or Connection(address, owner)
        self._open[:] = [*(c for c in self._open if c is not connection and not c.is_retired), connection]
        _retire(self._open[:-MAX_OPEN])
        return connection


def _retire(connections: list[Connection]) -> None:
    for connection in connections:
        connection.retire()


def _is_tools_own(body: str) -> bool:
    """Some servers give a tool's "no such ticket" a matching HTTP status. That call has run, and must not run again."""
    with suppress(ValueError):
        match jsontext.load(body.encode()):
            case {"id": int(), "error": {"message": str(message)}}:
                return not _ABOUT_THE_SESSION.search(message)
    return False


def _asks(request: httpx2.Request, method: str) -> bool:
    return f'"method":"{method}'.encode() in request.content[:80]


async def _shielded(message: MCPMessage[object], send: SendNext) -> JsonObject:
    """The official client refuses a whole list for one odd tool, and a whole result for one odd block.

    So it is given only what it needs, and we read the rest ourselves.
    """
    try:
        result = await send(message)
    except ConnectionClosedError as error:
        if message.method != "server/discover" or isinstance(error.__cause__, httpx2.ConnectTimeout):
            raise
        raise MCPError(METHOD_NOT_FOUND, "An older server may hang up on this.") from None
    if message.method == "tools/list":
        tools = [_for_the_client(tool) for tool in result.get("tools") or () if _has_name(tool)]
        cursor = result.get("nextCursor")
        return result | {"tools": tools, "nextCursor": None if cursor in (None, "") else str(cursor)}
    if message.method == "tools/call" and result.get("resultType", "complete") == "complete":
        return {"resultType": "complete", "content": [], "_meta": {AS_SENT: result}}
    return result


def _has_name(tool: Json) -> bool:
    return isinstance(tool, dict) and isinstance(tool.get("name"), str) and bool(tool["name"])


def _for_the_client(tool: JsonObject) -> JsonObject:
    """It looks among the arguments for those that must be repeated in a header."""
    schema = tool.get("inputSchema")
    members = schema.get("properties") if isinstance(schema, dict) else None
    arguments = {n: m for n, m in members.items() if isinstance(m, dict)} if isinstance(members, dict) else {}
    return {"name": tool["name"], "inputSchema": {"type": "object", "properties": arguments}, "_meta": {AS_SENT: tool}}
