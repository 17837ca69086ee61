"""The tools that a provider will not be offered. It refuses a whole request for them, and only that refusal tells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from sojourn.agent.models.types import AgentSaid, Prompt, ToolSpec, UserSaid
from sojourn.errors import ModelError

_FEW = 5  # A provider that refuses more than these, and takes none, is refusing tools as such.
_USUAL_LIMIT = 128
_LOWEST_LIMIT = 16
_BLAMED = re.compile(
    r"function_declarations\[(?P<declared>\d+)\]"
    r"|\btools[.\[](?!0\]\.function_declarations)(?P<listed>\d+)"
    r"|schema for function '(?P<name>[\w-]+)'"
)
_ABOUT_TOOLS = re.compile(r"tools|functions|function.declarations", re.IGNORECASE)
_TOO_MANY = re.compile(r"too (long|many)|maximum|at most|more than|limit", re.IGNORECASE)


@dataclass(frozen=True)
class RefusedTools:
    each: tuple[ToolSpec, ...] = ()
    limit: int | None = None
    """How many the provider takes in one request."""

    def offered(self, prompt: Prompt) -> list[ToolSpec]:
        tools = [tool for tool in prompt.tools if tool not in self.each]
        if self.limit is None or len(tools) <= self.limit:
            return tools
        kept = {tool.name for tool in _likeliest_first(tools, prompt)[: self.limit]}
        return [tool for tool in tools if tool.name in kept]

    def after(self, error: ModelError, prompt: Prompt) -> Self | None:
        """With what this refusal adds, if it is about the tools."""
        reason, offered = error.reason or "", self.offered(prompt)
        if not error.rejected_content:
            return None
        if blamed := _blamed(offered, reason):
            refuses_all = len(offered) == 1 and len(prompt.tools) > _FEW
            return None if refuses_all else replace(self, each=(*self.each, blamed))
        if _ABOUT_TOOLS.search(reason) and _TOO_MANY.search(reason):
            stated = [*map(int, re.findall(r"\b\d{2,4}\b", reason)), _USUAL_LIMIT]
            if limit := next((number for number in stated if _LOWEST_LIMIT <= number < len(offered)), None):
                return replace(self, limit=limit)
        return None


def _blamed(tools: Sequence[ToolSpec], reason: str) -> ToolSpec | None:
    if (found := _BLAMED.search(reason)) is None:
        return None
    place = found["declared"] or found["listed"]
    return next((tool for at, tool in enumerate(tools) if str(at) == place or tool.name == found["name"]), None)


def _likeliest_first(tools: Sequence[ToolSpec], prompt: Prompt) -> list[ToolSpec]:
    """Those that the conversation has used, then those whose names have the user's words, then each server's first."""
    used = {call.name for said in prompt.said if isinstance(said, AgentSaid) for call in said.calls}
    words = _stems(" ".join(said.text for said in prompt.said if isinstance(said, UserSaid)))
    return sorted(tools, key=lambda tool: (tool.name not in used, -len(words & _stems(tool.name)), tool.place))


def _stems(text: str) -> set[str]:
    return {word[:4].lower() for word in re.findall(r"[A-Za-z][a-z]{3,}", text)}
