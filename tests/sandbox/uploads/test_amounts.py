import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sandbox.uploads.reading import inferred, read, refused


def column(cells, name="v"):
    return f"k,{name}\n" + "".join(f'x,"{cell}"\n' for cell in cells)


def values(cells, name="v", **options):
    return [record[name] for record in read(column(cells, name), **options)["t"]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2", "0", "-0", "", "NA"], [1, -2, 0, 0, None, None]),
        (["1", "NaN", "n/a", "--", "#DIV/0!"], [1, None, None, None, None]),
        (["0.1", "18", " 2.5 ", "1e-07", "6.00E+05"], [0.1, 18, 2.5, 1e-7, 6e5]),
        (["19.90", "5.5", "3"], [19.9, 5.5, 3]),
        (["9007199254740993"], [9007199254740993]),
        (["40.714224999999999", "1.000000000000000056e-01"], [40.714225, 0.1]),
        (["9,500", "46,000", "870"], [9500, 46000, 870]),
        (["1,234.5", "12,34,567", "1'000", "1 000"], [1234.5, 1234567, 1000, 1000]),
        (["-.02", "-.79", ".40"], [-0.02, -0.79, 0.4]),
        (["-7,07", "12,50", "1.234,00"], [-7.07, 12.5, 1234.0]),
        (["$9.00", "-$120.00", "$-1", "($2.50)", "$ 1,000"], [9.0, -120.0, -1, -2.5, 1000]),
        (["9,00 €", "1\u00a0200,50\u00a0€"], [9.0, 1200.5]),
        (["EUR 5", "7 EUR", "0"], [5, 7, 0]),
        (["１２．５", "3"], [12.5, 3]),
        (["12.5%", "+3%"], [12.5, 3]),
        (["+5", "\u22123", "4.50-"], [5, -3, -4.5]),
    ],
    ids=str,
)
def test_amounts_are_numbers_however_they_are_written(cells, expected):
    assert json.dumps(values(cells)) == json.dumps(expected)


@pytest.mark.parametrize(
    "cells",
    [
        *(["1", odd] for odd in ["08123", "+49", "1E5", "1.23E+11", "1_000", "٣", "1€50", "1-", "1.", "1e+999"]),
        ["1.9", "1.10"],
        ["0.1234567890123456789"],
        ["192.168.100.200"],
        ["612 345 678", "698 765 432"],
        ["1,2", "1,2,3"],
        ["$5", "€5"],
        ["a", "", "NA"],
        ["", "NA"],
    ],
    ids=str,
)
def test_identifiers_and_whatever_a_number_would_change_stay_text(cells):
    assert values(cells) == cells


def test_a_column_named_as_identifiers_is_not_respelt():
    assert values(["2.20", "3.1"], "App version") == ["2.20", "3.1"]
    assert values(["12.345.678"], "tax_id") == ["12.345.678"]
    assert values(["1.0", "2.0"], "id") == [1, 2]
    assert values(["2.20", "3.1"], "paid") == [2.2, 3.1]


def test_a_column_can_be_kept_as_text():
    assert values(["1,5", "10115"], text_columns=["v"]) == ["1,5", "10115"]
    assert "no column 'vv' to keep as text" in refused(column(["1"]), text_columns=["vv"]).detail


def test_notes_name_the_currency_the_nulls_and_the_cell_that_keeps_a_column_text():
    assert inferred(column(["$9.00", "-"]))["notes"] == [
        "These columns are in $: 'v'.",
        "In column 'v', '-' is read as null.",
    ]
    assert inferred(column(["$9", "$8", "€5"]))["notes"] == ["Column 'v' stays text: row 4 has '€5'."]


def test_a_column_that_can_be_read_two_ways_follows_the_others():
    assert read("a;b;c\n1,234;1.234,5;192.168.100.200")["t"] == [{"a": 1.234, "b": 1234.5, "c": "192.168.100.200"}]
    assert read("a;b\n1.234;2,5")["t"] == [{"a": 1234, "b": 2.5}]
    assert read("a;b\n1.234;2.5")["t"] == [{"a": 1.234, "b": 2.5}]
    assert read('a,b\n"1,2",2.5')["t"] == [{"a": "1,2", "b": 2.5}]


@pytest.mark.parametrize(
    ("content", "place", "with_point", "with_comma"),
    [
        ("a;v\nx;1\ny;1,234", "row 3: in column 'v', '1,234'", 1234, 1.234),
        ("id\tv\n2\t900\n1\t1.234", "row 3: in column 'v', '1.234'", 1.234, 1234),
        ('a,v\n"-7,07",1.234', "row 2: in column 'v', '1.234'", 1.234, 1234),
        ('a,v\nx,"1,5"', "row 2: in column 'v', '1,5'", "1,5", 1.5),
    ],
)
def test_without_evidence_it_asks_for_the_decimal_mark(content, place, with_point, with_comma):
    question = refused(content)
    assert (place in question.detail, question.option) == (True, "decimal")
    assert [read(content, decimal=mark)["t"][-1]["v"] for mark in ".,"] == [with_point, with_comma]


@given(
    cents=st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=5),
    marks=st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]),
    pattern=st.sampled_from(["{}", "${}", "{} €", "CHF {}"]),
)
def test_money_reads_back_in_any_countrys_spelling(cents, marks, pattern):
    cells = [pattern.format(f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks))) for cent in cents]
    assert values(cells, "paid") == [cent / 100 for cent in cents]
