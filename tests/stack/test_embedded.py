"""A whole stack in the test's own process."""

import gc
import os
import threading

import httpx2
import pytest

from sojourn.errors import ConfigError
from sojourn_local.embedded import running
from tests.support.server import bearer


def test_two_stacks_keep_apart_and_neither_reads_nor_changes_the_environment(monkeypatch):
    monkeypatch.setenv("SOJOURN_MAX_CALLS", "3")
    before = dict(os.environ), gc.get_threshold()
    with running() as one, running(environment={"SOJOURN_MAX_CALLS": "7"}) as other:
        made = [httpx2.post(f"{url}/v1/sandboxes").json() for url in (one, other)]
        assert [sandbox["limits"]["max_calls"] for sandbox in made] == [500, 7]
        assert httpx2.get(f"{other}/v1/sandboxes/{made[0]['id']}", headers=bearer(made[0]["token"])).status_code == 404
    assert (dict(os.environ), gc.get_threshold()) == before


def test_it_chats_and_leaves_no_port_or_server_thread_behind():
    with running(environment={"SOJOURN_DEMO_TOKEN": "t"}) as url:
        body = {"sender_ref": "ann", "text": "hello"}
        reply = httpx2.post(f"{url}/v1/pipes/demo/messages?wait=25", json=body, headers=bearer("t"), timeout=30)
        assert reply.json()["status"] == "answered"
        serving = [thread for thread in threading.enumerate() if thread.name.startswith("waitress")]
    with pytest.raises(httpx2.ConnectError):
        httpx2.get(f"{url}/health")
    for thread in serving:
        thread.join(30)
    assert {thread.is_alive() for thread in serving} == {False}


def test_a_scenario_folder_is_served_under_its_id_beside_the_built_in_one(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "pets.json").write_text('[{"id": 1}]')
    with running(scenarios={"pets": tmp_path}) as url:
        assert list(httpx2.post(f"{url}/v1/sandboxes", json={"scenario": "pets"}).json()["collections"]) == ["pets"]
        assert httpx2.post(f"{url}/v1/sandboxes", json={"scenario": "shop"}).status_code == 201


def test_what_cannot_be_used_is_named_at_once(tmp_path):
    with pytest.raises(ConfigError, match="absent is not a folder"), running(scenarios={"x": tmp_path / "absent"}):
        pass
    with pytest.raises(ConfigError, match=r"pipes\.yaml"), running(tmp_path):
        pass
