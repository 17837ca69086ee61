import gzip
import json

import pytest

from sojourn.errors import Refusal
from sojourn.sandbox.create.uploads.files import Reading
from sojourn.sandbox.limits.per_sandbox import Limits
from sojourn.web.http import File
from tests.support.app import Sandbox, refusal
from tests.support.outside import outside

LIMITS = Limits(500, 100, 20_000, 4 * 2**20, 1)

CLEAN = 'id,name,price,zip\n1,"Müller, Zoë",19.9,08123\n2,€uro,5,10115\n'
EXCEL = "id;name;price;zip\r\n1;Müller, Zoë;19,90;08123\r\n2;€uro;5,00;10115\r\n"
RECORDS = [
    {"id": 1, "name": "Müller, Zoë", "price": 19.9, "zip": "08123"},
    {"id": 2, "name": "€uro", "price": 5, "zip": "10115"},
]


def read(content, name="t.csv", decimal=None):
    reading = Reading([File(name, content.encode() if isinstance(content, str) else content)], LIMITS, decimal)
    return {collection: source.each for collection, source in reading.sources.items()}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("\n", ",\n"),
        "Price list\n" + CLEAN,
        "Price list,,,\n,,,\n" + CLEAN,
        ",Price list,,\n" + CLEAN,
        "Account:,123,Currency:,EUR\n\n" + CLEAN,
        "Exported,2026-01-01,by,\n,,,\n" + CLEAN,
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
        "Price list, May\nExported:,2026-05-01\n\n" + CLEAN,
        CLEAN.replace("\n2,", "\nid,name,price,zip\n2,"),
        'id, name, price, zip\n1, "Müller, Zoë", 19.9, 08123\n2, €uro, 5, 10115\n',
        EXCEL.encode("cp1252"),
        "sep=;\r\n" + EXCEL,
        "Preise, Mai;;;\r\n;;;\r\n" + EXCEL,
        EXCEL.replace(";", "\t").encode("utf-16"),
        EXCEL.replace(";", "|"),
    ],
    ids=repr,
)
def test_a_csv_file_as_people_save_it_gives_the_same_records(content):
    assert read(content) == {"t": RECORDS}


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "-2", "0", "", "NA"], [1, -2, 0, None, None]),
        (["0.1", "18", " 2.5 ", "1e-07"], [0.1, 18, 2.5, 1e-7]),
        (["19.90", "5.00"], [19.9, 5.0]),
        (["9007199254740993"], [9007199254740993]),
        (["1,234.5", "2,000"], [1234.5, 2000]),
        *[
            (cells, cells)
            for cells in (
                ["1", "08123"],
                ["1", "+49"],
                ["1", "-0"],
                ["1", "1E5"],
                ["1", "1.23E+11"],
                ["1", "NaN"],
                ["1", "1_000"],
                ["1", "٣"],
                ["1.9", "1.10"],
                ["0.1234567890123456789"],
                ["1,234", "5"],
                ["1,5"],
                ["a", "", "NA"],
                ["", "NA"],
            )
        ],
    ],
    ids=str,
)
def test_a_column_is_numeric_only_if_every_cell_survives_the_round_trip(cells, values):
    content = "k,v\n" + "".join(f'x,"{cell}"\n' for cell in cells)
    assert json.dumps([record["v"] for record in read(content)["t"]]) == json.dumps(values)


def test_decimal_marks_follow_the_files_own_evidence_or_the_option():
    assert read("a;b;c\n1,234;1.234,5;192.168.100.200")["t"] == [{"a": 1.234, "b": 1234.5, "c": "192.168.100.200"}]
    assert read("a;b\n1.234;2,5")["t"] == [{"a": "1.234", "b": 2.5}]
    assert read("a;b\n1.234;2.5")["t"] == [{"a": 1.234, "b": 2.5}]
    assert read("a;b\n1,234;x", decimal=",")["t"] == [{"a": 1.234, "b": "x"}]


def test_a_line_break_in_a_cell_stays_as_typed():
    assert read('a,b\r\n"x\r\ny",1\r\n')["t"] == [{"a": "x\r\ny", "b": 1}]


def test_one_column_no_rows_and_row_labels():
    assert read("name\nAda\n\nBo\n")["t"] == [{"name": "Ada"}, {"name": "Bo"}]
    assert read("Orders, March 2026\nid,name\n1,a")["t"] == [{"id": 1, "name": "a"}]
    assert read("land,2019,2020\nUK,1,2")["t"] == [{"land": "UK", "2019": 1, "2020": 2}]
    assert read("brand,sales\nShell,5\nBP,7\nTotal,6")["t"][-1] == {"brand": "Total", "sales": 6}
    assert read("a,b\n")["t"] == []
    assert read(",name\n0,Ada\n")["t"] == [{"index": 0, "name": "Ada"}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "a;b\nx;1\ny;1,234", "row 3: in column 'b', '1,234' may have decimals or thousands"),
        ("t.csv", "a,b\n1,2\n3,4,5\n6,7", "row 3: it has 3 cells, but the header in row 1 names 2"),
        ("t.csv", "a,b,c\n1,2,3\n\n4,5", "row 4: it has 2 cells"),
        ("t.csv", 'a,b\n1,"open\n2,3\n', "row 2: its quotes do not pair up"),
        ("t.csv", "a,b,a\n1,2,3", "row 1: two columns are named 'a'"),
        ("t.csv", "a,,c\n1,2,3", "row 1: column 2 has no name"),
        ("t.csv", "1,2\n3,4", "row 1: the header should be here"),
        ("t.csv", "a,b;c\n1,2;3", "row 1: ',' and ';' both divide"),
        ("t.csv", "name\nSmith, Ann\nDoe, Bo", "row 2: this may be a header under a title"),
        ("t.csv", "price\n1,5\n2,5", "row 2: the header should be here"),
        ("t.csv", "note\nhello\nhi,there\nbye", "row 3: this may be a header under a title"),
        ("t.csv", "id,n\n1,2\n2,3\nTotal,5", "row 4: this looks like a row of totals"),
        ("t.json", '[{"a": 1},]', "near"),
        ("t.csv", "name,n\na,5\nb,6\nTotal,11", "row 4: this looks like a row of totals"),
        ("t.csv", "name;x;n\na;x;5,5\nb;y;6\n;;11,5", "row 4: this looks like a row of totals"),
        ("t.csv", "name,n\na,5\nb,6\n\nExported today,", "row 5: this looks like a row of totals, or a footer"),
        ("t.csv", "Orders,Spring\nid,name\n1,a", "row 2: this or row 1 may be the header"),
        ("t.csv", "My list\n\nemail\na@x\nb@x", "row 3: this or row 1 may be the header"),
        ("t.csv", "1,Alice,Rome\n2,Bob,Oslo", "row 1: the header should be here"),
        ("t.tsv", "id\tkg\n1\t1.234\n2\t900", "row 2: in column 'kg', '1.234' may have decimals"),
        ("t.csv", b"id,name\n1,M\xc3\xbcller\n2,Jos\xe9", "row 2: this is UTF-8, but other parts are not"),
        ("t.csv", b"\xef\xbb\xbfid,name\n2,Jos\xe9", "is not text"),
        ("t.json", '{"orders": {}, "users": {}}', "may be one collection"),
        ("t.json", '{"u1": {"home": {}, "work": {}}, "u2": {"home": {}}}', "may be one collection"),
        ("t.csv", " \n", "is empty"),
        ("t.csv", ",,\n", "is empty"),
        ("t.csv", "a,b\n1,2".encode("utf-16-le"), "is not text"),
        ("t.csv", b"PK\x03\x04\x14\x00", "is not text"),
        ("t.xlsx", b"PK", "does not end in"),
        ("t.jsonl", '{"a": 1}\n\n{"a": }', "row 3 is not valid JSON"),
        ("t.json", '{"a": 1}\n{"a": 2}', "is named .jsonl"),
        ("t.json", '{"count": 1, "items": []}', "member 'count' is neither"),
        ("t.json", '{"u1": {"home": {}}, "u2": {"home": {}}}', "may be one collection"),
        ("t.json", '{"users": {"u1": {}}, "meta": {"version": 1}}', "may be one collection"),
        ("t.json", '{"data": {"notes": []}}', "may be one collection"),
        ("t.json.gz", b"not gzip", "valid gzip"),
    ],
)
def test_an_ambiguous_or_broken_file_is_refused_with_file_row_and_cause(name, content, message):
    with pytest.raises(Refusal) as caught:
        read(content, name)
    assert f"File '{name}'" in caught.value.detail
    assert message in caught.value.detail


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


def test_a_form_takes_several_files_and_options_and_reports_what_was_inferred(app):
    files = {"Größen.csv": ("Titel\r\n" + EXCEL).encode("cp1252"), "lines.jsonl": '{"a": 1, "b": 2}'}
    sandbox = Sandbox(app, app.upload(files, keys={"lines": ["a", "b"]}, label="mine"))
    assert sandbox.data() == {"Größen": {1: RECORDS[0], 2: RECORDS[1]}, "lines": {"1|2": {"a": 1, "b": 2}}}
    assert sandbox.made["files"][0] == {
        "name": "Größen.csv",
        "encoding": "windows-1252",
        "collections": ["Größen"],
        "separator": ";",
        "numeric_columns": ["id", "price"],
        "skipped_rows": [1],
        "notes": ["Column 'zip' stays text: row 3 has '08123', which would not read back as typed."],
    }
    assert len({app.upload(files, headers={"idempotency-key": "k"}).json["id"] for _ in range(2)}) == 1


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
