"""Finding the table among the rows of a CSV file or a sheet: below any title, and above any totals or notes."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest
from math import isclose
from typing import NamedTuple

from sojourn.errors import InvalidData, Question, TooLarge
from sojourn.sandbox.create.uploads.amounts import MARKS, Cell, as_amounts, is_absent, is_amount
from sojourn.sandbox.create.uploads.options import Place

MAX_COLUMNS = 1000
SAMPLE_ROWS = 200

_MOST_CLOSING_ROWS = 30
_MOST_NAMED_ROWS = 1000
_MOST_TOTALS = 3
_TITLE_LIKE = re.compile(r"\b[0-9]{4}\b|:(\s|$)")
_UNIT_LIKE = re.compile(r"|[(\[][^\d].{0,20}[)\]]|[^\w\s]")
_NOTE = re.compile(r"```|[*#©†]+ ?[^\W\d]|(notes?|sources?|n\.?b\.?|quelle|fuente|fonte) ?[0-9]? ?:", re.IGNORECASE)
_NOTE_LIKE = re.compile(rf"{_NOTE.pattern}|[^\W\d][\w ]{{1,30}}:\s|(\S+ ){{4,}}\S+\.$", re.IGNORECASE)
_TOTAL = re.compile(r"\b((sub)?total[es]?|^sum|summ[ae]|gesamt\w*|totaal|итого)\b|[合总][计計]", re.IGNORECASE)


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


class Table(NamedTuple):
    header: int
    """The header's row, or 0."""
    columns: dict[str, Sequence[Cell]]
    lines: list[int]
    skipped_rows: list[int]
    short_rows: list[int]


def find_header(sample: list[Row], place: Place, line: int | None) -> Row:
    """Among the first rows. `line` is the caller's word."""
    if not sample:
        raise InvalidData(f"{place} is empty.", "Send a header row and the records.")
    for row in sample:
        if len(row.cells) > MAX_COLUMNS:
            raise TooLarge(f"{place}, row {row.line}: the limit is {MAX_COLUMNS} columns.", "Send fewer.")
    if line == 0:
        return Row(0, [""] * max(len(row.cells) for row in sample))
    if line is not None:
        if found := next((row for row in sample if row.line == line), None):
            return found
        raise _ask(place, line, "`header` names this row, which is empty or too far down", sample[:3])

    start = _past_titles(sample)
    while len(sample) > start + 2 and _heads_amounts(sample[start + 1], sample[start + 2 :]):
        upper, lower = sample[start : start + 2]
        if upper.cells == lower.cells:
            break
        if upper.filled >= lower.filled and not _TITLE_LIKE.search(" ".join(upper.texts)):
            raise _ask(place, lower.line, f"this or row {upper.line} may be the header", [upper, lower])
        start += 1

    header, *rest = sample[start:]
    follows_title = start and sample[start - 1].line == header.line - 1
    is_one_column = len(header.cells) == 1 or sum(len(row.cells) == 1 for row in rest) * 2 >= len(rest)
    if start and (is_one_column or (follows_title and is_spaced(header))):
        raise _ask(place, header.line, "this may be a header under a title, or a record", [sample[0], header])
    if rival := _rival(header, rest):
        raise _ask(place, rival.line, f"this or row {header.line} may be the header", [rival, header])
    columns = zip_longest(*(row.texts for row in rest), fillvalue="")
    if sum(not name and any(cells) for name, cells in list(zip(header.texts, columns, strict=False))[1:]) > 1:
        raise _ask(place, header.line, "this may be the header, but several columns have no name", [header, *rest[:2]])
    if _is_record(header):
        raise _ask(
            place, header.line, "the header should be here, but this has numbers", sample[max(start - 1, 0) :][:2]
        )
    return header


def is_spaced(header: Row) -> bool:
    """As in `id, name`."""
    return len(header.cells) > 1 and all(str(cell).startswith(" ") for cell in header.cells[1:] if cell)


def find_table(
    rows: Iterable[Row], header: Row, place: Place, last_row: int | None, check_size: Callable[[int, int], None]
) -> Table:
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
    return Table(header.line, columns, [row.line for row in body], sorted(skipped)[:_MOST_NAMED_ROWS], short)


def _ask(place: Place, line: int, doubt: str, likely: Sequence[Row]) -> Question:
    choices = {row.line: f"row {row.line}: {', '.join(filter(None, row.texts))[:50]}" for row in likely}
    return place.ask(line, doubt, "header", choices | {0: "there is no header"})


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


# Above the records.


def _past_titles(sample: list[Row]) -> int:
    """The index of the first row that is not plainly a title: one cell, or a few that stand apart from the table."""
    width = max(row.filled for row in sample)
    full = next(index for index, row in enumerate(sample) if row.filled * 2 > width and row.filled > (width > 1))
    start = max((index for index in range(1, full + 1) if not _has_no_gap(sample[index - 1 : index + 1])), default=0)
    while start < full and sample[start].filled == 1 and (width > 2 or sample[start].texts[0]):
        start += 1
    return start


def _rival(header: Row, rest: list[Row]) -> Row | None:
    """A later row that would make as good a header."""
    if len(rest) > 1 and len(header.cells) == 1 and rest[0].line > header.line + 1 and _has_no_gap(rest):
        return rest[0]
    if len(rest) > 1 and len(header.cells) < rest[0].filled == rest[1].filled and _is_all_names(rest[0]):
        return rest[0]
    fullest = max(rest[:10], key=lambda row: row.filled, default=header)
    names_more = "" in header.texts[1:] and fullest.filled > header.filled + (not header.texts[0])
    return fullest if names_more and _is_all_names(fullest) else None


def _has_no_gap(rows: Sequence[Row]) -> bool:
    return rows[-1].line - rows[0].line == len(rows) - 1


def _is_all_names(row: Row) -> bool:
    names = [text for text in row.texts if text]
    return len(names) > 1 and all(
        n[0].isalpha() and not (is_absent(n) or is_amount(n) or n.lower() == "unknown") for n in names
    )


def _heads_amounts(row: Row, below: list[Row]) -> bool:
    """Whether the row is all names, and one of them stands above nothing but amounts."""
    columns = zip(row.cells, *(other.cells for other in below), strict=False)
    return _is_all_names(row) and any(name and all(map(is_amount, column)) for name, *column in columns)


def _is_units(row: Row, below: Row) -> bool:
    """Nothing but the likes of `(kg)` or `$`, and at least one of them above an amount."""
    pairs = zip(row.texts, below.cells, strict=False)
    return all(map(_UNIT_LIKE.fullmatch, row.texts)) and any(
        not is_absent(unit) and is_amount(cell) for unit, cell in pairs
    )


def _is_record(row: Row) -> bool:
    """Whether it has amounts, other than years or numbers in turn, which may name columns."""
    numbers = [text for text in row.texts if text.isdecimal() or (is_amount(text) and "%" not in text)]
    whole = [int(text) for text in numbers if text.isdecimal() and len(text) < 5]
    in_turn = len(whole) > 2 and whole == [*range(whole[0], whole[0] + len(whole))]
    are_labels = len(whole) == len(numbers) and (in_turn or all(1800 <= year <= 2100 for year in whole))
    return len(numbers) == row.filled or not are_labels


# Below them, and between.


def _not_records(body: list[Row], width: int, place: Place) -> set[int]:
    """The rows of units, headings, totals and notes."""
    start = int(len(body) > 1 and _is_units(body[0], body[1]))
    end = start + _end_of_records(body[start:], place)
    return {row.line for row in body[:start] + body[end:]} | (_headings(body[start:end]) if width > 2 else set())


def _end_of_records(body: list[Row], place: Place) -> int:
    """Notes and totals may close a table, in either order."""
    end = _start_of_notes(body, place)
    for _ in range(_MOST_TOTALS):
        if end < 2 or not _is_total(body[end - 1], body[: end - 1]):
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
        stands_apart = row.line > body[index - 1].line + 1 and index > 1 and _has_no_gap(above[-5:])
        is_prose = (" " in row.label or not row.label.isascii()) and _breaks_pattern(row, above)
        if stands_apart or is_prose or (_NOTE.match(row.label) and not has_prose):
            return index
        if _NOTE_LIKE.match(row.label[:300]) and not has_prose:
            choices = {body[index - 1].line: "it is a note", body[-1].line: "it is a record"}
            raise place.ask(row.line, f"{row.label[:50]!r} may be a closing note, or a record", "last_row", choices)
    return len(body)


def _is_total(row: Row, above: list[Row]) -> bool:
    """A company may be called Total, so the word alone is not enough."""
    word = _TOTAL.search(row.label)
    if word and _breaks_pattern(row, above):
        return True
    if word and not row.label[word.end() :].strip(": ") and row.filled < min(other.filled for other in above):
        return True
    if len(above) < 2 or not (word or (not row.texts[0] and row.filled < above[-1].filled)):
        return False
    columns = zip_longest(*(other.cells for other in [*above, row]), fillvalue="")
    for column in filter(None, (as_amounts("", cells, mark) for cells in columns for mark in MARKS)):
        *parts, last = column.values
        if (
            last
            and sum(map(bool, parts)) > 1
            and isclose(sum(filter(None, parts)), last, rel_tol=0.01 if word else 1e-9)
        ):
            return True
    return False


def _headings(body: list[Row]) -> set[int]:
    """Lines of words that have no separator at all, between records."""
    records = [row for row in body if len(row.cells) > 1][:SAMPLE_ROWS]
    lone = [row for row in body if len(row.cells) == 1 and " " in row.label]
    return {row.line for row in lone[:SAMPLE_ROWS] if records and _breaks_pattern(row, records)}


def _breaks_pattern(row: Row, others: list[Row]) -> bool:
    """Whether the row starts with a word, in a column of numbers or dates."""
    first = str(row.cells[0]).strip()
    return bool(re.search(r"[^\W\d]{2}", first[:8])) and all(str(o.cells[0]).lstrip()[:1].isdecimal() for o in others)
