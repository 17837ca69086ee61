"""`sojourn doctor`, against a served stack and the scripted channels."""

import os

import pytest
from werkzeug.wrappers import Response

from sojourn import aws
from sojourn_client.cli import doctor
from sojourn_client.cli.main import main
from tests.support.channels import BOT_TOKEN, SECRET, answer
from tests.support.loopback import Loopback
from tests.support.model_server import Answer, failure


class Served(Loopback):
    """The app over HTTP, in one thread at a time: the worker runs between requests, so none of them waits."""

    def __init__(self, app):
        super().__init__()
        self._app = app

    def _respond(self, request):
        self._app.work()
        query = request.query_string.decode().replace("wait=25", "wait=0")
        return Response.from_app(self._app.stack.gateway, request.environ | {"QUERY_STRING": query})


@pytest.fixture
def url(app):
    with Served(app) as served:
        yield served.url


@pytest.fixture
def examine(url, capsys):
    def examine(*where):
        code = main(["doctor", "--config", os.environ["SOJOURN_CONFIG_DIR"], *(where or ["--url", url])])
        lines = [line.split(None, 1) for line in capsys.readouterr().out.splitlines() if not line.startswith("{")]
        assert not any(secret in line for secret in (BOT_TOKEN, SECRET) for _, line in lines)
        return code, {line.partition(": ")[0]: f"{verdict} {line.partition(': ')[2]}" for verdict, line in lines}

    return examine


def test_a_sound_deployment_passes(app, model, examine):
    app.install({"main": model.choice("bedrock")})
    code, found = examine()
    assert (code, [line.split()[0] for line in found.values()]) == (0, ["ok"] * 4)
    assert found["pipe demo"] == "ok @main answered a message"


def test_a_model_that_refuses_fails_from_here_and_from_the_worker(app, model, examine):
    app.install({"main": model.choice()})
    model.play(failure(403), failure(403))
    code, found = examine()
    assert (code, [subject.split()[0] for subject, line in found.items() if "403" in line]) == (1, ["model", "pipe"])


def test_a_model_is_probed_with_a_tool_call_and_its_providers_reason_is_shown(app, model, examine):
    app.install({"main": model.choice()})
    asking = Answer(calls=[("get_weather", {"city": "Paris"})], thinking="my plan")
    model.play(asking)
    assert "ok it answers, calls a tool and takes its result" in examine()[1]["model openai:scripted"]
    model.play(asking, failure(400, "Function call is missing a thought_signature."))
    assert examine()[1]["model openai:scripted"].endswith("Reason: Function call is missing a thought_signature.")


def test_the_reason_that_only_the_worker_met_is_shown_too(app, model, examine):
    app.install({"main": model.choice()})
    model.play("OK", failure(403, "The worker's role may not invoke this model."))
    assert examine()[1]["pipe demo"].endswith("Reason: The worker's role may not invoke this model.")


@pytest.mark.parametrize(("name", "line"), [("openai:scripted", "ok      model openai"), ("", "skipped model offline")])
def test_without_a_config_folder_it_tries_the_sandboxes_and_the_model_that_the_shell_names(
    url, model, name, line, capsys, monkeypatch, tmp_path_factory
):
    monkeypatch.chdir(tmp_path_factory.mktemp("empty"))
    monkeypatch.setenv("SOJOURN_MODEL", name)
    monkeypatch.setenv("SOJOURN_MODEL_BASE_URL", model.url)
    assert main(["doctor", "--url", url]) == 0
    said = capsys.readouterr().out
    assert all(part in said for part in ("ok      sandboxes", line, "skipped pipes and agents"))


def test_each_tool_server_is_asked_for_its_tools(app, model, tools, examine):
    servers = [{"url": tools.url, "block": "pay"}, {"url": tools.url, "ask": "pays"}, {"url": "http://127.0.0.1:9"}]
    app.install({"main": {}, "clerk": {"mcp_servers": servers}})
    found = examine()[1]
    assert [found[f"tool server {number} of @clerk"] for number in (1, 2, 3)] == [
        "ok it lists 4 tools, of which the agent is offered 3",
        "FAILED The rule `ask: pays` names no tool. Did you mean 'pay'?",
        "FAILED A tool server could not be reached. Reason: ConnectError",
    ]


def test_on_aws_a_secret_must_be_set_where_the_functions_can_read_it(app, url, examine, moto_endpoint, monkeypatch):
    os.environ["AWS_ENDPOINT_URL_SSM"] = moto_endpoint
    for name in ("/sojourn/there", "/elsewhere"):
        aws.client("ssm").put_parameter(Name=name, Value="x", Type="SecureString", Overwrite=True)
    references = ["ssm:/sojourn/there", "ssm:/sojourn/absent", "ssm:/elsewhere", "env:PATH"]
    app.install({"a": {"mcp_servers": [{"url": url, "token": reference} for reference in references]}}, [{"allow": []}])
    parameters = {"Model": "offline", "ModelBaseUrl": "", "ModelApiKey": "", "Sandboxes": "off"}
    monkeypatch.setattr(doctor, "_described", lambda _: (url, parameters))
    code, found = examine("--stack", "sojourn")
    assert (code, [found[f"secret {name}"].split()[0] for name in references]) == (1, ["ok", *["FAILED"] * 3])
    assert "put-parameter" in found["secret ssm:/sojourn/absent"]
    assert "sandboxes" not in found


def test_slack_needs_a_live_token_and_a_deployment_that_takes_its_signature(app, slack, examine):
    assert examine()[1]["pipe demo"].startswith("ok Slack knows the bot as @sojourn")
    slack.failing["auth.test"] = slack.refusal("invalid_auth")
    assert "invalid_auth" in examine()[1]["pipe demo"]
    slack.failing["auth.test"] = answer({"ok": True, "user": "sojourn"}, X_OAuth_Scopes="chat:write, im:history")
    assert "files:read" in examine()[1]["pipe demo"]
    slack.failing.clear()

    ours = os.environ["SOJOURN_CONFIG_DIR"]
    app.install({"main": {}}, [slack.pipe(secret="env:BOT_TOKEN")])
    app.stack.function("ChatApi")
    os.environ["SOJOURN_CONFIG_DIR"] = ours
    assert "HTTP 401" in examine()[1]["pipe demo"]


def test_telegram_must_send_here_and_get_through(telegram, url, examine):
    assert "sojourn connect demo" in examine()[1]["pipe demo"]
    telegram.webhook = {"url": f"{url}/v1/pipes/demo/events", "last_error_message": "Timed out"}
    assert examine()[1]["pipe demo"].startswith("ok Telegram sends")
    telegram.webhook["pending_update_count"] = 3
    assert examine()[1]["pipe demo"] == "FAILED Telegram cannot deliver 3 updates: Timed out"


def test_a_stack_that_cannot_be_read_names_the_way_out(capsys, monkeypatch):
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    assert main(["doctor"]) == 2
    assert "AWS_DEFAULT_REGION" in capsys.readouterr().err


def test_it_tries_the_api_keys_of_a_private_stack(app, url, examine, moto_endpoint, monkeypatch):
    def found_with(keys):
        aws.client("ssm").put_parameter(Name="/sojourn/api-keys-doctor", Value=keys, Type="String", Overwrite=True)
        app.wait(61)
        found = examine("--stack", "sojourn")[1]
        return found[f"API keys {reference}"], found["sandboxes"]

    os.environ["AWS_ENDPOINT_URL_SSM"] = moto_endpoint
    reference = "ssm:/sojourn/api-keys-doctor"
    app.configure(api_keys=reference, anonymous="off")
    parameters = {"Model": "offline", "ModelBaseUrl": "", "ModelApiKey": "", "Chat": "off", "ApiKeys": reference}
    monkeypatch.setattr(doctor, "_described", lambda _: (url, parameters))
    assert found_with(f"{'a' * 20},{'b' * 20}") == (
        "ok it holds 2",
        f"ok made and deleted one at {url} with an API key",
    )
    assert "guessed" in found_with(f"{'a' * 20},short")[0]


def test_a_key_that_the_deployment_ignores_is_a_finding(app, url, examine):
    assert examine("--url", url, "--api-key", "k" * 20)[1]["sandboxes"].startswith("FAILED The deployment has no API")
