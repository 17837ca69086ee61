"""Fixtures for `sojourn serve` with a scripted model and a real tool server. A test module imports them all.

The pipe `demo` has the agents `main` and `writer`. Both must ask before they `pay`.
"""

import threading
from pathlib import Path

import pytest
import yaml

from tests.support.model_server import ModelServer
from tests.support.server import Server
from tests.support.tool_server import ToolServer


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    config = tmp_path_factory.mktemp("config")
    with ModelServer() as model, ToolServer() as tools:
        for name in ("main", "writer"):
            (folder := Path(config, "agents", name)).mkdir(parents=True)
            (folder / "agent.md").write_text(f"You are {name}.")
            spec = {"id": name, "name": name, "mcp_servers": [{"url": tools.url, "ask": "pay"}], **model.choice()}
            (folder / "agent.yaml").write_text(yaml.dump(spec | {"builtin_tools": ["schedules"]}))
        pipe = {"id": "demo", "default_agent": "main", "token": "env:SOJOURN_DEMO_TOKEN"}
        (config / "pipes.yaml").write_text(yaml.dump({"pipes": [pipe]}))
        with Server(tmp_path_factory.mktemp("state"), "--config", config) as server:
            yield server, model, tools


@pytest.fixture
def server(stack):
    return stack[0]


@pytest.fixture
def model(stack):
    model, usual = stack[1], stack[1].script
    model.seen.clear()
    yield model
    model.script = usual


@pytest.fixture
def tools(stack):
    stack[2].calls.clear()
    return stack[2]


@pytest.fixture
def gate():
    """For a model to wait at."""
    yield (opened := threading.Event())
    opened.set()
