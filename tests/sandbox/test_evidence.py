import json

from sojourn.sandbox.http import views
from tests.support.app import HOUR, NOTES, Sandbox, pages, refusal


def update(sandbox, key, **changes):
    sandbox.call("update_record", collection="notes", id=key, changes=changes)


def test_a_diff_is_net_and_goes_down_to_the_field(app):
    first = {"id": 1, "a": {"b": 1, "c": 2}, "rows": [{"n": 1}], "tags": ["x", "y"]}
    sandbox = app.sandbox({"notes": [first, {"id": 2, "n": 1}, {"id": 3}]})
    changes = {"a": {"b": True, "d": None}, "rows": [{"n": 1}, {"n": 2}], "tags": ["y"]}
    sandbox.call("update_record", collection="notes", id=1, changes=changes, unset=["a.c"])
    update(sandbox, 2, n=5), update(sandbox, 2, n=1)
    sandbox.call("delete_record", collection="notes", id=3)
    for _ in range(2):
        sandbox.call("create_record", collection="notes", record={})
    sandbox.call("delete_record", collection="notes", id=4)
    sandbox.reset()

    assert sandbox.get("/diff") == {"run": 2, "added": [], "changed": [], "removed": [], "next": None}
    diff = sandbox.get("/diff?run=1")
    assert diff["added"] == [{"collection": "notes", "id": 5, "before": None, "after": {"id": 5}, "fields": []}]
    assert [(change["id"], change["before"]) for change in diff["changed"] + diff["removed"]] == [
        (1, first),
        (3, {"id": 3}),
    ]
    assert diff["changed"][0]["fields"] == [
        {"path": "a.b", "before": 1, "after": True},
        {"path": "a.c", "before": 2},
        {"path": "a.d", "after": None},
        {"path": "rows.1", "after": {"n": 2}},
        {"path": "tags", "before": ["x", "y"], "after": ["y"]},
    ]


def test_a_diffs_pages_are_not_shifted_by_later_calls(app):
    sandbox = app.sandbox({"notes": [{"id": n} for n in range(5)]})
    for n in (1, 2, 3):
        update(sandbox, n, x=1)
    first = sandbox.get("/diff?limit=2")
    update(sandbox, 0, x=1)
    second = sandbox.get(f"/diff?limit=2&after={first['next']}")
    assert ([change["id"] for change in first["changed"] + second["changed"]], second["next"]) == ([1, 2, 3], None)
    assert len(pages(lambda after: sandbox.request("GET", f"/diff?limit=1&{after}"), "changed")) == 4
    assert refusal(sandbox.request("GET", "/diff?after=0-99-1")) == (400, "invalid_request")


def test_compare_finds_where_calls_part_and_how_the_ends_differ(app):
    sandbox = app.sandbox()
    for steps in (["a"], ["a"], ["b"], ["a", "a"]):
        sandbox.call()
        for text in steps:
            update(sandbox, 1, text=text)
        sandbox.reset()

    def compare(b):
        found = sandbox.get(f"/compare?a=1&b={b}")
        return found["same_calls"], found["same_data"], found["first_difference"], found["differences"]

    assert compare(2) == (True, True, None, [])
    same_calls, same_data, parting, [difference] = compare(3)
    assert (same_calls, same_data, parting["index"], parting["b"]["arguments"]["changes"]) == (
        False,
        False,
        1,
        {"text": "b"},
    )
    assert difference["fields"] == [{"path": "text", "a": "a", "b": "b"}]
    same_calls, same_data, parting, _ = compare(4)
    assert (same_calls, same_data, parting["index"], parting["a"]) == (False, True, 2, None)
    assert compare(5)[3][0]["b"] == NOTES["notes"][0]
    assert refusal(sandbox.request("GET", "/compare?a=1&b=6")) == (400, "invalid_request")


def test_a_clone_has_the_same_start_and_a_life_of_its_own_also_from_a_finished_sandbox(app):
    add = {"name": "add", "inputSchema": {"type": "object"}, "op": "create", "collection": "notes", "record": {}}
    original = app.sandbox({"notes": [{"id": "a"}]}, tools=[add], faults=[{"tool": "add", "on_call": 2, "error": "x"}])
    added = original.call("add")
    app.go_to(HOUR)
    app.cold_start()
    clone = Sandbox(app, original.request("POST", "/clone", {"label": "copy"}))
    assert (clone.made["state"], clone.made["label"], clone.made["seed"]) == ("new", "copy", original.made["seed"])
    assert (clone.records(), clone.trace()) == ({"a": {"id": "a"}}, [])
    assert (clone.call("add"), clone.error("add")) == (added, "unavailable: x")
    assert refusal(clone.request("GET", token=original.token)) == (404, "not_found")


def test_a_clone_counts_as_a_new_sandbox(app):
    app.configure(sandboxes_per_hour=1)
    assert refusal(app.sandbox().request("POST", "/clone")) == (429, "rate_limit")


def test_the_export_is_the_whole_trace_or_says_how_to_page(app, monkeypatch):
    sandbox = app.sandbox()
    update(sandbox, 1, text="line\nbreak"), sandbox.reset(), sandbox.call()
    response = sandbox.request("GET", "/trace.jsonl")
    assert response.content_type == "application/x-ndjson"
    assert [json.loads(line) for line in response.text.splitlines()] == sandbox.trace()

    monkeypatch.setattr(views, "EXPORT_BYTES", 1)
    assert refusal(sandbox.request("GET", "/trace.jsonl")) == (413, "too_large")
    paged, link = "", "<trace.jsonl?after=0>"
    while link:
        page = sandbox.request("GET", "/" + link[1:].partition(">")[0])
        paged, link = paged + page.text, page.headers.get("link")
    assert paged == response.text


def test_data_pages_show_records_added_before_between_and_after_the_chunks(app):
    sandbox = app.sandbox({"notes": [{"id": n, "pad": "x" * 9000} for n in range(10, 500, 10)], "none": []})
    for collection, key in [("notes", 1), ("notes", 35), ("notes", 999), ("none", 2), ("none", 1)]:
        sandbox.call("create_record", collection=collection, record={"id": key})
    sandbox.call("delete_record", collection="notes", id=40)
    app.cold_start()
    assert list(sandbox.records(query="limit=4")) == sorted({1, 35, 999, *range(10, 500, 10)} - {40})
    assert list(sandbox.records("none", "limit=1")) == [1, 2]
