"""From a request to the method that answers it.

Powertools' resolver is not used here. It keeps the current event on its class, so under the local host's threads
one caller could be answered from another's request, and importing it would lengthen every cold start.
"""

import inspect
import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from sojourn import logs, timeouts
from sojourn.errors import InternalError, MethodNotAllowed, NotFound, Refusal, TooLarge
from sojourn.web.http import Request, Response

Endpoint = Callable[..., Response]
E = TypeVar("E", bound=Endpoint)

ANY = "ANY"


class BoundEndpoint(NamedTuple):
    method: str
    path: str
    pattern: re.Pattern[str]
    endpoint: Endpoint


def route(method: str, path: str) -> Callable[[E], E]:
    """Mark a method as an endpoint. It gets the request, and each `{name}` of the path as an argument.

    A closing `{name+}` is the rest of the path, from its slash on, or empty.
    """

    def mark(endpoint: E) -> E:
        vars(endpoint)["route"] = (method, path)
        return endpoint

    return mark


def _pattern_of(path: str) -> re.Pattern[str]:
    pattern = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[^/]+)", re.escape(path))
    return re.compile(re.sub(r"\\\{(\w+)\\\+\\\}", r"(?P<\1>(?s:/.*)?)", pattern) + "/?")


class Router:
    def __init__(self, *owners: object) -> None:
        self.routes = [
            BoundEndpoint(method, path, _pattern_of(path), endpoint)
            for owner in owners
            for _, endpoint in inspect.getmembers(owner, lambda member: hasattr(member, "route"))
            for method, path in [endpoint.route]
        ]

    def respond(self, request: Request) -> Response:
        try:
            with timeouts.running():
                response = self._dispatch(request)
            if not response.fits:
                raise TooLarge("The answer would be larger than Lambda's limit of 6 MB.", "Ask for less at once.")
            return response
        except Refusal as refusal:
            return Response.problem(refusal)
        except Exception as error:
            return Response.problem(InternalError(logs.report("A request failed", error)))

    def _dispatch(self, request: Request) -> Response:
        allowed = []
        for candidate in self.routes:
            if match := candidate.pattern.fullmatch(request.path):
                if candidate.method in (request.method, ANY):
                    return candidate.endpoint(request, **match.groupdict())
                allowed.append(candidate.method)
        if allowed:
            raise MethodNotAllowed(request.method, allowed)
        raise NotFound(
            "Nothing is served at this path.",
            "Make a sandbox with POST /v1/sandboxes, or chat with POST /v1/pipes/{pipe}/messages.",
        )
