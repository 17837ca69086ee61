"""What every tool server offers."""

from typing import Protocol

from sojourn.jsontext import JsonObject
from sojourn.sessions.lifecycle import Header, Key


class Server(Protocol):
    @property
    def owns(self) -> tuple[Key, ...]:
        """What a call leaves in the table, to disappear with the chat session."""

    def definitions(self) -> list[JsonObject]:
        """The tools, as MCP lists them."""

    def call(self, tool: str, arguments: JsonObject) -> str:
        """The result. Raises ToolError for the tool's own "no"."""


class SandboxHost(Protocol):
    def of(self, session: Header, agent: str, scenario: str) -> Server:
        """The agent's sandbox in this session's conversation."""
