"""While a turn runs: /stop, the commands that do not wait, and its progress."""

import threading
import time

import pytest

from tests.support.model_server import Answer, delegate, failure, use


@pytest.fixture(autouse=True)
def agents(app, model, tools):
    with_tools = model.choice() | {"mcp_servers": [{"url": tools.url, "ask": "files.wipe"}]}
    app.install({"main": with_tools, "clerk": with_tools})


def meanwhile(model, number, act, *answers):
    """Play these answers, and act while the model works on the one with this number."""
    remaining = list(enumerate(answers, 1))

    def script(seen):
        at, answer = remaining.pop(0) if remaining else (None, f"heard: {seen.last}")
        if at == number:
            act()
        return answer

    model.script = script


@pytest.mark.parametrize("word", ["/stop", "!stop", "stop", " Stop! "])
def test_after_stop_no_further_call_starts_and_the_reply_says_what_had_run(app, model, tools, word):
    stops = []
    meanwhile(
        model, 3, lambda: stops.append(app.post(word)), delegate("clerk"), *(use("pay", amount=n) for n in (1, 2))
    )
    reply = app.say("go")
    assert (reply["status"], reply["text"]) == ("stopped", "Stopped. These had already run: `pay`.")
    assert (tools.calls, len(model.seen), app.reply(stops[0])["text"]) == ([("pay", 1)], 3, "Stopping.")
    assert app.say("and now?")["text"] == "heard: and now?"
    assert "stopped this turn" in str(model.seen[-1].said)


def test_stop_takes_the_messages_that_wait_but_no_later_one_and_nobody_elses(app, model):
    ids = [app.post("one"), app.post("two"), app.post("hi", "bob"), app.post("/stop", message_guid="s")]
    ids.append(app.post("three"))
    app.post("/stop", message_guid="s")  # Delivered again.
    app.work()
    assert [app.reply(one)["status"] for one in ids] == ["stopped", "stopped", "answered", "answered", "answered"]
    assert sorted(seen.last for seen in model.seen) == ["hi", "three"]


def test_stop_within_a_sentence_is_no_command(app):
    assert app.say("stop the order")["text"] == "main heard: stop the order"
    assert app.say("stop")["text"] == "Nothing is running."


@pytest.mark.parametrize("before", [[], ["yes"]])
def test_stop_cancels_a_call_that_was_asked_about_even_after_a_yes(app, model, tools, before):
    model.play(use("files_wipe"))
    app.say("go")
    ids = [*map(app.post, before), app.post("stop")]
    app.work()
    reply = app.reply(ids[0])
    assert "`files_wipe` did not run." in (reply["text"], reply["notice"])
    app.say("yes")
    assert tools.calls == []


@pytest.mark.parametrize(("command", "told"), [("/status", "still working"), ("/help", "/stop"), ("/agents", "@clerk")])
def test_a_command_that_only_tells_does_not_wait_for_the_turn(app, model, command, told):
    during = []
    meanwhile(model, 1, lambda: during.append(app.say(command)), "done")
    assert app.say("go")["text"] == "done"
    assert told in during[0]["text"]


def test_a_caller_sees_the_steps_so_far_and_the_reply_keeps_none(app, model):
    def watch():
        app.wait(1)
        for _ in range(400):
            if (progress := app.reply(message_id)["progress"])["steps"]:
                break
            time.sleep(0.05)
        seen.append(progress)

    seen, message_id = [], app.post("go")
    looking = Answer(calls=[("look", {"thing": "it"}), ("look", {"thing": "nothing"})])
    meanwhile(model, 3, watch, delegate("clerk"), looking, "found", "done")
    app.work()
    assert [tuple(step.values()) for step in seen[0]["steps"]] == [
        ("main", "@clerk", "running"),
        ("clerk", "look", "done"),
        ("clerk", "look", "failed"),
    ]
    assert (app.reply(message_id)["text"], "progress" in app.reply(message_id)) == ("done", False)


@pytest.mark.parametrize("before", [[], [delegate("clerk")]], ids=["its own", "a specialist's"])
def test_stop_does_not_wait_for_a_model_that_is_still_thinking(app, model, before):
    def stop():
        app.post("/stop"), app.wait(1), waited.append(is_over.wait(30))

    is_over, waited = threading.Event(), []
    meanwhile(model, len(before) + 1, stop, *before, "late")
    assert (app.say("go")["status"], waited) == ("stopped", [])
    is_over.set()


def test_stop_does_not_wait_for_the_next_attempt_at_a_model_call(app, model):
    busy = failure(429)
    busy.headers["retry-after-ms"] = "30000"
    meanwhile(model, 1, lambda: (app.post("/stop"), app.wait(1)), busy)
    assert (app.say("go")["status"], len(model.seen)) == ("stopped", 1)


def test_stop_cancels_an_open_question_also_while_another_agent_is_at_work(app, model, tools):
    stops = []
    meanwhile(model, 2, lambda: stops.append(app.say("/stop")), use("files_wipe"), use("look", thing="it"))
    app.post("go"), app.post("@clerk hi"), app.wait(1), app.work()
    app.say("yes")
    assert (stops[0]["text"], tools.calls) == ("Stopping. `files_wipe` did not run.", [])
