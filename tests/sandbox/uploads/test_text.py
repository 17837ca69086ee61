import pytest

from tests.sandbox.uploads.reading import inferred, read, refused


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Город Сумма Москва Новосибирск", "windows-1251"),
        ("Město České Budějovice, Plzeň, Přerov, Třebíč, Děčín, Litoměřice", "windows-1250"),
        ("さくら", "cp932"),
        ("北京市 上海市 广州市 深圳市", "gb18030"),
        ("José", "windows-1252"),
        ("crème brûlée", "windows-1252"),
        ("£5, and it’s yours", "windows-1252"),
        *(("BMW München €", encoding) for encoding in ["utf-8", "utf-16", "utf-32"]),
        ("ID3 <meta charset=koi8-r> é", "utf-8"),
    ],
)
def test_the_encoding_is_found_and_named(name, encoding):
    content = ("n;name\n" + "1;plain\n" * 3000 + f"2;{name}").encode(encoding)
    assert (read(content)["t"][-1]["name"], inferred(content)["encoding"]) == (name, encoding)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Győr", "windows-1250"), ("Да", "windows-1251"), ("naïve", "windows-1252"), ("µg", "windows-1252")],
)
def test_a_toss_up_is_a_question_that_shows_each_reading(name, encoding):
    content = f"n,name\n1,{name}".encode(encoding)
    question = refused(content)
    assert (question.option, dict(question.choices)[encoding]) == ("encoding", name.split()[0])
    assert read(content, encoding=encoding)["t"] == [{"n": 1, "name": name}]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"id,name\n1,M\xc3\xbcller\n2,Jos\xe9", {}, "row 2: this is UTF-8, but other parts are not"),
        (b"\xef\xbb\xbfid,name\n2,Jos\xe9", {}, "this is UTF-8, but other parts are not"),
        ("a,b\n1,2".encode("utf-16-le"), {}, "is not text"),
        (b"PK\x03\x04\x14\x00", {}, "is not text"),
        (b"a\nJos\xe9", {"encoding": "utf-8"}, "row 2: this is not text in utf-8"),
        (b"a\nb", {"encoding": "zlib"}, "'zlib' is not known"),
    ],
)
def test_what_is_not_text_in_one_encoding_is_refused(content, options, message):
    assert message in refused(content, **options).detail


@pytest.mark.parametrize(
    "names", [["Vesturbyggð", "Manabí", "Veszprém"], ["Hodonín", "småøer", "Rakovník"], ["Vlorë"] * 99]
)
def test_a_western_file_that_looks_like_another_language_is_asked_about_and_not_misread(names):
    question = refused("\n".join(["name", *names]).encode("cp1252"))
    assert dict(question.choices)["windows-1252"].startswith(names[0])
