"""The envelope of MCP over stateless Streamable HTTP: which revision a message speaks, and whether it is sound."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass

from sojourn.jsontext import Json, JsonObject

HANDSHAKE_REVISIONS = ("2025-11-25", "2025-06-18", "2025-03-26")
STATELESS_REVISIONS = ("2026-07-28",)
BATCH_REVISION = "2025-03-26"
"""The last revision with batches, and the one that is assumed when no header names another."""

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
REFUSED = -32000
HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022

_VERSION = "io.modelcontextprotocol/protocolVersion"
_CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
_ENCODED_HEADER = re.compile(r"=\?base64\?(.*)\?=")


class RpcError(Exception):
    def __init__(self, code: int, message: str, *, status: int = 400, data: Json = None) -> None:
        super().__init__(message)
        self.status = status
        self.error = {"code": code, "message": message} | ({} if data is None else {"data": data})


@dataclass(frozen=True)
class RpcRequest:
    """A request, which expects an answer."""

    method: str
    params: JsonObject
    stateless: bool


def request_id(raw: Json) -> str | int | None:
    found = raw.get("id") if isinstance(raw, dict) else None
    return found if type(found) in (str, int) else None


def read_message(raw: Json, headers: Mapping[str, str]) -> RpcRequest | None:
    """None for a notification or a response, which get no answer."""
    if not isinstance(raw, dict) or raw.get("jsonrpc") != "2.0":
        raise RpcError(INVALID_REQUEST, 'A message is an object with "jsonrpc": "2.0".')
    if "method" not in raw and ("result" in raw or "error" in raw):
        return None
    method, params = raw.get("method"), raw.get("params")
    if not isinstance(method, str):
        raise RpcError(INVALID_REQUEST, "`method` must be a string.")
    if "id" not in raw:
        return None
    if request_id(raw) is None:
        raise RpcError(INVALID_REQUEST, "`id` must be a string or an integer.")
    if not isinstance(params, dict | None):
        raise RpcError(INVALID_PARAMS, "`params` must be an object.")

    params = params or {}
    meta = params["_meta"] if isinstance(params.get("_meta"), dict) else {}
    revision = headers.get("mcp-protocol-version", BATCH_REVISION).strip()
    if _VERSION in meta or revision in STATELESS_REVISIONS:
        _check_stateless(method, params, meta, headers)
        return RpcRequest(method, params, stateless=True)
    if revision not in HANDSHAKE_REVISIONS and method != "initialize":  # `initialize` negotiates in its body.
        raise _unsupported(revision, STATELESS_REVISIONS + HANDSHAKE_REVISIONS)
    return RpcRequest(method, params, stateless=False)


def _check_stateless(method: str, params: JsonObject, meta: JsonObject, headers: Mapping[str, str]) -> None:
    if not isinstance(meta.get(_VERSION), str) or not isinstance(meta.get(_CAPABILITIES), dict):
        raise RpcError(INVALID_PARAMS, f"`params._meta` must have {_VERSION} and {_CAPABILITIES}.")
    mirrored = {"MCP-Protocol-Version": meta[_VERSION], "Mcp-Method": method}
    if method == "tools/call" and "name" in params:
        mirrored["Mcp-Name"] = params["name"]
    for header, value in mirrored.items():
        if _header_text(headers.get(header.lower())) != value:
            raise RpcError(HEADER_MISMATCH, f"The header {header} is missing or does not match the body.")
    if meta[_VERSION] not in STATELESS_REVISIONS:
        raise _unsupported(meta[_VERSION], STATELESS_REVISIONS)


def _header_text(value: str | None) -> str | None:
    if value is None:
        return None
    if not (encoded := _ENCODED_HEADER.fullmatch(value.strip())):
        return value.strip()
    try:
        return base64.b64decode(encoded[1], validate=True).decode()
    except ValueError:
        return None


def _unsupported(requested: str, supported: tuple[str, ...]) -> RpcError:
    data = {"supported": supported, "requested": requested}
    return RpcError(UNSUPPORTED_VERSION, "This protocol version is not supported.", data=data)
