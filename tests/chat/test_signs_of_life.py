"""Typing, a status and the reply as it grows. None of them costs the reply, or doubles it."""

import threading
import time

import pytest
from werkzeug.wrappers import Response

from tests.chat.test_retries import Killed
from tests.support.app import MINUTE
from tests.support.channels import answer
from tests.support.model_server import Answer, use

REPLY = "One **two** <!here> three"
SLACK_PLACES = {"direct": ("hi", {}), "thread": ("<@UBOT> hi", {"channel": "C1"})}


def slowly(service, until):
    """The model rests before its last word until the condition holds."""
    return Answer(REPLY, after_piece=lambda piece: "here" in piece and service.until(until))


def methods(service):
    return [name for name, _ in service.calls]


def test_telegram_shows_typing_at_once_and_again_before_the_first_model_call(app, telegram, model):
    assert telegram.post("hi").json == {"method": "sendChatAction", "chat_id": 1, "action": "typing"}
    model.script = lambda _: str(methods(telegram))
    app.work()
    assert telegram.texts == ["['sendChatAction']"]
    assert telegram.post("/help").json == {}


@pytest.mark.parametrize(
    ("place", "sign", "ending"),
    [("direct", "reactions.add", "reactions.remove"), ("thread", *["assistant.threads.setStatus"] * 2)],
)
def test_slack_shows_life_first_of_all_and_takes_it_back(slack, place, sign, ending):
    text, members = SLACK_PLACES[place]
    slack.say(text, **members)
    assert (methods(slack)[0], methods(slack)[-2:]) == (sign, ["chat.postMessage", ending])
    assert not slack.calls[-1][1].get("status")


def test_the_first_text_is_shown_without_waiting_for_a_tick(telegram, model, monkeypatch):
    monkeypatch.setattr("sojourn.chat.worker.progress.TICK", 3_600_000)
    model.play(slowly(telegram, lambda: telegram.called("sendMessageDraft")))
    telegram.say("hi")
    assert [draft["text"][:3] for draft in telegram.called("sendMessageDraft")] == ["One"]


def test_where_slack_refuses_the_status_a_reaction_stands_in(slack):
    slack.failing["assistant.threads.setStatus"] = slack.refusal("method_deprecated")
    assert slack.say("<@UBOT> hi", channel="C1") == ["main heard: hi"]
    assert [name for name in methods(slack) if "reactions" in name] == ["reactions.add", "reactions.remove"]


@pytest.mark.parametrize("channel", ["slack", "telegram"])
def test_life_goes_on_through_a_long_tool(app, model, tools, request, channel):
    service = request.getfixturevalue(channel)
    app.install({"main": model.choice() | {"mcp_servers": [{"url": tools.url}]}}, [service.pipe()])
    model.play(use("hang"), "done")

    def is_alive():
        if channel == "slack":
            return "is using hang…" in [sent["status"] for sent in service.called("assistant.threads.setStatus")]
        return len(service.called("sendChatAction")) > 2 and "hang" in str(service.called("sendMessageDraft"))

    def watch():
        while not tools.calls and not tools.released.wait(0.02):
            pass
        service.until(is_alive), tools.released.set()

    threading.Thread(target=watch).start()
    assert service.say("<@UBOT> go", **({"channel": "C1"} if channel == "slack" else {})) == ["done"]
    assert is_alive()


def test_on_telegram_the_reply_grows_as_a_draft_in_a_private_chat_only(telegram, model):
    model.play(slowly(telegram, lambda: telegram.called("sendMessageDraft")))
    assert telegram.say("hi") == ["One two <!here> three"]
    draft = telegram.called("sendMessageDraft")[0]
    assert (telegram.texts[0].startswith(draft["text"]), draft["can_stop"]) == (True, True)
    telegram.calls.clear()
    model.play(slowly(telegram, lambda: len(telegram.called("sendChatAction")) > 1))
    telegram.say("@team_bot hi", group=-5)
    assert telegram.called("sendMessageDraft") == []


@pytest.mark.parametrize("place", SLACK_PLACES)
@pytest.mark.parametrize("refused", [None, "chat.update", "chat.stopStream"])
def test_on_slack_the_reply_takes_the_place_of_its_draft(slack, model, place, refused):
    def has_grown():
        if is_there := any("two" in text for text in slack.texts):
            slack.failing = {refused: slack.throttled(50)}
        return is_there

    text, members = SLACK_PLACES[place]
    model.play(slowly(slack, has_grown))
    slack.say(text, **members)
    is_as_streamed = (place, refused) == ("thread", "chat.update")
    assert [slack.shown(post) for post in slack.posts] == [REPLY if is_as_streamed else "One two <!here> three"]
    assert not slack.posts[0].get("is_streaming")
    assert bool(slack.called("chat.startStream")) == (place == "thread")


@pytest.mark.parametrize("place", SLACK_PLACES)
@pytest.mark.parametrize("how", ["bare", "unknown", "throttled"])
def test_the_reply_comes_once_and_whole_where_a_draft_can_be_neither_edited_nor_removed(slack, model, place, how):
    answers = {"bare": answer({"ok": True}), "unknown": slack.refusal("unknown_method")}
    slack.failing = dict.fromkeys(["chat.update", "chat.delete"], answers.get(how) or slack.throttled(50))
    text, members = SLACK_PLACES[place]
    model.play(slowly(slack, lambda: slack.called("chat.update") or slack.called("chat.appendStream")))
    slack.say(text, **members)
    expected = [REPLY] if place == "thread" else ["Writing…", "One two <!here> three"]
    assert [slack.shown(post) for post in slack.posts] == expected


@pytest.mark.parametrize("channel", ["slack", "telegram"])
@pytest.mark.parametrize(
    "body", ['{"ok": true}', '{"ok": true, "channel": "C1", "user": "bot"}', '{"ok": false}', "Not Found", "true"]
)
def test_a_service_that_can_only_post_gets_the_reply_once(app, model, request, channel, body):
    service = request.getfixturevalue(channel)
    known = service._take
    service._take = lambda sent, method, arguments: (
        known(sent, method, arguments) if method == service.posting else Response(body, content_type="application/json")
    )
    model.play(slowly(service, lambda: service.called("chat.startStream") or service.called("sendMessageDraft")))
    service.say("<@UBOT> thank <@U2>", channel="C1", thread_ts="1.1") if channel == "slack" else service.say("hi")
    app.wait(2 * MINUTE), app.work()
    assert [text.count("three") for text in service.texts] == [1]


def test_a_quick_reply_in_a_direct_message_is_one_plain_post(slack, model):
    model.play(Answer(REPLY, after_piece=lambda piece: "here" in piece and (slack.app.wait(1), time.sleep(0.7))))
    slack.say("hi")
    assert (len(slack.called("chat.postMessage")), slack.called("chat.update")) == (1, [])


def test_a_stream_pings_nobody(slack, model):
    reply = "@channel <@U2> [a](!everyone) ![](@U2) and here too"
    model.play(
        Answer(reply, after_piece=lambda piece: "here" in piece and slack.until(lambda: "and" in str(slack.texts)))
    )
    slack.say("<@UBOT> hi", channel="C1")
    streamed = "".join(sent["markdown_text"] for sent in slack.called("chat.appendStream"))
    assert [ping for ping in ("@channel", "<@", "](!", "](@", "and") if ping in streamed] == ["and"]


@pytest.mark.parametrize("place", SLACK_PLACES)
def test_a_worker_that_dies_in_mid_stream_leaves_one_post(app, slack, model, place):
    def die(params, **_):
        if params["Item"]["sk"]["S"].startswith("entry#") and slack.posts:
            raise Killed

    text, members = SLACK_PLACES[place]
    model.play(slowly(slack, lambda: any("two" in text for text in slack.texts)))
    slack.post(text, **members)
    with pytest.raises(Killed), app.on_aws("before-parameter-build.dynamodb.PutItem", die, "AgentWorker"):
        app.work()
    model.play(Answer("Other words now", after_piece=lambda piece: "words" in piece and slack.until(is_rewritten)))

    def is_rewritten():
        return "Other" in slack.texts[0]

    app.cold_start(), app.wait(2 * MINUTE), app.work()
    assert [(post["text"], post.get("is_streaming")) for post in slack.posts] == [("Other words now", None)]


def test_signs_that_fail_are_paused_and_cost_nothing(app, telegram, model):
    telegram.failing = {"sendChatAction": answer("Bad Gateway", 502), "sendMessageDraft": telegram.throttled(600)}
    model.play(slowly(telegram, lambda: len(telegram.called("sendChatAction")) > 1))
    assert telegram.say("hi") == ["One two <!here> three"]
    assert len(telegram.called("sendMessageDraft")) == 1


def test_drafts_keep_to_one_a_second(app, telegram, model):
    def word_by_word(piece):
        if piece.strip() == "0":
            app.wait(1)
        time.sleep(0.15)

    model.play(Answer(" ".join(map(str, range(10))), after_piece=word_by_word))
    telegram.say("hi")
    assert len(telegram.called("sendMessageDraft")) <= 1


def test_in_a_group_a_bare_stop_counts_only_from_someone_who_is_waiting(telegram, model):
    telegram.post("@team_bot go", group=-5), telegram.post("/stop", 2, group=-5)
    assert sorted(telegram.say("/stop", group=-5)) == ["Stopped. No tool had run.", "Stopping."]
    assert (telegram.say("/stop", group=-5), model.seen) == ([], [])


@pytest.mark.parametrize("way", ["/stop", "button", "slack", "slack button"])
def test_a_stop_ends_the_turn_on_either_channel(app, model, tools, request, way):
    service = request.getfixturevalue("slack" if "slack" in way else "telegram")
    app.install({"main": model.choice() | {"mcp_servers": [{"url": tools.url}]}}, [service.pipe()])
    pressed = {"type": "agent_session_stopped", "user": "U1", "channel": "C1", "thread_ts": "1.1", "event_ts": "9.1"}
    draft = {"chat": {"id": 1, "type": "private"}, "draft_id": 5}
    stop = {
        "/stop": lambda: service.post("/stop"),
        "button": lambda: service.deliver({"update_id": 1, "stopped_message_generation": draft}),
        "slack": lambda: service.post("stop", channel="C1", thread_ts="1.1"),
        "slack button": lambda: service.deliver({"type": "event_callback", "event": pressed}),
    }[way]
    model.script = lambda _: stop() and use("pay", amount=1)
    texts = service.say("<@UBOT> go", **({"channel": "C1", "ts": "1.1"} if "slack" in way else {}))
    assert (sorted(texts), tools.calls) == (["Stopped. No tool had run.", "Stopping."], [])
