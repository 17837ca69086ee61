"""Finding the table in a CSV file: its separator, its header and its rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from sojourn.errors import InvalidData, TooLarge

MAX_COLUMNS = 1000
UNNAMED = "index"
"""For a first column without a name, which is how pandas and R write their row labels."""

_SEPARATORS = ",;\t|"
_DECLARED = re.compile(r'"?sep=(.)"?[^\S\r\n]*(?=[\r\n])', re.IGNORECASE)
_NUMBER = re.compile(r"-?[0-9]+([.,][0-9]+)?")
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 256 * 1024
_LONGEST_LINE = 2**20
_TITLE_LIKE = re.compile(r"\b[0-9]{4}\b|:(\s|$)")
_NO_VALUE = {"na", "n/a", "nan", "none", "null", "unknown"}
_TITLE_OR_VALUE = "this may be a header under a title, or a value of a single column"
_REMOVE_TITLE = "Remove any title, and any empty row or row of units below the header."
_SAY_WHICH = "Make the first line `sep=,` or `sep=;` to say which separates the columns."


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


class Table:
    """Rows are counted as a spreadsheet shows them, from the top of the file."""

    def __init__(self, text: str, origin: str) -> None:
        self._origin = origin
        declared = _DECLARED.match(text)
        text = text[declared.end() :] if declared else text
        self.separator = declared[1] if declared else self._find_separator(text[:_SAMPLE_CHARACTERS])
        self.skipped_rows: list[int] = []

        sample = list(islice(self._read(text, spaced=False, strict=False), _SAMPLE_ROWS))
        header = self._find_header(sample)
        spaced = len(header.cells) > 1 and all(cell.startswith(" ") for cell in header.cells[1:] if cell)
        if spaced and self.skipped_rows[-1:] == [header.line - 1] and not declared:
            raise self._error(header.line, _TITLE_OR_VALUE, _SAY_WHICH)
        self._rest = (row for row in self._read(text, spaced=spaced, strict=True) if row.line >= header.line)
        self._header = next(self._rest)
        self.names = self._names()

    def rows(self) -> Iterator[Row]:
        width = len(self.names)
        for row in self._rest:
            if row.cells == self._header.cells and width > 1:  # Two exports, pasted together.
                self.skipped_rows.append(row.line)
            elif len(row.cells) < width or any(map(str.strip, row.cells[width:])):
                raise self._error(
                    row.line,
                    f"it has {len(row.cells)} cells, but the header in row {self._header.line} names {width} columns",
                    f"Complete or remove the row, and put quotes around any cell that contains {self.separator!r}.",
                )
            else:
                yield Row(row.line, row.cells[:width])

    def _read(self, text: str, *, spaced: bool, strict: bool) -> Iterator[Row]:
        """The rows that are not empty."""
        reader = csv.reader(self._lines(text), delimiter=self.separator, skipinitialspace=spaced, strict=strict)
        line = 0
        try:
            for line, cells in enumerate(reader, 1):
                if len(cells) > MAX_COLUMNS:
                    raise TooLarge(f"{self._origin}, row {line}: the limit is {MAX_COLUMNS} columns.", "Send fewer.")
                if cells and "".join(cells).strip():
                    yield Row(line, cells)
        except csv.Error as error:
            cause = (
                "a cell is too long, or a quote is never closed"
                if "limit" in str(error)
                else "its quotes do not pair up"
            )
            raise self._error(line + 1, cause, 'Close each quoted cell, and write a quote inside one as "".') from None

    def _lines(self, text: str) -> Iterator[str]:
        for line in io.StringIO(text, newline=""):
            if len(line) > _LONGEST_LINE:
                raise TooLarge(f"{self._origin} has a line past the limit of {_LONGEST_LINE} characters.", "Split it.")
            yield line

    def _find_separator(self, sample: str) -> str:
        """The one under which most rows have the same number of cells, and more than one."""
        scores = {}
        for separator in _SEPARATORS:
            try:
                rows = islice(
                    filter(any, csv.reader(io.StringIO(sample, newline=""), delimiter=separator)), _SAMPLE_ROWS
                )
                widths = Counter(len(cells) for cells in rows if len(cells) > 1)
            except csv.Error:
                widths = Counter()
            scores[separator] = max(((count, width) for width, count in widths.items()), default=(0, 0))
        best, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
        if scores[best] == scores[second] != (0, 0):
            raise self._error(1, f"{best!r} and {second!r} both divide the rows evenly", _SAY_WHICH)
        return best

    def _find_header(self, sample: list[Row]) -> Row:
        if not sample:
            raise InvalidData(f"{self._origin} is empty.", "Send a header row and the records.")
        start = _past_titles(sample)
        while len(sample) > start + 2 and _heads_numbers(sample[start + 1], sample[start + 2 :]):
            upper, lower = sample[start : start + 2]
            if upper.cells == lower.cells:
                break
            if upper.filled >= lower.filled and not _TITLE_LIKE.search(" ".join(upper.cells)):
                raise self._error(lower.line, f"this or row {upper.line} may be the header", _REMOVE_TITLE)
            start += 1
        self.skipped_rows = [row.line for row in sample[:start]]

        header, *rest = sample[start:]
        if start and (not rest or len(rest[0].cells) == 1 or len(header.cells) == 1):
            raise self._error(header.line, _TITLE_OR_VALUE, _SAY_WHICH)
        if len(header.cells) == 1 and len(rest) > 1 and rest[0].line > header.line + 1 and _has_no_gap(rest):
            raise self._error(rest[0].line, f"this or row {header.line} may be the header", _REMOVE_TITLE)
        numbers = [cell for cell in map(str.strip, header.cells) if _NUMBER.fullmatch(cell)]
        if len(numbers) == header.filled or (numbers and not _are_labels(numbers)):
            raise self._error(header.line, "the header should be here, but this has numbers", "Add column names.")
        return header

    def _names(self) -> list[str]:
        names = [cell.strip() for cell in self._header.cells]
        while not names[-1]:
            names.pop()
        names[0] = names[0] or UNNAMED
        for position, name in enumerate(names, 1):
            if not name or name in names[: position - 1]:
                cause = f"two columns are named {name[:64]!r}" if name else f"column {position} has no name"
                raise self._error(self._header.line, cause, "Give each column its own name, in the table's first row.")
        return names

    def _error(self, line: int, cause: str, remedy: str) -> InvalidData:
        return InvalidData(f"{self._origin}, row {line}: {cause}.", remedy)


def _past_titles(sample: list[Row]) -> int:
    """The index of the first row that is not plainly a title: one cell, or a few that stand apart from the table."""
    width = max(row.filled for row in sample)
    full = next(index for index, row in enumerate(sample) if row.filled * 2 > width and row.filled > (width > 1))
    start = max((index for index in range(1, full + 1) if not _has_no_gap(sample[index - 1 : index + 1])), default=0)
    while start < full and sample[start].filled == 1 and (width > 2 or sample[start].cells[0].strip()):
        start += 1
    return start


def _has_no_gap(rows: list[Row]) -> bool:
    return rows[-1].line - rows[0].line == len(rows) - 1


def _heads_numbers(row: Row, below: list[Row]) -> bool:
    """Whether the row is all names, and one of them stands above nothing but numbers."""
    cells = [cell.strip() for cell in row.cells]
    if row.filled < 2 or not all(cell[0].isalpha() and cell.casefold() not in _NO_VALUE for cell in cells if cell):
        return False
    columns = zip(cells, *(other.cells for other in below), strict=False)
    return any(name and all(_NUMBER.fullmatch(cell.strip()) for cell in column) for name, *column in columns)


def _are_labels(numbers: list[str]) -> bool:
    """Columns may be named by years, or numbered in turn."""
    whole = [int(number) for number in numbers if number.isdecimal() and len(number) < 5]
    in_turn = len(whole) > 2 and whole == [*range(whole[0], whole[0] + len(whole))]
    return len(whole) == len(numbers) and (in_turn or all(1900 <= year <= 2100 for year in whole))
