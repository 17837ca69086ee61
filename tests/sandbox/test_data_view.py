from tests.support.app import refusal

TOWNS = [
    {"id": n, "name": name, "people": people}
    for n, name, people in [(1, "Old Aby", 9), (2, "Bree", 5), (3, "old Cole", 46)]
]


def ids(page):
    return [row["id"] for row in page["records"]]


def test_records_are_searched_and_sorted_without_counting_as_a_call(app):
    sandbox = app.sandbox({"towns": TOWNS})
    first = sandbox.get("/data/towns?text=OLD&sort=-people&limit=1")
    second = sandbox.get(f"/data/towns?text=OLD&sort=-people&limit=1&after={first['next']}")
    assert (ids(first), first["total"], ids(second), second["next"]) == ([3], 2, [1], None)
    assert (ids(sandbox.get("/data/towns?offset=2")), sandbox.get("/data/towns?limit=1")["total"]) == ([3], 3)
    assert (sandbox.get("")["calls"], sandbox.get("")["state"]) == (0, "new")


def test_an_earlier_moment_is_searched_as_it_was(app):
    sandbox = app.sandbox({"towns": TOWNS})
    sandbox.call("update_record", collection="towns", id=2, changes={"name": "Old Bree"})
    assert [ids(sandbox.get(f"/data/towns?text=old{moment}")) for moment in ("", "&seq=0")] == [[1, 2, 3], [1, 3]]


def test_an_unknown_field_or_a_foreign_cursor_is_refused(app):
    made = app.sandbox({"towns": TOWNS}).made
    for query in ("sort=peple", "sort=people&after=31"):
        answer = app.request("GET", f"/v1/sandboxes/{made['id']}/data/towns?{query}", token=made["token"])
        assert refusal(answer) == (400, "invalid_request")
