"""Sandboxes made from data."""

import csv
import io
import json
import os
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import httpx2
import mcp
import xlsxwriter
from anyio.from_thread import start_blocking_portal
from werkzeug.test import Client as Caller

from benchmarks import inputs
from benchmarks.wide.gauges import Action, Gauge, Rows, Size, Time, sojourn
from sojourn.sessions.store import header_key
from sojourn_client import Client, Sandbox
from sojourn_local.resources import emulated_stack
from sojourn_local.template import Template
from tests.support import engine
from tests.support.browser import chromium


def worked(client: Client, data: inputs.Data, calls: int) -> Sandbox:
    """Two runs that share the calls, and part at their last."""
    sandbox, keys = client.create_sandbox(data=data), list(data["orders"])[: calls // 2]
    for run, last in enumerate(["found", "lost"]):
        if run:
            sandbox.reset()
        for key in keys:
            status = last if key == keys[-1] else "lost"
            sandbox.call("update_record", collection="orders", id=key, changes={"status": status})
    return sandbox


def through_the_client(gauge: Gauge, client: Client, sandbox: Sandbox, data: inputs.Data, folder: Path) -> Rows:
    flat = [{**order, "address": order["address"]["city"], "items": 2} for order in data["orders"].values()]
    writer = csv.DictWriter(text := io.StringIO(), flat[0], delimiter=";")
    writer.writeheader()
    writer.writerows(flat)
    (folder / "orders.csv").write_text(text.getvalue())
    with xlsxwriter.Workbook(folder / "orders.xlsx") as workbook:
        sheet = workbook.add_worksheet("orders")
        for number, row in enumerate([flat[0].keys(), *(order.values() for order in flat)]):
            sheet.write_row(number, 0, list(row))
    search = {"collection": "orders", "where": {"items.quantity": {"gt": 1}}, "text": "oslo", "sort": "-total"}
    checks = [
        {"changed": "orders", "where": {"status": "lost"}},
        {"called": "update_record"},
        {"no_other_changes": True},
    ]
    yield "client: create from JSON", gauge(lambda: client.create_sandbox(data=data), 3)
    yield "client: upload CSV", gauge(lambda: client.create_sandbox(files=[folder / "orders.csv"]), 3)
    yield "client: upload a workbook", gauge(lambda: client.create_sandbox(files=[folder / "orders.xlsx"]), 3)
    yield "client: clone", gauge(sandbox.clone, 3)
    sandbox.records("orders")  # The sandboxes just made have pushed this one out of the cache.
    yield (
        "client: get a record",
        gauge(lambda: sandbox.call("get_record", collection="orders", id=flat[-1]["order_id"])),
    )
    yield "client: search", gauge(lambda: sandbox.call("search_records", **search))
    yield "client: all records", gauge(lambda: sandbox.records("orders"), 3)
    yield "client: whole trace", gauge(sandbox.trace)
    yield "client: diff", gauge(sandbox.diff)
    yield "client: compare", gauge(lambda: sandbox.compare(1, 2))
    yield "client: checks", gauge(lambda: sandbox.check(checks))


def through_rest(gauge: Gauge, url: str, sandbox: Sandbox, data: inputs.Data) -> Rows:
    owner, last, own = {"authorization": f"Bearer {sandbox.token}"}, list(data["orders"])[-1], f"/{sandbox.id}"
    with httpx2.Client(headers=owner, timeout=60, trust_env=False) as http:

        def ask(method: str, path: str, **request: Any) -> Action:
            return lambda: http.request(method, f"{url}/v1/sandboxes{path}", **request).raise_for_status()

        record, body = {"collection": "orders", "id": last}, json.dumps({"data": data}, separators=(",", ":"))
        yield "REST: get a record", gauge(ask("POST", f"{own}/tools/get_record", json=record))
        yield "REST: search the data", gauge(ask("GET", f"{own}/data/orders", params={"text": last}))
        yield "REST: trace.jsonl", gauge(ask("GET", f"{own}/trace.jsonl"))
        yield "REST: create from JSON", gauge(ask("POST", "", content=body, headers={"authorization": ""}), 3)


def through_mcp(gauge: Gauge, sandbox: Sandbox, data: inputs.Data) -> Rows:
    keys = reversed(data["orders"])
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(mcp.Client(sandbox.mcp_url)) as client:

        def call() -> None:
            assert not portal.call(client.call_tool, "get_record", {"collection": "orders", "id": next(keys)}).is_error

        yield "official MCP client: get a record", gauge(call, 9)


def through_the_command(gauge: Gauge, url: str, sandbox: Sandbox, folder: Path) -> Rows:
    which = ["--id", sandbox.id, "--token", sandbox.token, "--url", url]
    yield "command: trace", gauge(lambda: sojourn(folder, "sandbox", "trace", *which), 3)
    yield "command: diff", gauge(lambda: sojourn(folder, "sandbox", "diff", *which), 3)
    (folder / "checks.json").write_text(json.dumps([{"changed": "orders", "where": {"status": "lost"}}]))
    yield "command: check", gauge(lambda: sojourn(folder, "sandbox", "check", "checks.json", *which), 3)
    search = ["search_records", "collection=orders", "text=oslo"]
    yield "command: call a search", gauge(lambda: sojourn(folder, "sandbox", "call", *search, *which), 3)
    yield "command: new from CSV", gauge(lambda: sojourn(folder, "sandbox", "new", "orders.csv", "--url", url), 3)


def through_the_page(gauge: Gauge, sandbox: Sandbox) -> Rows:
    with chromium() as browser:
        page = browser.new_page()

        def load() -> None:
            page.goto("about:blank")
            page.goto(sandbox.viewer_url)
            page.wait_for_function("() => document.querySelector('.call')")

        yield "page: whole trace shown", gauge(load, 3)


def cleanup(gauge: Gauge, data: inputs.Data, calls: int) -> Rows:
    """In this process, since a server gives no sign of when it is done."""
    # A stack fills in the environment, from which later servers would take the deployed caps.
    with tempfile.TemporaryDirectory() as folder, engine.running(Path(folder)) as endpoint, patch.dict(os.environ):
        stack = emulated_stack(Template(), endpoint, "wide", {"SOJOURN_DAILY_UNITS": "0"})
        caller = Caller(stack.gateway)
        options = {"environ_base": {"REMOTE_ADDR": "127.0.0.1"}}
        made = caller.post("/v1/sandboxes", json={"data": data}, **options).json
        for key in list(data["orders"])[:calls]:
            arguments, headers = {"collection": "orders", "id": key}, {"authorization": f"Bearer {made['token']}"}
            caller.post(f"/v1/sandboxes/{made['id']}/tools/get_record", json=arguments, headers=headers, **options)
        head, handler = header_key(made["id"]), stack.function("Cleanup")
        keys = {name: {"S": value} for name, value in head._asdict().items()}
        removal = {"Records": [{"eventName": "REMOVE", "dynamodb": {"Keys": keys, "SequenceNumber": "1"}}]}
        handler.module.store.remove_header(made["id"])
        yield "cleanup: one sandbox", gauge.here(partial(handler, removal))
        assert not list(handler.module.table.query(head.pk, "a", "z"))


def with_a_key(gauge: Gauge, data: inputs.Data, folder: Path) -> Rows:
    variables = {"SOJOURN_API_KEYS": "env:KEYS", "KEYS": (key := "k" * 48), "SOJOURN_ANONYMOUS": "off"}
    with gauge.serve(folder, **variables) as server, Client(server.url, api_key=key) as client:
        yield "API key: create from JSON", gauge(lambda: client.create_sandbox(data=data), 3)
        sandbox, first = client.create_sandbox(data=data), next(iter(data["orders"]))
        yield "API key: get a record", gauge(lambda: sandbox.call("get_record", collection="orders", id=first))


def measure(gauge: Gauge, size: Size, folder: Path) -> Rows:
    data, started = inputs.orders(size.records, seed=size.records), time.perf_counter()
    with gauge.serve(folder) as server, Client(server.url) as client:
        if isinstance(gauge, Time):
            yield "serve: ready", (time.perf_counter() - started) * 1000
        sandbox = worked(client, data, size.calls)
        yield from through_the_client(gauge, client, sandbox, data, folder)
        yield from through_mcp(gauge, sandbox, data)
        yield from through_the_page(gauge, sandbox)
        yield from through_the_command(gauge, server.url, sandbox, folder)
        sandbox.records("orders")
        yield from through_rest(gauge, server.url, sandbox, data)
        yield "client: reset", gauge(sandbox.reset)
    yield from with_a_key(gauge, data, folder)
    yield from cleanup(gauge, data, size.calls)
