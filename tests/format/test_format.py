"""A deploy must not break running sessions. Each fixture is a table that an earlier version wrote: never edit one."""

import base64
import gzip
import json

import pytest

from sojourn.storage.table import FORMAT
from tests.format.recording import FOLDER, KEYED, NEW_NOTE, RECORDED_AT, install, says_as_much, with_bytes_as
from tests.support.app import DAY, HOUR, NOTES, refusal

RELEASED = [2]
"""Each release that raises FORMAT adds its fixture, with `python -m tests.format`."""


def recording_of(version):
    return json.loads(gzip.decompress((FOLDER / f"format-{version}.json.gz").read_bytes()))


def test_the_newest_fixture_has_every_kind_of_item_and_each_carries_the_version():
    items = recording_of(RELEASED[-1])["items"]
    assert {item["format"]["N"] for item in items} == {str(RELEASED[-1])}
    assert {" ".join(item[key]["S"].partition("#")[0] for key in ("pk", "sk")) for item in items} == {
        *("session head", "session timer", "session entry", "session data", "receipt receipt"),
        *("chat agent", "chat message", "chat question", "sender session", "post author"),
        *("count count", "count tokens"),
    }


@pytest.mark.parametrize("version", RELEASED)
def test_an_earlier_versions_table_reads_the_same_goes_on_working_and_expires(app, model, version):
    recording, resources = recording_of(version), app.stack.resources
    for item in recording["items"]:
        resources.dynamodb.put_item(TableName=resources.table, Item=with_bytes_as(base64.b64decode, item))
    install(app, model)
    app.go_to(RECORDED_AT)

    for path, token, old in recording["answers"]:
        new = app.request("GET", path, token=token).json
        assert new["code"] == old["code"] if "code" in old else says_as_much(new, old), (path, new, old)

    def call(kind, tool, arguments, **options):
        sandbox = recording["sandboxes"][kind]
        path = f"/v1/sandboxes/{sandbox['id']}/tools/{tool}"
        return app.request("POST", path, arguments, token=sandbox["token"], **options).json

    assert refusal(app.create({"data": NOTES}, **KEYED)) == (400, "invalid_request")  # Too short to be secret.
    assert [call("data", "create_record", NEW_NOTE, **options)["result"]["id"] for options in (KEYED, {})] == [3, 4]
    assert call("shop", "search_products", {"query": "tent"})["ok"]
    assert call("clone", "get_record", {"collection": "notes", "id": 1})["result"]["record"]["price"] == 1.5
    assert [call("declared", "get_note", {"id": 1})["ok"] for _ in range(2)] == [False, True]
    assert [call(kind, "list_collections", {})["code"] for kind in ("finished", "deleted")] == [
        "session_finished",
        "not_found",
    ]

    assert not app.say("Who am I?")["new_session"]
    assert "My name is Ann." in str(model.seen[-1].said)
    assert "tent" in app.say("yes", sender="asked")["text"].lower()
    queue = {"QueueUrl": resources.refs["Queue"], "MessageGroupId": "g", "MessageDeduplicationId": "d"}
    resources.sqs.send_message(MessageBody=recording["queued"], **queue)
    app.work()
    assert app.reply(json.loads(recording["queued"])["id"])["status"] == "answered"

    for seconds in (3 * HOUR, 2 * DAY):
        app.go_to(seconds)
        app.sweep()
    assert [item["pk"] for item in app.items() if item["pk"]["S"].startswith("session#")] == []


def test_an_item_of_a_newer_format_is_refused_and_left_alone(app):
    sandbox, resources = app.sandbox(), app.stack.resources
    assert {item["format"]["N"] for item in app.items()} == {str(FORMAT)}
    for item in app.session_items():
        resources.dynamodb.put_item(TableName=resources.table, Item=item | {"format": {"N": str(FORMAT + 1)}})
    app.cold_start()
    before, response = app.session_items(), sandbox.try_call()
    assert refusal(response) == (503, "newer_format")
    assert f"format {FORMAT + 1}" in response.json["detail"]
    assert app.session_items() == before
