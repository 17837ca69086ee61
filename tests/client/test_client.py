import httpx2
import pytest

from sojourn_client import Client, Refused, ToolFailed, Unreachable, transport
from sojourn_client.sandbox_pool import Runs
from tests.support.app import NOTES


class Flaky(httpx2.HTTPTransport):
    """Delivers every request, but loses every other answer."""

    requests = 0

    def handle_request(self, request):
        response = super().handle_request(request)
        self.requests += 1
        if self.requests % 2:
            response.read()
            raise httpx2.ReadTimeout("lost")
        return response


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr(transport.time, "sleep", (taken := []).append)
    return taken


def test_a_retry_after_a_lost_answer_applies_nothing_twice(server, pauses, tmp_path):
    (tmp_path / "notes.csv").write_text("id,text\n1,one\n")
    with Client(server.url, network=Flaky()) as client:
        sandbox = client.create_sandbox(files=[tmp_path / "notes.csv"])
        assert sandbox.call("create_record", collection="notes", record={})["id"] == 2
        assert sandbox.reset(label="again")["run"] == 2
        assert [entry["kind"] for entry in sandbox.trace()] == ["call", "reset"]
        sandbox.clone().delete()
        pipe = client.pipe("demo", server.token)
        reply = pipe.send("hello", sender="flaky")
        assert [entry["kind"] for entry in pipe.trace(reply["session_id"])] == ["message", "model_call"]
        assert [session["state"] for session in pipe.sessions(sender="flaky")] == ["active"]
    assert len(pauses) == 9


def test_lists_are_read_to_their_end_and_failures_have_types(server):
    with Client(server.url) as client:
        sandbox = client.create_sandbox(data={"notes": [{"id": n, "pad": "x" * 300} for n in range(2500)]})
        assert list(sandbox.records("notes")) == [*range(2500)]
        with pytest.raises(ToolFailed, match="record_not_found"):
            sandbox.call("get_record", collection="notes", id=-1)
        with pytest.raises(Refused) as refused:
            sandbox.delete()
        assert (refused.value.status, refused.value.code) == (409, "has_calls")
        sandbox.call("delete_record", collection="notes", id=1)
        sandbox.reset()
        assert (len(sandbox.diff(run=1)["removed"]), sandbox.compare(1, 2)["same_data"]) == (1, False)
        assert "shop" in [scenario["id"] for scenario in client.scenarios()]


@pytest.mark.parametrize(("retry_after", "expected"), [("7", [7, 7, 7]), ("3000", [])])
def test_it_waits_out_a_short_cap_and_hands_over_a_long_one(pauses, retry_after, expected):
    problem = {"code": "rate_limit", "detail": "Too many.", "remedy": "Wait."}
    network = httpx2.MockTransport(lambda _: httpx2.Response(429, json=problem, headers={"retry-after": retry_after}))
    with pytest.raises(Refused, match="rate_limit"):
        Client("http://127.0.0.1:9", network=network).scenarios()
    assert pauses == expected


def test_an_address_that_is_not_sojourn_is_unreachable(pauses):
    with pytest.raises(Unreachable, match="not as Sojourn does"):
        Client(
            "http://127.0.0.1:9", network=httpx2.MockTransport(lambda _: httpx2.Response(200, text="<html>"))
        ).scenarios()
    with pytest.raises(Unreachable, match="cannot be reached"):
        Client("http://127.0.0.1:9").scenarios()


def test_runs_share_a_sandbox_until_a_cap_is_near_and_always_start_alike(server):
    with Client(server.url) as client:
        runs = Runs(client.create_sandbox(data=NOTES), seconds=10)
        first, _ = runs.start("one")
        first.reset(faults=[{"tool": "list_collections", "error": "Left over."}])
        assert runs.start("two") == (first, 3)
        for _ in range(251):
            first.call("list_collections")
        second, run = runs.start("three")
        assert (second is first, run) == (False, 1)
