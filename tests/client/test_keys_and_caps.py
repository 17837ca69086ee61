"""The client, the command line, eval and the pytest fixture, under a deployment's caps and with its keys."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from sojourn_client import Client, Refused
from sojourn_local.template import ROOT
from tests.support.app import NOTES
from tests.support.server import Server

KEY = "a-key-that-nobody-could-guess"

SUITE = """
sandbox: {data: {notes: [{id: 1}]}}
trials: 2
variants: [{id: idle, command: [echo, done]}]
tasks: [{id: leave_it, prompt: Do nothing., checks: [{no_other_changes: true}]}]
"""

OWN_DATA = """
import pytest

@pytest.fixture(params=range(250))
def sojourn_options(request):
    return {"data": {"notes": [{"id": request.param}]}}

def test_it_has_its_own_data(sojourn_sandbox, sojourn_options):
    [note] = sojourn_options["data"]["notes"]
    sojourn_sandbox.call("delete_record", collection="notes", id=note["id"])
    assert sojourn_sandbox.check([{"removed": "notes", "count": 1}])
"""

ONE_PATH = """
from pathlib import Path
import pytest

@pytest.fixture(params=["one", "two", "two", "two"])
def text(request):
    return request.param

@pytest.fixture
def sojourn_options(text):
    Path("notes.csv").write_text(f"id,text\\n1,{text}\\n")
    return {"files": Path().glob("*.csv")}

seeds = {}

def test_it_sees_the_file_as_it_is_now(sojourn_sandbox, text):
    assert sojourn_sandbox.call("get_record", collection="notes", id=1)["record"]["text"] == text
    assert seeds.setdefault(text, sojourn_sandbox.created["seed"]) == sojourn_sandbox.created["seed"]
    sojourn_sandbox.reset(faults=[{"tool": "get_record", "error": "Left over."}])
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A private deployment."""
    private = {"SOJOURN_API_KEYS": "env:TEAM_KEYS", "TEAM_KEYS": KEY, "SOJOURN_ANONYMOUS": "off"}
    with Server(tmp_path_factory.mktemp("state"), environment=private | {"SOJOURN_MAX_RESETS": "2"}) as running:
        yield running


def run_pytest(tests, **environment):
    Path("test_mine.py").write_text(tests)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "sojourn_client.pytest_plugin"]
    environment = os.environ | environment | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, env=environment, capture_output=True, text=True).stdout


def test_the_manuals_example(server):
    page = (ROOT / "docs" / "api-keys.md").read_text()
    commands, output = re.search(r"```sh\n(.*?)```\s*```text\n(.*?)```", page, re.DOTALL).groups()
    environment = os.environ | {"URL": server.url, "SOJOURN_API_KEY": KEY}
    assert subprocess.check_output(["bash", "-ec", commands], env=environment, text=True) == output


def test_the_client_takes_a_key_as_an_argument_or_from_the_environment(server, monkeypatch):
    with Client(server.url) as client, pytest.raises(Refused, match="SOJOURN_API_KEY"):
        client.create_sandbox(data=NOTES)
    monkeypatch.setenv("SOJOURN_API_KEY", f"{KEY}\n")
    with Client(server.url) as client:
        assert client.create_sandbox(data=NOTES).clone().status()["has_api_key"]
    with Client(server.url, api_key="another") as client, pytest.raises(Refused, match="wrong"):
        client.create_sandbox(data=NOTES)


@pytest.mark.parametrize("key", ["“secret”", "secret\nsecret"])
def test_a_key_that_cannot_be_sent_is_refused_and_not_quoted(key):
    with pytest.raises(Refused) as refused:
        Client(api_key=key)
    assert "secret" not in str(refused.value)


def test_the_commands_take_a_key_and_keep_it_nowhere(sojourn, server):
    Path("suite.yaml").write_text(SUITE)
    assert [sojourn(*command)[0] for command in (["sandbox", "new"], ["eval", "suite.yaml"])] == [2, 2]
    assert json.loads(sojourn("sandbox", "new", "--api-key", KEY, "--json")[1])["has_api_key"]
    assert sojourn("sandbox", "tools")[0] == sojourn("eval", "suite.yaml", "--api-key", KEY)[0] == 0
    assert [path for path in Path().rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()] == []


def test_the_agent_under_test_does_not_inherit_the_key(sojourn, monkeypatch):
    monkeypatch.setenv("SOJOURN_API_KEY", KEY)
    Path("suite.yaml").write_text(SUITE.replace("[echo, done]", "[sh, -c, 'env > seen']"))
    assert sojourn("eval", "suite.yaml")[0] == 0
    seen = Path("seen").read_text()
    assert ("SOJOURN_MCP_URL" in seen, KEY in seen) == (True, False)


def test_git_does_not_pick_up_a_remembered_token(sojourn):
    sojourn("sandbox", "new", "--api-key", KEY)
    subprocess.run(["git", "init", "-q"], check=True)
    assert Path(".sojourn/sandbox.json").exists()
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""


def test_the_fixture_takes_a_key_and_starts_each_test_from_its_own_options(sojourn):
    assert "4 passed" in run_pytest(ONE_PATH, SOJOURN_API_KEY=KEY)


def test_250_tests_with_their_own_data_pass_under_the_deployed_caps(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    caps = {"SANDBOXES_PER_HOUR": 300, "CALLS_PER_MINUTE": 1200, "DAILY_UNITS": 3_000_000}
    with Server(tmp_path, environment={f"SOJOURN_{name}": str(value) for name, value in caps.items()}) as capped:
        assert "250 passed" in run_pytest(OWN_DATA, SOJOURN_URL=capped.url)
