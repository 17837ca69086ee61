import json
import os

import pytest
from werkzeug.wrappers import Response

from tests.support.app import DAY, HOUR, MINUTE
from tests.support.model_server import Answer, delegate, failure, use
from tests.support.tool_server import PlainToolServer, ToolServer


@pytest.fixture
def install(app, model, tools):
    def install(provider="openai", **rules):
        with_tools = model.choice(provider) | {"mcp_servers": [{"url": tools.url, **rules}]}
        app.install({"main": with_tools, "clerk": with_tools})

    return install


def kinds(app, reply):
    return [entry["kind"] for entry in app.chat_trace(reply)]


@pytest.mark.parametrize("provider", ["openai", "bedrock", "anthropic"])
def test_an_agent_calls_a_remote_servers_tools(app, model, tools, install, provider):
    os.environ["TOOLS_TOKEN"] = "t"
    install(provider, token="env:TOOLS_TOKEN")
    model.play(Answer(calls=[("look", {"thing": "it"}), ("look", {"thing": "nothing"}), ("files_wipe", {})]))
    reply = app.say("go")
    assert model.seen[0].tools["look"]["description"] == "Look a thing up."
    found, refused, empty = (text for _, text in model.seen[1].said[1:])
    assert (found, refused[:6], "no such thing" in refused, empty.strip() != "") == ("found it", "Error:", True, True)
    assert kinds(app, reply) == ["message", "model_call", *["tool_started", "tool_call"] * 3, "model_call"]
    assert tools.tokens == {b"Bearer t"}


@pytest.mark.parametrize("rules", [{"tools": ["look", "hang"]}, {"block": ["PAY", "files.*"]}])
def test_a_blocked_tool_is_neither_offered_nor_run(app, model, tools, install, rules):
    install(**rules)
    model.play(use("pay", amount=1))
    assert "There is no tool 'pay'" in app.say("@clerk go")["text"]
    assert (set(model.seen[0].tools), tools.calls) == ({"look", "hang"}, [])


def test_two_servers_may_have_a_tool_of_one_name_under_different_rules(app, model, tools):
    servers = [{"url": tools.url, "tools": "pay", "ask": "pay"}, {"url": tools.url, "tools": "pay"}]
    app.install({"main": model.choice() | {"mcp_servers": servers}})
    model.play(use("pay_2", amount=2), use("pay", amount=1))
    assert ("wants to run" in app.say("go")["text"], tools.calls) == (True, [("pay", 2)])


def test_a_call_that_was_cut_short_is_not_run(app, model, tools, install):
    install("anthropic")
    model.play(Answer(calls=[("pay", {"amount": 1})], cut_short="max_tokens"))
    assert ("reached a limit" in app.say("go")["text"], tools.calls) == (True, [])


def test_what_a_rejected_turn_has_done_is_not_forgotten(app, model, install):
    install("bedrock")
    model.play(use("pay", amount=1), failure(400))
    app.say("poison"), app.say("and now?")
    context = str(model.seen[-1].said)
    assert ("already been called: pay" in context, "poison" in context) == (True, False)


def test_a_huge_result_is_cut_and_says_so(app, model, install):
    install()
    model.play(use("look", thing="everything"))
    app.say("go")
    assert model.seen[1].last.endswith("[70000 more characters were cut off]")


@pytest.mark.parametrize("route", ["@clerk", "delegated"])
def test_a_tool_that_asks_first_runs_once_after_a_yes_that_names_no_agent(app, model, tools, install, route):
    install(ask=["pay"])
    model.play(*[delegate("clerk")] * (route == "delegated"), use("pay", amount=5))
    asked = app.say(f"{route} go")
    assert ("`pay` with:\n\n- amount: `5`" in asked["text"], tools.calls) == (True, [])
    app.cold_start()
    done = app.say("Yes!")
    assert (done["agent"], done["session_id"], done["new_session"]) == (asked["agent"], asked["session_id"], False)
    assert done["text"].endswith("clerk heard: paid 5")
    assert (app.say("yes")["text"], tools.calls) == ("main heard: yes", [("pay", 5)])


def test_only_a_clear_yes_approves_and_anything_else_cancels_for_good(app, model, tools, install):
    install(ask="*")
    for number, text in enumerate(["no", "yes, but only 3", "yes?", "not yes", "ok I guess", "@clerk yes"]):
        model.play(use("pay", amount=5))
        app.say("go", f"sender {number}"), app.say(text, f"sender {number}"), app.say("yes", f"sender {number}")
        assert ("tool", "Error: The user did not approve, so the call was not run.") in model.seen[-1].said
    assert tools.calls == []


def test_a_yes_counts_only_from_that_sender_after_the_question_and_in_its_session(app, model, tools, install):
    install(ask=["pay"])
    model.script = lambda seen: use("pay", amount=5) if seen.last == "go" else "fine"
    app.post("go", "early"), app.post("yes", "early"), app.wait(1), app.work()
    app.say("go", chat_ref="g"), app.say("yes", "bob", chat_ref="g"), app.say("yes", chat_ref="other")
    app.say("go", "new"), app.say("/new", "new"), app.say("yes", "new")
    app.say("go", "late"), app.wait(30 * MINUTE), app.say("yes", "late")
    assert tools.calls == []


def test_the_calls_of_each_answer_need_a_yes_of_their_own(app, model, tools, install):
    install(ask=["pay"])
    model.play(*(use("pay", amount=n) for n in (1, 2, 3)))
    for text in ("go", "yes", "no", "ja"):
        reply = app.say(text)
    assert (reply["text"], tools.calls) == ("main heard: paid 3", [("pay", 1), ("pay", 3)])


@pytest.mark.parametrize("rules", [{}, {"url": "http://127.0.0.1:9/mcp"}, {"token": "env:NOT_SET"}])
def test_a_server_that_is_down_gives_one_apology_and_later_messages_do_without_it(app, model, tools, install, rules):
    install(**rules)
    tools.is_down = not rules
    reply = app.say("one")
    assert (reply["error"]["code"], reply["error"]["reference"] in reply["text"]) == ("tool_server_failed", True)
    reply = app.say("two")
    assert (reply["text"], "without its tools" in reply["notice"]) == ("main heard: two", True)
    install()
    tools.is_down = False
    assert (app.say("three")["notice"], "look" in model.seen[-1].tools) == (None, True)


def test_a_name_that_has_been_called_stays_with_its_server_while_that_is_down(app, model, tools):
    with ToolServer() as second:
        app.install({"main": model.choice() | {"mcp_servers": [{"url": tools.url}, {"url": second.url}]}})
        model.play(use("pay", amount=1))
        app.say("pay")
        tools.is_down = True
        app.wait(MINUTE), app.say("again")  # By then, the list of its tools is asked for again.
        model.play(use("pay", amount=2), use("pay_2", amount=3))
        app.say("again")
        assert (tools.calls, second.calls) == ([("pay", 1)], [("pay", 3)])


def test_a_yes_is_for_one_servers_tool_even_if_its_name_passes_to_another(app, model, tools):
    paying = {"url": tools.url, "tools": "pay", "ask": "pay"}
    app.install({"main": model.choice() | {"mcp_servers": [paying | {"tools": "look", "ask": None}, paying]}})
    model.play(use("pay", amount=1))
    app.say("go")
    app.install({"main": model.choice() | {"mcp_servers": [paying, paying]}})
    assert ("was not run" in app.say("yes")["text"], tools.calls) == (True, [])


def test_a_tool_that_hangs_fails_in_the_functions_time_and_its_outcome_is_unknown(app, model, tools, install):
    install()
    app.say("warm up")
    app.stack.function("AgentWorker").timeout = 7
    model.play(use("hang"))
    assert app.say("go")["error"]["code"] == "tool_server_failed"
    app.cold_start()
    assert app.say("well?")["status"] == "answered"
    assert "outcome is unknown" in model.seen[-1].said[-3][1]


@pytest.fixture
def shop(app, model):
    """Calls a tool of a sandbox as a chat's agent, and gives the result."""
    app.install({"main": model.choice() | {"mcp_servers": [{"sandbox": "shop"}]}})

    def shop(tool, sender="ann", **arguments):
        model.play(use(tool, **arguments), "done")
        assert app.say("go", sender)["text"] == "done"
        return model.seen[-1].last

    return shop


def test_a_sandbox_is_its_sessions_own_and_keeps_its_data_for_as_long(app, shop):
    order_id = json.loads(shop("list_orders", status="pending"))["orders"][0]["order_id"]
    shop("cancel_order", order_id=order_id, reason="test")
    assert "cancelled" not in shop("get_order", "bob", order_id=order_id)
    for _ in range(6):
        app.wait(25 * MINUTE), app.sweep(), app.say("still here")
    app.cold_start()
    assert json.loads(shop("get_order", order_id=order_id))["status"] == "cancelled"


def test_a_sandbox_disappears_with_its_session(app, shop):
    shop("list_orders")
    for seconds in (2 * HOUR, DAY):
        app.wait(seconds), app.sweep()
    assert app.session_items() == []


def test_the_example_specialist_works_the_shop_even_with_the_stand_in(app):
    listed = app.say("Please list the pending orders")["text"]
    order_id = listed.partition('"order_id":"')[2].partition('"')[0]
    assert "amount: `2.5`" in app.say(f"refund $2.50 of order {order_id}")["text"]
    assert "`cancel_order`" in app.say(f"cancel order {order_id}")["text"]
    app.say("yes")
    assert '"status":"cancelled"' in app.say(f"show order {order_id}")["text"]


@pytest.mark.parametrize("key", ["ask", "block"])
def test_a_misspelt_guard_does_not_leave_its_tool_unguarded(app, model, tools, install, key):
    install(**{key: "pays"})
    model.play(use("pay", amount=1))
    assert "Did you mean 'pay'?" in app.say("go")["error"]["message"]
    app.say("go on")
    assert tools.calls == []


@pytest.fixture
def plain(app, model):
    os.environ["KEY"] = "k"
    with PlainToolServer() as server:
        app.install({"main": model.choice() | {"mcp_servers": [{"url": server.url, "headers": {"X-Key": "env:KEY"}}]}})
        model.script = lambda seen: use("look") if seen.last == "go" else seen.last
        yield server


def test_each_sender_has_an_mcp_session_of_their_own_which_ends_with_their_chat_session(app, plain):
    anns, again, bobs = (app.say("go", sender)["text"] for sender in ("ann", "ann", "bob"))
    app.say("/new", "ann")
    assert (anns == again, len({anns, bobs, app.say("go", "ann")["text"]})) == (True, 3)
    assert {headers["X-Key"] for _, headers in plain.requests} == {"k"}


def test_a_json_rpc_error_goes_to_the_model_and_the_turn_goes_on(app, plain):
    plain.answer = lambda *_: {"error": {"code": -32603, "message": "No ticket NOPE-7"}}
    assert app.say("go")["text"] == "Error: No ticket NOPE-7"


def test_a_servers_own_reason_is_in_the_trace_and_not_in_the_reply(app, plain):
    plain.answer = lambda *_: Response("The key has expired.", 401)
    reply = app.say("go")
    assert reply["error"]["message"] == "A tool server refused the credentials (HTTP 401)."
    assert (app.chat_trace(reply)[-1]["reason"], "expired" in str(reply)) == ("The key has expired.", False)


def test_a_results_image_reaches_the_model_and_the_trace_names_it(app, model, plain):
    plain.answer = lambda *_: {"result": {"content": [{"type": "image", "mimeType": "image/png", "data": "cGl4"}]}}
    reply = app.say("go")
    assert "data:image/png;base64,cGl4" in json.dumps(model.seen[1].raw)
    [result] = [entry["result"] for entry in app.chat_trace(reply) if entry["kind"] == "tool_call"]
    assert result == "[image: image/png, 3 bytes]"
