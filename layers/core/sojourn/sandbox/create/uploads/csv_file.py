"""A CSV file as rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from sojourn.errors import InvalidData, TooLarge
from sojourn.sandbox.create.uploads.layout import SAMPLE_ROWS, Row
from sojourn.sandbox.create.uploads.options import Place

_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
_DECLARED = re.compile(r'"?sep=(.)"?[^\S\r\n]*(?=[\r\n])', re.IGNORECASE)
_QUOTED_CELL = re.compile(r'(?<![^,;|\s])"(?:[^"]++|"")*+"')
_SAMPLE_CHARACTERS = 256 * 1024
_MOST_CELLS = 10**6  # More than a sandbox holds.
_LONGEST_LINE = 2**20


class CsvFile:
    def __init__(self, text: str, place: Place, separator: str | None) -> None:
        declared = _DECLARED.match(text)
        self._text = text[declared.end() :] if declared else text
        self._place = place
        self.separator = separator or (declared[1] if declared else self._find_separator())
        self._text = _without_padding(self._text, self.separator)

    def rows(self, *, spaced: bool = False, strict: bool = True) -> Iterator[Row]:
        """Those that are not empty. `spaced` is for a file that has a space after each separator."""
        reader = csv.reader(self._lines(), delimiter=self.separator, skipinitialspace=spaced, strict=strict)
        line = 0
        try:
            for line, cells in enumerate(reader, 1):
                if "".join(cells).strip():
                    yield Row(line, cells)
        except csv.Error as error:
            is_long = "limit" in str(error)
            cause = "a cell is too long, or a quote is never closed" if is_long else "its quotes do not pair up"
            raise InvalidData(
                f"{self._place}, row {line + 1}: {cause}.",
                'Close each quoted cell, and write a quote inside one as "".',
            ) from None

    def _lines(self) -> Iterator[str]:
        for line in io.StringIO(self._text, newline=""):
            if len(line) > _LONGEST_LINE:
                raise TooLarge(f"{self._place} has a line past the limit of {_LONGEST_LINE} characters.", "Split it.")
            yield line

    def _find_separator(self) -> str:
        """The one that most rows have outside their quotes, and have equally often."""
        unquoted = _QUOTED_CELL.sub("x", self._text[:_SAMPLE_CHARACTERS])
        lines = list(islice(filter(str.strip, re.split("[\r\n]", unquoted)), SAMPLE_ROWS))
        scores = {}
        for separator in _SEPARATORS:
            widths = Counter(line.count(separator) for line in lines if separator in line)
            scores[separator] = max(((rows + widths.total(), width) for width, rows in widths.items()), default=(0, 0))
        best, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
        if scores[best] == scores[second] != (0, 0):
            choices = {separator: _SEPARATORS[separator] for separator in (best, second)}
            raise self._place.ask(1, f"{best!r} and {second!r} both divide the rows evenly", "separator", choices)
        return best


def _without_padding(text: str, separator: str) -> str:
    """Some banks write blanks after a cell's closing quote, which the csv module takes for a broken quote."""
    edge, blank = rf"[^{re.escape(separator)}\r\n]", "[" + " \t".replace(separator, "") + "]"
    padding = f"{blank}++(?!{edge})"
    if not re.search(f'"{padding}', text):
        return text
    return re.sub(f'(?<!{edge})("(?:[^"]++|"")*+")(?:{padding})?', r"\1", text, count=_MOST_CELLS)
