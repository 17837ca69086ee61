"""What both HTTP functions do around their routes: from the gateway's event to its result."""

from collections.abc import Callable
from dataclasses import replace

from sojourn import logs
from sojourn.jsontext import JsonObject
from sojourn.settings import Settings
from sojourn.web.http import Request, Response

_READABLE = "location, link, retry-after, apigw-requestid"
_PREFLIGHT_SECONDS = "7200"


class Edge:
    """CORS is done here because the gateway's own would not reach the MCP route's check of `Origin`."""

    def __init__(self, respond: Callable[[Request], Response], settings: Settings) -> None:
        self._respond = respond
        self._public_url = settings.public_url
        self._origins = {origin.strip().lower() for origin in settings.cors_origins.split(",")} - {""}

    def __call__(self, event: JsonObject) -> JsonObject:
        logs.correlate(event["requestContext"]["requestId"])
        request = Request.from_event(event, self._public_url)
        origin = request.headers.get("origin")
        if not origin or self._origins.isdisjoint([origin, "*"]):
            return self._respond(request).to_result()

        if request.method == "OPTIONS" and "access-control-request-method" in request.headers:
            response = _preflight(request)
        else:  # To the routes, a page that the operator has allowed is a caller like any other.
            headers = {name: value for name, value in request.headers.items() if name != "origin"}
            response = self._respond(replace(request, headers=headers))
        allowing = {"access-control-allow-origin": origin, "access-control-expose-headers": _READABLE, "vary": "origin"}
        return replace(response, headers=response.headers | allowing).to_result()


def _preflight(request: Request) -> Response:
    """Any header will do: no route takes a cookie, so a page can send only the tokens that it has."""
    return Response(
        204,
        headers={
            "access-control-allow-methods": "GET, POST, PUT, PATCH, DELETE",
            "access-control-allow-headers": request.headers.get("access-control-request-headers", ""),
            "access-control-max-age": _PREFLIGHT_SECONDS,
        },
    )
