"""A state folder as a release left it: `python -m tests.format.state_folder RELEASE/.venv/bin/sojourn NAME.json.gz`.

The release itself runs, and is used over HTTP only. The fixture holds the folder's files, and what the API said.
"""

import gzip
import json
import sys
import tempfile
import threading
import time
from pathlib import Path

import yaml

from tests.format.recording import FOLDER, NEW_NOTE, OWN_TOOL
from tests.support.app import NOTES
from tests.support.model_server import ModelServer, delegate, use
from tests.support.server import Server, bearer

KEYED = {"idempotency-key": "a-key-that-is-long-enough-to-be-secret"}
SENDERS = ["ann", "delegating", "summarised", "asked", "waiting"]


def write_config(folder, model):
    agents = {
        "main": model.choice(),
        "writer": model.choice(),
        "brief": model.choice(context_tokens=500),
        "clerk": model.choice() | {"mcp_servers": [{"sandbox": "shop", "ask": "search_products"}]},
    }
    for name, spec in agents.items():
        (folder / "agents" / name).mkdir(parents=True)
        (folder / "agents" / name / "agent.md").write_text(f"You are {name}.")
        (folder / "agents" / name / "agent.yaml").write_text(yaml.dump({"id": name, "name": name, **spec}))
    pipe = {"id": "demo", "default_agent": "main", "token": "env:SOJOURN_DEMO_TOKEN"}
    (folder / "pipes.yaml").write_text(yaml.dump({"pipes": [pipe]}))
    return folder


def record(command, folder):
    state = folder / "state"
    state.mkdir()
    with (
        ModelServer() as model,
        Server(state, "--config", write_config(folder / "config", model), command=[command]) as server,
    ):
        sandboxes, replies = _sandboxes(server), _conversations(server, model)
        reads = [
            (f"/v1/sandboxes/{made['id']}{path}", made["token"])
            for made in sandboxes.values()
            for path in ["", "/trace", "/diff", "/data", f"/data/{next(iter(made['collections']))}?limit=3"]
        ]
        paths = [f"messages/{reply['id']}" for reply in replies]
        paths += sorted({f"sessions/{reply['session_id']}/trace" for reply in replies})
        reads += [(f"/v1/pipes/demo/{path}", server.token) for path in paths]
        answers = [[path, token, server.http.get(path, headers=bearer(token)).json()] for path, token in reads]
        queued = _left_in_the_queue(server, model)
    files = sorted(path for path in state.rglob("*") if path.is_file())
    return {
        "stopped_at": time.time(),
        "files": {str(path.relative_to(state)): path.read_text() for path in files},
        "sandboxes": {kind: {"id": made["id"], "token": made["token"]} for kind, made in sandboxes.items()},
        "answers": answers,
        "queued": queued,
    }


def _sandboxes(server):
    def call(kind, tool, headers=(), **arguments):
        url, token = f"/v1/sandboxes/{made[kind]['id']}/tools/{tool}", made[kind]["token"]
        assert server.http.post(url, json=arguments, headers=bearer(token) | dict(headers)).json()["ok"]

    made = {
        "data": server.http.post("/v1/sandboxes", json={"data": NOTES}, headers=KEYED).json(),
        "upload": server.http.post("/v1/sandboxes", files={"file": ("notes.csv", "text,price\none,1.5\n")}).json(),
        "declared": server.create(
            data=NOTES, tools=[OWN_TOOL], faults=[{"tool": "get_note", "on_call": 2, "error": "Down."}]
        ),
        "deleted": server.create(data=NOTES),
    }
    call("data", "delete_record", collection="notes", id=1)
    server.owner(made["data"], "POST", "/reset", json={"label": "second"})
    call("data", "create_record", KEYED, **NEW_NOTE)
    call("declared", "get_note", id=1)
    made["clone"] = server.owner(made["upload"], "POST", "/clone").json()
    server.owner(made["deleted"], "DELETE")
    return made


def _conversations(server, model):
    replies = [server.say("My name is Ann."), server.say("I live in Oslo.")]
    model.play(delegate("writer"))
    replies.append(server.say("Write a toast.", "delegating"))
    model.play("fine", "They said many words.", "fine again")
    replies += [server.say("@brief " + "word " * 200, "summarised") for _ in range(2)]
    assert "summary" in replies[-1]["notice"]
    model.play(use("search_products", query="tent"))
    replies.append(server.say("@clerk find a tent", "asked"))
    assert "wants to run" in replies[-1]["text"]
    return replies


def _left_in_the_queue(server, model):
    """One message whose turn the stop interrupts, and one that waits behind it."""
    asked, stopped = threading.Event(), threading.Event()
    model.script = lambda _: asked.set() or (stopped.wait(60) and "too late")
    queued = [server.say(text, "waiting", wait=0)["id"] for text in ("Are you there?", "Hello?")]
    assert asked.wait(30)
    server.stop()
    stopped.set()
    return queued


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, (FOLDER / sys.argv[2]).open("xb") as fixture:
        fixture.write(gzip.compress(json.dumps(record(sys.argv[1], Path(scratch)), indent=1).encode(), mtime=0))
