import os

import pytest

from tests.support.app import MINUTE, refusal
from tests.support.channels import BOT_TOKEN, answer

CHALLENGE = {"type": "url_verification", "challenge": "c"}


def test_only_a_fresh_request_signed_with_the_secret_is_taken(app, slack):
    assert slack.deliver(CHALLENGE, age=300).json == {"challenge": "c"}
    for response in (slack.deliver(CHALLENGE, "wrong"), slack.deliver(CHALLENGE, age=301), app.chat("POST", "/events")):
        assert refusal(response) == (401, "unauthorized")
    assert refusal(app.chat("GET", "/sessions?sender_ref=U1", token=BOT_TOKEN)) == (401, "unauthorized")
    os.environ["SECRET"] = ""
    assert refusal(slack.deliver(CHALLENGE, "")) == (401, "unauthorized")


def test_an_event_is_acknowledged_before_any_model_runs_and_answered_in_its_thread(app, slack, model):
    assert (slack.post("hi").status_code, model.seen) == (200, [])
    slack.say("<@UBOT> in the channel", channel="C1", ts="5.1")
    slack.say("<@UBOT>: @writer in a thread", channel="C1", thread_ts="2.1")
    assert [(post["channel"], post.get("thread_ts"), post["text"]) for post in slack.posts] == [
        ("D1", None, "main heard: hi"),
        ("C1", "5.1", "main heard: in the channel"),
        ("C1", "2.1", "writer heard: @writer in a thread"),
    ]


@pytest.mark.parametrize("kinds", [("message", "app_mention"), ("app_mention", "message")])
def test_one_message_gets_one_reply_however_often_and_as_whatever_it_comes(app, slack, kinds):
    for kind in kinds * 2:
        slack.say("<@UBOT> hi", channel="C1", ts="5.1", type=kind)
        app.wait(3 * MINUTE)
    assert slack.texts == ["main heard: hi"]


def test_an_ignored_event_does_not_shadow_its_twin(slack):
    assert slack.say("hi", channel="C1", ts="5.1") == []
    assert slack.say("hi <@UBOT>", channel="C1", ts="5.1", type="app_mention") == ["main heard: hi"]


def test_bots_edits_and_talk_among_people_get_no_reply_and_leave_no_record(app, slack):
    for members in [
        {"sender": "UBOT"},
        {"bot_id": "B9"},
        {"subtype": "message_changed"},
        {"type": "user_change", "user": {"id": "U1"}},
        {"channel": "C1"},
        {"channel": "C1", "thread_ts": "2.1", "parent_user_id": "U2"},
    ]:
        assert slack.say("hello @writer", **members) == []
    assert app.items() == []


def test_whoever_the_bot_answered_in_a_thread_may_go_on_there_without_a_mention(slack, model):
    slack.say("<@UBOT> one", channel="C1", ts="5.1")
    assert slack.say("me too", "U2", channel="C1", thread_ts="5.1") == []
    assert slack.say("<@U2> look at this", channel="C1", thread_ts="5.1") == []
    assert slack.say("two", channel="C1", thread_ts="5.1")[0].endswith("\n\ntwo")
    assert len(model.seen[-1].said) == 3
    assert slack.say("mine", "U2", channel="C1", thread_ts="9.1", parent_user_id="UBOT") == ["main heard: mine"]
    assert model.seen[-1].said == [("user", "mine")]


def test_slacks_escapes_and_links_reach_the_agent_as_typed(slack, model):
    slack.say("a &lt; b &amp;amp; <mailto:a@writer.example|a@writer.example> <https://e.example/?a=1&amp;b|this>")
    assert model.seen[0].agent == "main"
    assert model.seen[0].last == "a < b &amp; a@writer.example this (https://e.example/?a=1&b)"


def test_markdown_becomes_slacks_own_and_nobody_is_pinged(slack, model):
    model.play(
        "# A **b**\n\n*i* ~~s~~ `a<b` [l](https://e.example/?a&b) [p](!here) <!channel> <@U2> <b>\n\n- x\n  1. y\n\n"
        "```py\nif a > b:\n```"
    )
    assert slack.say("hi") == [
        "*A b*\n\n_i_ ~s~ `a&lt;b` <https://e.example/?a&amp;b|l> p (!here) &lt;!channel&gt; &lt;@U2&gt; &lt;b&gt;\n\n"
        "• x\n    1. y\n\n```\nif a &gt; b:\n```"
    ]


def test_a_long_reply_is_split_between_lines_and_each_part_closes_its_code_block(slack, model):
    lines = [f"if a < {n}: print('🎉')" for n in range(400)]
    model.play("Here:\n\n```\n" + "\n".join(lines) + "\n```\n\nDone.")
    parts = slack.say("hi")
    assert [part.count("```") for part in parts] == [2, 2, 2]
    assert [line for part in parts for line in part.replace("&lt;", "<").split("\n") if "if" in line] == lines


@pytest.mark.parametrize("forward", [{"text": "see", "files": [{"id": "F1"}]}, {"text": ""}])
def test_what_cannot_be_read_of_a_forwarded_message_is_mentioned(slack, forward):
    assert "not read" in slack.say("sum up", attachments=[{"is_share": True} | forward])[0]


def test_a_links_preview_is_no_attachment(slack):
    previews = [{"from_url": "https://e.example", "text": "a page"}]
    assert slack.say("hi", attachments=previews) == ["main heard: hi"]


@pytest.mark.parametrize(
    ("error", "is_retried"),
    [
        ("restricted_action", False),
        ("restricted_action_thread_locked", False),
        ("restricted_action_read_only_channel", False),
        ("restricted_action_non_threadable_channel", False),
        ("messages_tab_disabled", False),
        ("internal_error", True),
        ("invalid_auth", True),
    ],
)
def test_only_a_refusal_that_can_pass_is_retried(app, slack, error, is_retried):
    slack.refusals = [answer({"ok": False, "error": error})]
    slack.say("hi")
    app.wait(MINUTE)
    app.work()
    assert slack.texts == ["main heard: hi"] * is_retried


def test_commands_start_with_a_sign_that_slack_lets_through(slack):
    assert "`!new`" in slack.say("<@UBOT>", channel="C1")[0]
    assert "new session" in slack.say("!new")[0]
