"""The first call on an instance that has never seen the sandbox."""

import threading

import pytest
from botocore.exceptions import EndpointConnectionError
from hypothesis import given
from hypothesis import strategies as st

from sojourn.sandbox.data.collection import Keyed, lay_out, names_from

PADDED = {"pad": "x" * 9000}
IDS = st.integers(-(10**31) + 1, 10**31 - 1).map(str) | st.text(
    st.characters(codec="utf-8", min_codepoint=ord("%")), min_size=1
)


def unseen(app, call):
    """The result, and the requests that it took."""
    app.configure(calls_per_minute=0, daily_units=0)
    with app.aws_calls() as calls:
        return call(), [operation for operation, _ in calls]


@given(st.sets(IDS.filter(lambda record_id: len(record_id) <= 5), min_size=1, max_size=12))
def test_a_records_id_alone_leads_to_its_chunk(ids):
    layout = lay_out("notes", Keyed([], dict.fromkeys(ids, PADDED), integer_ids=False))
    for record_id in ids:
        first, last = names_from("notes", record_id)
        assert record_id in layout.chunks[min(name for name in layout.chunks if first <= name <= last)]


@pytest.mark.parametrize("pattern", ["order_{}", "INV-{:07}", "Ticket no. {:05}", "T{:09}", "A{}"])
def test_so_does_the_number_in_an_id_that_begins_like_all_others(pattern):
    ids = [pattern.format(number) for number in range(1, 100)]
    layout = lay_out("notes", Keyed([], dict.fromkeys(ids, PADDED), integer_ids=False))
    for record_id in ids:
        first, last = names_from("notes", record_id)
        assert record_id in layout.chunks[min(name for name in layout.chunks if first <= name <= last)]


def test_no_key_holds_the_number_of_an_id_whose_start_tells_enough():
    ids = [f"{letter}mueller1975" for letter in "abcdefghi"]
    layout = lay_out("notes", Keyed([], dict.fromkeys(ids, PADDED), integer_ids=False))
    assert list(layout.chunks) == ["chunk#notes#tdmuel#0", "chunk#notes#tgmuel#1", "chunk#notes#z#2"]


@pytest.mark.parametrize("pattern", ["annabel.{}@example.org", "4917012345{}"])
def test_no_key_holds_more_than_the_start_of_an_id(app, pattern):
    ids = [pattern.format(n) for n in range(11, 20)]
    sandbox = app.sandbox({"notes": [{"id": one, **PADDED} for one in ids]})
    keys = str([item["sk"] for item in app.items()])
    assert (keys.count("chunk#") > 2, pattern[:6] in keys) == (True, False)
    for one in ids:
        app.cold_start()
        assert sandbox.call("get_record", collection="notes", id=one)["id"] == one


def test_header_and_chunk_are_read_at_once_and_no_change_to_another_record_is(app):
    sandbox = app.sandbox({"notes": [{"id": n, **PADDED} for n in range(12)]})
    for n in range(3):
        sandbox.call("update_record", collection="notes", id=n, changes={"done": True})
    app.configure(calls_per_minute=0, daily_units=0)
    both = threading.Barrier(2, timeout=20)

    def wait_for_the_other(**_):
        both.wait()

    with app.on_aws("before-call.dynamodb.Query", wait_for_the_other), app.aws_calls() as calls:
        assert sandbox.call("update_record", collection="notes", id=7, changes={"done": False})["id"] == 7
    assert [operation for operation, _ in calls] == ["Query", "Query", "PutItem"]


def test_an_argument_such_as_order_id_is_a_guess_too(app):
    shop = app.shop()
    order_id = max(shop.records("orders"))
    assert unseen(app, lambda: shop.call("get_order", order_id=order_id))[1] == ["Query", "Query", "PutItem"]


@pytest.mark.parametrize("changed", [1, 40])
def test_a_changed_record_is_never_read_as_it_began(app, changed):
    sandbox = app.sandbox({"notes": [{"id": n} for n in range(changed + 1)]})
    for n in range(changed):
        sandbox.call("update_record", collection="notes", id=n, changes={"done": True})
    sandbox.call("delete_record", collection="notes", id=changed)
    assert unseen(app, lambda: sandbox.call("get_record", collection="notes", id=0))[0]["record"]["done"]
    assert "record_not_found" in unseen(app, lambda: sandbox.error("get_record", collection="notes", id=changed))[0]
    sandbox.reset()
    found, requests = unseen(app, lambda: sandbox.call("get_record", collection="notes", id=0))
    assert (found["record"], len(requests)) == ({"id": 0}, 3)


@pytest.mark.parametrize("collection", ["nots", "", "n" * 5000])
def test_a_wrong_guess_changes_no_answer(app, collection):
    sandbox = app.sandbox()
    assert "unknown_collection" in unseen(app, lambda: sandbox.error("get_record", collection=collection, id=1))[0]


def test_a_guess_that_fails_is_made_up_for(app):
    def fail(params, **_):
        if params["Limit"] == 1:
            raise EndpointConnectionError(endpoint_url="")

    sandbox = app.sandbox()
    app.cold_start()
    with app.on_aws("before-parameter-build.dynamodb.Query", fail):
        assert sandbox.call("get_record", collection="notes", id=1)["record"]["text"] == "one"
