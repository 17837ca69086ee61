"""Every request to the open function is charged to the daily total, whichever route answers it."""

from collections.abc import Callable

from sojourn.clock import Clock
from sojourn.errors import BudgetLimit
from sojourn.sandbox.limits.rate import Meter
from sojourn.web.http import Request, Response

FREE_BYTES = 1024
"""The largest answer for a caller whose day is used up. Pages ask no meter, and a refusal may quote its request."""


class Toll:
    def __init__(self, respond: Callable[[Request], Response], meter: Meter, now: Clock) -> None:
        self._respond = respond
        self._meter = meter
        self._now = now

    def __call__(self, request: Request) -> Response:
        started, was_over = self._now(), self._refusal(request)
        response = self._respond(request)
        # Asked before and after, so that an answer is never withheld from a write that the meter let through.
        if was_over and len(response.body) > FREE_BYTES and (refusal := self._refusal(request)):
            response = Response.problem(refusal)
        self._meter.note_use(request.address, len(request.raw_body) + len(response.body), max(0, self._now() - started))
        return response

    def _refusal(self, request: Request) -> BudgetLimit | None:
        try:
            self._meter.check_budget(request.address)
        except BudgetLimit as refusal:
            return refusal
        return None
