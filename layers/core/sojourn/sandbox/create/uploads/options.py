"""What a caller can say about a file, and how to ask for it."""

from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from sojourn import jsontext
from sojourn.errors import AmbiguousData
from sojourn.jsontext import Json
from sojourn.validation import Input

Name = Annotated[str, Field(max_length=200)]
Mark = Literal[".", ","]
Separator = Annotated[str, Field(pattern=r'^[^"\r\n]$')]
HeaderRow = Annotated[int, Field(ge=0)]


class FileOptions(Input):
    encoding: Name | None = None
    separator: Separator | None = None
    decimal: Mark | None = None
    header: HeaderRow | None = None
    last_row: Annotated[int, Field(ge=1)] | None = None
    text_columns: Annotated[list[Name], Field(max_length=1000, fail_fast=True)] | None = None
    keys: Name | Annotated[list[Name], Field(max_length=8)] | None = None
    skip: bool | None = None

    def over(self, defaults: "FileOptions") -> "FileOptions":
        return defaults.model_copy(update=self.model_dump(exclude_none=True))


class Place(NamedTuple):
    """A file, or one sheet of a workbook."""

    file: str
    sheet: str | None = None

    @property
    def name(self) -> str:
        """Its name in `file_options`."""
        return self.file if self.sheet is None else f"{self.file}/{self.sheet}"

    def __str__(self) -> str:
        return f"File {self.file[:100]!r}" + ("" if self.sheet is None else f", sheet {self.sheet[:100]!r}")

    def ask(self, row: int | None, doubt: str, option: str, choices: Mapping[Json, str]) -> AmbiguousData:
        """`choices` maps each likely answer to what it would mean."""
        answers = " or ".join(f"{_shown(value)} ({meaning})" for value, meaning in choices.items())
        example = _shown({"file_options": {self.name: {option: next(iter(choices))}}})
        return AmbiguousData(
            f"{self}{f', row {row}' if row else ''}: {doubt}.",
            f"Give its `{option}`: {answers}, as in {example}.",
            option=option,
            about=self.name,
            choices=list(choices.items()),
        )


def _shown(value: Json) -> str:
    return jsontext.dump(value).decode()
