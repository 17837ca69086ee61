"""Finding the row that names the columns of a CSV file or a sheet, below any title."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from sojourn.errors import AmbiguousData, InvalidData, TooLarge
from sojourn.sandbox.create.uploads.amounts import is_absent, is_amount
from sojourn.sandbox.create.uploads.layout import Row, has_no_gap
from sojourn.sandbox.create.uploads.options import Place

MAX_COLUMNS = 1000

_TITLE_LIKE = re.compile(r"\b[0-9]{4}\b|:(\s|$)")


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


def _ask(place: Place, line: int, doubt: str, likely: Sequence[Row]) -> AmbiguousData:
    choices = {row.line: f"row {row.line}: {', '.join(filter(None, row.texts))[:50]}" for row in likely}
    return place.ask(line, doubt, "header", choices | {0: "there is no header"})


def _past_titles(sample: list[Row]) -> int:
    """The index of the first row that is not plainly a title: one cell, or a few that stand apart from the table."""
    width = max(row.filled for row in sample)
    full = next(index for index, row in enumerate(sample) if row.filled * 2 > width and row.filled > (width > 1))
    start = max((index for index in range(1, full + 1) if not has_no_gap(sample[index - 1 : index + 1])), default=0)
    while start < full and sample[start].filled == 1 and (width > 2 or sample[start].texts[0]):
        start += 1
    return start


def _rival(header: Row, rest: list[Row]) -> Row | None:
    """A later row that would make as good a header."""
    if len(rest) > 1 and len(header.cells) == 1 and rest[0].line > header.line + 1 and has_no_gap(rest):
        return rest[0]
    if len(rest) > 1 and len(header.cells) < rest[0].filled == rest[1].filled and _is_all_names(rest[0]):
        return rest[0]
    fullest = max(rest[:10], key=lambda row: row.filled, default=header)
    names_more = "" in header.texts[1:] and fullest.filled > header.filled + (not header.texts[0])
    return fullest if names_more and _is_all_names(fullest) else None


def _is_all_names(row: Row) -> bool:
    names = [text for text in row.texts if text]
    return len(names) > 1 and all(
        n[0].isalpha() and not (is_absent(n) or is_amount(n) or n.lower() == "unknown") for n in names
    )


def _heads_amounts(row: Row, below: list[Row]) -> bool:
    """Whether the row is all names, and one of them stands above nothing but amounts."""
    columns = zip(row.cells, *(other.cells for other in below), strict=False)
    return _is_all_names(row) and any(name and all(map(is_amount, column)) for name, *column in columns)


def _is_record(row: Row) -> bool:
    """Whether it has amounts, other than years or numbers in turn, which may name columns."""
    numbers = [text for text in row.texts if text.isdecimal() or (is_amount(text) and "%" not in text)]
    whole = [int(text) for text in numbers if text.isdecimal() and len(text) < 5]
    in_turn = len(whole) > 2 and whole == [*range(whole[0], whole[0] + len(whole))]
    are_labels = len(whole) == len(numbers) and (in_turn or all(1800 <= year <= 2100 for year in whole))
    return len(numbers) == row.filled or not are_labels
