"""A remote MCP server, through the official client. Each request has a connection of its own."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import INVALID_PARAMS, CallToolResult, ContentBlock, EmbeddedResource, ResourceLink, TextContent

from sojourn import jsontext, logs
from sojourn.errors import ToolError
from sojourn.jsontext import JsonObject
from sojourn.sessions.lifecycle import Key

T = TypeVar("T")

CALL_SECONDS = 60
LIST_SECONDS = 20

logs.silence("mcp", "client", "httpx2", "httpcore2")


class Remote:
    owns: tuple[Key, ...] = ()

    def __init__(self, url: str, token: str | None) -> None:
        self._url = url
        self._headers = {"authorization": f"Bearer {token}"} if token else {}

    def definitions(self) -> list[JsonObject]:
        async def list_all(client: Client) -> list[JsonObject]:
            tools = list((page := await client.list_tools()).tools)
            while page.next_cursor:
                tools += (page := await client.list_tools(cursor=page.next_cursor)).tools
            return [tool.model_dump(by_alias=True) for tool in tools]

        return asyncio.run(self._connected(list_all, LIST_SECONDS))

    def call(self, tool: str, arguments: JsonObject) -> str:
        async def call(client: Client) -> CallToolResult:
            try:
                return await client.call_tool(tool, arguments)
            except MCPError as error:
                if error.code != INVALID_PARAMS:
                    raise
                return CallToolResult(content=[TextContent(type="text", text=error.message)], is_error=True)

        result = asyncio.run(self._connected(call, CALL_SECONDS))
        text = "\n".join(map(_text, result.content))
        if not text.strip() and result.structured_content is not None:
            text = jsontext.dump(result.structured_content).decode()
        if result.is_error:
            raise ToolError(text)
        return text

    async def _connected(self, use: Callable[[Client], Awaitable[T]], seconds: float) -> T:
        async with (
            asyncio.timeout(seconds),
            httpx2.AsyncClient(headers=self._headers, timeout=httpx2.Timeout(seconds, connect=5)) as http,
            # Checking a result would list the tools once more, after the call has taken effect.
            Client(streamable_http_client(self._url, http_client=http), validate_tool_results=False) as client,
        ):
            return await use(client)


def _text(block: ContentBlock) -> str:
    if isinstance(block, ResourceLink):
        return f"{block.name}: {block.uri}"
    holder = block.resource if isinstance(block, EmbeddedResource) else block
    return getattr(holder, "text", f"[{block.type} content, which cannot be shown]")
