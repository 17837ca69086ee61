"""Every credential against every route."""

import hashlib
import hmac
import os
import time

import pytest

from tests.support.app import TOKEN

OPEN = "anyone"
CALLERS, READERS, OWNER, PIPE = {"owner", "tools", "run"}, {"owner", "viewer"}, {"owner"}, {"pipe"}
WHO_MAY = {
    "GET /": OPEN,
    "GET /chat": OPEN,
    "GET /view/{id}": OPEN,
    "GET /static/{name}": OPEN,
    "GET /health": OPEN,
    "GET /openapi.json": OPEN,
    "GET /v1/scenarios": OPEN,
    "POST /v1/sandboxes": OPEN,
    "POST /mcp/{id}/{token}": CALLERS,
    "ANY /api/{id}/{token}{path+}": CALLERS,
    "GET /v1/sandboxes/{id}/tools": CALLERS,
    "POST /v1/sandboxes/{id}/tools/{name}": CALLERS,
    "GET /v1/sandboxes/{id}": READERS,
    "GET /v1/sandboxes/{id}/trace": READERS,
    "GET /v1/sandboxes/{id}/trace.jsonl": READERS,
    "GET /v1/sandboxes/{id}/data": READERS,
    "GET /v1/sandboxes/{id}/data/{collection}": READERS,
    "GET /v1/sandboxes/{id}/diff": READERS,
    "GET /v1/sandboxes/{id}/compare": READERS,
    "GET /v1/sandboxes/{id}/tasks": READERS,
    "POST /v1/sandboxes/{id}/checks": READERS,
    "GET /v1/sandboxes/{id}/refusal": READERS,
    "POST /v1/sandboxes/{id}/reset": OWNER,
    "POST /v1/sandboxes/{id}/clone": OWNER,
    "DELETE /v1/sandboxes/{id}": OWNER,
    "POST /v1/pipes/{pipe_id}/messages": PIPE,
    "GET /v1/pipes/{pipe_id}/messages": PIPE,
    "GET /v1/pipes/{pipe_id}/messages/{id}": PIPE,
    "GET /v1/pipes/{pipe_id}/agents": PIPE,
    "GET /v1/pipes/{pipe_id}/sessions": PIPE,
    "GET /v1/pipes/{pipe_id}/sessions/{id}/trace": PIPE,
    "POST /v1/pipes/{pipe_id}/events": set(),  # Of a webhook pipe.
    "POST /v1/pipes/slack/events": {"slack"},
    "POST /v1/pipes/telegram/events": {"telegram"},
    "POST /v1/pipes/slack/messages": set(),
    "POST /v1/pipes/telegram/messages": set(),
    "GET /v1/pipes/other/messages/{id}": set(),
    "GET /v1/pipes/other/sessions/{id}/trace": set(),
}
BODIES = {
    "messages": '{"sender_ref": "ann", "text": "hello"}',
    "events": '{"type": "url_verification"}',
    "checks": '{"checks": [{"no_other_changes": true}]}',
    "{token}": '{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}',
}
QUERIES = {"compare": "?a=1&b=1", "refusal": "?run=1"} | dict.fromkeys(["sessions", "agents"], "?sender_ref=ann")
PIPE_SECRETS = {"pipe": TOKEN, "other pipe": "o", "slack": "s", "telegram": "t", "bot": "4242:b"}


def test_the_table_has_every_route(app):
    routers = [app.stack.function(name).module.router for name in ("SandboxApi", "ChatApi")]
    assert {f"{route.method} {route.path}" for router in routers for route in router.routes} <= WHO_MAY.keys()


def test_each_credential_does_only_its_own_job(app):
    os.environ.update({name.replace(" ", "_"): secret for name, secret in PIPE_SECRETS.items()})
    channels = [
        {"id": name, "channel": name, "token": None, "secret": f"env:{name}", "bot_token": "env:bot", "allow": "anyone"}
        for name in ("slack", "telegram")
    ]
    app.install({"main": {}}, [{}, {"id": "other", "token": "env:other_pipe"}, *channels])
    app.configure(calls_per_minute=0)
    reply, stranger = app.say("hello"), app.sandbox()

    admitted = {}
    for route in WHO_MAY:
        made = app.sandbox().made
        header = app.stack.function("SandboxApi").module.sessions.load(made["id"]).header
        credentials = {
            **PIPE_SECRETS,
            "nobody": "",
            "other owner": stranger.token,
            "stored hash": header.detail["token_hashes"]["owner"],
            "viewer": made["viewer_url"].partition("#")[2],
            "run": made["run_mcp_url"].rpartition("/")[2],
            "tools": made["tools_token"],
            "owner": made["token"],  # Last, since it may reset or delete the sandbox.
        }
        ids = {"/messages/": reply["id"], "/sessions/": reply["session_id"], "": made["id"]}
        subject = next(found for place, found in ids.items() if place in route)
        holders = {holder for holder, secret in credentials.items() if admits(app, route, subject, secret)}
        admitted[route] = OPEN if holders == credentials.keys() else holders
    assert admitted == WHO_MAY


def admits(app, route, subject, secret):
    """The secret is presented in every way that any route takes one."""
    (method, path), last = route.split(), route.rpartition("/")[2]
    if method == "ANY":  # No tool is served there, which only a caller who is let in learns.
        return "unknown_tool" in app.request("PUT", f"/api/{subject}/{secret or 'none'}/notes").text
    name = "style.css" if "static" in path else "list_collections"
    path = path.format(id=subject, token=secret or "none", pipe_id="demo", collection="notes", name=name)
    body, now = BODIES.get(last, ""), int(time.time())
    signature = hmac.new(secret.encode(), f"v0:{now}:{body}".encode(), hashlib.sha256).hexdigest()
    headers = {"x-slack-request-timestamp": now, "x-slack-signature": f"v0={signature}"}
    headers["x-telegram-bot-api-secret-token"] = secret
    query = "?sender_ref=ann" if (method, last) == ("GET", "messages") else QUERIES.get(last, "")
    response = app.request(method, path + query, body or None, token=secret, headers=headers)
    assert response.status_code in (200, 201, 202, 204, 401, 404), (route, response.text)
    return response.status_code < 400 and not (last == "{token}" and "error" in response.json)


@pytest.mark.parametrize("path", ["", "/trace", "/tools"])
def test_a_chat_session_is_no_sandbox(app, path):
    assert app.request("GET", f"/v1/sandboxes/{app.say('hello')['session_id']}{path}", token=TOKEN).status_code == 404
