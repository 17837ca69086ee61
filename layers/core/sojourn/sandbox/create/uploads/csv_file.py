"""A CSV file as records."""

import re
from collections.abc import Callable, Sequence
from math import isclose

from sojourn.errors import InvalidData
from sojourn.jsontext import JsonObject
from sojourn.sandbox.create.record_ids import Source
from sojourn.sandbox.create.uploads.csv_layout import UNNAMED, Row, Table
from sojourn.sandbox.create.uploads.numbers import as_numbers, could_be_thousands, spoiler

Columns = dict[str, Sequence[str]]

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt(ergebnis|summe)?):?", re.IGNORECASE)


def read_csv(
    text: str, origin: str, decimal: str | None, check_size: Callable[[int, int], None]
) -> tuple[Source, JsonObject]:
    """The records, and what was inferred. `check_size` gets the records and bytes so far, to refuse early."""
    table = Table(text, origin)
    least_row_bytes = sum(len(name) + 5 for name in table.names)
    rows = []
    for row in table.rows():
        rows.append(row)
        check_size(len(rows), len(rows) * least_row_bytes)
    if len(rows) > 1 and _is_footer(rows):
        raise InvalidData(f"{origin}, row {rows[-1].line}: this looks like a row of totals, or a footer.", "Remove it.")
    lines = [row.line for row in rows]
    columns: Columns = dict(zip(table.names, zip(*(row.cells for row in rows), strict=True), strict=False))
    if len(columns) > 1 and not "".join(columns.get(UNNAMED, "-")):  # The table starts in column B.
        del columns[UNNAMED]

    marks = [decimal] if decimal else _decimal_marks(columns, table.separator, origin, lines)
    numeric = {name: values for name, cells in columns.items() for mark in marks if (values := as_numbers(cells, mark))}
    records = [dict(zip(columns, values, strict=True)) for values in zip(*(columns | numeric).values(), strict=True)]
    notes = [
        f"Column {name!r} stays text: row {lines[index]} has {cells[index][:40]!r}, which would not read back as typed."
        for name, cells in columns.items()
        if name not in numeric and (index := spoiler(cells, marks[0])) is not None
    ]
    inferred = {"separator": table.separator, "numeric_columns": list(numeric), "skipped_rows": table.skipped_rows}
    return Source(records, origin, lines), inferred | {"notes": notes}


def _is_footer(rows: list[Row]) -> bool:
    *_, before, last = rows
    label = next(filter(str.strip, last.cells)).strip()
    if last.filled == 1 and before.filled > 1 and last.line > before.line + 1:
        return True
    is_labelled = bool(_TOTAL.fullmatch(label))
    if is_labelled and (last.filled < before.filled or before.cells[0].strip().isdecimal()):
        return True
    if len(rows) < 3 or not (is_labelled or (not last.cells[0].strip() and last.filled < before.filled)):
        return False
    columns = (as_numbers(cells, mark) for cells in zip(*(row.cells for row in rows), strict=True) for mark in ".,")
    return any(values and values[-1] and isclose(sum(filter(None, values[:-1])), values[-1]) for values in columns)


def _decimal_marks(columns: Columns, separator: str, origin: str, lines: list[int]) -> list[str]:
    """The marks that this file's numbers use. 1.234 is read as the file's other columns say, and never guessed."""
    if separator == ",":
        return ["."]
    sure, unsure = set(), []
    for name, cells in columns.items():
        for mark in ".,":
            if any(mark in cell for cell in cells) and as_numbers(cells, mark):
                if (index := could_be_thousands(cells, mark)) is None:
                    sure.add(mark)
                else:
                    unsure.append((name, index))
    for name, index in unsure:
        if len(sure) != 1:
            raise InvalidData(
                f"{origin}, row {lines[index]}: in column {name[:64]!r}, {columns[name][index].strip()!r} may have "
                "decimals or thousands.",
                'Say which is the decimal mark: "decimal": "," or "decimal": "." in the options.',
            )
    return sorted(sure) or ["."]
