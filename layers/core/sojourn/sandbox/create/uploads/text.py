"""Bytes as text."""

import codecs
import re
from itertools import islice

import chardet

from sojourn.errors import InvalidData
from sojourn.sandbox.create.uploads.options import Place

_WESTERN = "cp1252"
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]
_LATIN = [_WESTERN, "cp1250", "cp1254", "cp1257", "cp850", "mac-roman"]
_CODE_PAGES = [*_LATIN, "cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "gb18030", "big5"]
"""What spreadsheets write."""

_LEAD, _LEAD_ON_ONE_BYTE = 2, 60
"""How many times likelier than any other a reading must be: the fewer bytes tell, the more, since chardet takes "naïve"
for Latvian. Windows-1252, the commonest, need only be first."""

_TELLING_CELL = re.compile(rb'(?<![^\r\n\t,;"])[^\r\n\t,;"\x80-\xff]*+[\x80-\xff][^\r\n\t,;"]*')
_TELLING_WORD = re.compile(r"\w{0,12}[^\x00-\x7f]\w{0,12}")
_WESTERN_SIGN = re.compile(rb"[\x85\x92\xae]|(?<![A-z\x80-\xff])[\x80\x96\x97\xa0-\xbf\xd7](?![A-z\x80-\xff])")
_UTF_8_LETTER = re.compile(rb"^\xef\xbb\xbf|[\xc2\xc3][\x80-\xbf]|\xe2[\x80-\x82][\x80-\xbf]")
_NOT_TEXT = re.compile("[\x00-\x08\ud800-\udfff]")
_SAVE_AS_UTF_8 = 'Save all of it as UTF-8 (in Excel, that is "CSV UTF-8"), or give its `encoding`.'


def decoded(content: bytes, place: Place, encoding: str | None) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    encoding = _known(encoding, place) if encoding else _detected(content, place)
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        row = content.count(b"\n", 0, error.start) + 1
        raise InvalidData(f"{place}, row {row}: this is not text in {_usual_name(encoding)}.", _SAVE_AS_UTF_8) from None
    if odd := _NOT_TEXT.search(text):
        row = text.count("\n", 0, odd.start()) + 1
        raise InvalidData(f"{place}, row {row}: the character {odd[0]!r} is not text.", _SAVE_AS_UTF_8)
    return text, _usual_name(encoding)


def _detected(content: bytes, place: Place) -> str:
    # Cells in plain ASCII read the same in every encoding, and a cell that comes again tells nothing new.
    telling = dict.fromkeys(cell[0] for cell in islice(_TELLING_CELL.finditer(content), 1000))
    cells = b"".join(b" %b\n" % cell for cell in telling)
    sample = content if content.startswith((codecs.BOM_UTF16, codecs.BOM_UTF16_BE)) else cells
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_UNICODE + _CODE_PAGES, compat_names=False
    )
    odds = {guess["encoding"] or "utf-8": guess["confidence"] for guess in guesses}
    if (first := next(iter(odds))) in _UNICODE and len(odds) == 1:
        return first
    if _WESTERN_SIGN.sub(b"", cells).isascii():  # Nothing but the likes of £5, which say nothing about a language.
        return _WESTERN
    readings = _readings(cells, odds)
    if not readings:
        raise InvalidData(f"{place} is not text in a known encoding.", _SAVE_AS_UTF_8)

    best, *others = readings
    if (best in _LATIN or content.startswith(codecs.BOM_UTF8)) and (mixed := _UTF_8_LETTER.search(content)):
        row = content.count(b"\n", 0, mixed.start()) + 1
        raise InvalidData(f"{place}, row {row}: this is UTF-8, but other parts are not.", _SAVE_AS_UTF_8)
    lead = max(_LEAD, _LEAD_ON_ONE_BYTE / sum(byte > 0x7F for byte in cells))
    if best == _WESTERN or all(readings[best] > lead * readings[other] for other in others):
        return best
    likely = (name for name in readings if name in (best, *others[:2], _WESTERN))
    choices = {_usual_name(name): _excerpt(cells.decode(name)) for name in likely}
    raise place.ask(None, "its letters can be read in more than one encoding", "encoding", choices)


def _readings(cells: bytes, odds: dict[str, float]) -> dict[str, float]:
    """The odds of each different text that these bytes may be, likeliest first, under one encoding that gives it."""
    by_text: dict[str, tuple[float, str]] = {}
    for encoding in [_WESTERN, *odds]:
        try:
            text = cells.decode(encoding)
        except UnicodeDecodeError:
            continue
        chance, name = by_text.get(text, (0, encoding))
        by_text[text] = max(chance, odds.get(encoding, 0)), name
    return {name: chance for chance, name in sorted(by_text.values(), reverse=True)}


def _excerpt(text: str) -> str:
    return ", ".join(islice(dict.fromkeys(_TELLING_WORD.findall(text[:2000])), 3))


def _known(encoding: str, place: Place) -> str:
    """Python also counts `zlib` and `punycode` among its codecs."""
    try:
        name = codecs.lookup(encoding.lower().replace("windows-", "cp")).name
    except (LookupError, ValueError):
        name = ""
    if not name.startswith(("utf", "cp", "iso", "mac", "gb", "big5", "euc", "shift", "koi8", "tis", "ascii")):
        raise InvalidData(f"{place}: the encoding {encoding!r} is not known.", "Use a name such as windows-1252.")
    return name


def _usual_name(encoding: str) -> str:
    return re.sub("^cp(?=125)", "windows-", encoding).removesuffix("-sig")
