import gzip
import json

import pytest

from sojourn.errors import InvalidData
from sojourn.sandbox.create.record_ids import settle, sources_of
from tests.support.app import NOTES, Sandbox, refusal


def keyed(name, records, key=None):
    return settle(sources_of({name: records}), {} if key is None else {name: key})[name]


@pytest.mark.parametrize(
    ("name", "records", "key", "expected"),
    [
        ("orders", [{"id": 1, "sku": "a"}], "sku", (["sku"], ["a"])),
        (
            "lines",
            [{"order": 1, "n": "a|b"}, {"order": "1|a", "n": "b"}],
            ["order", "n"],
            (["order", "n"], ["1|a\\|b", "1\\|a|b"]),
        ),
        ("orders", [{"id": 5.0}], None, (["id"], ["5"])),
        ("orders", [{"id": 5}, {"id": 5}], [], ([], ["1", "2"])),
        ("orders", {"#W1": {"order_id": "#W1", "id": 9}}, None, (["order_id"], ["#W1"])),
        ("orders", {"a": {"id": 9}}, None, ([], ["a"])),
        ("orders", [{"order_id": "x", "id": 3}], None, (["id"], ["3"])),
        ("orders", [{"user_id": 1, "OrderID": 7}], None, (["OrderID"], ["7"])),
        ("Categories", [{"Category Id": 7}], None, (["Category Id"], ["7"])),
        ("order_items", [{"orderItemId": 7, "order_id": 1}], None, (["orderItemId"], ["7"])),
        ("addresses", [{"address-id": 7}], None, (["address-id"], ["7"])),
        ("orders", [{"user_id": 8}, {"user_id": 9}], None, ([], ["1", "2"])),
    ],
)
def test_the_key_is_the_first_rule_that_matches_and_never_just_a_unique_field(name, records, key, expected):
    result = keyed(name, records, key)
    assert (result.key, list(result.rows)) == expected


@pytest.mark.parametrize(
    ("records", "key", "message"),
    [
        ([{"id": 1}, {"id": 2}, {"id": "1"}], None, "rows 1 and 3: the key `id` is '1' in both"),
        ([{"id": 1}, {"id": ""}], None, "row 2: the key `id` is missing or empty"),
        ([{"id": 1}, {"x": 1}], None, "row 2: the key `id` is missing or empty"),
        ([{"id": True}], None, "row 1: the key `id` is neither text nor a whole number"),
        ([{"id": 1}, 5], None, "row 2: this record is not an object"),
        ([{"sku": 1}], "skuu", "no field 'skuu' to use as its key. Did you mean 'sku'?"),
        ("text", None, "neither a list nor an object"),
    ],
)
def test_bad_data_is_named_by_collection_row_and_cause(records, key, message):
    with pytest.raises(InvalidData) as caught:
        keyed("notes", records, key)
    assert "'notes'" in caught.value.detail
    assert message in caught.value.detail


@pytest.mark.parametrize(
    ("body", "code", "names"),
    [
        ("{", "invalid_request", "not valid JSON"),
        ([], "invalid_request", "should be an object"),
        ({"scenario": "shpo"}, "invalid_request", "Did you mean 'shop'?"),
        ({"scenario": "shop", "data": NOTES}, "invalid_request", "exclude"),
        ({"dta": NOTES}, "invalid_request", "`dta`"),
        ({"seed": 1.5}, "invalid_request", "`seed"),
        ({"label": "x" * 201}, "invalid_request", "`label`"),
        ({"keys": {"a": "b"}}, "invalid_request", "`keys`"),
        ({"data": {}}, "invalid_data", "no collection"),
        ({"data": {"a/b": []}}, "invalid_data", "'a/b'"),
        ({"data": NOTES, "keys": {"note": "id"}}, "invalid_data", "Did you mean 'notes'?"),
        ('{"data": {"notes": {"k": {}, "k": {}}}}', "invalid_request", "'k' more than once"),
    ],
)
def test_a_bad_request_says_why_and_makes_nothing(app, body, code, names):
    response = app.create(body)
    assert refusal(response) == (400, code)
    assert names in response.json["detail"]
    assert app.session_items() == []


def test_the_answer_reports_the_keys_that_were_inferred(app):
    made = app.sandbox({"notes": NOTES["notes"], "größen 2": [{"a": 1}], "empty": []})
    expected = {
        "notes": {"count": 2, "key": "id"},
        "größen 2": {"count": 1, "key": None},
        "empty": {"count": 0, "key": "id"},
    }
    assert made.made["collections"] == made.get("/data")["collections"] == expected
    assert made.records("größen 2") == {1: {"a": 1}}


def test_a_body_may_be_gzipped_or_start_with_a_byte_order_mark(app):
    body = gzip.compress(json.dumps({"data": NOTES}).encode("utf-8-sig"))
    assert len(Sandbox(app, app.create(body, content_type="application/gzip")).records()) == 2
    assert refusal(app.create(body[:-9], content_type="application/gzip")) == (400, "invalid_request")


def test_every_record_of_a_collection_in_many_chunks_is_found(app):
    keys = [*range(-5, 150), *(f"k{n}" for n in range(150)), "007"]
    sandbox = app.sandbox({"notes": [{"id": key, "pad": "x" * 2000} for key in reversed(keys)]})
    app.cold_start()
    for key in keys[::7]:
        assert sandbox.call("get_record", collection="notes", id=key)["record"]["id"] == key
    assert list(sandbox.records()) == [*map(str, range(-5, 150)), *sorted(keys[155:])]
