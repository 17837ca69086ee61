"""A sandbox's tools over MCP."""

import json
from typing import NamedTuple

from sojourn import __version__, jsontext, logs, timeouts
from sojourn.errors import Forbidden, InternalError, Refusal, TooLarge
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.calls import MAX_RESULT_BYTES, Call
from sojourn.sandbox.credentials import Access, Right
from sojourn.sandbox.http import mcp_protocol as protocol
from sojourn.sandbox.http.client_configs import server_name
from sojourn.sandbox.http.mcp_protocol import RpcError, RpcRequest
from sojourn.sandbox.limits.meter import Meter
from sojourn.sandbox.model import TOOLS
from sojourn.sandbox.service import SandboxService
from sojourn.validation import UNKNOWN_TOOL
from sojourn.web.http import MAX_RESPONSE_BYTES, Request, Response
from sojourn.web.router import route

MAX_BATCH = 20
MAX_BODY_BYTES = 2**20

REFUSAL_HEADER = "sojourn-refusal"
"""The codes of the refusals in an answer. A tool's own error can have the same words, but never sets this."""

# A result is sent twice, once as text, and Lambda escapes the whole answer again.
_BATCH_ROOM = MAX_RESPONSE_BYTES - 6 * MAX_RESULT_BYTES - 64 * 1024
_CAPABILITIES = {"tools": {"listChanged": False}}
_CACHING = {"ttlMs": 300_000, "cacheScope": "private"}


class _Reply(NamedTuple):
    body: JsonObject
    status: int = 200
    refusal: Refusal | None = None


def mcp_url(base_url: str, sandbox_id: str, token: str) -> str:
    return f"{base_url}/mcp/{sandbox_id}/{token}"


class McpApi:
    def __init__(self, sandboxes: SandboxService, meter: Meter) -> None:
        self._sandboxes = sandboxes
        self._meter = meter

    @route("POST", "/mcp/{id}/{token}")
    def post(self, request: Request, id: str, token: str) -> Response:
        if (origin := request.headers.get("origin")) and not f"{request.base_url}/".startswith(f"{origin}/"):
            raise Forbidden("A web page of another origin may not call this address.", "Call it from an MCP client.")
        access = Access(id, token)
        try:
            raw = jsontext.parse(_body(request))
        except Refusal as refusal:
            return _unreadable(request, access, refusal)
        if not isinstance(raw, list):
            reply = self._reply(request, access, raw)
            return _marked(Response.json(reply.body, reply.status), [reply]) if reply else Response(202)

        if request.headers.get("mcp-protocol-version", protocol.BATCH_REVISION) != protocol.BATCH_REVISION:
            return _failure(protocol.INVALID_REQUEST, f"Only revision {protocol.BATCH_REVISION} has batches.")
        if not 1 <= len(raw) <= MAX_BATCH:
            return _failure(protocol.INVALID_REQUEST, f"A batch holds 1 to {MAX_BATCH} messages; nothing was applied.")
        replies, room = [], _BATCH_ROOM
        for one in raw:
            if reply := self._reply(request, access, one, has_room=room > 0):
                replies.append(reply)
                room -= Response.json(reply.body).encoded_size
        return _marked(Response.json([reply.body for reply in replies]), replies) if replies else Response(202)

    def _reply(self, request: Request, access: Access, raw: Json, has_room: bool = True) -> _Reply | None:
        """Refusals travel with HTTP 200, because some clients crash or lose the text on any other status."""
        envelope, refusal = {"jsonrpc": "2.0", "id": protocol.request_id(raw)}, None
        try:
            message = protocol.read_message(raw, request.headers)
            if message is None:
                return None
            result = self._result(request.address, access, message, has_room)
            if isinstance(result, Refusal):
                refusal, result = result, _tool_error(str(result))
                if message.method != "tools/call":
                    raise RpcError(protocol.REFUSED, str(refusal), status=200, data={"code": refusal.code})
        except RpcError as error:
            return _Reply({**envelope, "error": error.error}, error.status, refusal)
        return _Reply({**envelope, "result": result | (_complete(access) if message.stateless else {})}, 200, refusal)

    def _result(self, address: str, access: Access, message: RpcRequest, has_room: bool) -> JsonObject | Refusal:
        try:
            timeouts.check()
            if not has_room:
                raise TooLarge("The batch's answer is near the limit of 6 MB, so this was not run.", "Send it alone.")
            if message.method == "tools/call":
                return self._call(address, access, message.params)
            return self._describe(address, access, message)
        except RpcError:
            raise
        except Refusal as refusal:
            return refusal
        except Exception as error:
            return InternalError(logs.report("An MCP request failed", error))

    def _call(self, address: str, access: Access, params: JsonObject) -> JsonObject:
        name, arguments = params.get("name"), params.get("arguments")
        if not isinstance(name, str) or not isinstance(arguments, dict | None):
            raise RpcError(protocol.INVALID_PARAMS, "`name` must be a string, and `arguments` an object.", status=200)
        self._meter.admit_call(address, access)
        outcome = self._sandboxes.call(access, Call(name, arguments or {}))
        if not outcome["ok"]:
            error = outcome["error"]
            if error["code"] == UNKNOWN_TOOL:
                raise RpcError(protocol.INVALID_PARAMS, error["message"], status=200)
            return _tool_error(f"{error['code']}: {error['message']}")
        result = outcome["result"]
        structured = result if isinstance(result, dict) else {"result": result}
        text = jsontext.dump(structured).decode()
        return {"content": [{"type": "text", "text": text}], "structuredContent": structured, "isError": False}

    def _describe(self, address: str, access: Access, message: RpcRequest) -> JsonObject:
        """The handshake and the list of tools, which still work on a finished sandbox."""
        if message.method not in (
            "tools/list",
            *(["server/discover"] if message.stateless else ["initialize", "ping"]),
        ):
            # Clients of the handshake revisions take a 404 for a dead session.
            status = 404 if message.stateless else 200
            raise RpcError(protocol.METHOD_NOT_FOUND, "This server offers only tools.", status=status)
        self._meter.admit_upkeep(address, access)
        sandbox = self._sandboxes.open(access, Right.CALL)
        caching = _CACHING if message.stateless else {}
        if message.method == "ping":
            return {}
        if message.method == "tools/list":
            return {"tools": [tool.definition for tool in self._sandboxes.tools(sandbox).values()], **caching}
        greeting: JsonObject = {"capabilities": _CAPABILITIES}
        if sandbox.setup.scenario or TOOLS not in sandbox.setup.parts:  # Else it would name tools that are not there.
            greeting["instructions"] = self._sandboxes.scenario(sandbox).description
        if message.stateless:
            return {**greeting, **caching, "supportedVersions": protocol.STATELESS_REVISIONS}
        wanted = message.params.get("protocolVersion")
        revision = wanted if wanted in protocol.HANDSHAKE_REVISIONS else protocol.HANDSHAKE_REVISIONS[0]
        return {**greeting, "protocolVersion": revision, "serverInfo": _server_info(access)}


def _server_info(access: Access) -> JsonObject:
    return {"name": server_name(access.sandbox_id), "title": "Sojourn sandbox", "version": __version__}


def _complete(access: Access) -> JsonObject:
    """What every result carries in the stateless revision."""
    return {"resultType": "complete", "_meta": {"io.modelcontextprotocol/serverInfo": _server_info(access)}}


def _marked(response: Response, replies: list[_Reply]) -> Response:
    if codes := [reply.refusal.code for reply in replies if reply.refusal]:
        response.headers[REFUSAL_HEADER] = ", ".join(codes)
    return response


def _body(request: Request) -> bytes:
    """Far more than a call may hold, and little enough to parse before the caller is known."""
    if len(request.body) > MAX_BODY_BYTES:
        raise TooLarge(f"The message is larger than the limit of {MAX_BODY_BYTES:,} bytes.", "Send less in one call.")
    return request.body


def _unreadable(request: Request, access: Access, refusal: Refusal) -> Response:
    """A tool call that we cannot take, such as one with NaN in it, still gets an answer that its model can read."""
    try:
        raw = json.loads(request.raw_body if len(request.raw_body) <= 2 * MAX_BODY_BYTES else b"")
        if raw["method"] == "tools/call" and protocol.request_id(raw) is not None:
            result = _tool_error(str(refusal)) | _complete(access)
            return Response.json({"jsonrpc": "2.0", "id": raw["id"], "result": result})
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    return _failure(protocol.PARSE_ERROR, str(refusal))


def _failure(code: int, message: str) -> Response:
    return Response.json({"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message}}, 400)


def _tool_error(text: str) -> JsonObject:
    return {"content": [{"type": "text", "text": text}], "isError": True}
