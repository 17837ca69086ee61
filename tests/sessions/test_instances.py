"""Lambda has no affinity: any request may meet an instance that has never seen the session, or is behind."""

from itertools import count

import pytest
from botocore.exceptions import ReadTimeoutError
from botocore.httpsession import URLLib3Session

from sojourn.sessions import log
from tests.support.app import DAY, HOUR, MINUTE, at, refusal

UPDATE = {"collection": "notes", "id": 1, "changes": {"text": "new"}}


def operations(calls):
    return [operation for operation, _ in calls]


def once(action):
    """A listener that runs the action before the first request only."""
    pending = [action]

    def listen(**_):
        if pending:
            pending.pop()()

    return listen


@pytest.mark.parametrize("interface", ["mcp", "rest"])
def test_a_warm_tool_call_is_one_conditional_write(app, interface):
    sandbox = app.sandbox()
    for tool, arguments in [("update_record", UPDATE), ("get_record", {"collection": "notes", "id": 1})] * 2:
        with app.aws_calls() as calls:
            sandbox.mcp_call(tool, arguments) if interface == "mcp" else sandbox.call(tool, **arguments)
        [(operation, request)] = calls
        assert (operation, request["ConditionExpression"]) == ("PutItem", "attribute_not_exists(pk)")
        assert len(request["Item"]["body"]["B"]) < 900, "one write unit"


def test_reset_is_one_write_however_much_changed(app):
    sandbox = app.sandbox()
    for _ in range(5):
        sandbox.call("create_record", collection="notes", record={})
    with app.aws_calls() as calls:
        sandbox.reset()
    assert operations(calls) == ["PutItem"]


def test_an_instance_that_never_saw_the_sandbox_reads_neither_the_log_nor_the_collection(app):
    sandbox = app.sandbox({"notes": [{"id": n, "pad": "x" * 1000} for n in range(300)]})
    for n in range(20):
        sandbox.call("update_record", **UPDATE) if n == 7 else sandbox.call("get_record", collection="notes", id=n)
    app.cold_start()
    with app.aws_calls() as calls:
        assert sandbox.call("get_record", collection="notes", id=1)["record"]["text"] == "new"
    assert operations(calls) == ["Query", "Query", "BatchGetItem", "PutItem"]
    [batch] = calls[2][1]["RequestItems"].values()
    assert (sorted(query["Limit"] for _, query in calls[:2]), len(batch["Keys"])) == ([1, 2], 1)


def test_a_long_run_of_changes_is_read_whole(app):
    sandbox = app.sandbox()
    for n in range(30):
        sandbox.call("create_record", collection="notes", record={"n": n})
    app.cold_start()
    assert [record.get("n") for record in sandbox.records().values()] == [None, None, *range(30)]


@pytest.mark.parametrize("behind", [1, 3])
def test_an_instance_that_is_behind_loses_no_update(app, behind):
    sandbox = app.sandbox()
    with app.elsewhere():
        for n in range(behind):
            sandbox.call("update_record", collection="notes", id=1, changes={f"k{n}": n})
    assert sandbox.call("update_record", **UPDATE)["record"].keys() >= {f"k{n}" for n in range(behind)}
    assert [entry["seq"] for entry in sandbox.trace()] == [*range(1, behind + 2)]


def test_an_instance_that_is_behind_does_not_finish_what_another_extended(app):
    sandbox = app.sandbox()
    sandbox.call()
    app.go_to(10 * MINUTE)
    with app.elsewhere():
        sandbox.call()
    app.go_to(20 * MINUTE)
    sandbox.call()
    assert sandbox.get()["calls"] == 3


def test_an_instance_that_is_behind_catches_up_before_it_refuses(app):
    sandbox = app.sandbox()
    with app.elsewhere():
        url = sandbox.reset()["run_mcp_url"]
    assert not sandbox.mcp_call(url=url)["isError"]


def test_a_put_that_timed_out_but_landed_counts_once(app):
    sandbox = app.sandbox()
    statuses = []

    def send_again_as_after_a_time_out(attempts, response, **_):
        statuses.append(response[0].status_code)
        return 0 if attempts == 1 else None

    with app.on_aws("needs-retry.dynamodb.PutItem", send_again_as_after_a_time_out):
        sandbox.call("create_record", collection="notes", record={})
    assert statuses == [200, 400]
    assert (len(sandbox.trace()), len(sandbox.records())) == (1, 3)


def test_a_count_whose_answer_is_lost_is_not_added_again(app):
    def lose_the_answer(request, **_):
        URLLib3Session().send(request)
        raise ReadTimeoutError(endpoint_url=request.url)

    app.configure(sandboxes_per_hour=2)
    with app.on_aws("before-send.dynamodb.UpdateItem", lose_the_answer):
        app.sandbox()
    assert [app.create().status_code for _ in range(2)] == [201, 429]


def test_a_stalled_call_cannot_land_after_the_sandbox_was_seen_finished(app):
    sandbox = app.sandbox()
    sandbox.call()

    def grade():
        app.go_to(15 * MINUTE)
        with app.elsewhere():
            assert sandbox.get()["state"] == "finished"

    with app.on_aws("before-call.dynamodb.PutItem", once(grade)):
        assert refusal(sandbox.try_call("update_record", **UPDATE)) == (410, "session_finished")
    assert sandbox.records()[1]["text"] == "one"


def test_a_call_that_lands_first_beats_the_end(app):
    sandbox = app.sandbox()
    sandbox.call()

    def call_in_time():
        app.go_to(15 * MINUTE - 1)
        with app.elsewhere():
            sandbox.call()
        app.go_to(15 * MINUTE)

    app.go_to(15 * MINUTE)
    with app.on_aws("before-call.dynamodb.PutItem", once(call_in_time)):
        assert sandbox.get()["state"] == "active"


def test_delete_and_a_first_call_cannot_both_win(app):
    called, deleted = app.sandbox(), app.sandbox()

    def other(action):
        def act():
            with app.elsewhere():
                action()

        return app.on_aws("before-call.dynamodb.PutItem", once(act))

    with other(called.call):
        assert refusal(called.request("DELETE")) == (409, "has_calls")
    with other(lambda: deleted.request("DELETE")):
        assert refusal(deleted.try_call()) == (404, "not_found")


@pytest.mark.parametrize("later", [0, 11 * HOUR, 2 * DAY])
def test_a_deleted_sandbox_never_comes_back_on_an_instance_that_remembers_it(app, later):
    app.configure(sandbox_max_seconds=30 * DAY)
    sandbox = app.sandbox()
    with app.elsewhere():
        sandbox.reset()
        sandbox.request("DELETE")
        app.wait(later)
        app.sweep()
    before = app.session_items()
    assert refusal(sandbox.try_call()) == (404, "not_found")
    assert app.session_items() == before


def test_a_trace_that_cleanup_overtakes_is_gone_and_not_cut_short(app):
    sandbox = app.sandbox()
    sandbox.call()
    queries = count(1)

    def clean_up_before_the_entries_are_read(**_):
        if next(queries) == 2:
            app.go_to(2 * DAY)
            app.sweep()

    with app.on_aws("before-call.dynamodb.Query", clean_up_before_the_entries_are_read):
        assert refusal(sandbox.request("GET", "/trace")) == (404, "not_found")


def test_entry_times_never_decrease(app):
    sandbox = app.sandbox()
    app.go_to(10)
    sandbox.call()
    app.go_to(5)
    sandbox.call()
    assert [entry["at"] for entry in sandbox.trace()] == [at(10), at(10)]
    assert sandbox.get()["idle_expires_at"] == at(10 + 15 * MINUTE)


def test_a_call_that_keeps_losing_ends_in_busy_with_nothing_applied(app, monkeypatch):
    sandbox = app.sandbox()
    monkeypatch.setattr(log, "PATIENCE_SECONDS", 0)
    with app.elsewhere():
        sandbox.call()
    assert refusal(sandbox.try_call("update_record", **UPDATE)) == (503, "busy")
    assert (sandbox.get()["calls"], sandbox.records()[1]["text"]) == (1, "one")


def test_a_failing_table_gives_a_reference_and_logs_no_content(app, caplog):
    sandbox = app.sandbox()

    def fail(**_):
        raise RuntimeError("a-private-text")

    with app.on_aws("before-call.dynamodb.PutItem", fail):
        response = sandbox.try_call("update_record", **UPDATE)
        assert sandbox.mcp_call()["content"][0]["text"].startswith("internal_error: ")
    assert refusal(response) == (500, "internal_error")
    assert caplog.records[0].reference in response.json["detail"]
    assert "a-private-text" not in repr([vars(record) for record in caplog.records])
