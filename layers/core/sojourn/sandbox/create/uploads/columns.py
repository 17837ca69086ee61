"""A table as records: each column becomes numbers, truth values or text."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sojourn.errors import AmbiguousData, InvalidData
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.create.uploads.amounts import MARKS, Amounts, Cell, as_amounts, is_absent, is_amount
from sojourn.sandbox.create.uploads.layout import FoundTable
from sojourn.sandbox.create.uploads.options import FileOptions, Place
from sojourn.validation import listed, suggestion

_COULD_BE_A_LIST = re.compile(r"[1-9][0-9]*,[1-9][0-9]*")
_CENTS = re.compile(r".*,[0-9]{2}")


class Typed(NamedTuple):
    records: list[JsonObject]
    numeric_columns: list[str]
    notes: list[str]


def typed(table: FoundTable, place: Place, separator: str | None, options: FileOptions) -> Typed:
    """A sheet has no `separator`."""
    as_text = options.text_columns or []
    for name in set(as_text) - table.columns.keys():
        raise InvalidData(
            f"{place} has no column {name!r} to keep as text.{suggestion(name, table.columns)}",
            f"Use one of: {listed(table.columns)}.",
        )
    to_infer = table._replace(columns={name: cells for name, cells in table.columns.items() if name not in as_text})
    numeric = _numeric_columns(to_infer, place, separator, options.decimal)
    columns = {
        name: numeric[name].values if name in numeric else _plain(cells) for name, cells in table.columns.items()
    }
    records = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    return Typed(records, [name for name in columns if name in numeric], list(_notes(to_infer, numeric)))


def _numeric_columns(table: FoundTable, place: Place, separator: str | None, decimal: str | None) -> dict[str, Amounts]:
    """Most columns show their own decimal mark. One like 1.234 is read as the file's others say, and never guessed."""
    numeric: dict[str, Amounts] = {}
    doubtful: dict[str, dict[str, Amounts | None]] = {}
    shown = set()
    for name, cells in table.columns.items():
        if separator is None and all(isinstance(cell, str) and not cell.strip().strip("0123456789") for cell in cells):
            continue  # The sheet's author stored these digits as text.
        point = as_amounts(name, cells, ".")
        has_mark = any(isinstance(cell, str) and ("." in cell or "," in cell) for cell in cells)
        comma = as_amounts(name, cells, ",") if has_mark else point
        if point != comma and ((point and comma) or (comma and separator == "," and _may_be_lists(cells))):
            doubtful[name] = {".": point, ",": comma}
        elif found := point or comma:
            numeric[name] = found
            if point != comma:
                shown.add("." if point else ",")

    for name, readings in doubtful.items():
        # Where the decimal mark is a comma, spreadsheets seldom separate by commas.
        marks = {decimal} if decimal else shown | ({"."} if separator == "," and readings["."] else set())
        if len(marks) != 1:
            raise _which_mark(table, place, name, readings)
        if found := readings[marks.pop()]:
            numeric[name] = found
    return numeric


def _may_be_lists(cells: Sequence[Cell]) -> bool:
    """ "1,2" may be two numbers. "12,50" is a price."""
    texts = [str(cell).strip() for cell in cells if "," in str(cell)]
    return all(map(_COULD_BE_A_LIST.fullmatch, texts)) and not all(map(_CENTS.fullmatch, texts))


def _which_mark(table: FoundTable, place: Place, name: str, readings: dict[str, Amounts | None]) -> AmbiguousData:
    cells = table.columns[name]
    index = next(i for i, cell in enumerate(cells) if isinstance(cell, str) and re.search("[0-9][.,][0-9]", cell))
    text = str(cells[index]).strip()
    choices = {mark: f"{text} is {found.values[index] if found else 'text'}" for mark, found in readings.items()}
    other = "thousands" if readings["."] else "be a list"
    return place.ask(
        table.lines[index], f"in column {name[:64]!r}, {text!r} may have decimals or {other}", "decimal", choices
    )


def _plain(cells: Sequence[Cell]) -> Sequence[Json]:
    if any(isinstance(cell, bool) for cell in cells) and all(isinstance(c, bool) or is_absent(c) for c in cells):
        return [cell if isinstance(cell, bool) else None for cell in cells]
    return [str(cell).upper() if isinstance(cell, bool) else str(cell) for cell in cells]


def _notes(table: FoundTable, numeric: dict[str, Amounts]) -> Iterator[str]:
    """Whatever a person might not expect."""
    if table.short_rows:
        yield f"These rows lack their last cells, which are read as empty: {listed(map(str, table.short_rows))}."
    for unit in dict.fromkeys(found.unit for found in numeric.values() if found.unit):
        yield f"These columns are in {unit}: {listed(repr(name) for name in numeric if numeric[name].unit == unit)}."
    for name, cells in table.columns.items():
        if found := numeric.get(name):
            nulls = {str(cell).strip() for cell, value in zip(cells, found.values, strict=True) if value is None}
            if unusual := sorted(nulls - {"", "NA"}):
                yield f"In column {name!r}, {listed(map(repr, unusual))} is read as null."
        elif (index := _spoiler(name, cells)) is not None:
            yield f"Column {name!r} stays text: row {table.lines[index]} has {str(cells[index])[:40]!r}."


def _spoiler(name: str, cells: Sequence[Cell]) -> int | None:
    """In a text column that is largely amounts, the first cell that keeps it from being numeric."""
    present = [cell for cell in cells[:100] if not is_absent(cell)]
    if not present or sum(map(is_amount, present)) * 2 < len(present):
        return None
    odd = next((index for index, cell in enumerate(cells) if not is_absent(cell) and not is_amount(cell)), None)
    if odd is None:
        # Each is an amount, but they do not go together: two currencies, say, or versions.
        starts = (end for end in range(1, 100) if not any(as_amounts(name, cells[:end], mark) for mark in MARKS))
        odd = next((end - 1 for end in starts if end <= len(cells) and not is_absent(cells[end - 1])), None)
    return odd
