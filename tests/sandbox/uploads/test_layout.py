import pytest

from tests.sandbox.uploads.reading import CLEAN, EXCEL, RECORDS, inferred, read, refused

TOWNS = "town,people,area\nAby,950,3\nBree,460,4\n"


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
        CLEAN.replace("\n1,", "\n,,(€),\n1,"),
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("\n1,", "\n-,,$,\n1,"),
        CLEAN.replace('Zoë"', 'Zoë" \t'),
        "sep=;\r\n" + EXCEL,
        "Preise, Mai;;;\r\n;;;\r\n" + EXCEL,
        EXCEL.replace(";", "\t").encode("utf-16"),
        EXCEL.replace(";", "|"),
    ],
    ids=repr,
)
def test_a_csv_file_as_people_save_it_gives_the_same_records(content):
    assert read(content) == {"t": RECORDS}


def test_blanks_inside_quotes_stay_as_typed():
    assert read('a,b\n"say ""hi"" ,then" ,1')["t"] == [{"a": 'say "hi" ,then', "b": 1}]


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
    ("content", "records", "skipped"),
    [
        (TOWNS + "Note: counts are rounded and,,\nmay not add up.,,", 2, [4, 5]),
        (TOWNS + "Cole,,\nSource: the census", 3, [5]),
        (TOWNS + "\nExported today,,", 2, [5]),
        (TOWNS + "Total,1400,7\n* rounded", 2, [4, 5]),
        (TOWNS + "Grand total,,8", 2, [4]),
        ("Date,Action,Amount\n1/2/2020,Buy,$5.00\nTransactions Total,,$12.00", 1, [3]),
        ("id,n\n1,2\n2,3\nTotal,5", 2, [4]),
        ("name;x;n\na;x;5,5\nb;y;6\n;;11,5", 2, [4]),
        ("day,what,n\nPosted transactions\n1/2/2020,a,1\n", 1, [2]),
        (TOWNS + "Cole,,", 3, []),
        (TOWNS + "Source Code,,\nSmith and Sons Ltd.,,", 4, []),
        (TOWNS + "Dim Sum,,9", 3, []),
        ("product,size,price\nCrest,big,2.99\nAim,small,1.25\nColgate Total,,3.50", 3, []),
        ("product,size,price\nCrest,big,1.50\nAim,small,2.00\nColgate Total,big,3.50", 3, []),
        ("drink,size,price\n7up,big,2\n100plus,big,3\nTotal Zero,big,4\nRed Bull,,", 4, []),
        ("id,name,n\n1,Al,1\n2,Bo,2\n,Cy,3\n3,Di,6\n,,12", 4, [6]),
        ("team,name,n\nA,Al,1\nB,Bo,2\n,,x\n,Cy,3", 4, []),
        ("what,who,paid\nBuy,Al,$12.00\nTransactions Total,,$12.00", 1, [3]),
        ("day,who,paid\nJan 2 2020,Al,$5.00\nTransactions Total,,$12.00", 1, [3]),
        ("what,who,paid\nBuy,Al,$5.00\nBuy,Bo,$7.00\nTransactions Total,,$12.00", 2, [4]),
        (TOWNS + "Total Recall,,9", 3, []),
        ("area,who,n\nE,Al,1\nE,Bo,2\nE Total,,3\nW,Cy,4\nW Total,,4\nGrand Total,,7", 3, [4, 6, 7]),
        ("area,who,n\nE,Al,$1.50\nE,Bo,$2\nE,Subtotal,$3.50\nW,Cy,$4\nW,Di,$5\nW,Subtotal,$9", 4, [4, 7]),
        ("product,size,price\nAim,big,2\nColgate Total,,2\nCrest,big,3", 3, []),
        ("sex,year,n\nMale,2020,1\nFemale,2020,2\nTotal,2020,3\nMale,2021,4", 4, []),
        ("task,due\nNote: call Bo,May\nNote: write,", 2, []),
    ],
    ids=repr,
)
def test_totals_and_notes_are_left_out_and_named_but_a_sparse_record_is_kept(content, records, skipped):
    assert (len(read(content)["t"]), inferred(content)["skipped_rows"]) == (records, skipped)


def test_the_last_row_overrules_what_would_be_left_out_or_kept():
    content = TOWNS + "Total,1410,7\nthe,very,end"
    assert [row["town"] for row in read(content, last_row=4)["t"]] == ["Aby", "Bree", "Total"]
    assert inferred(content, last_row=3)["skipped_rows"] == [4, 5]


def test_every_column_with_cells_gets_a_name_of_its_own():
    assert read("Key,Labels,Labels,Labels_2\nA,x,y,z")["t"] == [
        {"Key": "A", "Labels": "x", "Labels_3": "y", "Labels_2": "z"}
    ]
    assert read("a,,c,\n1,2,3,")["t"] == [{"a": 1, "column_2": 2, "c": 3}]


def test_separators_inside_quotes_do_not_count():
    table = "|a|b|\n" * 5
    assert read(f'id,text\n1,"{table}"\n')["t"] == [{"id": 1, "text": table}]


def test_a_row_may_lack_its_last_cells():
    content = "a,b,c\n1,2,x\n4,5\n6"
    assert read(content)["t"][1:] == [{"a": 4, "b": 5, "c": ""}, {"a": 6, "b": None, "c": ""}]
    assert inferred(content)["notes"][0].endswith("3, 4.")


@pytest.mark.parametrize(
    ("content", "doubt", "option", "answer", "last"),
    [
        ("1,2\n3,4", "row 1: the header should be here", "header", 0, {"column_1": 3, "column_2": 4}),
        ("08123,Al\n10115,Bo", "row 1: the header should be", "header", 0, {"column_1": "10115", "column_2": "Bo"}),
        ("Al,$5\nBo,$6", "row 1: the header should be here", "header", 0, {"column_1": "Bo", "column_2": 6}),
        ("size,10\nS,4", "row 1: the header should be here", "header", 1, {"size": "S", "10": 4}),
        ("Orders,Spring\nid,name\n1,a", "row 2: this or row 1 may be", "header", 2, {"id": 1, "name": "a"}),
        ("My list\n\nemail\na@x\nb@x", "row 3: this or row 1 may be", "header", 3, {"email": "b@x"}),
        ("Some,,words\na,b,c\nx,y,z", "row 2: this or row 1 may be", "header", 2, {"a": "x", "b": "y", "c": "z"}),
        ("My,list\na,b,c\nx,y,z", "row 2: this or row 1", "header", 2, {"a": "x", "b": "y", "c": "z"}),
        ("film,n\nUp,1\nAlien: II,", "row 3: 'Alien: II' may be", "last_row", 3, {"film": "Alien: II", "n": None}),
        ("a,n,m\nx,1,5\ny,2,5\nZ Total,3,5", "row 4: 'Z Total' may be", "last_row", 3, {"a": "y", "n": 2, "m": 5}),
        (
            "k,x,,y,\nk,1,2,3,4\nm,5,6,7,8",
            "row 1: this may be the header, but several",
            "header",
            1,
            {"k": "m", "x": 5, "column_3": 6, "y": 7, "column_5": 8},
        ),
        ("a,b;c\n1,2;3", "row 1: ',' and ';' both divide", "separator", ";", {"a,b": 1.2, "c": 3}),
    ],
    ids=repr,
)
def test_where_the_rules_do_not_decide_it_asks_and_takes_the_answer(content, doubt, option, answer, last):
    question = refused(content)
    assert doubt in question.detail
    assert (question.option, question.about) == (option, "t.csv")
    assert answer in [value for value, _ in question.choices]
    assert read(content, **{option: answer})["t"][-1] == last


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n3,4,5\n6,7", "row 3: it has 3 cells, but the header in row 1 names 2"),
        ('a,b\n1,"open\n2,3\n', "row 2: its quotes do not pair up"),
        ("name\nSmith, Ann\nDoe, Bo", "row 2: this may be a header under a title"),
        ("price\n1,5\n2,5", "row 2: the header should be here"),
        ("note\nhello\nhi,there\nbye", "row 3: this may be a header under a title"),
        ("1,Alice,Rome\n2,Bob,Oslo", "row 1: the header should be here"),
        (" \n", "is empty"),
        (",,\n", "is empty"),
    ],
)
def test_a_broken_file_is_refused_with_its_row_and_the_cause(content, message):
    assert message in refused(content).detail


def test_a_header_row_that_is_not_there_is_refused():
    assert "row 9: `header` names this row" in refused(CLEAN, header=9).detail
