"""The OpenAPI document against the server."""

import subprocess
import sys
from pathlib import Path

import pytest

from sojourn.api.openapi import OPERATIONS

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
NOT_REST = {
    "/",
    "/chat",
    "/view/{id}",
    "/static/{name}",
    "/openapi.json",
    "/mcp/{id}/{token}",
    "/api/{id}/{token}{path+}",
    "/v1/pipes/{pipe_id}/events",
}


def test_every_rest_route_is_in_the_document(app):
    served = {
        (r.method, r.path) for name in ("SandboxApi", "ChatApi") for r in app.stack.function(name).module.router.routes
    }
    assert {route for route in served if route[1] not in NOT_REST} == {endpoint.route for endpoint in OPERATIONS}


def schemathesis(server, folder, token, parameters, selection):
    """With real ids and a real token, so that the requests get past the door."""
    lines = [f'"path.{name}" = "{value}"' for name, value in parameters.items()]
    (folder / "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
    options = ["--checks", CHECKS, "--seed", "1", "--max-examples", "25", "--phases", "coverage,fuzzing", "--no-color"]
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{server.url}/openapi.json",
        *options,
        *selection,
    ]
    run = subprocess.run([*command, "-H", f"Authorization: Bearer {token}"], cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_the_sandbox_routes(server, tmp_path):
    sandbox = server.create(seed=1, faults=[{"tool": "get_order", "lose_result": True}])
    for call in server.owner(sandbox, "GET", "/tasks").json()["tasks"][0]["reference"]:
        server.owner(sandbox, "POST", f"/tools/{call['name']}", json=call["arguments"])
    parameters = {"id": sandbox["id"], "collection": "orders", "name": "list_orders"}
    schemathesis(server, tmp_path, sandbox["token"], parameters, ["--include-tag", "sandboxes"])
    assert server.owner(sandbox, "GET").json()["run"] > 1


@pytest.mark.parametrize("member", ["id", "session_id"])
def test_the_chat_routes(server, tmp_path, member):
    reply = server.say("Please draft an email")
    selection = ["--include-tag", "chat"] if member == "id" else ["--include-operation-id", "chat_trace"]
    schemathesis(server, tmp_path, server.token, {"pipe_id": "demo", "id": reply[member]}, selection)
