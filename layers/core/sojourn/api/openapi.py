"""The OpenAPI document. Paths come from the endpoints, and schemas from the models that they validate with."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pydantic import BaseModel, TypeAdapter

from sojourn import __version__
from sojourn.chat.inbound import rest as chat
from sojourn.chat.inbound.rest import ChatApi
from sojourn.jsontext import JsonObject
from sojourn.paging import TracePage
from sojourn.sandbox.create.request import NewSandbox
from sojourn.sandbox.http import rest_trace as reads
from sojourn.sandbox.http.rest import Clone, Reset, SandboxApi
from sojourn.sandbox.http.rest_trace import EvidenceApi
from sojourn.sandbox.tools.arguments import plain
from sojourn.web import shapes
from sojourn.web.http import MAX_IDEMPOTENCY_KEY
from sojourn.web.pages import Pages
from sojourn.web.router import Endpoint

_PROBLEM = "application/problem+json"
_UPLOAD = {
    "type": "object",
    "required": ["file"],
    "properties": {
        "file": {"type": "array", "items": {"type": "string", "contentMediaType": "application/octet-stream"}},
        "options": {"type": "string", "description": "The request's other members, as JSON."},
    },
}


@dataclass(frozen=True)
class Operation:
    summary: str
    answers: dict[int, Any]
    """By status: a shape, a media type, or None for no body."""
    query: type[BaseModel] | None = None
    body: Any = None
    is_open: bool = field(default=False, kw_only=True)


_MESSAGE = {200: shapes.Reply, 202: shapes.Queued}

OPERATIONS: dict[Endpoint, Operation] = {
    Pages.health: Operation("Whether the service is up", {200: shapes.Health}, is_open=True),
    SandboxApi.scenarios: Operation("List the scenarios", {200: shapes.Scenarios}, is_open=True),
    SandboxApi.create: Operation("Make a sandbox", {201: shapes.Created}, body=NewSandbox, is_open=True),
    EvidenceApi.status: Operation("A sandbox's state, limits and usage", {200: shapes.SandboxStatus}),
    SandboxApi.delete: Operation("Delete a sandbox that has had no tool call", {204: None}),
    SandboxApi.clone: Operation("Make a sandbox with the same start", {201: shapes.Created}, body=Clone),
    SandboxApi.reset: Operation("Start a new run on the starting data", {200: shapes.NewRun}, body=Reset),
    SandboxApi.tools: Operation("List the tools", {200: shapes.Tools}),
    SandboxApi.call: Operation("Call a tool; the body is its arguments", {200: shapes.Outcome}, body=JsonObject),
    EvidenceApi.trace: Operation("Read the trace", {200: shapes.Trace}, reads.TraceQuery),
    EvidenceApi.export: Operation("Export the trace", {200: "application/x-ndjson"}, reads.ExportQuery),
    EvidenceApi.collections: Operation("List the collections", {200: shapes.Collections}, reads.Moment),
    EvidenceApi.records: Operation("Read a collection", {200: shapes.RecordPage}, reads.RecordsQuery),
    EvidenceApi.diff: Operation("What a run changed", {200: shapes.Diff}, reads.DiffQuery),
    EvidenceApi.compare: Operation("Compare two runs", {200: shapes.RunComparison}, reads.CompareQuery),
    EvidenceApi.checks: Operation("Judge a run", {200: shapes.RunVerdict}, body=reads.Checks),
    EvidenceApi.refusal: Operation("Whether a cap refused a run's agent", {200: shapes.RunRefusal}, reads.OfRun),
    EvidenceApi.tasks: Operation("The scenario's tasks, for this sandbox", {200: shapes.Tasks}),
    ChatApi.send: Operation("Send a message", _MESSAGE, chat.Wait, chat.NewMessage),
    ChatApi.message: Operation("What became of a message", _MESSAGE, chat.Wait),
    ChatApi.transcript: Operation("Read a conversation", {200: shapes.Transcript}, chat.TranscriptQuery),
    ChatApi.agents: Operation("The agents that a sender can reach", {200: shapes.Agents}, chat.AgentsQuery),
    ChatApi.sessions: Operation("A conversation's latest sessions", {200: shapes.ChatSessions}, chat.SessionsQuery),
    ChatApi.trace: Operation("Read a chat session's trace", {200: shapes.ChatTrace}, TracePage),
}


@cache
def document() -> JsonObject:
    schemas: JsonObject = {}

    def schema_of(shape: Any) -> JsonObject:
        schema = TypeAdapter(shape).json_schema(ref_template="#/components/schemas/{model}")
        schemas.update(schema.pop("$defs", {}))
        if "title" not in schema:
            return schema
        schemas[schema["title"]] = schema
        return {"$ref": f"#/components/schemas/{schema['title']}"}

    def answer(shape: Any, media_type: str = "application/json") -> JsonObject:
        if shape is None or isinstance(shape, str):
            return {"description": "Done.", "content": {shape: {}} if shape else {}}
        return {"description": shape.__name__, "content": {media_type: {"schema": schema_of(shape)}}}

    paths: JsonObject = {}
    for endpoint, operation in OPERATIONS.items():
        method, path = vars(endpoint)["route"]
        group = "chat" if "/pipes/" in path else "sandboxes"
        described = paths.setdefault(path, {})[method.lower()] = {
            "operationId": f"{group}_{endpoint.__name__}",
            "tags": [group],
            "summary": operation.summary,
            "parameters": _parameters(method, path, operation),
            "security": [{}, {"token": []}] if operation.is_open else [{"token": []}],
            "responses": {str(status): answer(shape) for status, shape in operation.answers.items()}
            | {errors: answer(shapes.Problem, _PROBLEM) for errors in ("4XX", "5XX")},
        }
        if operation.body:
            content = {"application/json": {"schema": schema_of(operation.body)}}
            content |= {"multipart/form-data": {"schema": _UPLOAD}} if operation.body is NewSandbox else {}
            described["requestBody"] = {
                "content": content,
                "required": operation.body in (reads.Checks, chat.NewMessage),
            }

    token = {
        "type": "http",
        "scheme": "bearer",
        "description": "A sandbox's token, a pipe's, or on a create an API key.",
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Sojourn", "version": __version__},
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": token}},
    }


def _parameters(method: str, path: str, operation: Operation) -> list[JsonObject]:
    text: JsonObject = {"type": "string"}
    found = [{"name": name, "in": "path", "required": True, "schema": text} for name in re.findall(r"\{(\w+)\}", path)]
    if operation.query:
        query = plain(operation.query.model_json_schema())
        for name, schema in query["properties"].items():
            found.append({"name": name, "in": "query", "required": name in query.get("required", ()), "schema": schema})
    if method != "GET":
        found.append({"name": "Idempotency-Key", "in": "header", "schema": text | {"maxLength": MAX_IDEMPOTENCY_KEY}})
    return found
