"""The two tutorials, followed as they stand."""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import pytest

from sojourn_local.template import ROOT
from tests.support.channels import BOT_TOKEN, SECRET, Slack, Telegram
from tests.support.server import Server

PATH = f"{Path(sys.executable).parent}:{os.environ['PATH']}"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def run(script, folder, **variables):
    environment = os.environ | {"PATH": PATH} | variables
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def eventually(condition):
    give_up_at = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up_at
        time.sleep(0.02)


def test_an_agent_in_a_sandbox(server, tmp_path):
    output = run("".join(blocks("tutorial-sandbox.md", "sh")), tmp_path, SOJOURN_URL=server.url)
    for line in [*"".join(blocks("tutorial-sandbox.md", "text")).splitlines(), "1 passed"]:
        assert " ".join(line.split()) in " ".join(output.split())


@pytest.fixture
def steps(tmp_path):
    """The assistant's commands, after the first has made the config."""
    first, *rest = blocks("tutorial-assistant.md", "sh")
    (tmp_path / "layers").symlink_to(ROOT / "layers")
    with mock.patch.dict(os.environ):
        assert blocks("tutorial-assistant.md", "text")[0] in run(first, tmp_path)
        yield rest


def serving(command, folder):
    program, verb, *arguments = shlex.split(os.path.expandvars(command))
    assert (program, verb) == ("sojourn", "serve")
    return Server(folder, *arguments)


def test_an_assistant_in_telegram(steps, tmp_path):
    page = (ROOT / "docs" / "tutorial-assistant.md").read_text()
    with Telegram(None) as telegram:
        os.environ.update(TELEGRAM_BOT_TOKEN=BOT_TOKEN, TELEGRAM_API_URL=telegram.url)
        with serving(steps[0], tmp_path):
            telegram.post("hello", sender=42)
            eventually(lambda: telegram.posts)
        os.environ["MY_ID"] = re.search(r"\d+", telegram.texts[0])[0]
        with serving(steps[1], tmp_path):
            for text, expected in re.findall(r"\| `(.+)` \| `(.+)` \|", page):
                telegram.post(text, sender=42)
                eventually(lambda expected=expected: expected in "".join(telegram.texts))
            eventually(lambda: "It is time: take out the bread" in telegram.texts[-1])
    assert len(telegram.posts) == 7


def test_an_assistant_in_slack(steps, tmp_path):
    manifest = json.loads(run(steps[2], tmp_path, PUBLIC_URL="https://bot.example"))
    assert manifest["settings"]["event_subscriptions"]["request_url"] == "https://bot.example/v1/pipes/team/events"
    with Slack(None) as slack:
        os.environ.update(SLACK_BOT_TOKEN=BOT_TOKEN, SLACK_SIGNING_SECRET=SECRET)
        with (tmp_path / "my-config" / "pipes.yaml").open("a") as pipes:
            pipes.write(f"    api_url: {slack.url}\n")
        with serving(steps[3], tmp_path) as server:
            slack.app = SentTo(server)
            slack.post("hello")
            eventually(lambda: slack.posts)
    assert "U1" in slack.texts[0]


class SentTo:
    """Takes the stand-in's events to a real server's pipe `team`."""

    def __init__(self, server):
        self._server = server

    def chat(self, method, path, body, headers, **_):
        return self._server.http.request(method, f"/v1/pipes/team{path}", content=body, headers=headers)
