"""The YAML or JSON files that the commands take."""

from pathlib import Path
from typing import Any, Literal

from pydantic import model_validator

from sojourn import yamlfile
from sojourn.errors import ConfigError
from sojourn.jsontext import JsonObject
from sojourn.yamlfile import Loaded, S, Section


class SandboxOptions(Section):
    scenario: str | None = None
    seed: int | str | None = None
    data: JsonObject | None = None
    files: list[str] = []  # noqa: RUF012 - pydantic copies it.
    keys: dict[str, str | list[str]] | None = None
    file_options: dict[str, JsonObject] | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header: int | None = None
    tools: list[JsonObject] | None = None
    openapi: JsonObject | None = None
    mcp_tools: JsonObject | list[JsonObject] | None = None
    include: list[str] | None = None
    faults: list[JsonObject] | None = None
    label: str | None = None

    def arguments(self, folder: Path) -> JsonObject:
        """For `Client.create_sandbox`. Files are named from the folder of the document."""
        return {**self.model_dump(), "files": [folder / name for name in self.files]}


class ChecksFile(Section):
    checks: list[JsonObject]

    @model_validator(mode="before")
    @classmethod
    def _may_be_the_list_alone(cls, value: Any) -> Any:
        return {"checks": value} if isinstance(value, list) else value


def read(path: Path, model: type[S]) -> Loaded[S]:
    """A misspelt key here would quietly change what is tested, so it is an error."""
    loaded = yamlfile.load(path, model, json_values=True)
    if loaded.unused:
        raise ConfigError("\n".join(loaded.unused))
    return loaded
