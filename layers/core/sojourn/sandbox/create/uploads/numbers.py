"""Which CSV columns are numbers. One is numeric only if every cell could be written back as it was typed."""

import re
from collections.abc import Sequence
from decimal import Decimal

Number = int | float

_ABSENT = ("", "NA")
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,29}")
_SCIENTIFIC = re.compile(r"-?[1-9](\.[0-9]+)?[eE]-[0-9]{2,3}")  # 1.2E+11 is how Excel ruins a long id.
_EITHER_WAY = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")
_NUMBER_LIKE = re.compile(r"[^\w#]{0,2}\d[\d.,\uff0e' \u00a0]{0,40}([eE][+-]?\d+)?\W{0,2}")
_FORMS = {
    mark: re.compile(rf"-?(?:0|[1-9][0-9]{{0,29}}|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}}){{1,9}})(?:[{mark}][0-9]+)?")
    for mark, group in [(".", ",'\u2019"), (",", ". \u00a0\u202f")]
}
_PLAIN = {".": str.maketrans("", "", ",'\u2019"), ",": str.maketrans(",", ".", ". \u00a0\u202f")}


def as_numbers(cells: Sequence[str], mark: str) -> list[Number | None] | None:
    """The column's values, read with this decimal mark; None if it is text."""
    typed = [cell.strip() for cell in cells]
    present = {cell for cell in typed if cell not in _ABSENT}
    values: dict[str, Number] = {cell: int(cell) for cell in present if _WHOLE.fullmatch(cell)}
    unusual, fractions = present - values.keys(), []
    for cell in unusual:
        plain = cell.translate(_PLAIN[mark])
        if _FORMS[mark].fullmatch(cell):
            fractions += plain.split(".")[1:]
        elif not _SCIENTIFIC.fullmatch(plain) or plain.replace(".", mark) != cell:
            return None
        value = values[cell] = int(plain) if _WHOLE.fullmatch(plain) else float(plain)
        if plain == "-0" or Decimal(repr(value)) != Decimal(plain):
            return None  # More digits than a float keeps.
    if not fractions and any(isinstance(values[cell], int) for cell in unusual):
        return None  # Groups with no decimals in sight may as well be a phone number or an IP address.
    # 19.90 beside 5.00 is a price. 1.10 beside 1.9 is a version.
    if any(len(digits) > 1 and digits.endswith("0") for digits in fractions) and len(set(map(len, fractions))) > 1:
        return None
    return [values.get(cell) for cell in typed] if values else None


def spoiler(cells: Sequence[str], mark: str) -> int | None:
    """In a text column that mostly looks like numbers, the first cell that is not a plain one."""
    present = [index for index, cell in enumerate(cells) if cell.strip() not in _ABSENT]
    if sum(bool(_NUMBER_LIKE.fullmatch(cells[index].strip())) for index in present) * 2 <= len(present):
        return None
    odd = (index for index in present if not as_numbers([cells[index]], mark))
    return next(odd, present[0])


def could_be_thousands(cells: Sequence[str], mark: str) -> int | None:
    """The first of the cells with this mark, if every one of them is like 1.234, which can be read two ways."""
    marked = [index for index, cell in enumerate(cells) if mark in cell]
    return marked[0] if marked and all(_EITHER_WAY.fullmatch(cells[index].strip()) for index in marked) else None
