"""Twins, through the API's own paths, MCP and the command."""

import json
from functools import partial
from pathlib import Path

import httpx2
import mcp
import yaml
from anyio.from_thread import start_blocking_portal

from benchmarks import inputs
from benchmarks.wide.gauges import Gauge, Rows, Size, sojourn
from sojourn_client import Client, Sandbox


def through_its_paths(gauge: Gauge, twin: Sandbox, path: str) -> Rows:
    with httpx2.Client(base_url=twin.api_url, trust_env=False) as http:
        key = http.post(path, json={"name": "first"}).json()["id"]
        yield "twin over HTTP: get", gauge(lambda: http.get(f"{path}/{key}").raise_for_status(), 9)
        yield "twin over HTTP: create", gauge(lambda: http.post(path, json={"name": "new"}).raise_for_status(), 9)
        yield "twin over HTTP: list", gauge(lambda: http.get(path).raise_for_status(), 9)


def through_mcp(gauge: Gauge, twin: Sandbox, tool: str) -> Rows:
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(mcp.Client(twin.mcp_url)) as client:

        def call() -> None:
            assert not portal.call(client.call_tool, tool, {"name": "new"}).is_error

        yield (
            "twin over MCP: list the tools",
            gauge(lambda: portal.call(partial(client.list_tools, cache_mode="bypass"))),
        )
        yield "twin over MCP: create", gauge(call, 9)


def measure(gauge: Gauge, size: Size, folder: Path) -> Rows:
    document = inputs.api_document(size.operations // 5, seed=size.operations)
    (folder / "api.yaml").write_text(yaml.safe_dump(json.loads(json.dumps(document))))
    path = list(document["paths"])[-2]
    with gauge.serve(folder) as server, Client(server.url) as client:
        yield "twin: from OpenAPI", gauge(lambda: client.create_sandbox(openapi=document), 3)
        twin = client.create_sandbox(openapi=document)
        assert {operation["mode"] for operation in twin.created["operations"]} == {"stateful"}
        tools = twin.tools()
        yield "twin: from a tool list", gauge(lambda: client.create_sandbox(mcp_tools=tools), 3)
        new = ["sandbox", "new", "api.yaml", "--url", server.url]
        yield "command: a twin from YAML", gauge(lambda: sojourn(folder, *new), 3)
        yield "command: print a twin", gauge.elsewhere(lambda: sojourn(folder, "twin", "api.yaml"), 3)
        yield from through_its_paths(gauge, twin, path)
        yield from through_mcp(gauge, twin, document["paths"][path]["post"]["operationId"])
