"""A live table with every kind of item, what the API says of it, and the secrets that open it."""

import base64
from pathlib import Path

from tests.support.app import MINUTE, NOTES, TOKEN, Sandbox
from tests.support.channels import SECRET, Telegram
from tests.support.model_server import delegate, use

FOLDER = Path(__file__).parent
RECORDED_AT = 16 * MINUTE
KEYED = {"headers": {"idempotency-key": "the-key"}}
NEW_NOTE = {"collection": "notes", "record": {"odd": [19.99, "", None, 9007199254740993]}}

OWN_TOOL = {
    "name": "get_note",
    "inputSchema": {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]},
    "op": "get",
    "collection": "notes",
    "id": "$id",
}


def install(app, model, *more_pipes):
    clerk = model.choice() | {"mcp_servers": [{"sandbox": "shop", "ask": "search_products"}]}
    app.install({"main": model.choice(), "writer": model.choice(), "clerk": clerk}, [{}, *more_pipes])


def record(app, model):
    sandboxes = _sandboxes(app)
    paths = [
        (f"/v1/sandboxes/{sandbox.id}{path}", sandbox.token)
        for sandbox in sandboxes.values()
        for path in ["", "/trace", "/diff", "/data", f"/data/{next(iter(sandbox.made['collections']))}?limit=3"]
    ]
    replies, queued = _chat(app, model)
    for reply in replies:
        paths += [(f"/v1/pipes/demo/{path}", TOKEN) for path in [f"messages/{reply['id']}", _trace_of(reply)]]
    return {
        "answers": [[path, token, app.request("GET", path, token=token).json] for path, token in paths],
        "sandboxes": {kind: {"id": sandbox.id, "token": sandbox.token} for kind, sandbox in sandboxes.items()},
        "queued": queued,
        "items": [with_bytes_as(lambda raw: base64.b64encode(raw).decode(), item) for item in app.items()],
    }


def says_as_much(new, old):
    """An answer may gain members."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(name in new and says_as_much(new[name], value) for name, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(new) == len(old) and all(map(says_as_much, new, old))
    return new == old


def with_bytes_as(convert, item):
    return {name: {"B": convert(value["B"])} if "B" in value else value for name, value in item.items()}


def _sandboxes(app):
    made = {"finished": app.sandbox()}
    made["finished"].call()
    app.go_to(RECORDED_AT)
    made |= {
        "shop": app.shop(),
        "data": Sandbox(app, app.create({"data": NOTES}, headers={"idempotency-key": "long-enough-to-be-secret"})),
        "upload": Sandbox(app, app.upload({"notes.csv": "text,price\none,1.5\n"})),
        "declared": app.sandbox(tools=[OWN_TOOL], faults=[{"tool": "get_note", "on_call": 2, "error": "Down."}]),
        "deleted": app.sandbox(),
    }
    made["shop"].call("search_products", query="tent")
    made["data"].call("delete_record", collection="notes", id=1)
    made["data"].reset(label="second", faults=[])
    made["data"].request("POST", "/tools/create_record", NEW_NOTE, **KEYED)
    made["declared"].call("get_note", id=1)
    made["clone"] = Sandbox(app, made["upload"].request("POST", "/clone"))
    made["deleted"].request("DELETE")
    app.sweep()
    return made


def _chat(app, model):
    with Telegram(app) as telegram:
        install(app, model, telegram.pipe(id="telegram"))
        message = {"message_id": 1, "from": {"id": 1}, "chat": {"id": 1, "type": "private"}, "text": "hello"}
        secret = {"x-telegram-bot-api-secret-token": SECRET}
        app.chat("POST", "/events", {"message": message}, pipe="telegram", headers=secret)
        model.play(delegate("writer"))
        app.work()
        assert telegram.posts
    replies = [app.say("My name is Ann."), app.say("I live in Oslo."), app.say("/status")]
    model.play(use("search_products", query="tent"))
    replies.append(app.say("@clerk find a tent", sender="asked"))
    app.post("Are you there?", sender="waiting")
    [queued] = app.stack.queues[0].receive()
    return [reply for reply in replies if reply["session_id"]], queued["body"]


def _trace_of(reply):
    return f"sessions/{reply['session_id']}/trace"
