"""The manual's examples, run as they stand."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from sojourn_client import Client, documents
from sojourn_local.template import ROOT


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.fixture
def run(sojourn, server):
    Path("examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "URL": server.url, "SOJOURN_DEMO_TOKEN": server.token}

    def run(*command):
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_the_commands(run):
    assert "@writer (new session)" in run("bash", "-ec", *blocks("clients.md", "sh"))


def test_the_first_sandbox(run):
    assert run("bash", "-ec", *blocks("sandboxes.md", "sh")) == "".join(blocks("sandboxes.md", "text"))


def test_the_python(run):
    script, test = blocks("clients.md", "python")
    assert "record_not_found" in run(sys.executable, "-c", script)
    Path("test_mine.py").write_text(test)
    assert "1 passed" in run(sys.executable, "-m", "pytest", "test_mine.py")


def test_the_files(run):
    output = run("bash", "-ec", "exec 2>&1\n" + "".join(blocks("files.md", "sh")))
    assert '"label":"my orders"' in output
    for line in "".join(blocks("files.md", "text")).splitlines():
        assert " ".join(line.split()) in " ".join(output.split())


def test_the_test_bench(run):
    (tools, faults), checks = blocks("test-bench.md", "yaml"), blocks("checks.md", "yaml")[0]
    Path("options.yaml").write_text(tools + faults)
    options = documents.read(Path("options.yaml"), documents.SandboxOptions).value.arguments(Path())
    data = {"orders": [{"order_id": "#W1", "status": "pending", "address": {"city": "Oslo"}}]}
    with Client() as client:
        sandbox = client.create_sandbox(**options | {"data": data})
        sandbox.reset(faults=[])
        sandbox.call("move_order", order_id="#W1", city="Rome")
        assert sandbox.check(yaml.safe_load(checks)["checks"])["passed"]


def test_the_chat_clients(run):
    assert "> @writer draft a toast\n@writer" in run("bash", "-ec", *blocks("chat-clients.md", "sh"))
    assert [run(sys.executable, "-c", *blocks("chat-clients.md", "python"))] == blocks("chat-clients.md", "text")
