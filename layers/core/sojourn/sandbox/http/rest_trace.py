"""The routes that read a sandbox: its trace, its data, and verdicts on its runs."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from sojourn.jsontext import Json
from sojourn.paging import PageSize, Seq, TracePage
from sojourn.sandbox import credentials
from sojourn.sandbox.credentials import Access, Right
from sojourn.sandbox.data.search import Search
from sojourn.sandbox.http import views
from sojourn.sandbox.limits.meter import Meter
from sojourn.sandbox.model import SandboxSession
from sojourn.sandbox.service import SandboxService
from sojourn.validation import Input
from sojourn.web.http import Request, Response
from sojourn.web.router import route

if TYPE_CHECKING:
    from sojourn.web import shapes

Run = Annotated[int, Field(ge=1)]


class OfRun(Input):
    run: Run | None = None


class Paged(Input):
    after: str | None = None
    limit: PageSize = 200


class TraceQuery(OfRun, TracePage):
    pass


class ExportQuery(OfRun):
    after: Seq | None = None


class Moment(OfRun):
    seq: Seq | None = None


class RecordsQuery(Moment, Paged):
    text: Annotated[str, Field(max_length=200)] = ""
    sort: Annotated[str, Field(max_length=300)] = ""
    offset: Seq = 0


class DiffQuery(OfRun, Paged):
    pass


class CompareQuery(Paged):
    a: Run
    b: Run


class Checks(OfRun):
    checks: Annotated[list[Json], Field(min_length=1, max_length=50)]


class EvidenceApi:
    def __init__(self, sandboxes: SandboxService, meter: Meter) -> None:
        self._sandboxes = sandboxes
        self._meter = meter

    @route("GET", "/v1/sandboxes/{id}")
    def status(self, request: Request, id: str) -> Response:
        sandbox = self._open(request, id)
        is_owner = credentials.grants(sandbox.setup.token_hashes, request.bearer, Right.MANAGE)
        answer: shapes.SandboxStatus = {**sandbox.status(), "is_owner": is_owner}
        return Response.json(answer)

    @route("GET", "/v1/sandboxes/{id}/trace")
    def trace(self, request: Request, id: str) -> Response:
        sandbox, query = self._open(request, id), request.query_as(TraceQuery)
        return Response.json(views.trace(sandbox, query.run, query.after, query.limit))

    @route("GET", "/v1/sandboxes/{id}/trace.jsonl")
    def export(self, request: Request, id: str) -> Response:
        sandbox, query = self._open(request, id), request.query_as(ExportQuery)
        lines, after = views.export(sandbox, query.run, query.after)
        headers = {"content-type": "application/x-ndjson"}
        if after:
            headers["link"] = f'<trace.jsonl?after={after}{f"&run={query.run}" if query.run else ""}>; rel="next"'
        return Response(200, lines, headers)

    @route("GET", "/v1/sandboxes/{id}/data")
    def collections(self, request: Request, id: str) -> Response:
        sandbox, query = self._open(request, id), request.query_as(Moment)
        answer: shapes.Collections = {"collections": views.collections(views.data_at(sandbox, query.run, query.seq))}
        return Response.json(answer)

    @route("GET", "/v1/sandboxes/{id}/data/{collection}")
    def records(self, request: Request, id: str, collection: str) -> Response:
        sandbox, query = self._open(request, id), request.query_as(RecordsQuery)
        data = views.data_at(sandbox, query.run, query.seq)
        if query.text or query.sort or query.offset:
            search = Search(collection, text=query.text, sort=[query.sort] if query.sort else [])
            return Response.json(views.found_records(data, search, query.offset, query.after, query.limit))
        return Response.json(views.records(data, collection, query.after, query.limit))

    @route("GET", "/v1/sandboxes/{id}/diff")
    def diff(self, request: Request, id: str) -> Response:
        sandbox, query = self._open(request, id), request.query_as(DiffQuery)
        return Response.json(views.diff(sandbox, query.run or sandbox.totals.run, query.after, query.limit))

    @route("GET", "/v1/sandboxes/{id}/compare")
    def compare(self, request: Request, id: str) -> Response:
        sandbox, query = self._open(request, id), request.query_as(CompareQuery)
        return Response.json(views.compare(sandbox, query.a, query.b, query.after, query.limit))

    @route("POST", "/v1/sandboxes/{id}/checks")
    def checks(self, request: Request, id: str) -> Response:
        sandbox, body = self._open(request, id), request.body_as(Checks)
        return Response.json(self._sandboxes.grade(sandbox, body.run or sandbox.totals.run, body.checks))

    @route("GET", "/v1/sandboxes/{id}/refusal")
    def refusal(self, request: Request, id: str) -> Response:
        sandbox, query = self._open(request, id), request.query_as(OfRun)
        sandbox.span(run := query.run or sandbox.totals.run)  # Refuses a run that it does not have.
        access = credentials.run_access(id, sandbox.setup.token_hashes, run)
        answer: shapes.RunRefusal = {"refusal": self._meter.refused_runs.find(access)}
        return Response.json(answer)

    @route("GET", "/v1/sandboxes/{id}/tasks")
    def tasks(self, request: Request, id: str) -> Response:
        answer: shapes.Tasks = {"tasks": self._sandboxes.tasks(self._open(request, id))}
        return Response.json(answer)

    def _open(self, request: Request, sandbox_id: str) -> SandboxSession:
        access = Access(sandbox_id, request.bearer)
        self._meter.admit_read(request.address, access)
        return self._sandboxes.open(access, Right.READ)
