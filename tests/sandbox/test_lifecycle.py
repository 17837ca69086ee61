import pytest

from tests.support.app import DAY, HOUR, INSTANT, MINUTE, NOTES, at, refusal


def test_anyone_creates_a_sandbox_and_gets_its_address_and_snippets(app):
    response = app.create()
    made = response.json
    assert response.status_code == 201
    assert (made["state"], made["scenario"], made["run"], made["calls"]) == ("new", "shop", 1, 0)
    assert set(made["config"]) == {"claude_code", "claude_desktop", "cursor", "vscode", "codex", "gemini"}
    assert all(made["mcp_url"] in snippet for snippet in made["config"].values())
    assert (made["idle_expires_at"], made["hard_expires_at"]) == (None, at(2 * HOUR))


def test_a_new_sandbox_has_other_records_and_other_ids(app):
    first, second = (app.sandbox(None).records("customers") for _ in range(2))
    assert len(first.keys() & second.keys()) < 5
    assert [c["email"] for c in first.values()] != [c["email"] for c in second.values()]


def test_sandboxes_share_no_data_trace_or_expiry(app):
    mine, yours = app.sandbox(), app.sandbox()
    mine.call("delete_record", collection="notes", id=1)
    app.wait(20 * MINUTE)
    assert mine.get()["state"] == "finished"
    assert (yours.get()["state"], yours.trace(), list(yours.records())) == ("new", [], [1, 2])


def test_only_the_hard_limit_applies_before_the_first_call(app):
    sandbox = app.sandbox()
    app.go_to(2 * HOUR - INSTANT)
    assert sandbox.get()["state"] == "new"
    app.go_to(2 * HOUR)
    status = sandbox.get()
    assert (status["state"], status["finish_reason"], status["finished_at"]) == ("finished", "max_age", at(2 * HOUR))


def test_it_finishes_fifteen_minutes_after_the_last_call(app):
    sandbox = app.sandbox()
    sandbox.call()
    app.go_to(15 * MINUTE - INSTANT)
    sandbox.call()
    app.go_to(30 * MINUTE - 2 * INSTANT)
    assert sandbox.get()["state"] == "active"
    app.go_to(30 * MINUTE - INSTANT)
    assert refusal(sandbox.try_call()) == (410, "session_finished")
    assert (sandbox.get()["finish_reason"], sandbox.get()["calls"]) == ("idle", 2)


def test_calls_do_not_extend_it_past_two_hours(app):
    sandbox = app.sandbox()
    for seconds in [*range(0, 2 * HOUR, 14 * MINUTE), 2 * HOUR - INSTANT]:
        app.go_to(seconds)
        sandbox.call()
    app.go_to(2 * HOUR)
    assert refusal(sandbox.try_call()) == (410, "session_finished")
    assert sandbox.get()["finish_reason"] == "max_age"


@pytest.mark.parametrize("tool", ["get_record", "no_such_tool"])
def test_a_call_that_fails_is_traced_and_counted_and_extends_it(app, tool):
    sandbox = app.sandbox()
    app.go_to(HOUR)
    sandbox.error(tool, collection="notes", id=99)
    assert (sandbox.get()["calls"], sandbox.get()["idle_expires_at"]) == (1, at(HOUR + 15 * MINUTE))
    assert [(entry["tool"], entry["ok"]) for entry in sandbox.trace()] == [(tool, False)]


def test_reads_handshakes_and_resets_do_not_extend_it(app):
    sandbox = app.sandbox()
    sandbox.call()
    app.go_to(14 * MINUTE)
    sandbox.trace(), sandbox.data(), sandbox.rpc("initialize"), sandbox.rpc("tools/list"), sandbox.reset()
    app.go_to(15 * MINUTE)
    assert sandbox.get()["state"] == "finished"


def test_the_finish_time_is_the_deadline_not_when_it_was_noticed(app):
    sandbox = app.sandbox()
    sandbox.call()
    app.go_to(5 * HOUR)
    assert (sandbox.get()["finished_at"], sandbox.get()["deletes_at"]) == (at(15 * MINUTE), at(15 * MINUTE + DAY))
    assert [(entry["kind"], entry["at"]) for entry in sandbox.trace()] == [("call", at(0)), ("end", at(15 * MINUTE))]
    assert refusal(sandbox.request("POST", "/reset")) == (410, "session_finished")


def test_the_trace_stays_for_a_day_and_then_disappears_with_the_sandbox(app):
    sandbox = app.sandbox()
    sandbox.call()
    app.go_to(15 * MINUTE + DAY - INSTANT)
    assert len(sandbox.trace()) == 2
    assert len(sandbox.records()) == 2
    app.go_to(15 * MINUTE + DAY)
    for path in ("", "/trace", "/data", "/data/notes", "/tools"):
        assert refusal(sandbox.request("GET", path)) == (404, "not_found")
    assert refusal(sandbox.try_call()) == (404, "not_found")
    assert app.session_items(), "the API must not wait for the table"


def test_reset_restores_exactly_the_starting_data_and_keeps_the_trace(app):
    sandbox = app.sandbox()
    before = sandbox.request("GET", "/data/notes").text
    sandbox.call("update_record", collection="notes", id=1, changes={"text": "new"}, unset=["done"])
    sandbox.call("delete_record", collection="notes", id=2)
    sandbox.call("create_record", collection="notes", record={})
    assert sandbox.reset(label="variant B")["run"] == 2
    assert sandbox.request("GET", "/data/notes").text == before
    assert sandbox.get()["usage"]["data_bytes"] == sandbox.made["usage"]["data_bytes"]
    sandbox.call()
    assert [(e["run"], e["kind"]) for e in sandbox.trace()] == [*[(1, "call")] * 3, (2, "reset"), (2, "call")]
    assert [entry["seq"] for entry in sandbox.trace("run=2")] == [4, 5]
    assert sandbox.trace("run=2")[0]["label"] == "variant B"


def test_earlier_data_stays_readable_by_run_and_by_entry(app):
    sandbox = app.sandbox()
    sandbox.call("delete_record", collection="notes", id=1)
    sandbox.call("delete_record", collection="notes", id=2)
    sandbox.reset()
    assert [list(sandbox.records(query=q)) for q in ("seq=0", "seq=1", "run=1", "run=2")] == [[1, 2], [2], [], [1, 2]]
    for query in ("run=3", "seq=4", "run=2&seq=1", "limit=1001", "after=zz", "rnu=1"):
        assert refusal(sandbox.request("GET", f"/data/notes?{query}")) == (400, "invalid_request")


def test_a_run_address_works_only_for_its_run(app):
    sandbox = app.sandbox()
    second = sandbox.reset()["run_mcp_url"]
    assert not sandbox.mcp_call(url=second)["isError"]
    sandbox.reset()
    assert sandbox.mcp_call(url=second)["content"][0]["text"].startswith("run_finished: ")
    assert sandbox.mcp_call(url=second.replace("/run2-", "/run3-"))["content"][0]["text"].startswith("not_found: ")
    assert not sandbox.mcp_call()["isError"]
    assert sandbox.get()["calls"] == 2


def test_a_sandbox_with_no_call_can_be_deleted_at_once(app):
    sandbox = app.sandbox()
    sandbox.rpc("initialize"), sandbox.rpc("tools/list"), sandbox.reset(), sandbox.data()
    assert sandbox.request("DELETE").status_code == 204
    assert refusal(sandbox.request("GET")) == refusal(sandbox.try_call()) == (404, "not_found")


def test_a_sandbox_that_ran_out_unused_can_still_be_deleted(app):
    sandbox = app.sandbox()
    app.go_to(3 * HOUR)
    assert sandbox.request("DELETE").status_code == 204
    assert refusal(sandbox.request("GET")) == (404, "not_found")


def test_after_the_first_call_it_cannot_be_deleted_even_by_way_of_a_reset(app):
    sandbox = app.sandbox()
    sandbox.call()
    sandbox.reset()
    response = sandbox.request("DELETE")
    assert refusal(response) == (409, "has_calls")
    assert at(15 * MINUTE + DAY) in response.json["detail"]
    assert sandbox.get()["state"] == "active"


ROUTES = {
    "read": [
        ("GET", ""),
        ("GET", "/trace"),
        ("GET", "/data"),
        ("GET", "/data/notes"),
        ("GET", "/trace.jsonl"),
        ("GET", "/diff"),
        ("GET", "/compare"),
        ("POST", "/checks"),
        ("GET", "/tasks"),
    ],
    "call": [("GET", "/tools"), ("POST", "/tools/list_collections")],
    "manage": [("POST", "/reset"), ("POST", "/clone"), ("DELETE", "")],
}


@pytest.mark.parametrize(
    ("holder", "rights"),
    [
        ("owner", set(ROUTES)),
        ("tools", {"call"}),
        ("run", {"call"}),
        ("viewer", {"read"}),
        ("other", set()),
        ("none", set()),
    ],
)
def test_each_secret_does_only_its_own_job_and_a_wrong_one_looks_like_no_sandbox(app, holder, rights):
    sandbox, other = app.sandbox(), app.sandbox()
    token = {
        "owner": sandbox.token,
        "tools": sandbox.made["mcp_url"].rpartition("/")[2],
        "run": sandbox.made["run_mcp_url"].rpartition("/")[2],
        "viewer": sandbox.made["viewer_url"].partition("#")[2],
        "other": other.token,
        "none": None,
    }[holder]
    unknown = app.request("GET", "/v1/sandboxes/sb_unknown", token=sandbox.token).text
    for right, routes in ROUTES.items():
        for method, path in routes:
            assert (sandbox.request(method, path, token=token).text != unknown) == (right in rights), (method, path)


def test_a_repeated_idempotency_key_repeats_the_answer_not_the_write(app):
    def twice(send):
        first = send(headers={"idempotency-key": (key := f"long-enough-key-{next(keys)}")})
        with app.elsewhere():
            second = send(headers={"idempotency-key": key})
        assert first.status_code < 300
        assert (second.status_code, second.text) == (first.status_code, first.text)

    keys = iter(range(9))
    twice(lambda **options: app.create({"data": NOTES}, **options))
    assert sum(item["sk"]["S"] == "head" for item in app.items()) == 1
    sandbox, unused = app.sandbox(), app.sandbox()
    twice(
        lambda **options: sandbox.request(
            "POST", "/tools/create_record", {"collection": "notes", "record": {}}, **options
        )
    )
    twice(lambda **options: sandbox.request("POST", "/reset", **options))
    twice(lambda **options: unused.request("DELETE", **options))
    assert [entry["kind"] for entry in sandbox.trace()] == ["call", "reset"]


def test_an_idempotency_key_serves_one_request_of_one_caller(app):
    key = {"idempotency-key": "1" * 16}
    first = app.create({"data": NOTES}, headers=key).json
    assert app.create({"data": NOTES}, headers=key, address="192.0.2.2").json["id"] != first["id"]
    assert refusal(app.create({"label": "other"}, headers=key)) == (400, "invalid_request")
    sandbox = app.sandbox()
    sandbox.request("POST", "/tools/get_record", {"collection": "notes", "id": 1}, headers=key)
    again = sandbox.request("POST", "/tools/get_record", {"collection": "notes", "id": 2}, headers=key)
    assert refusal(again) == refusal(sandbox.request("POST", "/reset", headers=key)) == (400, "invalid_request")


def test_a_creates_key_must_be_long_enough_to_be_secret_and_no_other_key_need_be(app):
    for short in ("1", "k" * 15):
        response = app.create({"data": NOTES}, headers={"idempotency-key": short})
        assert (refusal(response), "16 characters" in response.json["detail"]) == ((400, "invalid_request"), True)
    assert app.session_items() == []
    sandbox = app.sandbox()
    assert len({sandbox.request("POST", "/clone", headers={"idempotency-key": "1"}).json["id"] for _ in "ab"}) == 1


def test_a_creates_key_holds_for_an_hour_and_never_revives_what_was_deleted(app):
    def create():
        return app.create({"data": NOTES}, headers={"idempotency-key": "k" * 16})

    first = create().json
    app.go_to(HOUR - INSTANT)
    assert create().json["token"] == first["token"]
    app.go_to(HOUR)
    second = create().json
    assert second["id"] != first["id"]
    app.request("DELETE", f"/v1/sandboxes/{second['id']}", token=second["token"])
    assert "has been deleted" in create().json["detail"]
