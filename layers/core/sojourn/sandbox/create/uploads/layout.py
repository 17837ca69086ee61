"""The table under a header, without the units, headings, totals and notes among its records."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise, zip_longest
from math import isclose
from typing import NamedTuple

from sojourn.errors import AmbiguousData, InvalidData
from sojourn.sandbox.create.uploads.amounts import MARKS, Cell, as_amounts, is_absent, is_amount
from sojourn.sandbox.create.uploads.options import Place

SAMPLE_ROWS = 200

_MOST_CLOSING_ROWS = 30
_MOST_NAMED_ROWS = 1000
_MOST_TOTALS = 3
_UNIT_LIKE = re.compile(r"|[(\[][^\d].{0,20}[)\]]|[^\w\s]")
_NOTE = re.compile(r"```|[*#©†]+ ?[^\W\d]|(notes?|sources?|n\.?b\.?|quelle|fuente|fonte) ?[0-9]? ?:", re.IGNORECASE)
_NOTE_LIKE = re.compile(rf"{_NOTE.pattern}|[^\W\d][\w ]{{1,30}}:\s|(\S+ ){{4,}}\S+\.$", re.IGNORECASE)
_TOTAL = re.compile(r"\b((grand |sub)?total[es]?|^sum|summ[ae]|gesamt\w*|totaal|итого)\b|[合总][计計]", re.IGNORECASE)
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_NUMBER_OR_TIME = re.compile(rf"(({_MONTH})[a-z.]*[ -])?\d(.*\d)?(\.|Z| ?[AP]M| UTC)?", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    """Counted as a spreadsheet shows it, from the top of the file."""
    cells: Sequence[Cell]

    @property
    def texts(self) -> list[str]:
        return [str(cell).strip() for cell in self.cells]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.texts))

    @property
    def label(self) -> str:
        return next(filter(None, self.texts))


class FoundTable(NamedTuple):
    header: int
    """The header's row, or 0."""
    columns: dict[str, Sequence[Cell]]
    lines: list[int]
    skipped_rows: list[int]
    short_rows: list[int]


def find_table(
    rows: Iterable[Row], header: Row, place: Place, last_row: int | None, check_size: Callable[[int, int], None]
) -> FoundTable:
    """With `last_row`, every row up to it is a record. `check_size` gets the records and bytes so far."""
    width, least_bytes = len(header.cells), sum(len(name) + 5 for name in header.texts if name) or len(header.cells)
    body, skipped = list[Row](), []
    for row in rows:
        is_outside = not header.line <= row.line <= (last_row or row.line)
        is_repeat = width > 1 and row.cells == header.cells  # Two exports, pasted together.
        if row.line == header.line:
            header = row
        elif is_outside or is_repeat:
            skipped.append(row.line)
        else:
            body.append(row if any(Row(0, row.cells[width:]).texts) else Row(row.line, row.cells[:width]))
            records = max(len(body) - _MOST_CLOSING_ROWS, 0)
            check_size(records, records * least_bytes)

    if last_row is None and width > 1:
        others = _not_records(body, width, place)
        skipped += others
        body = [row for row in body if row.line not in others]
    for row in body:
        if len(row.cells) > width:
            raise InvalidData(
                f"{place}, row {row.line}: it has {len(row.cells)} cells, but the header in row {header.line} names "
                f"{width} columns.",
                "Put quotes around any cell that contains the separator, or give the file's `header` or `separator`.",
            )
    columns = _named(header, [cells for _, *cells in zip_longest(header.cells, *(r.cells for r in body), fillvalue="")])
    check_size(len(body), len(body) * sum(len(name) + 5 for name in columns))
    named = max((index for index, name in enumerate(header.texts, 1) if name), default=0)
    short = [row.line for row in body if len(row.cells) < named]
    return FoundTable(header.line, columns, [row.line for row in body], sorted(skipped)[:_MOST_NAMED_ROWS], short)


def _named(header: Row, columns: list[list[Cell]]) -> dict[str, Sequence[Cell]]:
    """A column without a name is dropped if it is empty. A name that comes again is numbered."""
    named: dict[str, Sequence[Cell]] = {}
    given = set(header.texts)
    for position, (text, cells) in enumerate(zip(header.texts, columns, strict=True), 1):
        if text or any(str(cell).strip() for cell in cells):
            # pandas and R write their row labels in a first column without a name.
            name = stem = text or ("index" if position == 1 and header.line else f"column_{position}")
            number = 1
            while name in named or (name != text and name in given):
                name = f"{stem}_{(number := number + 1)}"
            named[name] = cells
    return named


def has_no_gap(rows: Sequence[Row]) -> bool:
    return rows[-1].line - rows[0].line == len(rows) - 1


def _not_records(body: list[Row], width: int, place: Place) -> set[int]:
    """The rows of units, headings, totals and notes."""
    units = body[:1] if len(body) > 1 and _is_units(body[0], body[1]) else []
    subtotals = _subtotals(body[len(units) :])
    rest = [row for row in body[len(units) :] if row.line not in subtotals]
    end = _end_of_records(rest, place)
    return {row.line for row in units + rest[end:]} | subtotals | (_headings(rest[:end]) if width > 2 else set())


def _subtotals(body: list[Row]) -> set[int]:
    """Rows such as `East Total`, each of which adds up those since the one before."""
    ends = [index for index, row in enumerate(body) if _TOTAL.search(" ".join(row.texts))]
    groups = [body[before + 1 : end + 1] for before, end in pairwise([-1, *ends])]
    summed = [group for group in groups if _ends_in_its_sum(group)]
    # A lone closing total is no subtotal, and a row that only repeats one other shows too little by itself.
    last_line = max((row.line for row in body if row.filled > 1), default=0)
    are_subtotals = any(len(group) > 2 for group in summed) and summed[0][-1].line < last_line
    return {group[-1].line for group in summed} if are_subtotals else set()


def _ends_in_its_sum(group: list[Row]) -> bool:
    """All that follows the word must add up. What stands before it names the group."""
    texts = group[-1].texts
    word = next((at for at, text in enumerate(texts) if _TOTAL.search(text)), len(texts))
    figures = [at for at, text in enumerate(texts) if at > word and not is_absent(text)]
    return bool(figures) and all(_is_sum(at, group, tolerance=1e-3, fewest=1) for at in figures)


def _is_units(row: Row, below: Row) -> bool:
    """Nothing but the likes of `(kg)` or `$`, and at least one of them above an amount."""
    pairs = zip(row.texts, below.cells, strict=False)
    return all(map(_UNIT_LIKE.fullmatch, row.texts)) and any(
        not is_absent(unit) and is_amount(cell) for unit, cell in pairs
    )


def _end_of_records(body: list[Row], place: Place) -> int:
    """Notes and totals may close a table, in either order."""
    end = _start_of_notes(body, place)
    for _ in range(_MOST_TOTALS):
        if end < 2 or not _is_total(body[end - 1], body[: end - 1], place):
            break
        end = _start_of_notes(body[: end - 1], place)
    return end


def _start_of_notes(body: list[Row], place: Place) -> int:
    """Closing rows of one cell are notes from the first that stands apart, or is unlike the cells above it."""
    start = len(body)
    while start > max(len(body) - _MOST_CLOSING_ROWS, 1) and body[start - 1].filled == 1:
        start -= 1
    above = body[:start]
    if start == len(body) or above[-1].filled == 1:
        return len(body)
    has_prose = any(_NOTE_LIKE.match(row.label[:300]) for row in above)
    for index, row in enumerate(body[start:], start):
        stands_apart = row.line > body[index - 1].line + 1 and index > 1 and has_no_gap(above[-5:])
        is_prose = (" " in row.label or not row.label.isascii()) and _breaks_pattern(row, above)
        if stands_apart or is_prose or (_NOTE.match(row.label) and not has_prose):
            return index
        if _NOTE_LIKE.match(row.label[:300]) and not has_prose:
            raise _ask_last_row(place, row, "note", before=body[index - 1], last=body[-1])
    return len(body)


def _is_total(row: Row, above: list[Row], place: Place) -> bool:
    """A company may be called Total and a toothpaste Colgate Total, so the word alone is not enough."""
    has_word = bool(_TOTAL.search(row.label))
    if has_word and _breaks_pattern(row, above):
        return True
    if not has_word and (row.texts[0] or row.filled >= above[-1].filled):
        return False
    figures = [at for at, text in enumerate(row.texts) if not is_absent(text) and not (has_word and text == row.label)]
    is_sparse = row.filled < min(other.filled for other in above)
    fewest = 1 if has_word and is_sparse else 2
    sums = [_is_sum(at, [*above, row], 0.01 if has_word else 1e-9, fewest) for at in figures]
    if _TOTAL.fullmatch(row.label.strip(": ")):
        return any(sums) or is_sparse
    if not any(sums) or not all(is_amount(row.cells[at]) for at in figures):
        return False
    if not all(sums):
        raise _ask_last_row(place, row, "total", before=above[-1], last=row)
    return True


def _is_sum(column: int, rows: list[Row], tolerance: float, fewest: int = 2) -> bool:
    """Whether the last row's cell adds up those above it."""
    cells = [row.cells[column] for row in rows if column < len(row.cells)]
    for found in filter(None, (as_amounts("", cells, mark) for mark in MARKS)):
        *parts, last = found.values
        if last and sum(map(bool, parts)) >= fewest and isclose(sum(filter(None, parts)), last, rel_tol=tolerance):
            return True
    return False


def _ask_last_row(place: Place, row: Row, kind: str, *, before: Row, last: Row) -> AmbiguousData:
    choices = {before.line: f"it is a {kind}", last.line: "it is a record"}
    return place.ask(row.line, f"{row.label[:50]!r} may be a closing {kind}, or a record", "last_row", choices)


def _headings(body: list[Row]) -> set[int]:
    """Lines of words that have no separator at all, between records."""
    records = [row for row in body if len(row.cells) > 1][:SAMPLE_ROWS]
    lone = [row for row in body if len(row.cells) == 1 and " " in row.label]
    return {row.line for row in lone[:SAMPLE_ROWS] if records and _breaks_pattern(row, records)}


def _breaks_pattern(row: Row, others: list[Row]) -> bool:
    """Whether the row starts with a word, in a column of numbers or dates."""
    firsts = (str(other.cells[0]).strip() for other in others)
    return bool(re.search(r"[^\W\d]{2}", row.texts[0][:8])) and all(map(_NUMBER_OR_TIME.fullmatch, firsts))
