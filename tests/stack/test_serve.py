"""`sojourn serve` as a process, with real clients, real threads and the real clock."""

import asyncio
import json
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import Client

from sojourn_local.template import ROOT
from tests.support.app import NOTES
from tests.support.outside import outside
from tests.support.server import Server, bearer


def children_of(server):
    listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True, check=True).stdout
    return [int(pid) for pid, parent in map(str.split, listing.splitlines()) if int(parent) == server.process.pid]


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_official_client_reads_changes_resets_and_finds_the_original(server, mode, revision):
    data = json.loads(outside("tau2-retail/db.json").read_bytes())
    sandbox = server.create(data=data)
    assert sandbox["collections"] == {
        "products": {"count": 50, "key": "product_id"},
        "users": {"count": 500, "key": "user_id"},
        "orders": {"count": 1000, "key": "order_id"},
    }

    async def work():
        async with Client(sandbox["mcp_url"], mode=mode) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, {"collection": "orders", **arguments})
                assert not result.is_error, result
                return result.structured_content

            assert (client.protocol_version, len((await client.list_tools()).tools)) == (revision, 6)
            pending = await call("search_records", where={"status": "pending"}, limit=5)
            assert pending["total"] == sum(order["status"] == "pending" for order in data["orders"].values())
            order_id = pending["records"][0]["id"]
            await call("update_record", id=order_id, changes={"status": "cancelled"})
            assert (await call("get_record", id=order_id))["record"] == data["orders"][order_id] | {
                "status": "cancelled"
            }
            server.owner(sandbox, "POST", "/reset")
            assert (await call("get_record", id=order_id))["record"] == data["orders"][order_id]

    asyncio.run(work())
    trace = server.owner(sandbox, "GET", "/trace").json()["entries"]
    assert [(entry["run"], entry["tool"] or entry["kind"]) for entry in trace] == [
        (1, "search_records"),
        (1, "update_record"),
        (1, "get_record"),
        (2, "reset"),
        (2, "get_record"),
    ]


def test_the_official_client_works_the_shop(server):
    async def work():
        async with Client(server.create()["mcp_url"]) as client:
            assert "online shop" in client.instructions
            shipped = (await client.call_tool("list_orders", {"status": "shipped"})).structured_content["orders"][0]
            return await client.call_tool("cancel_order", {"order_id": shipped["order_id"], "reason": "test"})

    result = asyncio.run(work())
    assert (result.is_error, result.content[0].text.partition(":")[0]) == (True, "wrong_status")


def test_32_callers_at_once_lose_no_update(server):
    sandbox = server.create(data=NOTES)

    def update(n):
        arguments = {"collection": "notes", "id": 1, "changes": {f"k{n}": n}}
        return server.owner(sandbox, "POST", "/tools/update_record", json=arguments).json()["ok"]

    with ThreadPoolExecutor(32) as pool:
        assert all(pool.map(update, range(64)))
    record = server.owner(sandbox, "GET", "/data/notes").json()["records"][0]["record"]
    assert [record[f"k{n}"] for n in range(64)] == [*range(64)]
    assert server.owner(sandbox, "GET").json()["calls"] == 64


def test_creates_that_race_under_one_idempotency_key_give_one_sandbox(server):
    def create(_):
        return server.http.post("/v1/sandboxes", headers={"idempotency-key": "racing" * 3}).json()["token"]

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(create, range(6)))) == 1


def test_many_people_chat_at_once_and_each_is_remembered(server):
    def chat(n):
        server.say(f"My number is {n}", f"person {n}", wait=0)
        return server.say("What is my number?", f"person {n}")["text"]

    with ThreadPoolExecutor(16) as pool:
        assert all(f"Your number is {n}." in text for n, text in enumerate(pool.map(chat, range(16))))


def test_the_readmes_first_commands_give_a_routed_reply_and_a_traced_call(server, tmp_path):
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1:3])
    (tmp_path / ".sojourn").mkdir()
    (tmp_path / ".sojourn" / "demo-token").write_text(server.token)
    script = script.replace("http://127.0.0.1:8787", server.url)
    printed = subprocess.run(["bash", "-ec", script], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert re.search(r'"status":"answered","agent":"writer"', printed)
    assert re.search(r'"kind":"call".*"tool":"search_products".*"ok":true', printed)


def test_ctrl_c_leaves_no_process_and_a_restart_keeps_the_sessions(tmp_path):
    with Server(tmp_path) as first:
        assert first.http.get("/health").status_code == 200
        first.say("My name is Ann")
        sandbox = first.create(data=NOTES)
        first.owner(sandbox, "POST", "/tools/delete_record", json={"collection": "notes", "id": 1})
        assert children_of(first) == []
        with pytest.raises(RuntimeError, match="exit 2: sojourn: Another server is using"):
            Server(tmp_path)
        assert first.stop() == ""
    assert first.process.returncode == 0

    with Server(tmp_path) as second:
        assert second.token == first.token
        assert "Your name is Ann" in second.say("What is my name?")["text"]
        assert [row["id"] for row in second.owner(sandbox, "GET", "/data/notes").json()["records"]] == [2]


def test_a_turn_that_ctrl_c_interrupts_is_answered_after_the_restart(tmp_path, model):
    asked, released = threading.Event(), threading.Event()
    model.script = lambda _: asked.set() or (released.wait(60) and "at last")
    environment = {"SOJOURN_MODEL": "openai:scripted", "SOJOURN_MODEL_BASE_URL": model.url}
    with Server(tmp_path, environment=environment) as first:
        queued = first.say("hello", wait=0)
        assert asked.wait(30)
    released.set()
    with Server(tmp_path, environment=environment) as second:
        reply = second.http.get(f"/v1/pipes/demo/messages/{queued['id']}?wait=25", headers=bearer(second.token))
        assert reply.json()["text"] == "at last"


def test_a_config_that_cannot_be_used_stops_the_start_with_its_cause(tmp_path):
    with pytest.raises(RuntimeError, match=r"exit 2: sojourn: .*pipes\.yaml: No such file"):
        Server(tmp_path, "--config", str(tmp_path))
