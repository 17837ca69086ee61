"""The state folder that the first release left behind. Never edit or record the fixture again."""

import gzip
import json
import os
import sqlite3
import sys
from contextlib import closing, contextmanager
from itertools import count

import httpx2
import pytest
import time_machine

from sojourn.errors import ConfigError
from sojourn_local import state_folder
from sojourn_local.embedded import running
from tests.format.recording import FOLDER, NEW_NOTE, says_as_much
from tests.format.state_folder import KEYED, SENDERS, write_config
from tests.support.app import NOTES
from tests.support.server import bearer
from tests.support.state import contents, readable_in

RECORDING = json.loads(gzip.decompress((FOLDER / "state-folder-2.json.gz").read_bytes()))
TOKEN = RECORDING["files"]["demo-token"]


def unpacked(folder):
    for name, text in RECORDING["files"].items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def state(tmp_path):
    return unpacked(tmp_path / "state")


@contextmanager
def served(state, model):
    with (
        time_machine.travel(RECORDING["stopped_at"] + 1),
        running(
            write_config(state.parent / "config", model), environment={"SOJOURN_DEMO_TOKEN": TOKEN}, state_dir=state
        ) as url,
        httpx2.Client(base_url=url, headers=bearer(TOKEN), timeout=30) as http,
    ):
        yield http


def rows(state):
    with state_folder.opened(state), closing(sqlite3.connect(state / "sojourn.db")) as connection:
        return [connection.execute(f"SELECT * FROM {table}").fetchall() for table in ("items", "queue")]


def test_everything_reads_the_same_goes_on_and_can_be_erased(state, model):
    def call(kind, tool, arguments, headers=()):
        made = RECORDING["sandboxes"][kind]
        path = f"/v1/sandboxes/{made['id']}/tools/{tool}"
        return http.post(path, json=arguments, headers=bearer(made["token"]) | dict(headers)).json()

    def say(text, sender):
        reply = http.post("/v1/pipes/demo/messages?wait=25", json={"sender_ref": sender, "text": text}).json()
        assert (reply["status"], reply["new_session"]) == ("answered", False), reply
        return reply["text"]

    with served(state, model) as http:
        for path, token, old in RECORDING["answers"]:
            new = http.get(path, headers=bearer(token)).json()
            assert new["code"] == old["code"] if "code" in old else says_as_much(new, old), (path, new, old)

        again = httpx2.post(http.base_url.join("/v1/sandboxes"), json={"data": NOTES}, headers=KEYED)
        assert again.json()["token"] == RECORDING["sandboxes"]["data"]["token"]
        assert [call("data", "create_record", NEW_NOTE, headers)["result"]["id"] for headers in (KEYED, {})] == [3, 4]
        for kind in ("upload", "clone"):
            assert call(kind, "get_record", {"collection": "notes", "id": 1})["result"]["record"]["price"] == 1.5
        assert [call("declared", "get_note", {"id": 1})["ok"] for _ in range(2)] == [False, True]
        assert call("deleted", "list_collections", {})["code"] == "not_found"

        waited = [http.get(f"/v1/pipes/demo/messages/{id}?wait=25").json()["text"] for id in RECORDING["queued"]]
        assert waited == ["main heard: Are you there?", "main heard: Hello?"]
        first, *_ = http.get("/v1/pipes/demo/messages?sender_ref=ann").json()["messages"]
        assert first["sender_text"].startswith("My name is Ann.")
        say("Who am I?", "ann")
        assert "My name is Ann." in str(model.seen[-1].said)
        say("And another.", "delegating")
        assert "writer heard: the task" in str(model.seen[-1].said)
        say("@brief go on", "summarised")
        assert "They said many words." in str(model.seen[-1].raw)
        assert "tent" in say("yes", "asked").lower()

        private = [b"Oslo", b"Write a toast.", b"They said many words.", b"find a tent", b"Are you there?"]
        assert [text for text in private if text in readable_in(state)] == private
        for sender in SENDERS:
            say("/forget", sender)
        assert [text for text in private if text in readable_in(state)] == []
    assert sorted(contents(state)) == ["demo-token", "lock", "sojourn.db"]


def test_a_migration_that_is_killed_at_any_step_on_the_disk_loses_nothing(tmp_path):
    whole = rows(unpacked(tmp_path / "whole"))
    assert [len(found) > 1 for found in whole] == [True, True]
    for step in count(1):
        state = unpacked(tmp_path / str(step))
        if not _is_killed_at(step, state):
            break
        assert rows(state) == whole
        assert not (state / "engine").exists()
    assert step > 20


def _is_killed_at(step, state):
    """In a child, which ends as under kill -9 just before its nth change to a file or commit."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 9
    steps = count(1)

    def watch(_frame, event, function):
        changes = ("unlink", "rename", "rmdir", "fsync", "close", "executescript", "executemany", "connect")
        if event == "c_call" and function.__name__ in changes and next(steps) == step:
            os._exit(9)

    try:
        sys.setprofile(watch)
        with state_folder.opened(state):
            pass
    finally:
        os._exit(0)


@pytest.mark.parametrize("name", ["dynamodb.json", "sqs.json"])
def test_an_old_file_that_is_a_byte_short_stops_the_start_and_is_left_alone(state, name):
    (state / "engine" / name).write_text(RECORDING["files"][f"engine/{name}"][:-1])
    before = contents(state)
    with pytest.raises(ConfigError, match="damaged"):
        rows(state)
    assert contents(state) == before


def test_what_an_earlier_version_stored_after_the_migration_is_not_thrown_away(state):
    rows(state)
    table = unpacked(state) / "engine" / "dynamodb.json"
    table.write_text(table.read_text().replace("session#", "session#other"))
    with pytest.raises(ConfigError, match="An earlier version has stored sessions"):
        rows(state)
    assert table.exists()
