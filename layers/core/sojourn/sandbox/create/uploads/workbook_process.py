"""A program that reads a workbook from standard input, and writes its sheets' cells as JSON.

calamine lays out a sheet's whole rectangle at once, so a file of 2 KB with one cell in a far corner asks for
gigabytes, and a failed allocation ends the process. That must not be the process that serves requests.
"""

import contextlib
import datetime
import io
import json
import math
import sys
from collections.abc import Iterator, Sequence

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, PasswordError, SheetVisibleEnum

MEMORY_BYTES = 600 * 2**20
MAX_CHARACTERS = 16 * 2**20
BROKEN, LOCKED, TOO_LARGE = 3, 4, 5


def main() -> int:
    with contextlib.suppress(ImportError, ValueError, OSError):  # Windows and macOS have no such limit.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    room = MAX_CHARACTERS
    try:
        for line in _lines(CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))):
            if (room := room - len(line)) < 0:
                return TOO_LARGE
            sys.stdout.buffer.write(f"{line}\n".encode())
    except PasswordError:
        return LOCKED
    except CalamineError as error:
        return TOO_LARGE if "limit exceeded" in str(error) else BROKEN
    except MemoryError:
        return TOO_LARGE
    return 0


def _lines(workbook: CalamineWorkbook) -> Iterator[str]:
    """For each sheet `{name, hidden}`, and then `[row number, cells]` for each row that is not empty."""
    for sheet in workbook.sheets_metadata:
        yield json.dumps({"name": sheet.name, "hidden": sheet.visible != SheetVisibleEnum.Visible})
        yield from _rows(workbook.get_sheet_by_name(sheet.name, load_merged_cells=False))


def _rows(sheet: CalamineSheet) -> Iterator[str]:
    if sheet.start is None:
        return
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, cells in enumerate(rows, 1):
        if cells.count("") < len(cells):
            values = [_value(cell) for cell in cells]
            if any(str(value).strip() for value in values):
                yield json.dumps([number, values], ensure_ascii=False, separators=(",", ":"))


def _value(cell: object) -> object:
    match cell:
        case float() if cell.is_integer() and abs(cell) < 2**53:  # A workbook has only one kind of number.
            return int(cell)
        case float() if not math.isfinite(cell):
            return "#NUM!"
        case datetime.date() | datetime.time():
            return cell.isoformat()
        case datetime.timedelta():
            minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
            return f"{'-' * (cell.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case CellError():
            return cell.value
    return cell


if __name__ == "__main__":
    sys.exit(main())
