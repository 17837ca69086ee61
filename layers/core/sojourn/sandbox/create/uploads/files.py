"""Files of any supported kind, read one after another within one allowance."""

import re
from collections.abc import Iterable
from pathlib import PureWindowsPath

from bs4.dammit import UnicodeDammit

from sojourn import jsontext
from sojourn.errors import InvalidData, TooLarge
from sojourn.jsontext import JsonObject
from sojourn.sandbox.create.record_ids import Source
from sojourn.sandbox.create.uploads.csv_file import read_csv
from sojourn.sandbox.create.uploads.json_file import read_json, read_json_lines
from sojourn.sandbox.limits.per_sandbox import Limits
from sojourn.web.http import MAX_UNPACKED_BYTES, File, gunzip

FORMATS = {".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".tsv": "csv", ".txt": "csv"}

MAX_LINES = 2**21  # Excel pads some sheets to half of that.

_ENCODINGS = ["utf-8", "windows-1252"]
_GARBLED = re.compile(rb"[\xc2\xc3][\x80-\xbf]|\xe2[\x80-\x82][\x80-\xbf]")
_NOT_TEXT = re.compile("[\x00-\x08]")


class Reading:
    def __init__(self, files: Iterable[File], limits: Limits, decimal: str | None = None) -> None:
        self.sources: dict[str, Source] = {}
        self.inferred: list[JsonObject] = []
        self._limits = limits
        self._decimal = decimal
        self._records = self._bytes = self._unpacked = 0
        for file in files:
            self._add(file)

    def _add(self, file: File) -> None:
        path = PureWindowsPath(file.name)  # It takes either kind of slash.
        origin, content = f"File {path.name[:100]!r}", file.content
        if path.suffix.lower() == ".gz":
            path, content = path.with_suffix(""), gunzip(content, origin, MAX_UNPACKED_BYTES - self._unpacked)
        self._unpacked += len(content)
        kind = FORMATS.get(path.suffix.lower())
        if kind is None:
            raise InvalidData(
                f"{origin} does not end in {', '.join(FORMATS)}, with or without .gz.",
                "Save it as CSV, JSON or JSON Lines, and name it so.",
            )
        text, encoding = _decoded(content, origin)
        if max(map(text.count, "\r\n")) > MAX_LINES:
            raise TooLarge(f"{origin} has more than the limit of {MAX_LINES:,} lines.", "Remove the empty ones.")

        inferred: JsonObject = {}
        if kind == "json":
            sources = read_json(text, path.stem, origin)
        elif kind == "jsonl":
            sources = {path.stem: read_json_lines(text, origin, self._check_size)}
        else:
            source, inferred = read_csv(text, origin, self._decimal, self._check_size)
            sources = {path.stem: source}

        for name, source in sources.items():
            if self.sources.setdefault(name, source) is not source:
                raise InvalidData(f"{origin} repeats the collection {name[:64]!r}.", "Rename or merge the two.")
            self._records += len(source.each)
            self._bytes += sum(len(jsontext.dump(record)) for record in source.each[: self._limits.max_records])
            self._check_size(0, 0)
        self.inferred.append({"name": path.name, "encoding": encoding, "collections": list(sources), **inferred})

    def _check_size(self, records: int, size: int) -> None:
        self._limits.check_data(self._records + records, self._bytes + size)


def _decoded(content: bytes, origin: str) -> tuple[str, str]:
    """By its byte order mark, else as UTF-8, else as Excel on Windows saves it."""
    if not content.strip():
        raise InvalidData(f"{origin} is empty.", "Send a file with records.")
    decoded = UnicodeDammit(content, user_encodings=_ENCODINGS)
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or ""
    known = encoding in ([marked] if (marked := decoded.detector.sniffed_encoding) else _ENCODINGS)
    if encoding == "windows-1252" and (garbled := _GARBLED.search(content)):
        row = content.count(b"\n", 0, garbled.start()) + 1
        raise InvalidData(f"{origin}, row {row}: this is UTF-8, but other parts are not.", "Save all of it as UTF-8.")
    if not known or decoded.contains_replacement_characters or _NOT_TEXT.search(text):
        raise InvalidData(
            f"{origin} is not text in UTF-8, Windows-1252, or UTF-16 with a byte order mark.",
            'Save it as UTF-8; in Excel, that is "CSV UTF-8".',
        )
    return text, encoding
