"""The MCP address that a program gets: a relay on loopback to its trial's run.

A refused call leaves no mark in the trace, and an outage none at all. The relay sees both, so that neither is counted
against the agent. It also counts the calls, and adds the tool with which a program talks to the user.
"""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

import httpx2

from sojourn.jsontext import Json, JsonObject
from sojourn_client.evaluation.trials.conversation import LiveConversation
from sojourn_client.evaluation.trials.trouble import NOT_THE_AGENTS_DOING, Trouble
from sojourn_client.transport import http_client

USER_HAS_LEFT = "(The user has left. Finish now.)"
MESSAGE_USER = {
    "name": "message_user",
    "description": "Send a message to the user, and get their answer. It is the only way to ask them something.",
    "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
}

_PASSED_ON = re.compile(r"content-type|content-encoding|accept|mcp-.*", re.IGNORECASE)


class Relay(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, url: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.http = http_client(url, timeout=40)
        self.conversations: dict[str, LiveConversation] = {}

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
        self.http.close()

    @contextmanager
    def serving(self, conversation: LiveConversation) -> Iterator[str]:
        """The address, which works only within the block."""
        path = urlsplit(conversation.mcp_url).path
        self.conversations[path] = conversation
        try:
            yield f"http://127.0.0.1:{self.server_port}{path}"
        finally:
            del self.conversations[path]

    def handle_error(self, request: Any, client_address: Any) -> None:
        """An agent that hangs up early is not news."""


class _Answer(NamedTuple):
    status: int
    body: bytes = b""


class _Handler(BaseHTTPRequestHandler):
    server: Relay

    def do_POST(self) -> None:
        body = self._body()
        if not (conversation := self.server.conversations.get(self.path)):
            self._send(_Answer(404))
        elif (batch := _parsed(body)) and isinstance(batch, list):
            replies = [self._answer(conversation, json.dumps(message).encode()).body for message in batch]
            self._send(_Answer(200, b"[%b]" % b",".join(filter(None, replies))) if any(replies) else _Answer(202))
        else:
            self._send(self._answer(conversation, body))

    def do_GET(self) -> None:
        """Like the sandbox, it has no stream and no session."""
        self._send(_Answer(405), allow="POST")

    do_DELETE = do_GET  # noqa: N815

    def _answer(self, conversation: LiveConversation, body: bytes) -> _Answer:
        message = _object(_parsed(body))
        method, params = message.get("method"), _object(message.get("params"))
        if method == "tools/call" and "id" in message:
            if params.get("name") == MESSAGE_USER["name"] and conversation.task.user:
                return _message_user(conversation, message, _object(params.get("arguments")).get("text"))
            if not conversation.admits_call():
                return _tool_result(message, "The trial is over.", is_error=True)
        answer = self._passed_on(conversation, body)
        if method == "tools/list" and conversation.task.user and "result" in (reply := _object(_parsed(answer.body))):
            reply["result"]["tools"].append(MESSAGE_USER)
            return _Answer(answer.status, json.dumps(reply).encode())
        return answer

    def _passed_on(self, conversation: LiveConversation, body: bytes) -> _Answer:
        headers = {name: value for name, value in self.headers.items() if _PASSED_ON.fullmatch(name)}
        try:
            response = self.server.http.post(conversation.mcp_url, content=body, headers=headers)
        except httpx2.TransportError as error:
            conversation.end(Trouble.outage(f"the sandbox could not be reached ({type(error).__name__})."))
            return _Answer(502)
        code = response.headers.get("sojourn-refusal")
        if response.status_code == 429 or response.is_server_error:
            conversation.end(Trouble.outage(f"the sandbox answered HTTP {response.status_code}."))
        elif code in NOT_THE_AGENTS_DOING:
            reply = response.json()
            text = reply["error"]["message"] if "error" in reply else reply["result"]["content"][0]["text"]
            conversation.end(Trouble.refusal(code, text))
        return _Answer(response.status_code, response.content)

    def _body(self) -> bytes:
        if self.headers.get("transfer-encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("content-length") or 0))
        chunks = []
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _send(self, answer: _Answer, **headers: str) -> None:
        self.send_response(answer.status)
        for name, value in (headers | ({"content-type": "application/json"} if answer.body else {})).items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(answer.body)))
        self.end_headers()
        self.wfile.write(answer.body)

    def log_message(self, *_: Any) -> None:
        """Paths hold secrets."""


def _message_user(conversation: LiveConversation, request: JsonObject, text: Json) -> _Answer:
    """Talk that gets no answer counts as a call, or an agent could go on with it until its time is up."""
    if not isinstance(text, str) or not text.strip():
        conversation.admits_call()
        return _tool_result(request, "invalid_arguments: `text` is required, and is your message.", is_error=True)
    conversation.agent_says(text.encode(errors="replace").decode())
    if (answer := conversation.user_answers()) is None:
        conversation.admits_call()
    return _tool_result(request, answer or USER_HAS_LEFT)


def _tool_result(request: JsonObject, text: str, *, is_error: bool = False) -> _Answer:
    result = {"content": [{"type": "text", "text": text}], "isError": is_error, "resultType": "complete"}
    return _Answer(200, json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}).encode())


def _parsed(body: bytes) -> Json:
    """None for what is not JSON. The sandbox will say what is wrong with it."""
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def _object(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}
