import gzip
import json

import pytest

from tests.sandbox.uploads.reading import inferred, read, refused
from tests.support.app import Sandbox


def test_json_is_one_collection_or_several_and_is_never_retyped():
    record = {"n": "1", "none": "NA"}
    lines = (json.dumps(record) + "\r\n\r\n") * 2
    assert read(lines.encode("utf-16"), "C:\\data\\T.JSONL") == {"T": [record, record]}
    assert read(gzip.compress(json.dumps([record]).encode()), "t.json.gz") == {"t": [record]}
    assert read(json.dumps({"x": record, "y": record}), "t.json") == {"t": [record, record]}
    assert read(json.dumps({"a": [record], "b": {"x": record}, "c": []}), "t.json") == {
        "a": [record],
        "b": [record],
        "c": [],
    }


def test_a_database_export_has_a_record_on_each_line_and_wrapped_ids(app):
    records = [{"_id": {"$oid": "aa01"}, "n": 1}, {"_id": "aa02", "n": 2}]
    for count in (1, 2):
        sandbox = Sandbox(app, app.upload({"t.json": "\n".join(map(json.dumps, records[:count]))}))
        assert sandbox.records("t") == dict(zip(["aa01", "aa02"], records[:count], strict=False))


def test_what_wraps_a_list_of_records_is_left_out_and_named():
    features = [{"type": "Feature", "properties": {}}]
    content = json.dumps({"type": "FeatureCollection", "bbox": [1, 2], "crs": {"type": "name"}, "features": features})
    assert read(content, "t.geojson") == {"features": features}
    assert inferred(content, "t.json")["notes"][0].endswith("'type', 'bbox', 'crs'.")
    assert read('{"count": 0, "items": []}', "t.json") == {"items": []}


@pytest.mark.parametrize("record", [{"name": "a", "tags": ["x"]}, {"id": 1, "lines": [{"n": 1}]}])
def test_one_record_is_a_collection_of_one(record):
    assert read(json.dumps(record), "t.json") == {"t": [record]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.json", '[{"a": 1},]', "near"),
        ("t.json", '{"orders": {}, "users": {}}', "may be one collection"),
        ("t.json", '{"u1": {"home": {}, "work": {}}, "u2": {"home": {}}}', "may be one collection"),
        ("t.jsonl", '{"a": 1}\n\n{"a": }', "row 3 is not valid JSON"),
        ("t.json", '{"a": 1}\n{"a": }', "row 2 is not valid JSON"),
        ("t.json", '{"count": 1, "users": {"u1": {}}}', "member 'count' is neither"),
        ("t.json", '{"u1": {"home": {}}, "u2": {"home": {}}}', "may be one collection"),
        ("t.json", '{"users": {"u1": {}}, "meta": {"version": 1}}', "may be one collection"),
        ("t.json", '{"data": {"notes": []}}', "may be one collection"),
        ("t.json.gz", b"not gzip", "valid gzip"),
        ("t.pdf", b"%PDF", "does not end in"),
    ],
)
def test_an_ambiguous_or_broken_file_is_refused_with_the_cause(name, content, message):
    assert message in refused(content, name).detail
