"""One request under `api_url`: the tool that it calls, and that call's outcome in the API's own form."""

from collections.abc import Mapping
from dataclasses import replace

from sojourn import jsontext
from sojourn.sandbox.calls import MAX_NAME_LENGTH, Call
from sojourn.sandbox.entries import CallEntry
from sojourn.sandbox.http import twin_requests
from sojourn.sandbox.tools.declared import client_secrets, placeholders
from sojourn.sandbox.tools.declared.pages import API_URL_STAND_IN
from sojourn.sandbox.tools.declared.shelves import Shelves
from sojourn.sandbox.tools.declared.spec import HttpRoute
from sojourn.sandbox.tools.function import Tool
from sojourn.web.http import Request, Response

_STATUSES = {
    "invalid_arguments": 400,
    "unknown_field": 400,
    "record_not_found": 404,
    "duplicate_id": 409,
    "rejected": 409,
    "unavailable": 503,
    "timeout": 504,
}
_PLAIN_ERROR = {"code": "$error.code", "message": "$error.message"}
_WITHOUT_BODY = (204, 205)


class TwinExchange:
    def __init__(self, request: Request, path: str) -> None:
        self._request = request
        self._path = path or "/"
        self._route: HttpRoute | None = None
        self._methods: list[str] = []
        """Those that the path takes."""

    def choose_call(self, tools: Mapping[str, Tool]) -> Call:
        """A request that no tool serves is traced too, as a call of an unknown tool."""
        method = self._request.method
        if isinstance(tools, Shelves):
            matches = twin_requests.matches(self._path, tools.index())
            self._methods = list(matches)
            if match := matches.get(method) or (method == "HEAD" and matches.get("GET")):
                spec = tools[match.tool].spec
                self._route = spec.http
                call = Call(spec.name, twin_requests.arguments(self._request, spec, match))
                return replace(call, masked=client_secrets.masked(call.arguments, spec))
        return Call(f"{method} {self._path}"[:MAX_NAME_LENGTH], {})

    def response(self, entry: CallEntry, api_url: str) -> Response:
        response = self._failure(entry) if entry.error else self._success(entry)
        body = (
            b""
            if self._request.method == "HEAD"
            else response.body.replace(API_URL_STAND_IN.encode(), api_url.encode())
        )
        return Response(response.status, body, response.headers | ({"sojourn-mode": "canned"} if entry.canned else {}))

    def _success(self, entry: CallEntry) -> Response:
        assert self._route
        status, result = self._route.status, entry.result
        if status in _WITHOUT_BODY:
            return Response(status)
        if self._route.plain_text:
            text = result.encode() if isinstance(result, str) else jsontext.dump(result)
            return Response(status, text, {"content-type": "text/plain; charset=utf-8"})
        return Response.json(result, status)

    def _failure(self, entry: CallEntry) -> Response:
        assert entry.error
        route, code, message = self._route, entry.error.code, entry.error.message
        if entry.refusal:
            return Response.problem(entry.refusal)
        if route is None:
            status = 405 if self._methods else 404
            message = f"This API has no operation {entry.tool}."
            response = Response.json({"code": code, "message": message}, status)
            return Response(status, response.body, response.headers | _allowing(self._methods))
        status = (entry.fault and entry.fault.status) or (_STATUSES | (route.statuses or {})).get(code, 500)
        bodies = route.errors or {}
        template = bodies.get(str(status), bodies.get("default", _PLAIN_ERROR))
        error = {"status": status, "code": code, "message": message}
        response = Response.json(placeholders.filled_or({}, template, {"error": error}), status)
        return Response(
            status, response.body, response.headers | ({"retry-after": "1"} if status in (429, 503) else {})
        )


def _allowing(methods: list[str]) -> dict[str, str]:
    return {"allow": ", ".join(methods)} if methods else {}
