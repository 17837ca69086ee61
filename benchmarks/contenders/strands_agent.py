"""A Strands agent, with its DynamoDB storage and a model over HTTP. Its MCP connection stays open."""

import json
import os
from typing import Any

from strands import Agent
from strands.models.openai import OpenAIModel
from strands.session import SnapshotSessionManager
from strands_dynamodb_storage import DynamoDBStorage

_storage = DynamoDBStorage(os.environ["PEER_TABLE"])
_model = OpenAIModel(client_args={"base_url": os.environ["MODEL_URL"], "api_key": "none"}, model_id="instant")
_tools = []
if os.environ["TOOLS_URL"]:
    from strands.tools.mcp import MCPClient

    _tools = MCPClient(url=os.environ["TOOLS_URL"]).start().list_tools_sync()


def turn(event: dict[str, Any]) -> str:
    body = json.loads(event["body"])
    sessions = SnapshotSessionManager(body["sender_ref"], storage=_storage)
    return str(Agent(_model, tools=_tools, session_manager=sessions, callback_handler=None)(body["text"])).strip()
