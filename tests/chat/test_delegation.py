import pytest

from sojourn.agent.loop import MAX_STEPS
from tests.support.model_server import Answer, delegate


@pytest.fixture(params=["openai", "bedrock", "anthropic"])
def install(request, app, model):
    def install(**agents):
        app.install({agent_id: model.choice(request.param) | spec for agent_id, spec in agents.items()})

    return install


def test_the_default_agent_learns_of_specialists_from_the_config_and_returns_their_result(app, model, install):
    install(main={}, weather={"description": "Knows the forecast."})
    model.play(delegate("weather", "Rain in Oslo?"), "Yes.", "It will rain.")
    reply = app.say("Do I need a coat?")
    assert (reply["agent"], reply["text"]) == ("main", "It will rain.")
    asking, specialist, answering = model.seen
    assert "- weather: Knows the forecast." in asking.tools["delegate_to_agent"]["description"]
    assert (specialist.agent, specialist.said, specialist.tools) == ("weather", [("user", "Rain in Oslo?")], {})
    assert answering.said[-1] == ("tool", "Yes.")
    assert [(entry["kind"], entry.get("agent")) for entry in app.chat_trace(reply)] == [
        ("message", None),
        ("model_call", "main"),
        ("model_call", "weather"),
        ("delegation", "main"),
        ("model_call", "main"),
    ]
    app.say("Thanks")
    assert [text for _, text in model.seen[-1].said] == ["Do I need a coat?", "Yes.", "It will rain.", "Thanks"]


def test_the_users_own_session_with_the_specialist_is_neither_read_nor_changed(app, model, install):
    install(main={}, weather={})
    own = app.say("@weather private")
    before = app.chat("GET", "/sessions?sender_ref=ann").json["sessions"]
    app.wait(60)
    model.play(delegate("weather"))
    app.say("go")
    assert model.seen[2].said == [("user", "the task")]
    assert app.chat("GET", "/sessions?sender_ref=ann").json["sessions"][1] == before[0]
    assert len(app.chat_trace(own)) == 2


def test_several_calls_in_one_answer_all_get_their_results(app, model, install):
    install(main={}, a={}, b={})
    model.play(Answer("On it.", delegate("a", "one").calls + delegate("b", "two").calls))
    app.say("go")
    assert model.seen[-1].said[-2:] == [("tool", "a heard: one"), ("tool", "b heard: two")]


def test_a_cycle_is_refused(app, model, install):
    install(main={}, a={"delegates_to": ["main", "b"]}, b={})
    model.play(delegate("main"), delegate("a"), delegate("main"))
    assert app.say("go")["status"] == "answered"
    assert [seen.agent for seen in model.seen] == ["main", "main", "a", "a", "main"]
    assert "cycle" in model.seen[1].last
    assert "cycle" in model.seen[3].last


def test_depth_is_bounded(app, model, install):
    install(main={}, a={"delegates_to": ["b"]}, b={"delegates_to": ["c"]}, c={})
    model.play(delegate("a"), delegate("b"), delegate("c"))
    assert "depth limit of 2" in app.say("go")["text"]
    assert [seen.agent for seen in model.seen] == ["main", "a", "b", "b", "a", "main"]


def test_steps_are_bounded_and_the_conversation_goes_on(app, model, install):
    install(main={}, a={})
    model.script = lambda seen: Answer(calls=delegate("a").calls * 2) if seen.agent == "main" else "done"
    reply = app.say("go")
    assert (reply["status"], reply["error"]["code"]) == ("failed", "step_limit")
    assert len(model.seen) < MAX_STEPS
    model.script = lambda _: "fine"
    assert app.say("and now?")["text"] == "fine"


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (("delegate_to_agent", {"agent_id": "b", "message": "x"}), "You cannot delegate to 'b'. You can to: a."),
        (("delegate_to_agent", {"agent_id": "a"}), "`agent_id` and `message`"),
        (("delegate_to_agent", '{"agent_id": '), "`agent_id` and `message`"),
        (("send mail!", {}), "There is no tool 'send_mail_'"),
    ],
)
def test_a_bad_call_is_explained_to_the_model(app, model, install, call, told):
    install(main={"delegates_to": ["a"]}, a={}, b={})
    model.play(Answer(calls=[call]))
    assert told in app.say("go")["text"]


def test_a_specialists_failure_is_the_callers_to_explain(app, model, install):
    install(main={}, a={})
    model.play(delegate("a"), " ")
    assert app.say("go")["text"].startswith("main heard: Error: a failed: The model's answer was empty. (reference ")


def test_history_with_tool_calls_still_works_when_no_tool_is_on_offer(app, model, install):
    install(main={}, a={})
    model.play(delegate("a"))
    app.say("go")
    install(main={})
    assert app.say("again")["text"] == "main heard: again"
