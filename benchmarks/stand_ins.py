"""The model and the tool server that all contenders talk to, on loopback."""

import asyncio
import json
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, takewhile
from typing import Any
from unittest import mock

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

from tests.support.model_protocols import ChatCompletions, events
from tests.support.model_server import Answer
from tests.support.tool_server import ToolServer

Script = Callable[[list[str]], Answer]
"""What the model says, given the tools' results since the user last spoke."""

TOOL_SECONDS = 0.2
ROUND_TRIP_SECONDS = 0.02

_call_ids = (f"call_{number}" for number in count())


class _Model(BaseHTTPRequestHandler):
    """Unlike the tests' model server, it keeps connections open and checks nothing, so it takes next to no time."""

    protocol_version = "HTTP/1.1"
    wbufsize = -1  # One packet for the whole answer.
    script: Script

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        this_turn = takewhile(lambda message: message["role"] != "user", reversed(request["messages"]))
        answer = self.script([str(message["content"]) for message in this_turn if message["role"] == "tool"])
        whole = ChatCompletions().write(answer, [(next(_call_ids), *call) for call in answer.calls])
        whole |= {"id": "instant", "created": 1, "model": request["model"]}
        whole["usage"]["total_tokens"] = 18
        body = (_streamed(whole) if request.get("stream") else json.dumps(whole)).encode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if request.get("stream") else "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def _streamed(whole: dict[str, Any]) -> str:
    [choice] = whole["choices"]
    calls = [call | {"index": index} for index, call in enumerate(choice["message"]["tool_calls"] or ())]
    chunk = whole | {"object": "chat.completion.chunk", "usage": None}
    return events(
        chunk | {"choices": [{"index": 0, "delta": choice["message"] | {"tool_calls": calls or None}}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
        chunk | {"choices": [], "usage": whole["usage"]},
        "[DONE]",
    )


@contextmanager
def instant_model(script: Script) -> Iterator[str]:
    """Gives the base address of a server of OpenAI's Chat Completions."""
    with ThreadingHTTPServer(("127.0.0.1", 0), type("Model", (_Model,), {"script": staticmethod(script)})) as server:
        server.handle_error = lambda *_: None  # Contenders are killed with their connections open.
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def model_choice(url: str) -> dict[str, str]:
    return {"provider": "openai", "model_id": "instant", "base_url": url}


class DistantTools(ToolServer):
    """The official MCP server, some way off, with one slow tool that only reads."""

    def __init__(self) -> None:
        with mock.patch.object(logging, "basicConfig"):
            server = MCPServer("distant")

        @server.tool(annotations=ToolAnnotations(read_only_hint=True))
        async def look(thing: str) -> str:
            """Look a thing up."""
            await asyncio.sleep(TOOL_SECONDS)
            return f"found {thing}"

        super().__init__(server)

    async def _gate(self, scope: Any, receive: Any, send: Any) -> None:
        await asyncio.sleep(ROUND_TRIP_SECONDS)
        await super()._gate(scope, receive, send)
