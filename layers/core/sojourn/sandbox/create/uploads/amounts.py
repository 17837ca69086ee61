"""Which columns hold amounts. An amount is a number however it is written; an identifier stays text."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import NamedTuple

Number = int | float
Cell = str | Number | bool
"""Only a workbook has cells that are not text."""

MARKS = ".,"

_ABSENT = re.compile(r"|n\.?/?a\.?|nan|null|none|[-\u2013\u2014]{1,3}|\.{1,3}|\?|#(n/a|[a-z/0]+[!?])", re.IGNORECASE)
_UNIT = (
    r"%|(?:US|CA|AU|NZ|HK|[ACRS])?\$|[£¥￥元円\u20a0-\u20bf]|kr\.?|zł|Kč|Ft|Fr\.|Rs\.?|"
    "USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|NZD|HKD|SGD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|RUB|TRY|ZAR|KRW"
)
_WRITTEN = re.compile(
    rf"([-+(]?) ?({_UNIT})? ?([-+(]?)([0-9.,](?:[0-9.,' ]*[0-9])?(?:[eE][-+]?[0-9]+)?) ?({_UNIT})?([-)]?) ?({_UNIT})?"
)
_DIGITS = {
    mark: re.compile(
        rf"(0|[1-9][0-9]{{0,29}}|[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})?"
        rf"(?:[{mark}]([0-9]+))?([eE][-+][0-9]{{1,2}}|[eE]-[0-9]{{3}}|(?<=[{mark}][0-9])[eE][0-9])?"
    )
    for mark, group in [(".", ","), (",", ".")]
}
_FULL_WIDTH = {code + 0xFEE0: code for code in b"0123456789.,-%$"}
_TYPESET = str.maketrans("\u00a0\u202f\u2009\u2019\u2212\u2013", "   '--") | _FULL_WIDTH
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,29}")
_PHONE_OR_RUINED_ID = re.compile(r"\+|.*E\+1[1-9]")  # Excel saves a long id as 1.23E+11.
_NAMES_IDENTIFIERS = re.compile(
    r"((?<![a-z])(id|zip|sku|ip|tel|fax|no|nr|ref|pin|postal|ssn|release|section|chapter)"
    r"|[ _]number|code|phone|mobile|version)\W*$",
    re.IGNORECASE,
)


class Amount(NamedTuple):
    value: Number
    unit: str = ""
    decimals: str = ""


class Amounts(NamedTuple):
    values: list[Number | None]
    unit: str


def is_absent(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_ABSENT.fullmatch(cell.strip()))


def is_amount(cell: Cell) -> bool:
    if isinstance(cell, str):
        return any(amount(cell.strip(), mark) for mark in MARKS)
    return not isinstance(cell, bool)


def amount(text: str, mark: str) -> Amount | None:
    """One cell, read with this decimal mark."""
    if _WHOLE.fullmatch(text):
        return Amount(int(text))
    written = len(text) < 64 and _WRITTEN.fullmatch(text.translate(_TYPESET))
    if not written or not (digits := _DIGITS[mark].fullmatch(written[4])):
        return None
    sign, units = "".join(written.group(1, 3, 6)), [unit for unit in written.group(2, 5, 7) if unit]
    whole, decimals, exponent = digits.groups("")
    if sign not in ("", "+", "-", "()") or len(units) > 1 or (written[6] == "-" and not decimals):
        return None
    whole = "".join(filter(str.isdecimal, whole))
    value = float(plain := f"{whole or 0}.{decimals}{exponent}") if decimals or exponent else int(whole)
    figures = len((whole + decimals).strip("0"))
    if isinstance(value, float) and figures > 17 and Decimal(f"{value:.{figures}g}") != Decimal(plain):
        return None  # More digits than a float keeps.
    return Amount(-value if value and sign in ("-", "()") else value, "".join(units), decimals)


def as_amounts(name: str, cells: Sequence[Cell], mark: str) -> Amounts | None:
    """A column's values, read with this decimal mark. None if it is text."""
    found: dict[str, Amount] = {}
    for text in {cell.strip() for cell in cells if isinstance(cell, str)}:
        if read := amount(text, mark):
            found[text] = read
        elif not is_absent(text):
            return None
    units = {read.unit for read in found.values()} - {""}
    if len(units) > 1 or (not units and _are_identifiers(name, found)):
        return None
    numbers = {text: read.value for text, read in found.items()}
    values = [numbers.get(cell.strip()) if isinstance(cell, str) else cell for cell in cells]
    if any(isinstance(value, bool) for value in values) or all(value is None for value in values):
        return None
    return Amounts(values, "".join(units))


def _are_identifiers(name: str, found: dict[str, Amount]) -> bool:
    """Whether cells that could each be an amount are, taken together, something else."""
    respelt = [text for text, read in found.items() if text != str(read.value)]
    if not respelt:
        return False
    if _NAMES_IDENTIFIERS.search(name):
        return any(found[text].decimals != "0" for text in respelt)  # Data frames write the id 1 as 1.0.
    if any(read.value < 0 for read in found.values()):
        return False
    if any(read.decimals and "E" not in text for text, read in found.items()):
        return _are_versions(found)
    is_phone_or_address = all(re.fullmatch(r"[0-9]{3}([. ][0-9]{3}){2,3}", text) for text in found)
    return is_phone_or_address or any(map(_PHONE_OR_RUINED_ID.match, respelt))


def _are_versions(texts: Collection[str]) -> bool:
    """1.10 beside 1.9 or 1.1, and nothing like 1.05."""
    tenths = (text.removesuffix("10") for text in texts if text.endswith(".10"))
    has_neighbour = any(f"{start}9" in texts or f"{start}1" in texts for start in tenths)
    return has_neighbour and all(re.fullmatch(r"[0-9]{1,2}(\.(0|[1-9][0-9]?))?", text) for text in texts)
