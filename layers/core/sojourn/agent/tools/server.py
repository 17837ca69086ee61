"""What every tool server offers."""

from typing import NamedTuple, Protocol

from sojourn.agent.models.types import PromptFile
from sojourn.jsontext import JsonObject
from sojourn.sessions.lifecycle import Header
from sojourn.storage.table import Key


class Output(NamedTuple):
    text: str
    files: tuple[PromptFile, ...] = ()
    """Images and PDFs. The text names each."""


class Server(Protocol):
    @property
    def owns(self) -> tuple[Key, ...]:
        """What a call leaves in the table, to disappear with the chat session."""

    def definitions(self) -> list[JsonObject]:
        """The tools, as MCP lists them."""

    def call(self, tool: str, arguments: JsonObject) -> str | Output:
        """The result, as plain text unless it has files. Raises ToolError for the tool's own "no"."""


class SandboxHost(Protocol):
    def of(self, session: Header, agent: str, scenario: str) -> Server:
        """The agent's sandbox in this session's conversation."""
