import zlib

import pytest

from sojourn.chat.store import ConversationStore
from tests.support.app import DAY, HOUR, MINUTE, refusal
from tests.support.model_server import delegate, use


@pytest.fixture(autouse=True)
def agents(app, model):
    shop = {"mcp_servers": [{"sandbox": "shop"}], "description": "Sells."}
    app.install({"main": model.choice(), "shop": model.choice() | shop}, [{}, {"id": "second"}])


def stored(app):
    bodies = (item["body"]["B"] for item in app.items() if "body" in item)
    return b" ".join(map(zlib.decompress, bodies)).decode()


def test_commands_are_answered_without_a_model(app, model):
    assert app.say("/agents")["text"] == "The agents are:\n- @main (default): main\n- @shop: Sells."
    assert "`/forget`" in app.say(" /HELP ")["text"]
    assert app.say("/start")["text"] == app.say("/help")["text"]
    assert "no open session" in app.say("/status")["text"]
    assert model.seen == []
    app.say("hi")
    assert app.say("/status")["text"] == (
        "@main keeps this chat's context until 2031-03-01 12:30 (UTC).\nTokens used today: 15 of 1000000."
    )


def test_a_command_within_a_sentence_is_none(app):
    assert app.say("/forget about it")["text"] == "main heard: /forget about it"


def test_new_takes_its_turn_and_ends_only_this_conversations_sessions(app, model):
    app.say("theirs", "bob")
    ids = [app.post(text) for text in ("one", "@shop one", "/new", "/new", "two")]
    app.work()
    assert model.seen[-1].said == [("user", "two")]
    assert (app.states(), app.states("bob")) == ({"main": "active", "shop": "expired"}, {"main": "active"})
    assert app.chat_trace(app.reply(ids[0]))[-1]["kind"] == "end"


def test_forget_erases_the_senders_data_in_every_chat_at_once_and_nobody_elses(app, model):
    model.script = lambda seen: use("list_orders") if "@shop" in seen.last else "an answer"
    expired = app.say("erased 1")
    app.wait(2 * HOUR)
    replies = [expired, app.say("erased 2"), app.say("@shop erased 3", chat_ref="group")]
    app.say("kept 1", "bob", chat_ref="group"), app.say("kept 2", pipe="second")
    assert "erased" in app.say("/forget")["text"]
    assert [word in stored(app) for word in ("erased 1", "erased 2", "erased 3", "kept 1", "kept 2")] == [0, 0, 0, 1, 1]
    for reply in replies:
        for path in (f"/messages/{reply['id']}", f"/sessions/{reply['session_id']}/trace"):
            assert refusal(app.chat("GET", path)) == (404, "not_found")
    app.stack.drain_streams()
    assert [item for item in app.items() if "sb_" in item["pk"]["S"]] == []
    assert (app.say("hello")["new_session"], model.seen[-1].said) == (True, [("user", "hello")])
    for _ in range(2):
        app.wait(DAY + 2 * HOUR), app.sweep()
    assert app.session_items() == []


def test_forget_erases_a_reply_in_another_chat_that_is_just_about_to_be_recorded(app, monkeypatch):
    def forget_first(store, message, expires_at):
        if message.text == "erased 1":
            app.say("/forget")
        return settle(store, message, expires_at)

    settle = ConversationStore.settle
    monkeypatch.setattr(ConversationStore, "settle", forget_first)
    app.post("erased 1", chat_ref="group"), app.work()
    assert "erased 1" not in stored(app)


def test_a_message_delivered_again_after_forget_is_not_answered_again(app, slack):
    slack.say("hi", ts="1.1"), slack.say("!forget"), app.wait(6 * MINUTE)
    assert slack.say("hi", ts="1.1") == []
    assert "U1" not in stored(app)


def test_an_agent_can_be_kept_to_some_pipes_and_senders_also_as_a_delegate(app, model):
    private = model.choice() | {"pipes": ["demo"], "allow": ["ann"]}
    app.install({"main": model.choice(), "payroll": private}, [{}, {"id": "second"}])
    assert app.say("@payroll hi")["agent"] == "payroll"
    assert [agent["id"] for agent in app.chat("GET", "/agents?sender_ref=bob").json["agents"]] == ["main"]
    for place in ({"sender": "bob"}, {"pipe": "second"}):
        model.seen.clear(), model.play(delegate("payroll"))
        assert app.say("@payroll hi", **place)["notice"].endswith("The agents are: @main.")
        assert [(seen.agent, "payroll" in str(seen.tools)) for seen in model.seen] == [("main", False)] * 2
        assert "payroll" not in app.say("/agents", **place)["text"]


def test_a_default_agent_that_is_not_for_a_sender_says_so(app, model):
    app.install({"main": model.choice() | {"allow": ["ann"]}})
    assert ("not available to you" in app.say("hi", "bob")["text"], model.seen) == (True, [])


def test_a_pipes_locale_and_time_zone_pick_the_prompt_the_notices_and_the_date(app, model):
    app.install({"main": model.choice(), "other": model.choice()}, [{"locale": "de-DE", "timezone": "Asia/Tokyo"}])
    [folder] = [path.parent for path in app.folder.glob("*/agents/other")]
    (folder / "main" / "agent.de.md").write_text("You are main, auf Deutsch.")
    app.wait(3 * HOUR)
    assert app.say("@niemand hallo")["notice"].startswith("Den Agenten @niemand gibt es nicht")
    assert model.seen[0].system.startswith("You are main, auf Deutsch.\n\nHeute ist Sonntag, 2031-03-02")
    model.play(" ")
    assert app.say("@other hallo")["text"].startswith("Entschuldigung, das konnte ich nicht beantworten. Das Modell")
    assert model.seen[1].system.startswith("You are other.")
