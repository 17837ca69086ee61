"""What still works, and for whom, when anonymous callers have used up the day."""

import pytest

from tests.support.app import HOUR, NOTES, refusal

FLOODER, NEIGHBOUR = "192.0.2.66", "192.0.2.1"
PADDING = " " * 2**19


@pytest.fixture
def sandbox(app):
    """One that is running. The day has 700 units in general, and 150 in each reserve."""
    app.configure(daily_units=1000)
    return app.sandbox()


def until_refused(send):
    for _ in range(200):
        if (response := send()).status_code == 429:
            assert refusal(response) == (429, "budget_limit")
            return response
    raise AssertionError("It was never refused.")


def flood_of_creates(app):
    return until_refused(lambda: app.create({"data": NOTES}, address=FLOODER))


def flood_of_calls(sandbox, address=FLOODER):
    return until_refused(lambda: sandbox.request("POST", "/tools/list_collections", PADDING, address=address))


def test_after_the_last_create_a_running_sandbox_can_finish(app, sandbox):
    assert "API key" in flood_of_creates(app).json["remedy"]
    assert refusal(app.create(address=NEIGHBOUR)) == refusal(sandbox.request("POST", "/clone")) == (429, "budget_limit")
    assert sandbox.rpc("tools/list")["result"]["tools"]
    assert not sandbox.mcp_call("delete_record", {"collection": "notes", "id": 1})["isError"]
    assert sandbox.grade({"removed": "notes"})["passed"]
    assert sandbox.reset()["run"] == 2


def test_creates_and_calls_cannot_use_up_reading_and_deleting(app, sandbox):
    unused = app.sandbox()
    sandbox.call("delete_record", collection="notes", id=1)
    flood_of_creates(app)
    assert "running" in flood_of_calls(sandbox).json["detail"]
    for _ in range(10):
        app.create(PADDING), app.request("POST", "/nothing", PADDING), sandbox.request("POST", "/clone", PADDING)
    assert refusal(sandbox.try_call()) == (429, "budget_limit")

    assert sandbox.trace()[0]["tool"] == "delete_record"
    assert sandbox.get("/diff")["removed"]
    assert app.request("GET", "/static/viewer.js").status_code == 200
    assert unused.request("DELETE").status_code == 204


def test_reading_is_bounded_too_and_cannot_use_up_the_calls(app, sandbox):
    flood_of_creates(app)
    assert "reading" in until_refused(lambda: sandbox.request("GET", "/trace")).json["detail"]
    assert refusal(app.request("GET", "/static/viewer.js")) == (429, "budget_limit")
    sandbox.call()
    app.go_to(12 * HOUR)
    assert sandbox.trace()


def test_one_address_takes_only_its_share_of_a_reserve(app):
    app.configure(daily_units=4000)
    sandbox = app.sandbox()
    until_refused(lambda: app.create(PADDING * 8 + "x", address=FLOODER))
    assert "Your address" in flood_of_calls(sandbox).json["detail"]
    sandbox.call()


def test_with_every_allowance_used_up_no_request_reads_or_stores_a_sandbox(app, sandbox):
    flood_of_creates(app), flood_of_calls(sandbox), until_refused(lambda: sandbox.request("GET"))
    with app.aws_calls() as calls:
        for address in (FLOODER, "192.0.2.77"):
            answers = [app.create(address=address), sandbox.request("GET", address=address), sandbox.try_call()]
            assert [answer.status_code for answer in answers] == [429] * 3
    assert {name for name, _ in calls} <= {"UpdateItem"}
