"""The client of remote MCP servers: its connections, and what servers really send."""

import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import time_machine
from werkzeug.wrappers import Response

from sojourn.agent.tools import connections, results
from sojourn.agent.tools.connections import Connections
from sojourn.agent.tools.mcp_client import Remote
from sojourn.errors import ToolError, ToolServerError
from tests.support.tool_server import PlainToolServer, ToolServer


@pytest.fixture
def has_sessions():
    return True


@pytest.fixture
def plain(has_sessions):
    with PlainToolServer(has_sessions=has_sessions) as server:
        yield server


@pytest.fixture
def turn(plain):
    """The server as a new turn of that owner sees it."""
    pool = Connections()
    return lambda owner="ann", **options: Remote(plain.url, connections=pool, owner=owner, **options)


def text(words):
    return {"type": "text", "text": words}


def test_a_session_lasts_over_calls_and_turns_and_is_never_anothers(turn):
    first, again, bobs = (turn(owner).call("look", {}) for owner in ("ann", "ann", "bob"))
    assert first == again != bobs


@pytest.mark.parametrize("has_sessions", [True, False])
def test_a_warm_turn_sends_only_its_calls_and_they_run_at_once(plain, turn):
    turn().definitions()
    plain.requests.clear()
    all_arrived, usual = threading.Barrier(3, timeout=30), plain.answer
    plain.answer = lambda *asked: (all_arrived.wait(), usual(*asked))[1]
    remote = turn()
    remote.definitions()
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(remote.call, ["look"] * 3, [{}] * 3))
    assert plain.methods == ["tools/call"] * 3


@pytest.mark.parametrize("has_sessions", [False])
def test_a_connection_without_a_session_serves_everyone_and_keeps_no_cookie(plain, turn):
    turn("ann").call("look", {})
    plain.requests.clear()
    turn("bob").call("look", {})
    assert [(method, "Cookie" in headers) for method, headers in plain.requests] == [("tools/call", False)]


def test_a_session_keeps_its_own_cookies_for_a_load_balancer(plain, turn):
    turn("ann").call("look", {})
    assert "Cookie" in plain.requests[-1][1]
    plain.requests.clear()
    turn("bob").call("look", {})
    assert "Cookie" not in plain.requests[0][1]


@pytest.mark.parametrize("has_sessions", [False])
def test_other_credentials_get_another_connection(plain, turn):
    for key in ("one", "two"):
        turn(headers={"X-Api-Key": key}).call("look", {})
    assert [headers["X-Api-Key"] for method, headers in plain.requests if method == "tools/call"] == ["one", "two"]


def test_the_list_is_asked_for_again_after_a_minute(plain, turn):
    with time_machine.travel(0, tick=False) as clock:
        for seconds in (0, 59, 2):
            clock.shift(seconds)
            turn().definitions()
    assert plain.methods.count("tools/list") == 2


def test_the_connection_used_longest_ago_makes_room(plain, turn, monkeypatch):
    monkeypatch.setattr(connections, "MAX_OPEN", 2)
    sessions = [turn(owner).call("look", {}) for owner in ("ann", "bob", "ann", "cy", "ann", "bob")]
    assert (sessions[0] == sessions[4], sessions[1] == sessions[5]) == (True, False)


@pytest.mark.parametrize(("status", "words"), [(404, "Not found"), (400, "Bad Request: No valid session ID provided")])
def test_a_forgotten_session_is_replaced_and_within_a_turn_the_model_is_told(plain, turn, status, words):
    plain.when_forgotten = Response(words, status)
    turn().call("look", {})
    plain.sessions.clear()
    remote = turn()
    assert remote.call("look", {}) in plain.sessions
    plain.sessions.clear()
    with pytest.raises(ToolError, match="lost its session, so this call was not run"):
        remote.call("look", {})
    assert remote.call("look", {}) in plain.sessions


@pytest.mark.parametrize(
    "response",
    [
        Response("Invalid session ID", 404),
        Response('{"error": {"code": "invalid_payload"}}', 400, content_type="application/json"),
        Response("<html>", 500),
        Response(status=202),
        Response("{", headers={"content-encoding": "gzip"}, content_type="application/json"),
    ],
)
def test_an_older_server_may_take_the_newest_greeting_in_any_way(plain, turn, response):
    plain.when_probed = response
    assert len(turn().definitions()) == 1


ODD_TOOLS = [
    {"name": "empty", "inputSchema": {}},
    {"name": "none", "description": None},
    {"name": "typeless", "inputSchema": {"properties": {"a": True}}, "outputSchema": {"type": "array"}},
    {"name": "written", "inputSchema": '{"type": "object"}', "annotations": "read-only", "description": ["a"]},
    {"name": "nulls", "inputSchema": {"type": "object", "properties": None, "required": None}, "icons": 3},
    {"description": "It has no name."},
    "look",
]


def test_one_odd_tool_does_not_cost_the_others(plain, turn):
    plain.listing = lambda _: {"tools": ODD_TOOLS}
    listed = turn().definitions()
    assert [tool["name"] for tool in listed] == ["empty", "none", "typeless", "written", "nulls"]
    assert listed[3] == {"name": "written", "inputSchema": {"type": "object"}}


@pytest.mark.parametrize("last", [None, "", "2"])
def test_a_listing_ends_at_a_blank_cursor_or_one_that_repeats(plain, turn, last):
    pages = {None: {"tools": [{"name": "a"}], "nextCursor": 2}, "2": {"tools": [{"name": "b"}], "nextCursor": last}}
    plain.listing = pages.get
    assert [tool["name"] for tool in turn().definitions()] == ["a", "b"]


@pytest.mark.parametrize("code", [-32603, -32602, -32601, -32600, -32000, 404])
def test_a_json_rpc_error_is_the_tools_own_no(plain, turn, code):
    plain.answer = lambda *_: {"error": {"code": code, "message": "No ticket NOPE-7", "data": {"try": "ABC-1"}}}
    with pytest.raises(ToolError) as caught:
        turn().call("look", {})
    assert caught.value.message == 'No ticket NOPE-7\n{"try":"ABC-1"}'


def test_so_is_one_that_comes_with_http_500(plain, turn):
    error = {"jsonrpc": "2.0", "id": None, "error": {"code": -32603, "message": "No ticket NOPE-7"}}
    plain.answer = lambda *_: Response(json.dumps(error), 500, content_type="application/json")
    with pytest.raises(ToolError, match="NOPE-7"):
        turn().call("look", {})


@pytest.mark.parametrize(
    ("response", "cause", "reason"),
    [
        (Response("Token a-long-secret has expired", 401), "refused the credentials", "Token [hidden] has expired"),
        (Response("Bad Gateway", 502), r"is failing \(HTTP 502\)", "Bad Gateway"),
        (Response("<html>Sign in", content_type="text/html"), "does not speak MCP", "Sign in"),
        (Response("{", content_type="application/json"), "could not be understood", "JSON"),
        (Response(": hello\n\n", content_type="text/event-stream"), "broke off", "ConnectionClosedError"),
    ],
)
def test_a_failure_names_its_cause_and_the_call_is_not_repeated(plain, turn, response, cause, reason):
    plain.answer = lambda *_: response
    with pytest.raises(ToolServerError, match=cause) as caught:
        turn(token="a-long-secret").call("look", {})
    assert (reason in caught.value.reason, plain.methods.count("tools/call")) == (True, 1)


def test_a_closed_port_is_not_called_a_time_out():
    with pytest.raises(ToolServerError, match="could not be reached"):
        Remote("http://127.0.0.1:9/mcp").definitions()


def test_a_call_that_times_out_leaves_its_neighbour_running(plain, turn):
    turn().definitions()
    arrived, released, usual = threading.Event(), threading.Event(), plain.answer
    plain.answer = lambda *asked: (arrived.set(), released.wait(30), usual(*asked))[2]
    with ThreadPoolExecutor(1) as threads:
        patient = threads.submit(turn().call, "look", {})
        arrived.wait(30)
        with pytest.raises(ToolServerError, match="no usable answer in time"):
            turn(timeout=0.05).call("look", {})
        released.set()
        assert patient.result()


def test_an_odd_block_does_not_cost_the_result(plain, turn):
    plain.answer = lambda *_: {"result": {"content": [text("one"), {"type": "json", "json": [2]}, text({"n": 3})]}}
    assert turn().call("look", {}) == 'one\n{"type":"json","json":[2]}\n{"n":3}'


def test_the_official_server_is_spoken_to_in_its_newest_revision_and_nothing_is_said_twice():
    with ToolServer() as server:
        remote = Remote(server.url)
        assert "outputSchema" in remote.definitions()[0]
        assert remote.call("look", {"thing": "it"}) == "found it"


CSV = {"uri": "file:///a.csv", "mimeType": "text/csv", "blob": base64.b64encode("é,1".encode()).decode()}


@pytest.mark.parametrize(
    ("result", "shown"),
    [
        ({"content": [text("Found 1.")], "structuredContent": {"ids": [7]}}, 'Found 1.\n{"ids":[7]}'),
        ({"content": [text('{ "ids": [7] }')], "structuredContent": {"ids": [7]}}, '{ "ids": [7] }'),
        ({"content": [text("a"), text("b")], "structuredContent": {"result": ["a", "b"]}}, "a\nb"),
        ({"content": [], "structuredContent": {"result": []}}, '{"result":[]}'),
        ({"structuredContent": {"ok": True}}, '{"ok":true}'),
        ({"content": "plain"}, "plain"),
        ({"temperature": 21}, '{"temperature":21}'),
        ({"content": [{"type": "resource", "resource": CSV}]}, "[file:///a.csv]\né,1"),
        ({"content": [{"type": "resource", "resource": {"uri": "x:a", "text": "b"}}]}, "[x:a]\nb"),
        ({"content": [{"type": "resource_link", "name": "a", "uri": "x:a", "description": "b"}]}, "a: x:a (b)"),
        (
            {"content": [{"type": "audio", "mimeType": "audio/wav", "data": "AAAA"}]},
            "[audio: audio/wav, 3 bytes, which cannot be shown]",
        ),
    ],
)
def test_the_model_gets_all_that_a_result_carries_once(result, shown):
    assert results.read(result).text == shown


@pytest.mark.parametrize(
    ("status", "code", "words"), [(404, -32603, "No ticket NOPE-7"), (400, -32602, "session_id is required")]
)
def test_a_tools_error_under_an_http_status_is_no_lost_session_and_is_not_sent_again(plain, turn, status, code, words):
    error = json.dumps({"jsonrpc": "2.0", "id": 3, "error": {"code": code, "message": words}})
    plain.answer = lambda *_: Response(error, status, content_type="application/json")
    with pytest.raises(ToolError, match=words):
        turn().call("look", {})
    assert plain.methods.count("tools/call") == 1


def test_half_an_emoji_costs_neither_the_tools_nor_a_result(plain, turn):
    plain.listing = lambda _: {"tools": [{"name": "look", "description": "cut \ud83d"}]}
    plain.answer = lambda *_: {"result": {"content": [text("\ude00 \U0001f600 \\ud83d \ud83d")]}}
    assert turn().definitions()[0]["description"] == "cut \ufffd"
    assert turn().call("look", {}) == "\ufffd \U0001f600 \\ud83d \ufffd"
