"""A real model behind `sojourn serve`. `make test-model MODEL_URL=...` runs this.

The tasks are so plain that a model of 135 million parameters can do them: they test the plumbing, not its judgement.
"""

import json
import logging
import os
from unittest import mock

import pytest
from mcp.server import MCPServer

from sojourn.agent.config import read_agent
from sojourn.agent.models.registry import Models
from sojourn.agent.models.types import Prompt, UserSaid
from sojourn.secret_refs import Vault
from sojourn.settings import Settings
from tests.support.server import Server, bearer
from tests.support.tool_server import ToolServer

pytestmark = pytest.mark.skipif(not os.environ.get("MODEL_URL"), reason="needs MODEL_URL; see `make test-model`")

PATIENCE_SECONDS = 300
WEATHER = {
    "name": "get_weather",
    "description": "Tells the weather in a city.",
    "inputSchema": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    "op": "get",
    "collection": "cities",
    "id": "$city",
}


@pytest.fixture(scope="module")
def tools():
    with mock.patch.object(logging, "basicConfig"):
        official = MCPServer("tools")

    @official.tool()
    def get_weather(city: str) -> str:
        """Tells the weather in a city."""
        served.calls.append(("get_weather", city))
        return "sunny"

    @official.tool()
    def send_money(to: str, euros: int) -> str:
        """Sends money to a person."""
        served.calls.append(("send_money", to, euros))
        return "sent"

    with ToolServer(official) as served:
        yield served


@pytest.fixture(scope="module")
def sandbox(server):
    return server.create(data={"cities": [{"id": "Paris", "weather": "rainy"}]}, tools=[WEATHER])


@pytest.fixture(scope="module")
def config(tmp_path_factory, tools, sandbox):
    model = {"provider": "openai", "base_url": os.environ["MODEL_URL"], "model_id": os.environ.get("MODEL_ID") or "any"}
    model |= {"api_key": "env:MODEL_KEY"} if os.environ.get("MODEL_KEY") else {}
    agents = {
        "plain": {"delegates_to": []},
        "writer": {"description": "Drafts notes."},
        "boss": {"delegates_to": ["writer"]},
        "forecaster": {"mcp_servers": [{"url": tools.url, "tools": "get_weather"}]},
        "banker": {"mcp_servers": [{"url": tools.url, "tools": "send_money", "ask": "send_money"}]},
        "tested": {"mcp_servers": [{"url": sandbox["mcp_url"]}]},
        "shop": {"mcp_servers": [{"sandbox": "shop"}]},
    }
    folder = tmp_path_factory.mktemp("config")
    pipe = {"id": "demo", "channel": "webhook", "default_agent": "plain", "token": "env:SOJOURN_DEMO_TOKEN"}
    (folder / "pipes.yaml").write_text(json.dumps({"pipes": [pipe]}))
    for name, more in agents.items():
        (folder / "agents" / name).mkdir(parents=True)
        (folder / "agents" / name / "agent.yaml").write_text(
            json.dumps({"id": name, "name": name, "model": model} | more)
        )
    return folder


@pytest.fixture(scope="module")
def chat(tmp_path_factory, config):
    with Server(tmp_path_factory.mktemp("chat"), "--config", str(config)) as running:
        yield running


@pytest.fixture
def say(chat, request):
    """Gives the reply, and the session's trace."""

    def get(path):
        return chat.http.get(f"/v1/pipes/demo/{path}", headers=bearer(chat.token)).json()

    def say(text):
        reply = chat.say(text, sender=request.node.name)
        for _ in range(PATIENCE_SECONDS // 20):
            if reply["status"] == "queued":
                reply = get(f"messages/{reply['id']}?wait=20")
        assert reply["status"] != "queued"
        trace = get(f"sessions/{reply['session_id']}/trace")["entries"]
        assert reply["status"] == "answered", trace[-1]
        return reply["text"], trace

    return say


def test_a_plain_answer(say):
    text, trace = say("What is the capital of France?")
    assert "Paris" in text
    assert min(trace[-1]["usage"]["input_tokens"], trace[-1]["usage"]["output_tokens"]) > 0


def test_a_streamed_answer(config):
    agent, shown = read_agent(config / "agents" / "plain", Settings.from_environment(table="none")), []
    prompt = Prompt(agent.prompt, [UserSaid("Describe Paris in ten sentences.")])
    answer = Models(Vault(None)).complete(agent, prompt, lambda _: None, timeout=PATIENCE_SECONDS, on_text=shown.append)
    assert len(set(shown) - {""}) > 1
    assert shown[-1] == answer.said.text
    assert all(answer.said.text.startswith(text.strip()) for text in shown)


def test_a_delegation(say):
    _, trace = say("@boss Ask the writer to draft a note to Sam.")
    assert [(entry["to"], entry["ok"]) for entry in trace if entry["kind"] == "delegation"] == [("writer", True)]


def test_a_remote_tool(say, tools):
    text, _ = say("@forecaster What is the weather in Paris?")
    assert (("get_weather", "Paris") in tools.calls, "sunny" in text.lower()) == (True, True)


def test_an_approval(say, tools):
    _, trace = say("@banker Send 7 euros to Bob.")
    assert (trace[-1]["kind"], [call for call in tools.calls if call[0] == "send_money"]) == ("question", [])
    say("yes")
    assert [call for call in tools.calls if call[0] == "send_money"] == [("send_money", "Bob", 7)]


def test_a_call_on_a_sandbox_shows_in_its_trace(say, server, sandbox):
    say("@tested What is the weather in Paris?")
    entry = server.owner(sandbox, "GET", "/trace").json()["entries"][0]
    assert (entry["tool"], entry["arguments"], entry["result"]["weather"]) == (
        "get_weather",
        {"city": "Paris"},
        "rainy",
    )


def test_the_server_takes_the_shops_tools(say):
    _, trace = say("@shop Hello!")
    assert not any("tools_left_out" in entry for entry in trace)
