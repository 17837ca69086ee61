"""A relay on loopback between each trial's agent and its run.

A refused call leaves no mark in the trace, and an outage none at all. The relay sees both, so that neither is counted
against the agent. It changes nothing and retries nothing.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import urlsplit

import httpx2

from sojourn_client.transport import http_client

_NOT_THE_AGENTS_DOING = {
    "call_limit",
    "data_limit",
    "trace_limit",
    "rate_limit",
    "budget_limit",
    "busy",
    "internal_error",
    "session_finished",
    "not_found",
}
_PASSED_ON = re.compile(r"content-type|content-encoding|accept|mcp-.*|allow", re.IGNORECASE)


@dataclass
class Watch:
    url: str
    """What the agent gets."""
    target: str
    troubles: list[str] = field(default_factory=list)


class Relay(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, url: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.http = http_client(url, timeout=40)
        self.watches: dict[str, Watch] = {}

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
        self.http.close()

    @contextmanager
    def watching(self, target: str) -> Iterator[Watch]:
        path = urlsplit(target).path
        self.watches[path] = Watch(f"http://127.0.0.1:{self.server_port}{path}", target)
        try:
            yield self.watches[path]
        finally:
            del self.watches[path]

    def handle_error(self, request: Any, client_address: Any) -> None:
        """An agent that hangs up early is not news."""


class _Handler(BaseHTTPRequestHandler):
    server: Relay

    def do_POST(self) -> None:
        body = self._body()
        if not (watch := self.server.watches.get(self.path)):
            self.send_error(404)
            return
        headers = {name: value for name, value in self.headers.items() if _PASSED_ON.fullmatch(name)}
        try:
            response = self.server.http.request(self.command, watch.target, content=body, headers=headers)
        except httpx2.TransportError as error:
            watch.troubles.append(f"outage: the sandbox could not be reached ({type(error).__name__}).")
            self.send_error(502)
            return
        watch.troubles += _troubles_in(response)
        self.send_response(response.status_code)
        for name in ("content-type", "allow"):
            if name in response.headers:
                self.send_header(name, response.headers[name])
        self.send_header("content-length", str(len(response.content)))
        self.end_headers()
        self.wfile.write(response.content)

    do_GET = do_DELETE = do_POST  # noqa: N815

    def _body(self) -> bytes:
        if self.headers.get("transfer-encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("content-length") or 0))
        chunks = []
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def log_message(self, *_: Any) -> None:
        """Paths hold secrets."""


def _troubles_in(response: httpx2.Response) -> list[str]:
    if response.status_code == 429 or response.is_server_error:
        return [f"outage: the sandbox answered HTTP {response.status_code}."]
    if _NOT_THE_AGENTS_DOING.isdisjoint(response.headers.get_list("sojourn-refusal", split_commas=True)):
        return []
    replies = response.json()
    texts = []
    for reply in replies if isinstance(replies, list) else [replies]:
        if "error" in reply:
            texts.append(reply["error"]["message"])
        elif reply["result"].get("isError"):
            texts.append(reply["result"]["content"][0]["text"])
    return [" ".join(dict.fromkeys(texts))]
