"""Every feature, through the interface that users call."""

import csv
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from random import Random
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import mcp
import yaml
from anyio.from_thread import start_blocking_portal
from werkzeug.test import Client as Caller

from benchmarks import inputs
from benchmarks.gauges import Gauge, Time
from sojourn_client import Client, Sandbox
from sojourn_local import engine
from sojourn_local.resources import emulated_stack
from sojourn_local.template import ROOT, Template
from tests.support.browser import chromium
from tests.support.channels import Service, Slack, Telegram
from tests.support.model_server import ModelServer
from tests.support.server import Server

Rows = Iterator[tuple[str, float]]

_SOJOURN = str(Path(sys.executable).with_name("sojourn"))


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
    search = {"collection": "orders", "where": {"items.quantity": {"gt": 1}}, "text": "oslo", "sort": "-total"}
    checks = [
        {"changed": "orders", "where": {"status": "lost"}},
        {"called": "update_record"},
        {"no_other_changes": True},
    ]
    yield "client: create from JSON", gauge(lambda: client.create_sandbox(data=data), 3)
    yield "client: upload CSV", gauge(lambda: client.create_sandbox(files=[folder / "orders.csv"]), 3)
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


def through_mcp(gauge: Gauge, sandbox: Sandbox, data: inputs.Data) -> Rows:
    keys = reversed(data["orders"])
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(mcp.Client(sandbox.mcp_url)) as client:

        def call() -> None:
            assert not portal.call(client.call_tool, "get_record", {"collection": "orders", "id": next(keys)}).is_error

        yield "official MCP client: get a record", gauge(call, 9)


def through_the_command(gauge: Gauge, url: str, sandbox: Sandbox, trials: int, folder: Path) -> Rows:
    def run(*words: object) -> None:
        subprocess.run([_SOJOURN, *map(str, words), "--url", url], cwd=folder, check=True, capture_output=True)  # noqa: S603

    which = ["--id", sandbox.id, "--token", sandbox.token]
    yield "CLI: trace", gauge(lambda: run("sandbox", "trace", *which), 3)
    yield "CLI: diff", gauge(lambda: run("sandbox", "diff", *which), 3)
    suite = ROOT / "examples/eval/suite.yaml"
    amount = gauge(lambda: run("eval", suite, "--trials", trials), 1)
    yield "eval: time for each trial, memory for all", amount / (40 * trials) if isinstance(gauge, Time) else amount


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
        store = stack.function("Cleanup").module.store
        yield "cleanup: one sandbox", gauge.here(partial(store.remove_rest, made["id"]))


@contextmanager
def chat_server(gauge: Gauge, folder: Path, model: ModelServer) -> Iterator[tuple[Server, dict[str, Service]]]:
    def poster(pipe: str) -> Any:
        def post(method: str, path: str, body: Any, token: None, headers: dict[str, str]) -> Any:
            content = body if isinstance(body, str) else json.dumps(body)
            return server.http.request(method, f"/v1/pipes/{pipe}{path}", content=content, headers=headers)

        return SimpleNamespace(chat=post)

    with Slack(poster("slack")) as slack, Telegram(poster("telegram")) as telegram:
        services: dict[str, Service] = {"Slack": slack, "Telegram": telegram}
        pipes = [{"id": name, **service.pipe()} for name, service in services.items()]
        pipes.append({"id": "demo", "token": "env:SOJOURN_DEMO_TOKEN"})
        (folder / "agents/main").mkdir(parents=True)
        (folder / "agents/main/agent.yaml").write_text(yaml.dump({"id": "main", "name": "main", **model.choice()}))
        (folder / "pipes.yaml").write_text(yaml.dump({"pipes": [pipe | {"default_agent": "main"} for pipe in pipes]}))
        with gauge.serve(folder, "--config", str(folder)) as server:
            yield server, services


def through_the_channels(gauge: Gauge, words: int, folder: Path) -> Rows:
    random, answered_at = Random(words), []

    def answer(_: object) -> str:
        time.sleep(thinking)
        answered_at.append(time.perf_counter())
        return inputs.markdown(random, words) + "\n\nTHE END"

    def exchange(service: Service) -> None:
        service.posts.clear()
        service.post(inputs.prose(random, words // 4), sender="7")
        give_up_at = time.monotonic() + 30
        while not any("THE END" in text for text in service.texts):
            assert time.monotonic() < give_up_at
            time.sleep(0.001)

    with ModelServer() as model, chat_server(gauge, folder, model) as (server, services):
        model.script, thinking = answer, 0.0
        yield "webhook: message to reply", gauge(lambda: server.say(inputs.prose(random, words // 4))["text"], 7)
        for name, service in services.items():
            yield f"{name}: message to last post", gauge(lambda service=service: exchange(service), 7)
        if not isinstance(gauge, Time):
            return
        waits = []
        for step in range(6):  # Long enough for the caller's polling to have slowed down.
            thinking = 1 + step * 0.015
            server.say("Hello")
            waits.append((time.perf_counter() - answered_at[-1]) * 1000)
        yield "webhook: model's answer to caller, worst", max(waits)


def measure(gauge: Gauge, records: int, calls: int, words: int, trials: int, folder: Path) -> Rows:
    data, started = inputs.orders(records, seed=records), time.perf_counter()
    with gauge.serve(folder) as server, Client(server.url) as client:
        if isinstance(gauge, Time):
            yield "serve: ready", (time.perf_counter() - started) * 1000
        sandbox = worked(client, data, calls)
        yield from through_the_client(gauge, client, sandbox, data, folder)
        yield from through_mcp(gauge, sandbox, data)
        yield from through_the_page(gauge, sandbox)
        yield from through_the_command(gauge, server.url, sandbox, trials, folder)
        yield "client: reset", gauge(sandbox.reset)
    (folder / "chat").mkdir()
    yield from through_the_channels(gauge, words, folder / "chat")
    yield from cleanup(gauge, data, calls)
