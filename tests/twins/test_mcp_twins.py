"""A twin of an MCP server keeps its tools as they are, and infers what their names and arguments tell."""

import json

from tests.support.outside import outside
from tests.twins.conftest import Twin
from tests.twins.documents import TEXT, record


def test_the_tools_of_a_real_server(app):
    text = outside("mcp-tools/github/tools.json").read_text()
    twin = Twin(app, app.upload({"tools.json": text}))
    assert twin.rpc("tools/list")["result"]["tools"] == json.loads(text)["tools"]
    assert "api_url" not in twin.made

    here = {"owner": "octo", "repo": "hello"}
    issue = twin.call("create_issue", **here, title="It breaks")
    twin.call("update_issue_title", **here, issue_number=issue["number"], title="It broke")
    assert twin.call("list_issues", **here)["issues"] == [issue | {"title": "It broke"}]
    assert twin.call("list_issues", owner="octo", repo="other")["issues"] == []
    assert twin.call("add_issue_comment", **here, issue_number=issue["number"], body="Yes")["body"] == "Yes"
    assert twin.error("add_issue_comment", **here, issue_number=99999, body="No").startswith("record_not_found")

    pull = twin.call("create_pull_request", **here, title="Fix", head="fix", base="main")
    assert twin.call("merge_pull_request", **here, pullNumber=pull["number"])["merged"] is True

    gist = twin.call("create_gist", filename="a.txt", content="one")
    twin.call("update_gist", gist_id=gist["id"], filename="a.txt", content="two")
    assert twin.call("get_gist", gist_id=gist["id"])["content"] == "two"
    [switch] = [operation for operation in twin.made["operations"] if operation["name"] == "issue_write"]
    assert (switch["mode"], switch["reason"]) == ("canned", "What it does depends on its argument `method`.")


def test_results_fit_the_output_schema_and_a_schema_that_cannot_run_is_still_served(twin_of):
    note = record(["id", "text", "stars"], id=TEXT | {"pattern": "^n[0-9]{6}$"}, text=TEXT, stars={"type": "integer"})
    tree = record(["text"], text=TEXT | {"pattern": "^(?!x)"}, replies={"type": "array", "items": {"$ref": "#"}})
    tools = [
        {"name": "create_note", "inputSchema": tree, "outputSchema": note, "_meta": {"a": 1}},
        {"name": "get_note", "inputSchema": record(["note_id"], note_id=TEXT), "outputSchema": record(note=note)},
        {"name": "ping", "inputSchema": record(), "outputSchema": record(["pong"], pong=TEXT), "icons": [{"src": "x"}]},
    ]
    twin = twin_of(mcp_tools={"tools": [*tools, {"name": "no good", "inputSchema": {}}]})
    assert twin.rpc("tools/list")["result"]["tools"] == tools
    assert list(twin.modes.values()) == ["stateful", "stateful", "canned", "left_out"]
    made = twin.call("create_note", text="hi")
    assert twin.call("get_note", note_id=made["id"]) == {"note": {"id": made["id"], "text": "hi", "stars": 0}}
    assert twin.error("create_note", text=5).startswith("invalid_arguments")
    assert list(twin.call("ping")) == ["pong"]
