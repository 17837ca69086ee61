"""The built artifacts, behind the deployed API, queue and stream."""

import os
import time
from fnmatch import fnmatch
from unittest import mock

import httpx2
import pytest

from sojourn_client.cli import doctor
from sojourn_client.cli.main import main
from sojourn_local.serve import EXAMPLE_CONFIG
from tests.support import iam
from tests.support.app import TEMPLATE
from tests.support.server import bearer

TOKEN = "a-token-of-twenty-characters"
SANDBOX_ROUTE, CHAT_ROUTE = "ANY /{proxy+}", "ANY /v1/pipes/{proxy+}"
BRIEF = {"SandboxIdleSeconds": 8, "ChatIdleSeconds": 8, "RetentionSeconds": 8}


@pytest.fixture(scope="module")
def deployed(deploy):
    return deploy("sojourn", Model="offline", DemoToken=TOKEN, **BRIEF)


def say(deployed, text):
    body = {"sender_ref": "ann", "text": text}
    return deployed.http.post("/v1/pipes/demo/messages?wait=25", json=body, headers=bearer(TOKEN))


def test_both_halves_work_and_then_leave_nothing_behind(deployed):
    def kept():
        items = deployed.client("dynamodb").scan(TableName=deployed.ids["Table"])["Items"]
        return [(item["pk"]["S"], item["sk"]["S"]) for item in items if not item["pk"]["S"].startswith("count#")]

    made = deployed.http.post("/v1/sandboxes", files={"file": ("notes.csv", "id,text\n1,one\n")}).json()
    params = {"name": "update_record", "arguments": {"collection": "notes", "id": 1, "changes": {"text": "new"}}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    assert not deployed.http.post(f"/mcp/{made['id']}/{made['tools_token']}", json=call).json()["result"]["isError"]
    diff = deployed.http.get(f"/v1/sandboxes/{made['id']}/diff", headers=bearer(made["token"])).json()
    assert [change["after"] for change in diff["changed"]] == [{"id": 1, "text": "new"}]

    reply = say(deployed, "@writer hello").json()
    assert (reply["status"], reply["agent"]) == ("answered", "writer")
    assert {pk for pk, _ in kept()} > {f"session#{made['id']}", f"session#{reply['session_id']}"}

    for _ in range(120):  # The schedule would take minutes.
        assert "FunctionError" not in deployed.client("lambda").invoke(
            FunctionName=deployed.ids["Sweeper"], Payload="{}"
        )
        if not kept():
            break
        time.sleep(1)
    assert kept() == []
    assert deployed.http.get(f"/v1/sandboxes/{made['id']}", headers=bearer(made["token"])).status_code == 404


def test_the_pages_and_their_files_are_in_the_layer(deployed):
    paths = ["/", "/static/preact.js", "/openapi.json"]
    assert [deployed.http.get(path).status_code for path in paths] == [200] * len(paths)


def test_the_deployed_roles_are_those_that_the_tests_enforce_and_nothing_more(deployed):
    resources = deployed.transformed()["Resources"]
    functions = {name: found for name, found in resources.items() if found["Type"] == "AWS::Lambda::Function"}
    assert functions.keys() == TEMPLATE.functions().keys()
    for name, function in functions.items():
        role = resources[f"{name}Role"]["Properties"]
        assert f"{name}Role" in str(function["Properties"]["Role"])
        assert iam.permissions_in(role) == iam.permissions_in(iam.role_of(name, TEMPLATE))
        assert role["ManagedPolicyArns"] == [{"Ref": "LogsPolicy"}]
    assert [found for found in resources.values() if found["Type"] == "AWS::IAM::Policy"] == []


def throttled_routes(deployed):
    """The function behind each route that has a throttle, which API Gateway must be allowed to call there."""
    resources, routes = deployed.transformed()["Resources"], deployed.routes()
    permissions = [
        deployed.properties(name) for name in deployed.ids if resources[name]["Type"] == "AWS::Lambda::Permission"
    ]
    for route, function in routes.items():
        sources = [found["SourceArn"]["Fn::Sub"] for found in permissions if found["FunctionName"] == {"Ref": function}]
        patterns = [(one if isinstance(one, str) else one[0].replace("${__Stage__}", "*")) for one in sources]
        called = f"$default/GET{route.removeprefix('ANY ').replace('{proxy+}', 'a/b')}"
        assert any(fnmatch(called, pattern.partition("/")[2]) for pattern in patterns), route
    return {route: routes[route] for route in deployed.properties("ApiApiGatewayDefaultStage")["RouteSettings"]}


def test_each_half_has_a_throttle_on_a_route_that_exists(deployed):
    assert throttled_routes(deployed) == {SANDBOX_ROUTE: "SandboxApi", CHAT_ROUTE: "ChatApi"}


def test_chat_works_alone(deploy):
    deployed = deploy("chat-alone", Sandboxes="off", Model="offline", DemoToken=TOKEN)
    assert "SandboxApi" not in deployed.ids
    assert throttled_routes(deployed) == {SANDBOX_ROUTE: "ChatApi", CHAT_ROUTE: "ChatApi"}
    assert (say(deployed, "hello").json()["status"], deployed.http.post("/v1/sandboxes").status_code) == (
        "answered",
        404,
    )


def test_sandboxes_work_alone_and_under_a_domain_with_every_option_set(deploy):
    certificate = "arn:aws:acm:us-east-1:000000000000:certificate/example"
    options = {"DomainName": "own.example", "CertificateArn": certificate, "AlarmEmail": "ops@own.example"}
    deployed = deploy("sandboxes-alone", Chat="off", SandboxConcurrency=7, **options)
    assert deployed.ids.keys().isdisjoint(["ChatApi", "AgentWorker", "Queue", "ModelsLayer"])
    assert throttled_routes(deployed) == {SANDBOX_ROUTE: "SandboxApi", CHAT_ROUTE: "SandboxApi"}
    assert say(deployed, "hello").status_code == 404
    made = httpx2.post(f"{deployed.endpoint}/v1/sandboxes", headers={"host": "own.example"}, timeout=60)
    assert made.status_code == 201


def test_doctor_finds_the_stack_and_passes_it(deployed, monkeypatch, capsys):
    monkeypatch.setenv("AWS_ENDPOINT_URL", deployed.endpoint)
    url, parameters = doctor._described(deployed.name)
    assert url.startswith(f"https://{deployed.ids['Api']}.execute-api.")
    # That is AWS's own host, for which the emulator's address must stand in.
    monkeypatch.setattr(doctor, "_described", lambda _: (deployed.url, parameters))
    with mock.patch.dict(os.environ, SOJOURN_DEMO_TOKEN=TOKEN):
        assert main(["doctor", "--config", str(EXAMPLE_CONFIG)]) == 0
    assert "pipe demo: @assistant answered a message" in capsys.readouterr().out
