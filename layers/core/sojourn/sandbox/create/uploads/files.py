"""Files of any supported kind, read one after another within one allowance."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from pathlib import PureWindowsPath

from sojourn import jsontext
from sojourn.errors import AmbiguousData, InvalidData, TooLarge
from sojourn.jsontext import JsonObject
from sojourn.sandbox.create.record_ids import MAX_COLLECTIONS, Source, collection_name
from sojourn.sandbox.create.uploads.columns import typed
from sojourn.sandbox.create.uploads.csv_file import CsvFile
from sojourn.sandbox.create.uploads.header import find_header, is_spaced
from sojourn.sandbox.create.uploads.json_file import read_json, read_json_lines
from sojourn.sandbox.create.uploads.layout import SAMPLE_ROWS, FoundTable, find_table
from sojourn.sandbox.create.uploads.options import FileOptions, Place
from sojourn.sandbox.create.uploads.text import decoded
from sojourn.sandbox.create.uploads.workbook import Sheet, sheets_of
from sojourn.sandbox.limits.per_sandbox import Limits
from sojourn.validation import listed, suggestion
from sojourn.web.http import MAX_UNPACKED_BYTES, File, gunzip

CSV = (".csv", ".tsv", ".txt")
JSON = (".json", ".geojson")
JSON_LINES = (".jsonl", ".ndjson")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

MAX_LINES = 2**21  # Excel pads some sheets to half of that.

_NOTHING_SAID = FileOptions()
_UNNAMED_SHEET = re.compile(
    r"(sheet|tabelle|feuil(le)?|hoja|foglio|blad|planilha|arkusz|лист|工作表) ?\d*", re.IGNORECASE
)


class Reading:
    """`options` are by the name of a file or a sheet. `answers` were given without a name: among several files, they
    reach only those that would otherwise ask."""

    def __init__(
        self,
        files: Iterable[File],
        limits: Limits,
        options: Mapping[str, FileOptions] | None = None,
        answers: FileOptions = _NOTHING_SAID,
    ) -> None:
        files = list(files)
        self.sources: dict[str, Source] = {}
        self.inferred: list[JsonObject] = []
        self._limits = limits
        self._options = {_without_gz(name): given for name, given in (options or {}).items()}
        self._answers = answers
        self._defaults = answers if len(files) == 1 else _NOTHING_SAID
        self._names: list[str] = []
        self._records = self._bytes = self._unpacked = 0
        for file in files:
            self._read(file)
        for name in self._options.keys() - self._names:
            raise InvalidData(
                f"`file_options` names {name[:100]!r}, which was not sent.{suggestion(name, self._names)}",
                f"Use one of: {listed(self._names)}.",
            )

    def _read(self, file: File) -> None:
        sent = PureWindowsPath(file.name).name  # It takes either kind of slash.
        place, content = Place(_without_gz(sent)), file.content
        if place.file != sent:
            content = gunzip(content, str(Place(sent)), MAX_UNPACKED_BYTES - self._unpacked)
        self._unpacked += len(content)
        path = PureWindowsPath(place.file)
        name, ending = collection_name(path.stem), path.suffix.lower()
        if ending not in (endings := CSV + JSON + JSON_LINES + WORKBOOKS):
            raise InvalidData(
                f"{place} does not end in {', '.join(endings)}, with or without .gz.",
                "Save it as CSV, JSON, JSON Lines or a workbook, and name it so.",
            )
        if not content.strip():
            raise InvalidData(f"{place} is empty.", "Send a file with records.")
        if ending in WORKBOOKS:
            self._with_options(place, lambda _: self._read_workbook(content, place, name))
        else:
            self._with_options(place, lambda options: self._read_text(content, place, name, ending, options))

    def _with_options(self, place: Place, read: Callable[[FileOptions], None]) -> None:
        self._names.append(place.name)
        options = self._options.get(place.file, _NOTHING_SAID).over(self._defaults)
        options = self._options.get(place.name, _NOTHING_SAID).over(options)
        while not options.skip:
            try:
                return read(options)
            except AmbiguousData as question:
                answer = getattr(self._answers, question.option)
                if answer is None or getattr(options, question.option) is not None or question.about != place.name:
                    raise
                options = options.model_copy(update={question.option: answer})
        return self._keep({}, place, options, {"notes": ["This is left out, as you asked."]})

    def _read_text(self, content: bytes, place: Place, name: str, ending: str, options: FileOptions) -> None:
        text, encoding = decoded(content, place, options.encoding)
        if max(map(text.count, "\r\n")) > MAX_LINES:
            raise TooLarge(f"{place} has more than the limit of {MAX_LINES:,} lines.", "Remove the empty ones.")
        if ending in CSV:
            csv = CsvFile(text, place, options.separator)
            header = find_header(list(islice(csv.rows(strict=False), SAMPLE_ROWS)), place, options.header)
            table = find_table(csv.rows(spaced=is_spaced(header)), header, place, options.last_row, self._check_size)
            self._keep_table(table, place, name, options, {"encoding": encoding, "separator": csv.separator})
        elif ending in JSON_LINES:
            source = read_json_lines(text, str(place), self._check_size)
            self._keep({name: source}, place, options, {"encoding": encoding})
        else:
            sources, left_out = read_json(text, name, str(place), self._check_size)
            members = listed(repr(member[:64]) for member in left_out)
            notes = {"notes": [f"These members are not collections, and are left out: {members}."]} if left_out else {}
            self._keep(sources, place, options, {"encoding": encoding, **notes})

    def _read_workbook(self, content: bytes, place: Place, name: str) -> None:
        sheets = sheets_of(content, place)
        if not sheets:
            raise InvalidData(f"{place} is empty.", "Send a file with records.")
        if len(sheets) > MAX_COLLECTIONS:
            raise TooLarge(f"{place} has more than the limit of {MAX_COLLECTIONS} sheets.", "Send fewer.")
        for sheet in sheets:
            own_name = collection_name(sheet.name.strip())
            is_named = len(sheets) > 1 or not _UNNAMED_SHEET.fullmatch(sheet.name)
            self._read_sheet(sheet, Place(place.file, sheet.name), own_name if is_named else name)

    def _read_sheet(self, sheet: Sheet, place: Place, name: str) -> None:
        def read(options: FileOptions) -> None:
            if sheet.hidden and options.skip is None:
                return self._keep({}, place, options, {"notes": ["This sheet is hidden, and is left out."]})
            header = find_header(sheet.rows[:SAMPLE_ROWS], place, options.header)
            table = find_table(sheet.rows, header, place, options.last_row, self._check_size)
            return self._keep_table(table, place, name, options, {})

        self._with_options(place, read)

    def _keep_table(self, table: FoundTable, place: Place, name: str, options: FileOptions, found: JsonObject) -> None:
        records, numeric, notes = typed(table, place, found.get("separator"), options)
        found |= {"header": table.header, "numeric_columns": numeric, "skipped_rows": table.skipped_rows}
        self._keep({name: Source(records, str(place), table.lines)}, place, options, found | {"notes": notes})

    def _keep(self, sources: dict[str, Source], place: Place, options: FileOptions, found: JsonObject) -> None:
        for name, source in sources.items():
            if name in self.sources:
                raise InvalidData(f"{place} repeats the collection {name[:64]!r}.", "Rename or merge the two.")
            self.sources[name] = source._replace(key=options.keys)
            self._records += len(source.each)
            self._bytes += sum(len(jsontext.dump(record)) for record in source.each[: self._limits.max_records])
            self._check_size(0, 0)
        sheet = {} if place.sheet is None else {"sheet": place.sheet}
        self.inferred.append({"name": place.file, **sheet, "collections": list(sources), **found})

    def _check_size(self, records: int, size: int) -> None:
        self._limits.check_data(self._records + records, self._bytes + size)


def _without_gz(name: str) -> str:
    return name[:-3] if name.lower().endswith(".gz") else name
