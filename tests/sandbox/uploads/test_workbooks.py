import datetime
import io
import sys
import zipfile

import pytest
import xlsxwriter

from tests.sandbox.uploads.reading import RECORDS, inferred, read, refused
from tests.support.app import Sandbox

TABLE = [list(RECORDS[0]), *(list(record.values()) for record in RECORDS)]


def xlsx(hidden=(), corner=(0, 0), **sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True, "default_date_format": "yyyy-mm-dd hh:mm"}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(corner[0] + number, corner[1], row)
            if name in hidden:
                sheet.hide()
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def ods(rows):
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    table = (
        f'<office:body><office:spreadsheet><table:table table:name="notes">{rows}</table:table></office:spreadsheet>'
    )
    content = f"<office:document-content {spaces}>{table}</office:body></office:document-content>"
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def ods_row(cell, rows=1, columns=1):
    kind = '"string"' if isinstance(cell, str) else f'"float" office:value="{cell}"'
    return (
        f'<table:table-row table:number-rows-repeated="{rows}">'
        f'<table:table-cell table:number-columns-repeated="{columns}" office:value-type={kind}>'
        f"<text:p>{cell}</text:p></table:table-cell></table:table-row>"
    )


def test_a_sheet_is_a_collection_and_one_without_a_name_takes_the_files():
    assert read(xlsx(orders=TABLE, empty=[], users=TABLE[:2]), "t.xlsx") == {"orders": RECORDS, "users": RECORDS[:1]}
    assert read(xlsx(Sheet1=TABLE, Sheet2=[]), "t.xlsx") == {"t": RECORDS}
    assert read(ods(ods_row("n") + ods_row(1.234, rows=2)), "t.ods") == {"notes": [{"n": 1.234}] * 2}


def test_a_sheet_may_have_a_title_a_margin_and_totals():
    content = xlsx(corner=(2, 1), t=[["Price list"], [], *TABLE, ["Total", "", 24.9]])
    assert read(content, "t.xlsx") == {"t": RECORDS}
    assert inferred(content, "t.xlsx") | {"notes": []} == {
        "name": "t.xlsx",
        "sheet": "t",
        "collections": ["t"],
        "header": 5,
        "numeric_columns": ["id", "price"],
        "skipped_rows": [3, 8],
        "notes": [],
    }


def test_cells_keep_their_types_and_amounts_stored_as_text_are_numbers():
    columns = {
        "when": (
            [datetime.date(2026, 1, 2), datetime.datetime.fromisoformat("2026-01-02 03:04")],
            ["2026-01-02", "2026-01-02T03:04:00"],
        ),
        "paid": ([True, None], [True, None]),
        "kg": ([1.234, "n/a"], [1.234, None]),
        "account": (["10115", "20"], ["10115", "20"]),
        "mixed": (["08123", 10115], ["08123", "10115"]),
        "total": (["$1,200.50", 7], [1200.5, 7]),
    }
    rows = [list(columns), *zip(*(cells for cells, _ in columns.values()), strict=True)]
    records = read(xlsx(t=rows), "t.xlsx")["t"]
    assert {name: [record[name] for record in records] for name in columns} == {n: v for n, (_, v) in columns.items()}


def test_each_sheet_takes_its_own_options_and_a_hidden_one_is_left_out(app):
    files = {"t.xlsx": xlsx(hidden=["secret"], orders=TABLE, bare=[[7, 9]], about=[[1]], secret=TABLE)}
    assert app.upload(files).json["question"]["about"] == "t.xlsx/bare"
    options = {"t.xlsx/bare": {"header": 0, "keys": "column_2"}, "t.xlsx/about": {"skip": True}}
    sandbox = Sandbox(app, app.upload(files, file_options=options))
    assert {name: list(records) for name, records in sandbox.data().items()} == {"orders": [1, 2], "bare": [9]}
    assert sandbox.made["files"][-1]["notes"] == ["This sheet is hidden, and is left out."]
    assert "secret" in app.upload(files, file_options=options | {"t.xlsx/secret": {"skip": False}}).json["collections"]


@pytest.mark.parametrize("content", [b"PK", b"<html></html>", zipped({"a": "b"}), xlsx(t=TABLE)[:-200]], ids=len)
def test_what_is_not_a_workbook_is_refused(content):
    assert "is not a workbook" in refused(content, "t.xlsx").detail


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit on memory.")
@pytest.mark.parametrize(
    "make",
    [
        lambda: zipped({"xl/worksheets/sheet1.xml": bytes(65 * 2**20)}),
        lambda: xlsx(t={0: ["a"], 1_000_000: [None] * 16_000 + ["b"]}),
        lambda: xlsx(t={0: ["a"], 90_000: [None] * 1000 + ["b"]}),
        lambda: xlsx(t=[["x" * 30_000] * 30] * 30),
        lambda: ods(ods_row(1, rows=90_000, columns=1000)),
    ],
    ids=["a large archive", "the far corner", "a nearer one", "one long text, shared", "a repeated cell"],
)
def test_a_small_workbook_that_unpacks_hugely_is_refused(make):
    assert refused(make(), "t.xlsx").code == "too_large"
