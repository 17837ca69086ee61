import secrets

import pytest

from tests.support.app import DAY, HOUR, INSTANT, MINUTE, at, refusal


@pytest.fixture(autouse=True)
def agents(app, model):
    quick = {"session": {"idle_timeout_minutes": 0.5}}
    app.install(
        {"main": model.choice(), "other": model.choice(), "quick": model.choice() | quick}, [{}, {"id": "second"}]
    )


def heard(model):
    """What the user has said, as far as the latest model call knows."""
    return [text for role, text in model.seen[-1].said if role == "user"]


def test_a_message_goes_to_the_default_agent_or_for_once_to_the_one_it_mentions(app):
    replies = [app.say(text) for text in ("hi", "hi @Other!", "hi again", "@nobody hi")]
    assert [reply["agent"] for reply in replies] == ["main", "other", "main", "main"]
    assert [reply["new_session"] for reply in replies] == [True, True, False, False]
    assert (replies[0]["status"], replies[0]["text"], replies[0]["notice"]) == ("answered", "main heard: hi", None)
    assert "@other" in replies[3]["notice"]


def test_a_session_is_active_then_idle_then_expired(app):
    assert app.states() == {}
    app.say("hi")
    for seconds, state in [
        (5 * MINUTE - INSTANT, "active"),
        (5 * MINUTE, "idle"),
        (30 * MINUTE - INSTANT, "idle"),
        (30 * MINUTE, "expired"),
        (30 * MINUTE + DAY - INSTANT, "expired"),
        (30 * MINUTE + DAY, None),
    ]:
        app.go_to(seconds)
        assert app.states().get("main") == state, seconds


def test_an_idle_session_keeps_its_context_and_an_expired_one_leaves_nothing(app, model):
    first = app.say("one")
    app.go_to(30 * MINUTE - INSTANT)
    assert app.say("two")["session_id"] == first["session_id"]
    assert model.seen[-1].said == [("user", "one"), ("assistant", "main heard: one"), ("user", "two")]
    assert app.states() == {"main": "active"}
    app.wait(30 * MINUTE)
    fresh = app.say("three")
    assert (fresh["new_session"], fresh["session_id"] == first["session_id"]) == (True, False)
    assert model.seen[-1].said == [("user", "three")]
    assert len(app.chat_trace(first)) == 4, "the old items are still in the table"


def test_an_agent_may_have_its_own_timeout(app):
    app.say("@quick hi"), app.say("hi")
    [_, quick] = app.chat("GET", "/sessions?sender_ref=ann").json["sessions"]
    assert quick["idle_expires_at"] == at(30)
    for seconds, state in [(15 - INSTANT, "active"), (15, "idle"), (30 - INSTANT, "idle"), (30, "expired")]:
        app.go_to(seconds)
        assert app.states() == {"main": "active", "quick": state}
    assert app.say("@quick hi")["new_session"]


def test_a_session_has_a_hard_end_too(app):
    app.configure(chat_max_seconds=HOUR)
    for seconds, is_new in [
        (0, True),
        (25 * MINUTE, False),
        (50 * MINUTE, False),
        (HOUR - INSTANT, False),
        (HOUR, True),
    ]:
        app.go_to(seconds)
        assert app.say("hi")["new_session"] is is_new


def test_expiry_is_judged_by_arrival_not_by_when_the_worker_gets_there(app, model):
    app.say("one")
    app.go_to(30 * MINUTE - INSTANT)
    message_id = app.post("two")
    app.go_to(45 * MINUTE)
    app.sweep()
    assert app.states() == {"main": "active"}
    app.work()
    assert (app.reply(message_id)["new_session"], heard(model)) == (False, ["one", "two"])


def test_a_slow_turn_defers_the_end_and_the_timeout_runs_from_the_reply(app, model):
    def slowly(_):
        app.wait(2 * MINUTE)
        during.append(app.states()["quick"])
        return "done"

    during, model.script = [], slowly
    assert app.say("@quick hi")["status"] == "answered"
    app.wait(30 - INSTANT)
    assert (during, app.states()) == (["active"], {"quick": "idle"})


def test_switching_between_agents_loses_nothing_and_mixes_nothing(app, model):
    app.say("m1"), app.say("@other o1")
    app.cold_start()
    app.say("m2")
    assert (model.seen[-1].agent, heard(model)) == ("main", ["m1", "m2"])
    app.say("@other o2")
    assert (model.seen[-1].agent, heard(model)) == ("other", ["@other o1", "@other o2"])


def test_senders_chats_and_pipes_are_apart_even_under_one_guid(app, model):
    places = [{}, {"sender": "bob"}, {"chat_ref": "g"}, {"sender": "bob", "chat_ref": "g"}, {"pipe": "second"}]
    places += [{"sender": "a#b", "chat_ref": "c"}, {"sender": "b", "chat_ref": "c#a"}]
    replies = [app.say(f"text {n}", message_guid="same", **place) for n, place in enumerate(places)]
    assert len({reply["id"] for reply in replies}) == len({reply["session_id"] for reply in replies}) == len(places)
    assert [seen.said for seen in model.seen] == [[("user", f"text {n}")] for n in range(len(places))]
    for path in (f"/messages/{replies[0]['id']}", f"/sessions/{replies[0]['session_id']}/trace"):
        assert refusal(app.chat("GET", path, pipe="second")) == (404, "not_found")


def test_chat_and_sandbox_routes_do_not_open_each_others_sessions(app):
    sandbox, reply = app.sandbox(), app.say("hi")
    assert refusal(app.chat("GET", f"/sessions/{sandbox.id}/trace")) == (404, "not_found")
    assert refusal(app.request("GET", f"/v1/sandboxes/{reply['session_id']}", token="x")) == (404, "not_found")


def test_quick_messages_run_in_order_each_seeing_the_one_before(app, model):
    for text in "abc":
        app.post(text)
    app.work()
    assert [[text for role, text in seen.said if role == "user"] for seen in model.seen] == [
        ["a"],
        ["a", "b"],
        ["a", "b", "c"],
    ]


def test_a_conversation_grows_past_a_megabyte_at_the_same_write_units_per_turn(app, model):
    app.install({"main": model.choice(context_tokens=1_000_000)})
    model.script = lambda _: secrets.token_urlsafe(45_000)
    units = []
    for _ in range(18):
        with app.aws_calls("AgentWorker") as calls:
            reply = app.say(secrets.token_urlsafe(28_000))
        writes = [(name, request) for name, request in calls if name == "PutItem"]
        sizes = [len(request.get("Item", {}).get("body", {}).get("B", b"")) for _, request in writes]
        units.append((len(writes), sum(size // 1024 + 1 for size in sizes)))
    assert {count for count, _ in units[1:]} == {2}
    assert max(size for _, size in units[1:]) <= min(size for _, size in units[1:]) + 3, "each may round up"
    app.cold_start()
    app.say("last")
    assert len(model.seen[-1].said) == 37
    assert len(app.chat_trace(reply)) == 38
