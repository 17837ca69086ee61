"""`sojourn serve` when it is killed, and when its disk is full. `make soak` kills it 200 times more."""

import os
import resource
import signal
import sys
import threading
import time
from pathlib import Path

import pytest

from tests.support.app import NOTES
from tests.support.server import Server, bearer
from tests.support.state import readable_in


def eventually(holds):
    give_up_at = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < give_up_at
        time.sleep(0.05)


def test_after_kill_9_writes_are_there_an_open_turn_resumes_and_the_erased_stays_erased(tmp_path, model):
    asked, released = threading.Event(), threading.Event()
    environment = {"SOJOURN_MODEL": "openai:scripted", "SOJOURN_MODEL_BASE_URL": model.url}
    with Server(tmp_path, environment=environment) as first:
        sandbox = first.create(data=NOTES)
        first.owner(sandbox, "POST", "/tools/delete_record", json={"collection": "notes", "id": 1})
        erased = first.say("a-private-text", "bob")
        assert b"a-private-text" in readable_in(tmp_path)
        first.say("/forget", "bob")
        model.script = lambda _: asked.set() or (released.wait(60) and "at last")
        queued = first.say("hello", wait=0)
        assert asked.wait(30)
        first.process.kill()
    released.set()
    assert b"a-private-text" not in readable_in(tmp_path)

    with Server(tmp_path, environment=environment) as second:
        resumed, gone = (
            second.http.get(f"/v1/pipes/demo/messages/{message['id']}?wait=25", headers=bearer(second.token))
            for message in (queued, erased)
        )
        assert (resumed.json()["text"], gone.status_code) == ("at last", 404)
        assert [row["id"] for row in second.owner(sandbox, "GET", "/data/notes").json()["records"]] == [2]


def test_what_is_past_its_retention_leaves_the_files_unasked(tmp_path):
    with Server(tmp_path, environment={"SOJOURN_SANDBOX_MAX_SECONDS": "1", "SOJOURN_RETENTION_SECONDS": "1"}) as server:
        server.create(data={"notes": [{"id": 1, "text": "a-private-text"}]})
        eventually(lambda: b"a-private-text" not in readable_in(tmp_path))


@pytest.mark.skipif(sys.platform != "linux", reason="It needs prlimit.")
def test_a_full_disk_refuses_writes_fails_the_health_check_and_recovers(tmp_path):
    def limit_files_to(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def add():
        return server.owner(sandbox, "POST", "/tools/create_record", json={"collection": "notes", "record": {}})

    with Server(tmp_path) as server:
        sandbox = server.create(data=NOTES)
        limit_files_to(1024)
        refused = [add(), server.http.post("/v1/sandboxes"), server.http.get("/health")]
        assert [(answer.status_code, answer.json()["code"]) for answer in refused] == [(507, "storage_full")] * 3
        assert server.say("hello")["code"] == "storage_full"
        assert server.owner(sandbox, "GET").json()["calls"] == 0

        limit_files_to(resource.RLIM_INFINITY)
        assert (server.http.get("/health").status_code, add().json()["result"]["id"]) == (200, 3)
        assert server.say("hello")["status"] == "answered"


@pytest.mark.skipif(sys.platform != "linux", reason="It needs /proc.")
def test_sigterm_stops_the_server_whichever_of_its_threads_it_reaches(tmp_path):
    with Server(tmp_path) as server:
        threads = {int(task.name) for task in Path(f"/proc/{server.process.pid}/task").iterdir()}
        os.kill(min(threads - {server.process.pid}), signal.SIGTERM)
        assert server.process.wait(30) == 0
