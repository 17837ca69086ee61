"""LangChain's agent on LangGraph, with DynamoDBSaver and a model over HTTP. Its MCP connection stays open."""

import asyncio
import json
import os
from contextlib import AsyncExitStack
from typing import Any

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph_checkpoint_aws import DynamoDBSaver

_runner, _open = asyncio.Runner(), AsyncExitStack()
_model = ChatOpenAI(model="instant", base_url=os.environ["MODEL_URL"], api_key="none")


async def _tools(url: str) -> list[Any]:
    from langchain.mcp import MCPAdapter

    return await (await _open.enter_async_context(MCPAdapter(url))).list_tools()


_agent = create_agent(
    _model,
    _runner.run(_tools(os.environ["TOOLS_URL"])) if os.environ["TOOLS_URL"] else [],
    checkpointer=DynamoDBSaver(os.environ["LANGGRAPH_TABLE"]),
)


def turn(event: dict[str, Any]) -> str:
    body = json.loads(event["body"])
    state = _runner.run(_agent.ainvoke({"messages": body["text"]}, {"configurable": {"thread_id": body["sender_ref"]}}))
    return state["messages"][-1].text
