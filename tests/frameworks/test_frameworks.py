"""The programs of docs/frameworks.md, on a real sandbox and a scripted model. See `make test-frameworks`."""

import json
import re
import subprocess

import pytest
from werkzeug.wrappers import Response

from sojourn_local.template import ROOT
from tests.support.loopback import Loopback

PYTHON = ROOT / ".tools" / "frameworks" / "bin" / "python"
SECTIONS = dict(section.split("\n", 1) for section in (ROOT / "docs" / "frameworks.md").read_text().split("\n## "))

CALLS = [("get_order", {"order_id": "O-1"}), ("get_order", {"order_id": "O-2"}), ("search_products", {"query": "tent"})]
ANSWER = "These are our tents."
NOTHING_LEAVES_THE_MACHINE = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "DO_NOT_TRACK": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}


class ScriptedModel(Loopback):
    """Chat Completions, whole or streamed: one of CALLS in each answer, and then ANSWER."""

    def __init__(self):
        super().__init__()
        self.requests = []

    def _respond(self, request):
        step = len(self.requests)
        self.requests.append(request.json)
        message, reason = {"role": "assistant", "content": ANSWER}, "stop"
        if step < len(CALLS):
            function = {"name": CALLS[step][0], "arguments": json.dumps(CALLS[step][1])}
            call = {"index": 0, "id": f"call_{step}", "type": "function", "function": function}
            message, reason = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"

        def answer(kind, **choice):
            usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
            head = {"id": f"answer_{step}", "object": kind, "created": 1, "model": "scripted", "usage": usage}
            return json.dumps(head | {"choices": [{"index": 0, "finish_reason": reason, **choice}]})

        if request.json.get("stream"):
            events = f"data: {answer('chat.completion.chunk', delta=message)}\n\ndata: [DONE]\n\n"
            return Response(events, content_type="text/event-stream")
        return Response(answer("chat.completion", message=message), content_type="application/json")


@pytest.mark.parametrize("framework", ["OpenAI Agents SDK", "Pydantic AI", "LangChain", "Strands"])
def test_a_frameworks_agent_sees_the_tools_their_refusals_and_their_results(server, tmp_path, framework):
    [program] = re.findall(r"```python\n(.*?)```", SECTIONS[framework], re.DOTALL)
    sandbox = server.create(seed=1)
    with ScriptedModel() as model:
        environment = NOTHING_LEAVES_THE_MACHINE | {
            "HOME": str(tmp_path),
            "SOJOURN_MCP_URL": sandbox["mcp_url"],
            "OPENAI_BASE_URL": f"{model.url}/v1",
            "OPENAI_API_KEY": "none",
            "MODEL": "scripted",
        }
        command = [PYTHON, "-c", program]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout.strip()) == (0, ANSWER), done.stderr

    offered = {tool["function"]["name"] for tool in model.requests[0]["tools"]}
    assert offered == {tool["name"] for tool in server.owner(sandbox, "GET", "/tools").json()["tools"]}
    *refused, found = trace = server.owner(sandbox, "GET", "/trace").json()["entries"]
    assert [(entry["tool"], entry["arguments"]) for entry in trace] == CALLS
    expected = [*(entry["error"]["code"] for entry in refused), found["result"]["products"][0]["product_id"]]
    shown = [str(message["content"]) for message in model.requests[-1]["messages"] if message["role"] == "tool"]
    assert [part in text for part, text in zip(expected, shown, strict=True)] == [True] * len(CALLS), shown
