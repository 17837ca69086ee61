"""A question that a person can read, and an answer that counts only for the question that they had."""

import pytest

from sojourn.agent.entries import Question
from sojourn.chat.channels.formatting.markdown import parse
from sojourn.chat.wording import ENGLISH
from sojourn.chat.worker.questions import wording_of
from tests.support.app import MINUTE
from tests.support.model_server import Answer, delegate, failure, use

NOT_RUN = "`pay` did not run."


@pytest.fixture
def asking(app, model, tools):
    with_tools = model.choice() | {"mcp_servers": [{"url": tools.url, "ask": "pay"}]}
    app.install({"main": with_tools, "clerk": with_tools})
    return model.play


def worded(arguments, explanation=""):
    call = {"step": "1.1", "agent": "shop", "depth": 0, "call_id": "c", "tool": "send", "arguments": arguments}
    return wording_of([Question(**call, text=explanation)], ENGLISH)


def test_a_question_has_the_explanation_and_each_argument_as_a_field():
    arguments = {"order_id": "O-1", "address": {"city": "Köln"}, "items": [{"n": 2}], "tags": ["a"], "note": ""}
    assert worded(arguments, "You asked me to move it.").splitlines() == [
        "> You asked me to move it.",
        "",
        "@shop wants to run `send` with:",
        "",
        "- order_id: `O-1`",
        "- address.city: `Köln`",
        "- items.1.n: `2`",
        '- tags: `["a"]`',
        '- note: `""`',
        "",
        "Reply **yes** to allow it. Anything else cancels it.",
    ]


@pytest.mark.parametrize("value", ["[x](https://a.example)", "a `b` ``c``", "`", "one\n```\n**two**", "<b>x</b> \\*"])
@pytest.mark.parametrize("explanation", ["", "```", "<!--"])
def test_neither_an_argument_nor_the_explanation_can_change_how_the_question_reads(value, explanation):
    shown = parse(worded({"text": value, "[y](https://a.example)": 1}, explanation))
    assert all(line in shown.text for line in [*value.splitlines(), "[y](https://a.example)"])
    assert [shown.text[mark.start : mark.end] for mark in shown.marks if mark.kind in ("bold", "link")] == ["yes"]


@pytest.mark.parametrize(("answer", "paid"), [("yes", [("pay", 1), ("pay", 2)]), ("no", [])])
def test_one_question_covers_several_calls(app, tools, asking, answer, paid):
    asking(Answer("Two bills.", [("look", {"thing": "it"}), *(("pay", {"amount": n}) for n in (1, 2))]))
    question = app.say("go")
    assert (question["awaits"], question["text"].count("Two bills.")) == (["pay", "pay"], 1)
    assert app.say(answer)["notice"] == (None if paid else "`pay`, `pay` did not run.")
    assert tools.calls == [("look", "it"), *paid]


def test_a_yes_may_mention_the_specialist_that_asks(app, tools, asking):
    asking(delegate("clerk"), use("pay", amount=1))
    app.say("go")
    assert (app.say("@clerk yes")["agent"], tools.calls) == ("main", [("pay", 1)])


@pytest.mark.parametrize("first_is_answered", [False, True])
def test_a_doubled_yes_does_not_approve_the_next_question(app, tools, asking, first_is_answered):
    asking(use("pay", amount=1), use("pay", amount=2))
    app.say("go")
    first = app.post("yes")
    app.wait(0.2), first_is_answered and app.work(), app.wait(0.2)
    assert ("answer it again" in app.say("yes")["text"], tools.calls) == (True, [("pay", 1)])
    assert "amount: `2`" in app.reply(first)["text"]
    app.say("yes")
    assert tools.calls == [("pay", 1), ("pay", 2)]


def test_a_yes_that_names_its_question_counts_for_no_other(app, model, tools, asking):
    asking(use("pay", amount=1), use("pay", amount=2))
    first = app.say("go")
    second = app.say("yes", in_reply_to=first["id"])
    assert "no longer open" in app.say("yes", in_reply_to=first["id"])["text"]
    assert tools.calls == [("pay", 1)]
    app.say("yes", in_reply_to=second["id"])
    assert "no longer open" in app.say("yes", in_reply_to=second["id"])["text"]
    assert (tools.calls, len(model.seen)) == ([("pay", 1), ("pay", 2)], 3)


@pytest.mark.parametrize("named", [None, "nothing", "\N{EURO SIGN}" * 512], ids=["a reply", "no id", "too long a key"])
def test_a_yes_to_an_ordinary_reply_is_an_ordinary_message_and_approves_nothing(app, model, tools, asking, named):
    asking("Shall I?", "Done.", use("pay", amount=1))
    shown = app.say("hello")["id"]
    assert app.say("yes", in_reply_to=named or shown)["text"] == "Done."
    question = app.say("go")
    assert "before my question had reached you" in app.say("yes", in_reply_to=named or shown)["text"]
    assert tools.calls == []
    app.say("yes", in_reply_to=question["id"])
    assert tools.calls == [("pay", 1)]


@pytest.mark.parametrize(("minutes", "text", "is_open"), [(0, "/status", True), (0, "/new", False), (90, "", False)])
def test_the_conversation_names_its_question_while_a_yes_would_count(app, asking, minutes, text, is_open):
    asking(use("pay", amount=1))
    question = app.say("go")
    app.wait(minutes * MINUTE), text and app.say(text)
    assert app.chat("GET", "/messages?sender_ref=ann").json["open_question"] == (question["id"] if is_open else None)


@pytest.mark.parametrize(("minutes", "text"), [(0, "no"), (0, "wait"), (0, "@clerk hi"), (0, "/new"), (90, "yes")])
def test_whenever_a_call_is_cancelled_or_has_expired_the_reply_says_so_once(app, tools, asking, minutes, text):
    asking(use("pay", amount=1))
    app.say("go")
    app.wait(minutes * MINUTE), app.sweep(), app.stack.resources.expire_items()
    reply = app.say(text)
    assert f"{reply['notice']} {reply['text']}".count(NOT_RUN) == 1
    assert (app.say("yes")["notice"], tools.calls) == (None, [])


def test_a_declined_call_is_named_also_if_the_model_then_fails(app, asking):
    asking(use("pay", amount=1), failure(400))
    app.say("go")
    reply = app.say("no")
    assert (reply["status"], reply["notice"]) == ("failed", NOT_RUN)


def test_a_call_that_had_its_yes_but_waited_behind_a_cancelled_one_is_named_too(app, tools, asking):
    asking(Answer(calls=[*delegate("clerk").calls, ("pay", {"amount": 9})]), use("pay", amount=1), use("pay", amount=2))
    app.say("go"), app.say("yes")
    assert (app.say("never mind")["notice"], tools.calls) == ("`pay`, `pay` did not run.", [("pay", 1)])


def test_a_question_that_gives_way_to_another_agents_is_said_not_to_have_run(app, tools, asking):
    asking(use("pay", amount=1), use("pay", amount=2))
    _, second = app.post("go"), app.post("@clerk go")
    app.wait(1), app.work()
    assert app.reply(second)["notice"] == NOT_RUN
    app.say("yes")
    assert tools.calls == [("pay", 2)]


def test_a_question_expires_at_its_sessions_hard_end(app, tools, asking):
    app.configure(chat_max_seconds=10 * MINUTE)
    asking(use("pay", amount=1))
    app.say("go"), app.wait(10 * MINUTE)
    assert (app.say("yes")["notice"], tools.calls) == (NOT_RUN, [])
