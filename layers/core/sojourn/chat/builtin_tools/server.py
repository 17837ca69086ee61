"""Functions of texts, offered as a tool server."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from sojourn.errors import ToolError
from sojourn.jsontext import JsonObject
from sojourn.storage.table import Key
from sojourn.validation import listed


class BuiltinTool(NamedTuple):
    description: str
    parameters: Mapping[str, str]
    """Each with its description, in the order in which `run` takes them."""
    run: Callable[..., str]
    is_read_only: bool = False


class BuiltinServer:
    owns: tuple[Key, ...] = ()

    def __init__(self, tools: Mapping[str, BuiltinTool]) -> None:
        self._tools = tools

    def definitions(self) -> list[JsonObject]:
        return [
            {
                "name": name,
                "description": tool.description,
                "inputSchema": {
                    "type": "object",
                    "properties": {
                        key: {"type": "string", "description": text} for key, text in tool.parameters.items()
                    },
                    "required": list(tool.parameters),
                },
                "annotations": {"readOnlyHint": tool.is_read_only},
            }
            for name, tool in self._tools.items()
        ]

    def call(self, tool: str, arguments: JsonObject) -> str:
        wanted = self._tools[tool].parameters
        given = [arguments.get(name) for name in wanted]
        if not all(isinstance(value, str | int) and str(value).strip() for value in given):
            raise ToolError(f"Give each of these as a text: {listed(wanted)}.")
        return self._tools[tool].run(*(str(value).strip() for value in given))
