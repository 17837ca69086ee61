"""Requests and responses of an API Gateway HTTP API (payload format 2.0)."""

import base64
import json
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from http import HTTPStatus
from typing import NamedTuple, Self
from urllib.parse import parse_qsl

from sojourn import jsontext
from sojourn.errors import AmbiguousData, InvalidRequest, MethodNotAllowed, Refusal, TooLarge, Unauthorized
from sojourn.jsontext import Json, JsonObject
from sojourn.validation import M, validated

MAX_UNPACKED_BYTES = 16 * 2**20
MAX_IDEMPOTENCY_KEY = 255
MAX_RESPONSE_BYTES = 6 * 2**20 - 4096  # What Lambda may return, less our headers.

_REPLACEMENT = "\N{REPLACEMENT CHARACTER}".encode()


class File(NamedTuple):
    name: str
    content: bytes


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    """Already percent-decoded: the gateway does that."""
    query_string: str
    headers: dict[str, str]
    raw_body: bytes
    address: str
    base_url: str

    @classmethod
    def from_event(cls, event: JsonObject, public_url: str | None) -> Self:
        """The caller's address and our own are the gateway's word, never a header that the caller could set."""
        context, body = event["requestContext"], event.get("body") or ""
        # AWS sends the names in lower case, and `sam local` in Title-Case.
        headers = {name.lower(): value for name, value in (event.get("headers") or {}).items()}
        return cls(
            method=context["http"]["method"],
            path=event["rawPath"],
            query_string=event.get("rawQueryString", ""),
            headers=headers,
            raw_body=base64.b64decode(body) if event.get("isBase64Encoded") else body.encode(),
            address=context["http"]["sourceIp"],
            base_url=(public_url or _own_url(context["domainName"], headers)).rstrip("/"),
        )

    @property
    def bearer(self) -> str:
        scheme, _, token = self.headers.get("authorization", "").partition(" ")
        return token.strip() if scheme.lower() == "bearer" else ""

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def idempotency_key(self) -> str | None:
        key = self.headers.get("idempotency-key") or None
        if key and len(key) > MAX_IDEMPOTENCY_KEY:
            raise InvalidRequest(f"`Idempotency-Key` is longer than {MAX_IDEMPOTENCY_KEY} characters.", "Use a UUID.")
        return key

    @cached_property
    def body(self) -> bytes:
        encoding = self.headers.get("content-encoding", "identity").lower()
        if encoding not in ("identity", "gzip"):
            raise InvalidRequest("`Content-Encoding` is not gzip.", "Send the body plain or as gzip.")
        is_packed = encoding == "gzip" or self.media_type in ("application/gzip", "application/x-gzip")
        if self._was_altered:
            raise InvalidRequest(
                "The body's `Content-Type` makes the gateway read it as text, but it is "
                + ("gzip." if is_packed else "not valid UTF-8."),
                "Send gzip as `Content-Type: application/gzip`." if is_packed else "Send it as UTF-8.",
            )
        return gunzip(self.raw_body, "The body") if is_packed else self.raw_body

    @property
    def _was_altered(self) -> bool:
        """In a body that it takes for text, the gateway replaces what is not UTF-8. Only the length gives that away."""
        length = str(len(self.raw_body))
        return self.headers.get("content-length", length) != length and _REPLACEMENT in self.raw_body

    def json(self) -> Json:
        return _parsed(self.body, "The body")

    def body_as(self, model: type[M]) -> M:
        return read_as(model, self.body, "The body")

    def query_as(self, model: type[M]) -> M:
        return validated(model, dict(parse_qsl(self.query_string)), strict=False)


def _own_url(domain: str, headers: dict[str, str]) -> str:
    if domain == "localhost" and (port := headers.get("x-forwarded-port")):
        # `sam local` gives this name, without a port, even when it is called at the address that it prints.
        printed = f"127.0.0.1:{port}"
        domain = printed if headers.get("host") == printed else f"localhost:{port}"
    return f"{headers.get('x-forwarded-proto', 'https')}://{domain}"


def read_as(model: type[M], text: bytes, what: str) -> M:
    value = _parsed(text, what)
    jsontext.check_depth(value, what)
    return validated(model, value)


def _parsed(text: bytes, what: str) -> Json:
    """No text stands for `{}`."""
    return jsontext.parse(text, what) if text.strip() else {}


def gunzip(packed: bytes, what: str, limit: int = MAX_UNPACKED_BYTES) -> bytes:
    import gzip
    import io

    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(packed)).read(limit + 1)
    except (OSError, EOFError, zlib.error):
        raise InvalidRequest(f"{what} is not complete, valid gzip.", "Compress it again, or send it plain.") from None
    if len(unpacked) > limit:
        raise TooLarge(f"{what} unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes.", "Send less data.")
    return unpacked


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, value: Json, status: int = 200) -> Self:
        return cls(status, jsontext.dump(value), {"content-type": "application/json"})

    @classmethod
    def problem(cls, refusal: Refusal) -> Self:
        """An RFC 9457 problem document."""
        headers = {"content-type": "application/problem+json"}
        if refusal.retry_after is not None:
            headers["retry-after"] = str(refusal.retry_after)
        if isinstance(refusal, MethodNotAllowed):
            headers["allow"] = ", ".join(refusal.allowed)
        if isinstance(refusal, Unauthorized):
            headers["www-authenticate"] = "Bearer"
        document = {
            "type": "about:blank",
            "title": HTTPStatus(refusal.status).phrase,
            "status": refusal.status,
            "code": refusal.code,
            "detail": refusal.detail,
            "remedy": refusal.remedy,
        }
        if isinstance(refusal, AmbiguousData):
            choices = [{"value": value, "meaning": meaning} for value, meaning in refusal.choices]
            document["question"] = {"option": refusal.option, "about": refusal.about, "choices": choices}
        return cls(refusal.status, jsontext.dump(document), headers)

    @property
    def encoded_size(self) -> int:
        """Lambda returns the body inside a JSON string, where escapes make it longer."""
        return len(json.dumps(self.body.decode()))

    @property
    def fits(self) -> bool:
        return len(self.body) * 3 < MAX_RESPONSE_BYTES or self.encoded_size < MAX_RESPONSE_BYTES

    def to_result(self) -> JsonObject:
        return {
            "statusCode": self.status,
            "headers": {"cache-control": "no-store", "x-content-type-options": "nosniff", **self.headers},
            "body": self.body.decode(),
            "isBase64Encoded": False,
        }
