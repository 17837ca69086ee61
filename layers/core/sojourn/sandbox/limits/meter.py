"""Who pays for a request: nobody's cap, if its sandbox was made with an API key, or else the anonymous allowances.

Each route asks to be admitted before it does any work. `Meter.charging` stands around all routes, and counts what
the request then turned out to cost.
"""

import math
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

from sojourn import logs, metrics
from sojourn.clock import Duration
from sojourn.errors import BudgetLimit, RateLimit
from sojourn.sandbox.credentials import Access
from sojourn.sandbox.limits.daily_cost import FREE_BYTES, PER_SANDBOX, Allowance, Allowances, units_for
from sojourn.sandbox.limits.keyed import opens_keyed_sandbox
from sojourn.sandbox.limits.rate import Rate, Rates
from sojourn.sandbox.limits.refused_runs import RefusedRuns
from sojourn.sessions.log import Sessions
from sojourn.settings import Settings
from sojourn.storage.table import Table
from sojourn.web.http import Request, Response

Respond = Callable[[Request], Response]


@dataclass
class _Bill:
    """Of the request that is being answered."""

    allowance: Allowance | None = None
    """The one that admitted it."""
    has_key: bool | None = None
    """None until it is known. Finding out may take a read, which a batch of MCP messages should not repeat."""


_bill: ContextVar[_Bill] = ContextVar("bill")


class Meter:
    def __init__(self, table: Table, settings: Settings, sessions: Sessions) -> None:
        self.refused_runs = RefusedRuns(table)
        self._rates = Rates(table, settings)
        self._allowances = Allowances(table, settings.daily_units)
        self._capacity = table.capacity
        self._sessions = sessions
        self._now = sessions.now
        self._takes_keys = settings.api_keys is not None

    def admit_call(self, address: str, access: Access) -> None:
        self._admit_running(address, access, self._rates.calls)

    def admit_upkeep(self, address: str, access: Access) -> None:
        """What else a running sandbox needs: a handshake, the list of tools, a reset."""
        self._admit_running(address, access, self._rates.requests)

    def admit_read(self, address: str, access: Access) -> None:
        """Reading, judging or deleting."""
        self._admit(address, self._holds_key(access), self._rates.requests, self._allowances.reading)

    def admit_clone(self, address: str, access: Access) -> None:
        self._admit(address, self._holds_key(access), self._rates.requests, reserve=None)

    def admit_visitor(self, address: str, *, has_key: bool) -> None:
        """A request that names no sandbox, such as a create."""
        self._admit(address, has_key, self._rates.requests, reserve=None)

    def count_sandbox(self, address: str, *, has_key: bool) -> None:
        """A sandbox is about to be stored. This may still refuse it."""
        self._admit(address, has_key, self._rates.sandboxes, reserve=None)
        if not has_key and (refusal := self._allowances.general.spend(address, PER_SANDBOX, self._now())):
            raise refusal
        metrics.record("Sandboxes", 1)

    def charging(self, respond: Respond) -> Respond:
        def charged(request: Request) -> Response:
            _bill.set(bill := _Bill())
            started = self._now()
            response = respond(request)
            if not (bill.has_key or bill.allowance) and len(response.body) > FREE_BYTES:
                response = self._if_affordable(request, response, bill)
            self._charge(bill, request, len(response.body), max(0, self._now() - started))
            return response

        return charged

    def _holds_key(self, access: Access) -> bool:
        if (known := _bill.get().has_key) is not None:
            return known
        return self._takes_keys and opens_keyed_sandbox(self._sessions, access)

    def _admit_running(self, address: str, access: Access, rate: Rate) -> None:
        try:
            self._admit(address, self._holds_key(access), rate, self._allowances.running)
        except (RateLimit, BudgetLimit) as refusal:
            self.refused_runs.note(address, access, refusal, self._now())
            raise

    def _admit(self, address: str, has_key: bool, rate: Rate, reserve: Allowance | None) -> None:
        bill = _bill.get()
        bill.has_key = has_key
        if not has_key:
            # The allowance first, so that a flood of refused requests writes to no counter.
            bill.allowance = self._allowance_for(address, reserve)
            rate.admit(address, self._now())

    def _allowance_for(self, address: str, reserve: Allowance | None) -> Allowance:
        for allowance in filter(None, [self._allowances.general, reserve]):
            if not (refusal := allowance.refusal(address, self._now())):
                return allowance
        assert refusal
        raise refusal

    def _if_affordable(self, request: Request, response: Response, bill: _Bill) -> Response:
        """For a large answer that no route admitted. A page counts as reading, since the viewer is one."""
        try:
            reserve = self._allowances.reading if request.method == "GET" else None
            bill.allowance = self._allowance_for(request.address, reserve)
        except BudgetLimit as refusal:
            return Response.problem(refusal)
        return response

    def _charge(self, bill: _Bill, request: Request, sent_bytes: int, duration: Duration) -> None:
        """The request has been served, so this can only refuse later ones."""
        units = math.ceil(units_for(len(request.raw_body) + sent_bytes, duration, *self._capacity.take()))
        try:
            if not bill.has_key:
                (bill.allowance or self._allowances.general).spend(request.address, units, self._now())
        except Exception as error:  # The caller's write has landed, and must not be reported as failed.
            logs.report("Daily units could not be counted", error)
