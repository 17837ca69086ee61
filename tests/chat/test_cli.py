import json
import os
from pathlib import Path

import pytest

from sojourn_client.cli.main import main
from sojourn_local.serve import EXAMPLE_CONFIG
from tests.support.channels import BOT_TOKEN, SECRET, answer

URL = "https://chat.example"


@pytest.fixture
def sojourn(capsys):
    def sojourn(*arguments):
        return main(list(map(str, arguments))), "".join(capsys.readouterr())

    return sojourn


def installed():
    return os.environ["SOJOURN_CONFIG_DIR"]


def test_check_says_what_the_example_means(sojourn):
    code, printed = sojourn("check", EXAMPLE_CONFIG)
    assert (code, "is not used" in printed) == (0, False)
    assert "sandbox shop ask [place_order, " in printed


def test_check_reports_the_mistakes_of_all_files_at_once(app, sojourn):
    app.install({"a": {"model": {"provider": "x"}}, "b": {"mcp_servers": [{}]}}, [{"timezone": "Europe/Berln"}])
    code, printed = sojourn("check", installed())
    assert code == 2
    assert "pipes.yaml:4: `pipes.0.timezone` should be a name like Europe/Berlin. Did you mean" in printed
    assert "a/agent.yaml:3: `model.provider`" in printed
    assert "b/agent.yaml:3: `mcp_servers.0` needs either `url` or `sandbox`." in printed


def test_check_says_that_a_selu_agents_capabilities_are_ignored(app, sojourn):
    app.install({"weather": {}})
    Path(installed(), "agents", "weather", "capabilities", "forecast").mkdir(parents=True)
    code, printed = sojourn("check", installed())
    assert (code, "capabilities is ignored, so the agent has none of its tools" in " ".join(printed.split())) == (
        0,
        True,
    )


def test_check_knows_the_scenarios_and_their_tools(app, sojourn):
    app.install({"a": {"mcp_servers": [{"sandbox": "shp"}, {"sandbox": "shop", "ask": ["refund_ordr"]}]}})
    code, printed = sojourn("check", installed())
    assert code == 2
    assert "agent.yaml:3: `mcp_servers.0.sandbox` names no scenario. Did you mean 'shop'?" in printed
    assert "agent.yaml:4: `mcp_servers.1.ask` names 'refund_ordr'" in printed


def test_connect_registers_telegrams_webhook_with_the_pipes_secret(telegram, sojourn):
    command = ["connect", "demo", "--url", f"{URL}/", "--config", installed()]
    assert sojourn(*command) == (0, f"Telegram now sends the messages for @team_bot to {URL}/v1/pipes/demo/events\n")
    assert (telegram.webhook["url"], telegram.webhook["secret_token"]) == (f"{URL}/v1/pipes/demo/events", SECRET)
    telegram.failing["setWebhook"] = answer({"ok": False, "description": "Unauthorized"}, 401)
    code, printed = sojourn(*command)
    assert (code, "Unauthorized" in printed, BOT_TOKEN in printed) == (2, True, False)


def test_connect_prints_slacks_manifest_before_any_secret_exists(slack, sojourn):
    del os.environ["BOT_TOKEN"]
    manifest = json.loads(sojourn("connect", "demo", "--url", URL, "--config", installed())[1])
    assert manifest["settings"]["event_subscriptions"]["request_url"] == f"{URL}/v1/pipes/demo/events"
    assert "chat:write" in manifest["oauth_config"]["scopes"]["bot"]
    assert sojourn("connect", "dmeo", "--url", URL, "--config", installed())[0] == 2
