"""An Excel or OpenDocument workbook as sheets of rows."""

import io
import os
import subprocess
import sys
import zipfile
from typing import NamedTuple

from sojourn import jsontext
from sojourn.errors import InvalidData, TooLarge
from sojourn.sandbox.create.uploads import workbook_process
from sojourn.sandbox.create.uploads.layout import Row
from sojourn.sandbox.create.uploads.options import Place

MAX_UNPACKED_BYTES = 64 * 2**20
"""The XML of a sheet is about ten times its records' JSON."""
MAX_ROWS = 200_000

_SECONDS = 20
_SEND_LESS = "Copy the cells that you need into a new workbook, or save the sheet as CSV."


class Sheet(NamedTuple):
    name: str
    hidden: bool
    rows: list[Row]


def sheets_of(content: bytes, place: Place) -> list[Sheet]:
    """Those that have any cells."""
    if _unpacked_size(content) > MAX_UNPACKED_BYTES:
        raise TooLarge(f"{place} unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes.", _SEND_LESS)
    lines = _read_apart(content, place)
    if lines.count(b"\n") > MAX_ROWS:
        raise TooLarge(f"{place} has more than the limit of {MAX_ROWS:,} rows.", _SEND_LESS)
    sheets: list[Sheet] = []
    for line in map(jsontext.load, lines.splitlines()):
        if isinstance(line, dict):
            sheets.append(Sheet(line["name"], line["hidden"], []))
        else:
            sheets[-1].rows.append(Row(*line))
    return [sheet for sheet in sheets if sheet.rows]


def _unpacked_size(content: bytes) -> int:
    """By the archive's own word, which saves time. One that lies meets the limits of the process."""
    try:
        return sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return len(content)


def _read_apart(content: bytes, place: Place) -> bytes:
    try:
        done = subprocess.run(  # noqa: S603 - nothing of the caller's is in the command.
            [sys.executable, "-P", "-m", workbook_process.__name__],
            input=content,
            capture_output=True,
            timeout=_SECONDS,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},  # Lambda adds its layers to the path itself.
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise TooLarge(f"{place} takes more than the limit of {_SECONDS} seconds to read.", _SEND_LESS) from None
    if done.returncode == workbook_process.LOCKED:
        raise InvalidData(f"{place} is protected by a password.", "Save a copy without one.")
    if done.returncode == workbook_process.TOO_LARGE or done.returncode < 0:
        raise TooLarge(f"{place} has more cells than can be read, counting empty ones between the others.", _SEND_LESS)
    if done.returncode:
        raise InvalidData(
            f"{place} is not a workbook, or is damaged.",
            "Open it and save it again as .xlsx; or, if it is really text, name it .csv.",
        )
    return done.stdout
