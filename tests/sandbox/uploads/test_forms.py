import gzip
import json

import pytest

from tests.sandbox.uploads.reading import CLEAN, EXCEL, RECORDS, read
from tests.support.app import Sandbox, refusal
from tests.support.outside import outside


def test_a_form_takes_several_files_and_options_and_reports_what_was_inferred(app):
    files = {"Größen.csv": ("Titel\r\n" + EXCEL).encode("cp1252"), "lines.jsonl": '{"a": 1, "b": 2}'}
    sandbox = Sandbox(app, app.upload(files, keys={"lines": ["a", "b"]}, label="mine"))
    assert sandbox.data() == {"Größen": {1: RECORDS[0], 2: RECORDS[1]}, "lines": {"1|2": {"a": 1, "b": 2}}}
    assert sandbox.made["files"][0] == {
        "name": "Größen.csv",
        "encoding": "windows-1252",
        "collections": ["Größen"],
        "separator": ";",
        "header": 2,
        "numeric_columns": ["id", "price"],
        "skipped_rows": [1],
        "notes": ["Column 'zip' stays text: row 3 has '08123'."],
    }
    assert len({app.upload(files, headers={"idempotency-key": "k" * 16}).json["id"] for _ in range(2)}) == 1


def test_amounts_sort_as_numbers(app):
    sandbox = Sandbox(app, app.upload({"t.csv": 'town,people\nAby,"9,500"\nBree,"46,000"\nCole,870'}))
    found = sandbox.call("search_records", collection="t", sort="-people")["records"]
    assert [row["record"]["town"] for row in found] == ["Bree", "Aby", "Cole"]


@pytest.mark.parametrize("answer", [{"decimal": ","}, {"file_options": {"kg.csv": {"decimal": ","}}}])
def test_one_files_answer_does_not_change_another(app, answer):
    files = {"kg.csv": "a;n\nx;1,250", "towns.csv": 'a,n,m\nx,"9,500",1.125'}
    assert app.upload(files).json["question"] == {
        "option": "decimal",
        "about": "kg.csv",
        "choices": [{"value": ".", "meaning": "1,250 is 1250"}, {"value": ",", "meaning": "1,250 is 1.25"}],
    }
    assert Sandbox(app, app.upload(files, **answer)).data() == {
        "kg": {1: {"a": "x", "n": 1.25}},
        "towns": {1: {"a": "x", "n": 9500, "m": 1.125}},
    }


def test_each_file_takes_its_own_options_under_its_name_without_gz(app):
    files = {"a, b.csv.gz": gzip.compress("Győr;1".encode("cp1250")), "t.csv": "id,sku\n1,x\n1,y"}
    options = {"a, b.csv": {"encoding": "windows-1250", "header": 0, "keys": "column_1"}}
    question = app.upload(files, file_options=options).json["question"]
    assert (question["about"], [choice["value"] for choice in question["choices"]]) == ("t", ["sku", []])
    data = Sandbox(app, app.upload(files, file_options=options | {"t.csv": {"keys": "sku"}})).data()
    assert {name: list(records) for name, records in data.items()} == {"a_ b": ["Győr"], "t": ["x", "y"]}
    assert "Did you mean 't.csv'?" in app.upload({"t.csv": CLEAN}, file_options={"tt.csv": {}}).json["detail"]
    assert app.upload({"t.csv.gz": gzip.compress(b"1,2")}).json["detail"].startswith("File 't.csv', row 1")
    assert refusal(app.create({"file_options": options})) == (400, "invalid_request")


def test_bad_forms_make_nothing(app):
    duplicate = app.upload({"t.csv": "Title\n\nid,x\n1,a\n\n1,b"})
    assert refusal(duplicate) == (400, "invalid_data")
    assert duplicate.json["detail"].startswith("File 't.csv', rows 4 and 6")
    assert refusal(app.upload({"t.csv": CLEAN, "t.json": "[]"})) == (400, "invalid_data")
    assert refusal(app.upload({"t.csv": CLEAN}, scenario="shop")) == (400, "invalid_request")
    head = '--b\r\nContent-Disposition: form-data; name="file"; filename="t.csv"\r\n\r\n'
    for body in (head + CLEAN, "junk", head.replace('"file"', '"upload"') + CLEAN + "\r\n--b--\r\n"):
        assert refusal(app.create(body, content_type="multipart/form-data; boundary=b")) == (400, "invalid_request")
    assert refusal(app.create(head, content_type="multipart/form-data")) == (400, "invalid_request")
    assert app.session_items() == []


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("t.csv", b"a,b\n" + b"1,2\n" * 2_000_000, "data_limit"),
        ("t.csv", b"a" + b"," * 10_000_000, "too_large"),
        ("t.csv", b"a" + b",a" * 2000, "too_large"),
        ("t.csv", b"a,b" + b"," * 500 + b"\n" + b"1,2\n" * 1000 + b"1," * 500, "data_limit"),
        ("t.jsonl", b"{}\n" * 2_000_000, "data_limit"),
        ("t.json", b"[" + b"{}," * 3_000_000 + b"{}]", "too_large"),
        ("t.csv", b"a" + b"\n" * 3_000_000, "too_large"),
        ("t.json", b"[" * 100_000, "too_large"),
        ("t.json", b" " * 17 * 2**20, "too_large"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_past_a_limit_it_is_refused(app, name, content, code):
    assert refusal(app.upload({f"{name}.gz": gzip.compress(content, 1)}))[1] == code


def upload(app, *paths):
    return Sandbox(app, app.upload({path.name: path.read_bytes() for path in paths}))


def test_tau2_retail(app):
    sandbox = upload(app, path := outside("tau2-retail/db.json"))
    assert [found["key"] for found in sandbox.made["collections"].values()] == ["product_id", "user_id", "order_id"]
    assert sandbox.data() == json.loads(path.read_bytes())


def test_jaffle_shop(app):
    sandbox = upload(app, *sorted(outside("jaffle-shop").glob("*.csv")))
    assert sandbox.made["collections"] == {
        "raw_customers": {"count": 100, "key": "id"},
        "raw_orders": {"count": 99, "key": "id"},
        "raw_payments": {"count": 113, "key": "id"},
    }
    assert sandbox.records("raw_orders")[1] == {"id": 1, "user_id": 1, "order_date": "2018-01-01", "status": "returned"}


def test_penguins(app):
    penguins = upload(app, outside("penguins/penguins.csv")).records("penguins")
    assert list(penguins) == [*range(1, 345)]
    assert (penguins[1]["bill_length_mm"], penguins[4]["bill_length_mm"], penguins[4]["sex"]) == (39.1, None, "NA")


def test_csv_spectrum():
    paths = list(outside("csv-spectrum/csvs").glob("*.csv"))
    assert len(paths) == 11
    for path in paths:
        cells = [{k: "" if v is None else str(v) for k, v in record.items()} for record in read(path.read_bytes())["t"]]
        expected = (path.parents[1] / "json" / f"{path.stem}.json").read_bytes()
        if b"\r" not in path.read_bytes():  # Git has taken the carriage returns out of the set's CRLF files.
            expected = expected.replace(b"\\r", b"")
        assert cells == json.loads(expected), path.name
