import html
import json
import logging
import os
import threading

import pytest

from sojourn import logs
from sojourn.chat.queue import MAX_RECEIVES
from tests.support.app import DAY, MINUTE, refusal
from tests.support.channels import BOT_TOKEN, SECRET, answer
from tests.support.model_server import failure, use


@pytest.fixture(params=["slack", "telegram", "receiver"])
def service(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["slack", "telegram"])
def messenger(request):
    return request.getfixturevalue(request.param)


def test_retry_after_is_honoured_and_later_replies_keep_their_place(app, service, model):
    service.refusals = [service.throttled(0), service.throttled(120)]
    assert service.say("one") + service.say("two") == []
    app.wait(119), app.work()
    assert service.texts == []
    app.wait(2), app.work()
    assert (service.texts, len(model.seen)) == (["main heard: one", "main heard: two"], 2)


def test_a_reply_outlasts_an_outage_of_a_quarter_of_an_hour(app, service, model):
    service.refusals = [answer("Bad Gateway", 502)] * (MAX_RECEIVES - 1)
    service.say("one")
    for receives in range(1, MAX_RECEIVES):
        assert service.texts == []
        app.wait(2**receives + 1), app.work()
    assert (service.texts, len(model.seen)) == (["main heard: one"], 1)


def test_a_reply_that_can_never_be_delivered_does_not_block_the_next(service):
    service.refusals = [service.gone()]
    assert service.say("one") + service.say("two") == ["main heard: two"]


def test_a_retry_sends_only_the_missing_parts(app, messenger, model):
    paragraphs = [letter * 3000 for letter in "abc"]
    model.play("\n\n".join(paragraphs))
    messenger.refusals = [None, answer({}, 500)]
    assert messenger.say("hi") == paragraphs[:1]
    app.cold_start(), app.wait(3), app.work()
    assert messenger.texts == paragraphs


@pytest.mark.parametrize("text", ["*" * 3000 + "a" + "*" * 3000, "```", "#", "&" * 5000, "[](<>)"], ids=range(5))
def test_nonsense_is_delivered_as_it_is(messenger, model, text):
    model.play(text)
    assert html.unescape("".join(messenger.say("hi"))) == text


def test_a_model_that_hangs_leaves_time_to_send_the_apology(app, slack, model):
    app.stack.function("AgentWorker").timeout = 15.5
    released = threading.Event()
    model.script = lambda _: released.wait(30) and "late"
    [apology] = slack.say("hi")
    released.set()
    assert "did not answer in time. (reference " in apology


def test_a_push_says_whom_it_is_for_and_the_reply_can_still_be_fetched(app, receiver, model):
    reply = app.say("hi", chat_ref="c", message_guid="g")
    model.play(" ")
    app.say("again")
    assert receiver.posts[0] == reply | {
        "type": "message.answered",
        "sender_ref": "ann",
        "chat_ref": "c",
        "message_guid": "g",
    }
    assert receiver.posts[1]["type"] == "message.failed"


def test_a_stranger_is_told_their_id_once_and_costs_no_model_call(app, messenger, model):
    app.install({"main": model.choice()}, [messenger.pipe(allow=[1])])
    [told] = messenger.say("hello", "77")
    assert "77" in told
    app.wait(2 * DAY), app.sweep()
    assert (messenger.say("hello?", "77") + messenger.say("/help", "77"), model.seen) == ([], [])
    assert messenger.say("hello", "1") == ["main heard: hello"]


def test_a_webhook_pipe_may_have_a_list_too(app):
    app.install({"main": {}}, [{"allow": ["ann"]}])
    assert refusal(app.chat("POST", "/messages", {"sender_ref": "bob", "text": "hi"})) == (403, "forbidden")
    assert "not read" in app.say("", attachments=[{"name": "a.png"}])["text"]


def test_secrets_and_text_never_reach_the_logs(app, service, model, tools, caplog):
    os.environ["KEY"] = "the-key"
    agent = model.choice(api_key="env:KEY") | {"mcp_servers": [{"url": tools.url + "?the-key", "token": "env:KEY"}]}
    app.install({"main": agent}, [service.pipe()])
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.ERROR, "werkzeug")  # The stand-ins' own.
    caplog.set_level(logging.INFO, "botocore")
    caplog.handler.setLevel(logging.DEBUG)
    logs.logger().addHandler(caplog.handler)
    model.play(use("look", thing="private"), failure(400))
    service.refusals = [answer({"ok": False, "error": "private words", "description": "private"}, 500)]
    service.say("private"), app.wait(MINUTE), app.work()
    tools.is_down = True
    service.say("private")
    logs.logger().removeHandler(caplog.handler)
    logged = json.dumps([vars(record) for record in caplog.records], default=repr)
    for report in ("A model call failed", "A reply is not delivered yet", "A tool server failed"):
        assert report in logged
    assert [word for word in ("private", "the-key", BOT_TOKEN, SECRET) if word in logged.replace("/private/", "")] == []


@pytest.mark.parametrize("command", ["", "!new", "!agents"])
def test_a_thread_that_began_with_a_command_goes_on_without_a_mention(slack, command):
    slack.say(f"<@UBOT> {command}", channel="C1", ts="1.1")
    assert slack.say("hello", channel="C1", thread_ts="1.1") == ["main heard: hello"]


@pytest.mark.parametrize("text", ["http://xn--ib9b.example", "http://a.example/%ED%A0%80%40b"])
def test_an_address_is_shown_as_it_was_written(messenger, model, text):
    model.play(f"<{text}>")
    assert messenger.say("hi")[0].removesuffix(">").rpartition("|")[2] == text


def test_only_a_list_of_ones_is_counted_up(messenger, model):
    model.play("1990. a\n1990. b")
    assert messenger.say("hi") == ["1990. a\n1990. b"]
