"""MCP servers on loopback: the official one, with a few tools that note their calls, and a scripted one."""

import json
import logging
import socket
import threading
import uuid
from unittest import mock

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from werkzeug.wrappers import Response

from tests.support.loopback import Loopback


class ToolServer:
    def __init__(self, server=None):
        self.calls, self.tokens = [], set()
        self.is_down = False
        self.released = threading.Event()
        self._app = (server or self._usual()).streamable_http_app()
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/mcp"
        config = uvicorn.Config(self._gate, interface="asgi3", log_config=None, log_level="critical")
        self._server = uvicorn.Server(config)

    def _usual(self):
        with mock.patch.object(logging, "basicConfig"):
            server = MCPServer("tools")

        @server.tool()
        def look(thing: str) -> str:
            """Look a thing up."""
            self.calls.append(("look", thing))
            if thing == "nothing":
                raise ToolError("There is no such thing.")
            return "x" * 100_000 if thing == "everything" else f"found {thing}"

        @server.tool()
        def pay(amount: int) -> str:
            self.calls.append(("pay", amount))
            return f"paid {amount}"

        @server.tool(name="files.wipe")
        def wipe() -> str:
            self.calls.append(("wipe", None))
            return ""

        @server.tool()
        def hang() -> str:
            self.calls.append(("hang", None))
            self.released.wait(30)
            return "late"

        return server

    def __enter__(self):
        threading.Thread(target=self._server.run, args=([self._socket],), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self._server.should_exit = True

    async def _gate(self, scope, receive, send):
        if scope["type"] == "http":
            self.tokens.add(dict(scope["headers"]).get(b"authorization"))
            if self.is_down:
                await send({"type": "http.response.start", "status": 502})
                return await send({"type": "http.response.body", "body": b"Bad Gateway"})
        return await self._app(scope, receive, send)


class PlainToolServer(Loopback):
    """A server from before 2026 that checks nothing of its own answers, as hand-written ones do not."""

    def __init__(self, *, has_sessions=True):
        super().__init__()
        self.requests = []
        """(method, headers)"""
        self.sessions = set()
        self.listing = lambda _cursor: {"tools": [{"name": "look", "inputSchema": {"type": "object"}}]}
        self.answer = lambda params, session: {"result": {"content": [{"type": "text", "text": session or "found"}]}}
        """The members of a JSON-RPC response, or an HTTP response."""
        self.when_probed = Response("Bad Request: No valid session ID provided", 400)
        self.when_forgotten = Response("Session not found", 404)
        self._has_sessions = has_sessions

    @property
    def methods(self):
        return [method for method, _ in self.requests]

    def _respond(self, request):
        if request.method != "POST":
            self.sessions.discard(request.headers["mcp-session-id"] if request.method == "DELETE" else None)
            return Response(status=405 if request.method == "GET" else 200)
        method, params = request.json["method"], request.json.get("params") or {}
        session, headers = request.headers.get("mcp-session-id"), {"set-cookie": f"visit={len(self.requests)}"}
        self.requests.append((method, dict(request.headers)))
        if method == "initialize":
            about = {"name": "plain", "version": "1"}
            answer = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}}
            if self._has_sessions:
                headers["mcp-session-id"] = uuid.uuid4().hex
                self.sessions.add(headers["mcp-session-id"])
        elif method == "server/discover":
            return self.when_probed
        elif self._has_sessions and session not in self.sessions:
            return self.when_forgotten
        elif method.startswith("notifications/"):
            return Response(status=202)
        elif method == "tools/list":
            answer = {"result": self.listing(params.get("cursor"))}
        else:
            answer = self.answer(params, session)
        if isinstance(answer, Response):
            return answer
        body = json.dumps({"jsonrpc": "2.0", "id": request.json["id"], **answer})
        return Response(body, headers=headers, content_type="application/json")
