"""The whole stack in the test's own thread: requests go through the gateway, and the test turns the pumps."""

import io
import json
import os
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import quote, urlsplit

import yaml
from werkzeug.test import Client

from sojourn_local.resources import emulated_stack
from sojourn_local.serve import EXAMPLE_CONFIG
from sojourn_local.template import Template

START = datetime(2031, 3, 1, 12, tzinfo=UTC)
TOKEN = "the-pipe-token"
TEMPLATE = Template()

MINUTE, HOUR, DAY = 60, 3600, 86400
INSTANT = 0.001

NOTES = {"notes": [{"id": 1, "text": "one", "done": False}, {"id": 2, "text": "two", "done": True}]}


def at(seconds):
    return (START + timedelta(seconds=seconds)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def refusal(response):
    """The status and code of a problem document, which must also name a way out."""
    assert response.content_type == "application/problem+json", response.text
    assert response.json["detail"]
    assert response.json["remedy"]
    return response.status_code, response.json["code"]


class App:
    def __init__(self, endpoint, clock, folder):
        defaults = {"SOJOURN_MODEL": "offline", "SOJOURN_DEMO_TOKEN": TOKEN}
        os.environ["SOJOURN_CONFIG_DIR"] = str(EXAMPLE_CONFIG)
        self.stack = emulated_stack(TEMPLATE, endpoint, uuid.uuid4().hex[:12], defaults)
        self.folder = folder
        self._clock = clock
        self._client = Client(self.stack.gateway)

    def close(self):
        self.stack.resources.dynamodb.delete_table(TableName=self.stack.resources.table)

    def configure(self, **settings):
        os.environ.update({f"SOJOURN_{name.upper()}": str(value) for name, value in settings.items()})
        self.cold_start()

    def install(self, agents, pipes=None):
        """A config folder of these agents, by id. The first is the default."""
        folder = self.folder / uuid.uuid4().hex
        for agent_id, spec in agents.items():
            (folder / "agents" / agent_id).mkdir(parents=True)
            (folder / "agents" / agent_id / "agent.md").write_text(f"You are {agent_id}.")
            (folder / "agents" / agent_id / "agent.yaml").write_text(
                yaml.dump({"id": agent_id, "name": agent_id, **spec})
            )
        usual = {"id": "demo", "default_agent": next(iter(agents)), "token": "env:SOJOURN_DEMO_TOKEN"}
        (folder / "pipes.yaml").write_text(yaml.dump({"pipes": [usual | pipe for pipe in pipes or [{}]]}))
        self.configure(config_dir=folder)

    def cold_start(self):
        self.stack.functions.clear()

    @contextmanager
    def elsewhere(self):
        """Requests in this block go to new instances; afterwards the earlier ones, now behind, are back."""
        earlier, self.stack.functions = self.stack.functions, {}
        yield
        self.stack.functions = earlier

    def go_to(self, seconds):
        self._clock.move_to(START + timedelta(seconds=seconds))

    def wait(self, seconds):
        self._clock.shift(timedelta(seconds=seconds))

    def sweep(self):
        self.stack.run_scheduled("Sweeper")
        self.stack.drain_streams()

    def work(self):
        [queue] = self.stack.queues
        while records := queue.receive():
            queue.deliver(records)

    def items(self):
        pages = self.stack.resources.dynamodb.get_paginator("scan").paginate(TableName=self.stack.resources.table)
        return [item for page in pages for item in page["Items"]]

    def session_items(self):
        return [item for item in self.items() if not item["pk"]["S"].startswith("count#")]

    @contextmanager
    def aws_calls(self, function="SandboxApi"):
        """The (operation, parameters) of every AWS request that the function makes in this block."""
        calls = []
        with self.on_aws(
            "before-parameter-build", lambda model, params, **_: calls.append((model.name, params)), function
        ):
            yield calls

    @contextmanager
    def on_aws(self, event, listener, function="SandboxApi"):
        clients = self.stack.function(function).clients
        assert clients
        for client in clients:
            client.meta.events.register(event, listener)
        try:
            yield
        finally:
            for client in clients:
                client.meta.events.unregister(event, listener)

    def request(self, method, path, body=None, *, token=None, address="192.0.2.1", headers=None, **options):
        headers = dict(headers or {}) | ({"authorization": f"Bearer {token}"} if token else {})
        if body is not None:
            options |= {"data": body if isinstance(body, str | bytes) else json.dumps(body)}
            options.setdefault("content_type", "application/json")
        return self._client.open(path, method=method, headers=headers, environ_base={"REMOTE_ADDR": address}, **options)

    def create(self, body=None, **options):
        return self.request("POST", "/v1/sandboxes", body, **options)

    def sandbox(self, data=NOTES, **body):
        return Sandbox(self, self.create(body | ({"data": data} if data else {})))

    def upload(self, files, headers=None, **options):
        form = {"file": [(io.BytesIO(c.encode() if isinstance(c, str) else c), name) for name, c in files.items()]}
        return self.create(data=form | ({"options": json.dumps(options)} if options else {}), headers=headers)

    def shop(self, seed=1, **body):
        return self.sandbox(None, seed=seed, **body)

    def chat(self, method, path, body=None, pipe="demo", token=TOKEN, **options):
        return self.request(method, f"/v1/pipes/{pipe}{path}", body, token=token, **options)

    def post(self, text, sender="ann", pipe="demo", **metadata):
        response = self.chat("POST", "/messages", {"sender_ref": sender, "text": text, "metadata": metadata}, pipe)
        assert response.status_code in (200, 202), response.text
        return response.json["id"]

    def reply(self, message_id, pipe="demo"):
        return self.chat("GET", f"/messages/{message_id}", pipe=pipe).json

    def say(self, text, sender="ann", pipe="demo", **metadata):
        message_id = self.post(text, sender, pipe, **metadata)
        self.work()
        return self.reply(message_id, pipe)

    def states(self, sender="ann"):
        return {s["agent"]: s["state"] for s in self.chat("GET", f"/sessions?sender_ref={sender}").json["sessions"]}

    def chat_trace(self, reply):
        return pages(lambda query: self.chat("GET", f"/sessions/{reply['session_id']}/trace?{query}"), "entries")


class Sandbox:
    def __init__(self, app, response):
        assert response.status_code == 201, response.text
        self.app, self.made = app, response.json
        self.id, self.token = self.made["id"], self.made["token"]

    def request(self, method, path="", body=None, **options):
        return self.app.request(method, f"/v1/sandboxes/{self.id}{path}", body, **{"token": self.token} | options)

    def get(self, path=""):
        response = self.request("GET", path)
        assert response.status_code == 200, response.text
        return response.json

    def try_call(self, tool="list_collections", /, **arguments):
        return self.request("POST", f"/tools/{tool}", arguments)

    def call(self, tool="list_collections", /, **arguments):
        outcome = self.try_call(tool, **arguments).json
        assert outcome.get("ok"), outcome
        return outcome["result"]

    def error(self, tool, /, **arguments):
        outcome = self.try_call(tool, **arguments).json
        assert outcome.get("ok") is False, outcome
        return f"{outcome['error']['code']}: {outcome['error']['message']}"

    def reset(self, **body):
        response = self.request("POST", "/reset", body)
        assert response.status_code == 200, response.text
        return response.json

    def trace(self, query=""):
        return pages(lambda after: self.request("GET", f"/trace?{query}&{after}"), "entries")

    def records(self, collection="notes", query=""):
        rows = pages(lambda after: self.request("GET", f"/data/{quote(collection)}?{query}&{after}"), "records")
        return {row["id"]: row["record"] for row in rows}

    def data(self, query=""):
        return {name: self.records(name, query) for name in self.made["collections"]}

    def grade(self, *checks, **body):
        response = self.request("POST", "/checks", {"checks": checks, **body})
        assert response.status_code == 200, response.text
        return response.json

    def mcp(self, body, url=None, **options):
        return self.app.request("POST", urlsplit(url or self.made["mcp_url"]).path, body, **options)

    def rpc(self, method, params=None, **options):
        response = self.mcp({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, **options)
        assert response.status_code == 200, response.text
        return response.json

    def mcp_call(self, tool="list_collections", arguments=None, **options):
        return self.rpc("tools/call", {"name": tool, "arguments": arguments}, **options)["result"]


def pages(fetch, member):
    found, after = [], ""
    while True:
        response = fetch(after)
        assert response.status_code == 200, response.text
        found += response.json[member]
        if response.json["next"] is None:
            return found
        after = f"after={response.json['next']}"
