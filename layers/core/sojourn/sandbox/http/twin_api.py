"""A sandbox's tools on the paths of the API that they stand for: a third way to make the same traced call.

These answers come from the origin that holds owners' tokens. So they are JSON or plain text, with a status from 200 to
299 or an error's, and no header that a caller's document has chosen.
"""

from sojourn.sandbox.credentials import Access
from sojourn.sandbox.limits.meter import Meter
from sojourn.sandbox.service import SandboxService
from sojourn.web.http import Request, Response
from sojourn.web.router import ANY, route


def api_url(base_url: str, sandbox_id: str, token: str) -> str:
    return f"{base_url}/api/{sandbox_id}/{token}"


class TwinApi:
    def __init__(self, sandboxes: SandboxService, meter: Meter) -> None:
        self._sandboxes = sandboxes
        self._meter = meter

    @route(ANY, "/api/{id}/{token}{path+}")
    def answer(self, request: Request, id: str, token: str, path: str) -> Response:
        from sojourn.sandbox.http.twin_exchange import TwinExchange  # It brings the declared tools along.

        access = Access(id, token)
        self._meter.admit_call(request.address, access)
        exchange = TwinExchange(request, path)
        entry = self._sandboxes.call_chosen(access, exchange.choose_call, request.idempotency_key, replay_faults=False)
        return exchange.response(entry, api_url(request.base_url, id, token))
