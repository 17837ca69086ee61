"""Turns with remote tools, delegations and approvals. The tools and the model answer at once."""

from itertools import count
from pathlib import Path
from random import Random

from benchmarks import inputs
from benchmarks.wide.chat import say
from benchmarks.wide.gauges import Gauge, Rows, Size
from sojourn_client import Client
from tests.support.model_server import Answer, ModelServer, Seen
from tests.support.tool_server import PlainToolServer


def measure(gauge: Gauge, size: Size, folder: Path) -> Rows:
    random, senders = Random(size.at_once), count()
    listing = [
        {name: tool[name] for name in ("name", "description", "inputSchema")}
        for tool in inputs.declared_tools(size.operations)
    ]
    with ModelServer() as model, PlainToolServer(has_sessions=False) as tools:
        tools.listing = lambda _: {"tools": listing}
        servers = [{"url": tools.url, "parallel": True, "ask": "get_1"}]
        config = inputs.chat_config(folder / "config", mcp_servers=servers, **model.choice())
        inputs.add_agent(config, "clerk", **model.choice())
        with gauge.serve(folder, "--config", str(config)) as server, Client(server.url) as client:
            pipe = client.pipe("demo", server.token)

            def turn(calls: list[tuple[str, dict[str, str]]], *then: str) -> None:
                def script(seen: Seen) -> Answer | str:
                    if seen.last == "Go." and calls:
                        return Answer(calls=calls)
                    return "found" if seen.last == "Look." else f"{seen.said.count(('tool', 'found'))} results"

                model.script, sender = script, f"person-{next(senders)}"
                replies = [say(pipe, text, sender) for text in ("Go.", *then)]
                assert replies[-1] == f"{len(calls)} results", replies
                model.seen.clear()

            lookups = [{"id": inputs.prose(random, 2)} for _ in range(size.at_once)]
            delegations = [("delegate_to_agent", {"agent_id": "clerk", "message": "Look."})] * size.at_once
            yield "tools: a turn that is offered them all", gauge(lambda: turn([]))
            yield "tools: calls at once", gauge(lambda: turn([("get_record", one) for one in lookups]))
            yield "tools: a question, and its yes", gauge(lambda: turn([("get_1", one) for one in lookups], "yes"))
            yield "agents: delegations at once", gauge(lambda: turn(delegations))
