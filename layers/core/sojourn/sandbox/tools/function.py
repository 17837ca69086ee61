"""Tools, and typed Python functions as tools."""

import inspect
import re
import textwrap
from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from sojourn import jsontext
from sojourn.errors import ConfigError, ToolError
from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.data.records import Records
from sojourn.sandbox.tools.arguments import decoded, plain
from sojourn.sandbox.tools.grammar import fit_for_grammars
from sojourn.validation import explain, listed

_ARGS = re.compile(r"^(?:Args|Arguments|Parameters):[ \t]*\n((?:[ \t]+.*\n?|\n)+)", re.MULTILINE)
_PARAMETER = re.compile(r"^(\w+)(?: ?\(.*?\))?:", re.MULTILINE)


class Tool(Protocol):
    @property
    def definition(self) -> JsonObject:
        """As MCP lists it."""

    @property
    def is_canned(self) -> bool:
        """Whether its answer is fixed, whatever the data."""

    def may_write(self, collection: str, path: str) -> bool:
        """Whether it is known to write this field, which the data need not have yet."""

    def run(self, records: Records, arguments: JsonObject) -> Json:
        """The result. Raises ToolError to say no."""


class FunctionTool:
    """The function's name, docstring and parameters after the first are the tool's name, description and schema."""

    is_canned = False

    def __init__(self, function: Callable[..., Json], *, read_only: bool) -> None:
        self._function = function
        self._read_only = read_only

    @cached_property
    def definition(self) -> JsonObject:
        description, about = _read_docstring(self._function)
        schema = plain(self._model.model_json_schema())
        for name in about.keys() & schema["properties"].keys():
            schema["properties"][name].setdefault("description", about[name])
        return {
            "name": self._function.__name__,
            "description": description,
            "inputSchema": fit_for_grammars(schema),
            "annotations": {"readOnlyHint": self._read_only, "openWorldHint": False},
        }

    def may_write(self, collection: str, path: str) -> bool:
        return False

    def run(self, records: Records, arguments: JsonObject) -> Json:
        schema = self.definition["inputSchema"]
        optional = schema["properties"].keys() - set(schema.get("required", ()))
        given = {name: value for name, value in arguments.items() if value is not None or name not in optional}
        try:
            checked = self._model.model_validate_json(jsontext.dump(decoded(given, schema)), strict=True)
        except ValidationError as error:
            raise invalid_arguments(explain(error), schema) from None
        result = jsontext.copy(self._function(records, **dict(checked)))
        if self._read_only and records.changes():
            raise PermissionError("a read-only tool has written")
        return result

    @cached_property
    def _model(self) -> type[BaseModel]:
        """Built on first use: a cold start pays only for the tool that is called."""
        hints = get_type_hints(self._function, include_extras=True)
        _, *parameters = inspect.signature(self._function).parameters.values()
        for parameter in parameters:
            if parameter.name not in hints:
                raise ConfigError(f"The tool {self._function.__name__} needs a type for `{parameter.name}`.")
        fields: dict[str, Any] = {
            p.name: (hints[p.name], ... if p.default is p.empty else p.default) for p in parameters
        }
        return create_model(self._function.__name__, __config__=ConfigDict(extra="forbid"), **fields)


def _read_docstring(function: Callable[..., Json]) -> tuple[str, dict[str, str]]:
    """The text without its `Args:`, and what that section says of each parameter.

    Read here, since a tool call's cold start should not wait for a library that knows every style of docstring.
    """
    text = inspect.getdoc(function) or ""
    if not (section := _ARGS.search(text)):
        return " ".join(text.split()), {}
    _, *parts = _PARAMETER.split(textwrap.dedent(section[1]))
    about = {name: " ".join(words.split()) for name, words in zip(parts[::2], parts[1::2], strict=True)}
    return " ".join((text.replace(section[0], "") if about else text).split()), about


def invalid_arguments(faults: str, schema: JsonObject) -> ToolError:
    required = schema.get("required", ())
    names = [name if name in required else f"{name} (optional)" for name in schema.get("properties", ())]
    return ToolError(f"{faults} The arguments are: {listed(names)}.", code="invalid_arguments")
