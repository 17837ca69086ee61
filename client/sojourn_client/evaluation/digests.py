"""Telling whether files have changed since a trial was saved."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from sojourn import jsontext


def digest_of_files(paths: Iterable[Path]) -> str:
    """What is not a file is passed over, such as a word of a command that is too long to be a file's name."""
    return jsontext.digest(*(_digest(path) for path in paths if os.path.isfile(path)))  # noqa: PTH113


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
