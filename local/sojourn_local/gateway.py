"""API Gateway's HTTP API, as a WSGI application.

It is as strict as the real one, so that a request which works here also works deployed.
"""

import base64
import json
import time
import uuid
from collections.abc import Callable, Iterable
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import parse_qs, unquote
from wsgiref.types import StartResponse, WSGIEnvironment

from sojourn.errors import Forbidden, InternalError, NotFound, Refusal, TooLarge
from sojourn.logs import report
from sojourn.web.http import Response
from sojourn_local.template import Properties, UnsupportedTemplate

LAMBDA_PAYLOAD_BYTES = 6 * 2**20
HEAD_BYTES = 10_240  # The request line and the headers' values, together.

_GREEDY = "{proxy+}"
_OWN_NAMES = ("127.0.0.1", "localhost")
# Our port is part of the domain. No route reads a cookie, and a browser sends those of every other port on this host.
_DROPPED = ("HTTP_X_FORWARDED_PORT", "HTTP_COOKIE")
_TEXT_TYPES = ("application/json", "application/javascript", "application/xml")  # And text/*.


class Route(NamedTuple):
    path: str
    invoke: Callable[[Properties], Any]

    @classmethod
    def of(cls, properties: Properties, invoke: Callable[[Properties], Any]) -> "Route":
        if properties["Method"] != "ANY" or "{" in properties["Path"].removesuffix(_GREEDY):
            raise UnsupportedTemplate(f"The local host plays only ANY routes, with no variable but a last {_GREEDY}.")
        return cls(properties["Path"], invoke)

    @property
    def prefix(self) -> str:
        return self.path.removesuffix(_GREEDY)

    def matches(self, path: str) -> bool:
        return path == self.path if self.path == self.prefix else path.startswith(self.prefix) and path != self.prefix


class Gateway:
    def __init__(self, routes: list[Route]) -> None:
        self._routes = sorted(routes, key=lambda route: len(route.prefix), reverse=True)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        try:
            result = self._result(environ)
        except Refusal as refusal:
            result = Response.problem(refusal).to_result()
        except Exception as error:
            result = Response.problem(InternalError(report("A handler failed", error))).to_result()
        status, body = HTTPStatus(result["statusCode"]), result["body"].encode()
        length = (
            [] if status in (HTTPStatus.NO_CONTENT, HTTPStatus.NOT_MODIFIED) else [("content-length", str(len(body)))]
        )
        start_response(f"{status.value} {status.phrase}", [*result["headers"].items(), *length])
        return [] if environ["REQUEST_METHOD"] == "HEAD" else [body]

    def _result(self, environ: WSGIEnvironment) -> Any:
        # API Gateway, too, answers only to its own name. Here that also stops a web page that rebinds its DNS.
        if environ.get("HTTP_HOST", "").lower().partition(":")[0] not in _OWN_NAMES:
            raise Forbidden("This server answers only to its own name.", "Call it as 127.0.0.1 or localhost.")
        headers = _headers(environ)
        if len(environ["REQUEST_URI"]) + sum(map(len, headers.values())) > HEAD_BYTES:
            raise TooLarge(
                f"The address and the headers are larger than the gateway's limit of {HEAD_BYTES:,} bytes.",
                "Send shorter ones.",
            )
        # The real one decodes the path, so an encoded / still divides it and an encoded ? still ends it.
        path = unquote(environ["REQUEST_URI"].partition("?")[0]).partition("?")[0]
        route = next((route for route in self._routes if route.matches(path)), None)
        if route is None:
            raise NotFound("The template has no route for this path.", "Check the address.")
        event = _event(environ, headers, path, route)
        if len(json.dumps(event, ensure_ascii=False).encode()) > LAMBDA_PAYLOAD_BYTES:
            raise TooLarge(
                f"Encoded as an event, the request is larger than Lambda's limit of {LAMBDA_PAYLOAD_BYTES} bytes.",
                "Compress the body and send it as `Content-Type: application/gzip`, or send less.",
            )
        return route.invoke(event)


def _headers(environ: WSGIEnvironment) -> dict[str, str]:
    return {
        name.removeprefix("HTTP_").replace("_", "-").lower(): value
        for name, value in environ.items()
        if name.startswith("HTTP_") or name in ("CONTENT_TYPE", "CONTENT_LENGTH")
        if name not in _DROPPED
    }


def _event(environ: WSGIEnvironment, headers: dict[str, str], path: str, route: Route) -> Properties:
    route_key, query = f"ANY {route.path}", environ.get("QUERY_STRING", "")
    event: Properties = {
        "version": "2.0",
        "routeKey": route_key,
        "rawPath": path,
        "rawQueryString": query,
        "headers": headers | {"x-forwarded-proto": "http"},
        "pathParameters": {"proxy": path.removeprefix(route.prefix)},
        "requestContext": {
            "domainName": headers["host"],
            "http": {"method": environ["REQUEST_METHOD"], "path": path, "sourceIp": environ["REMOTE_ADDR"]},
            "requestId": str(uuid.uuid4()),
            "routeKey": route_key,
            "stage": "$default",
            "timeEpoch": round(time.time() * 1000),
        },
        "isBase64Encoded": False,
    }
    if query:
        event["queryStringParameters"] = {name: ",".join(values) for name, values in parse_qs(query).items()}
    if body := environ["wsgi.input"].read(min(int(environ.get("CONTENT_LENGTH") or 0), LAMBDA_PAYLOAD_BYTES + 1)):
        event |= _body(body, headers)
    return event


def _body(body: bytes, headers: dict[str, str]) -> Properties:
    """The content type alone decides what is text: neither the bytes nor `Content-Encoding` do."""
    media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type in _TEXT_TYPES or media_type.startswith("text/"):
        return {"body": body.decode(errors="replace")}
    return {"body": base64.b64encode(body).decode(), "isBase64Encoded": True}
