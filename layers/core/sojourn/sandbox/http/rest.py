"""The routes that make, change and call sandboxes."""

import hashlib
from typing import TYPE_CHECKING

from sojourn.errors import InvalidRequest
from sojourn.sandbox.calls import Call
from sojourn.sandbox.catalog import Catalog
from sojourn.sandbox.create.factory import Factory, Made
from sojourn.sandbox.create.idempotency import Attempt, Receipts, check_secret
from sojourn.sandbox.create.request import Blueprint, NewSandbox, Short, copy_of, draw_up
from sojourn.sandbox.credentials import Access, Right, Secrets
from sojourn.sandbox.faults import Faults
from sojourn.sandbox.http import views
from sojourn.sandbox.http.client_configs import client_configs
from sojourn.sandbox.http.mcp import mcp_url
from sojourn.sandbox.http.twin_api import api_url
from sojourn.sandbox.limits.meter import Meter
from sojourn.sandbox.limits.per_sandbox import Limits
from sojourn.sandbox.limits.rate import network_of
from sojourn.sandbox.model import FILES, OPERATIONS
from sojourn.sandbox.service import SandboxService
from sojourn.validation import Input
from sojourn.web.api_keys import ApiKeys
from sojourn.web.http import Request, Response, read_as
from sojourn.web.router import route

if TYPE_CHECKING:
    from sojourn.web import shapes


class Clone(Input):
    label: Short | None = None


class Reset(Input):
    label: Short | None = None
    faults: Faults | None = None


class SandboxApi:
    def __init__(
        self,
        sandboxes: SandboxService,
        factory: Factory,
        catalog: Catalog,
        receipts: Receipts,
        meter: Meter,
        limits: Limits,
        api_keys: ApiKeys,
    ) -> None:
        self._sandboxes = sandboxes
        self._factory = factory
        self._catalog = catalog
        self._receipts = receipts
        self._meter = meter
        self._limits = limits
        self._api_keys = api_keys

    @route("GET", "/v1/scenarios")
    def scenarios(self, request: Request) -> Response:
        self._meter.admit_visitor(request.address, has_key=self._api_keys.find(request.bearer) is not None)
        found = {name: self._catalog.get(name) for name in self._catalog.ids}
        listing: list[shapes.ScenarioSummary] = [
            {
                "id": name,
                "description": scenario.description,
                "tools": list(scenario.tools),
                "tasks": list(scenario.tasks),
            }
            for name, scenario in found.items()
        ]
        answer: shapes.Scenarios = {"scenarios": listing, "needs_api_key": self._api_keys.are_needed}
        return Response.json(answer)

    @route("POST", "/v1/sandboxes")
    def create(self, request: Request) -> Response:
        api_key = self._api_keys.admit(request.bearer)
        self._meter.admit_visitor(request.address, has_key=api_key is not None)
        if attempt := _attempt(request, scope=api_key or network_of(request.address)):
            check_secret(attempt.key)
        made = self._factory.make(lambda: self._draw_up(request), request.address, api_key, attempt)
        return _created(request, made)

    @route("POST", "/v1/sandboxes/{id}/clone")
    def clone(self, request: Request, id: str) -> Response:
        access = Access(id, request.bearer)
        self._meter.admit_clone(request.address, access)
        original, label = self._sandboxes.open(access, Right.MANAGE), request.body_as(Clone).label
        api_key = self._api_keys.admit_clone(original.setup.api_key)
        if original.setup.api_key and not api_key:  # Its key has been withdrawn, so the caps apply after all.
            self._meter.admit_visitor(request.address, has_key=False)
        attempt = _attempt(request, scope=request.bearer + (api_key or ""))
        made = self._factory.make(lambda: copy_of(original, label, self._limits), request.address, api_key, attempt)
        return _created(request, made)

    @route("DELETE", "/v1/sandboxes/{id}")
    def delete(self, request: Request, id: str) -> Response:
        access = Access(id, request.bearer)
        self._meter.admit_read(request.address, access)
        attempt = _attempt(request, scope=request.bearer)
        if not (attempt and self._receipts.find(attempt)):
            self._sandboxes.delete(access)
            if attempt:
                self._receipts.file(attempt, "deleted")
        return Response(204)

    @route("POST", "/v1/sandboxes/{id}/reset")
    def reset(self, request: Request, id: str) -> Response:
        access = Access(id, request.bearer)
        self._meter.admit_upkeep(request.address, access)
        body = request.body_as(Reset)
        run = self._sandboxes.reset(access, body.label, body.faults, request.idempotency_key)
        url = mcp_url(request.base_url, id, Secrets(request.bearer).for_run(run))
        answer: shapes.NewRun = {"run": run, "run_mcp_url": url}
        return Response.json(answer)

    @route("GET", "/v1/sandboxes/{id}/tools")
    def tools(self, request: Request, id: str) -> Response:
        access = Access(id, request.bearer)
        self._meter.admit_upkeep(request.address, access)
        tools = self._sandboxes.tools(self._sandboxes.open(access, Right.CALL))
        answer: shapes.Tools = {"tools": [tool.definition for tool in tools.values()]}
        return Response.json(answer)

    @route("POST", "/v1/sandboxes/{id}/tools/{name}")
    def call(self, request: Request, id: str, name: str) -> Response:
        access = Access(id, request.bearer)
        self._meter.admit_call(request.address, access)
        arguments = request.json()
        if not isinstance(arguments, dict):
            raise InvalidRequest("The body is not a JSON object.", "Send the tool's arguments as one object.")
        return Response.json(self._sandboxes.call(access, Call(name, arguments), request.idempotency_key))

    def _draw_up(self, request: Request) -> Blueprint:
        if request.media_type != "multipart/form-data":
            return draw_up(request.body_as(NewSandbox), self._catalog, self._limits)
        from sojourn.web.forms import parts_of

        parts = parts_of(request)
        files = [file for name, file in parts if name == "file" and file.name]
        options = [file.content for name, file in parts if name == "options"]
        if not files or len(options) > 1 or len(files) + len(options) < len(parts):
            raise InvalidRequest(
                "The form must have a part `file`, with a file name, for each file, and at most one part `options`.",
                'Send it as `curl -F file=@orders.csv -F \'options={"label": "test"}\'` does.',
            )
        return draw_up(read_as(NewSandbox, b"".join(options), "`options`"), self._catalog, self._limits, files)


def _attempt(request: Request, scope: str) -> Attempt | None:
    if not (key := request.idempotency_key):
        return None
    body = request.body
    if request.media_type == "multipart/form-data":  # A retry draws a new boundary.
        body = body.replace(request.headers["content-type"].rpartition("boundary=")[2].strip('"').encode(), b"")
    return Attempt(key, scope, f"{request.method} {request.path} {hashlib.sha256(body).hexdigest()}")


def _created(request: Request, made: Made) -> Response:
    sandbox, secrets = made
    sandbox_id, base = sandbox.session.id, request.base_url
    url = mcp_url(base, sandbox_id, secrets.tools)
    answer: shapes.Created = {
        **sandbox.status(),  # type: ignore[typeddict-item]  # mypy wants the optional members here too.
        "token": secrets.owner,
        "tools_token": secrets.tools,
        "mcp_url": url,
        "run_mcp_url": mcp_url(base, sandbox_id, secrets.for_run(sandbox.totals.run)),
        "viewer_url": f"{base}/view/{sandbox_id}#{secrets.viewer}",
        "config": client_configs(sandbox_id, url),
        "collections": views.collections(sandbox.data()),
        "files": sandbox.part(FILES) or [],
    }
    if operations := sandbox.part(OPERATIONS):
        answer["operations"] = operations
        if any(operation["method"] for operation in operations):
            answer["api_url"] = api_url(base, sandbox_id, secrets.tools)
    response = Response.json(answer, 201)
    response.headers["location"] = f"{base}/v1/sandboxes/{sandbox_id}"
    return response
