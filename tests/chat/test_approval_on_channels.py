"""A yes approves only a question that its sender has had, and only where it cannot mean something else."""

import pytest

from tests.support.model_server import use

PAID = [("pay", 500)]


@pytest.fixture
def asking(app, model, tools):
    def install(service):
        main = model.choice() | {"mcp_servers": [{"url": tools.url, "ask": ["pay"]}]}
        app.install({"main": main, "writer": model.choice()}, [service.pipe()])
        model.script = lambda seen: use("pay", amount=500) if seen.last == "pay the bill" else "Shall I go on?"
        return service

    return install


@pytest.mark.parametrize("channel", ["slack", "telegram"])
@pytest.mark.parametrize(("refusal", "calls"), [(None, PAID), ("throttled", []), ("gone", [])])
def test_a_yes_counts_from_the_questions_delivery(app, tools, asking, request, channel, refusal, calls):
    service = asking(request.getfixturevalue(channel))
    service.refusals = [{"throttled": service.throttled(30), "gone": service.gone()}.get(refusal)]
    service.say("pay the bill"), app.wait(5)
    service.say("yes"), app.wait(40), app.work()
    assert tools.calls == calls


def test_a_yes_that_came_too_soon_is_told_so_and_can_be_repeated(app, tools, asking, telegram):
    asking(telegram).refusals = [telegram.throttled(30)]
    telegram.say("pay the bill"), app.wait(5), telegram.say("yes"), app.wait(40), app.work()
    assert ("answer it again" in telegram.texts[-1], tools.calls) == (True, [])
    telegram.say("yes")
    assert tools.calls == PAID


@pytest.mark.parametrize("refusal", ["throttled", "gone"])
def test_a_question_that_can_be_fetched_need_not_wait_for_its_push(app, tools, asking, receiver, refusal):
    asking(receiver).refusals = [{"throttled": receiver.throttled(30), "gone": receiver.gone()}[refusal]]
    assert "wants to run" in app.say("pay the bill")["text"]
    app.wait(5), app.post("yes"), app.wait(40), app.work()
    assert tools.calls == PAID


def test_a_yes_does_not_count_while_the_question_could_not_be_fetched(app, model, tools):
    def fail(params, **_):
        if params["Item"]["sk"]["S"].startswith("message#"):
            raise RuntimeError

    app.install({"main": model.choice() | {"mcp_servers": [{"url": tools.url, "ask": ["pay"]}]}})
    model.play(use("pay", amount=500))
    with app.on_aws("before-parameter-build.dynamodb.PutItem", fail, "AgentWorker"):
        assert app.say("pay the bill")["status"] == "queued"
    app.wait(1)
    yes = app.post("yes")
    app.wait(5), app.work()
    assert (tools.calls, "answer it again" in app.reply(yes)["text"]) == ([], True)


@pytest.mark.parametrize(("thread", "calls"), [("1.1", []), ("2.1", PAID)])
def test_on_slack_a_yes_in_another_thread_answers_something_else(tools, asking, slack, thread, calls):
    asking(slack).say("<@UBOT> @writer draft a mail", channel="C1", ts="1.1")
    slack.say("<@UBOT> pay the bill", channel="C1", ts="2.1")
    assert slack.say("yes", channel="C1", thread_ts=thread)
    assert tools.calls == calls


def test_in_a_direct_message_a_yes_may_open_a_thread_under_the_question(tools, asking, slack):
    asking(slack).say("pay the bill")
    slack.say("yes", thread_ts=slack.last_ts)
    assert tools.calls == PAID


@pytest.mark.parametrize(("quoted", "calls"), [(0, []), (1, PAID)])
def test_on_telegram_so_does_a_yes_that_quotes_another_post(tools, asking, telegram, quoted, calls):
    asking(telegram).say("@writer draft a mail"), telegram.say("pay the bill")
    assert telegram.say("yes", **telegram.quote(telegram.posts[quoted]))
    assert tools.calls == calls


def test_a_yes_to_a_colleague_is_none_to_the_bot(tools, asking, telegram):
    asking(telegram).say("@Team_Bot pay the bill", group=-5)
    assert telegram.say("@Team_Bot yes", group=-5, reply_to_message={"message_id": 7, "from": {"id": 2}})
    assert tools.calls == []


def test_a_question_spells_out_what_cannot_be_seen(app, model, tools):
    app.install({"main": model.choice() | {"mcp_servers": [{"url": tools.url, "ask": ["look"]}]}})
    model.play(use("look", thing="Köln\u202e\u200b\U000e0041"))
    assert r"`Köln\u202e\u200b\udb40\udc41`" in app.say("go")["text"]


def asked_in_a_group(service):
    is_slack = service.posting != "sendMessage"
    service.say("<@UBOT> pay the bill", channel="C1") if is_slack else service.say("@team_bot pay the bill", group=-5)
    return service.posts[-1], "U2" if is_slack else 2


@pytest.mark.parametrize("channel", ["slack", "telegram"])
@pytest.mark.parametrize(("label", "calls"), [("Allow", PAID), ("Cancel", [])])
def test_only_the_sender_can_use_the_buttons_and_only_once(app, model, tools, asking, request, channel, label, calls):
    service = asking(request.getfixturevalue(channel))
    question, colleague = asked_in_a_group(service)
    as_posted = dict(question)
    service.press(question, "Allow", colleague), app.work()
    assert (tools.calls, len(service.posts), len(service.buttons(question))) == ([], 1, 2)
    assert "Only the person who was asked" in str(service.calls[-1])
    service.press(as_posted, label), service.press(as_posted, "Allow"), app.work()
    assert (tools.calls, len(service.posts), service.buttons(question)) == (calls, 2, [])
    assert ("did not run" in service.texts[-1]) == (not calls)
    assert model.seen[0].system == model.seen[-1].system


@pytest.mark.parametrize("channel", ["slack", "telegram"])
def test_an_old_button_approves_no_later_question(app, tools, asking, request, channel):
    service = asking(request.getfixturevalue(channel))
    service.say("pay the bill"), app.wait(5), service.say("pay the bill"), app.wait(5)
    old, new = service.posts
    service.press(old, "Allow"), app.work()
    assert (tools.calls, "no longer open" in service.texts[-1]) == ([], True)
    service.press(new, "Allow"), app.work()
    assert tools.calls == PAID


def test_a_button_works_in_a_direct_message_that_was_addressed_by_the_users_id(app, tools, asking, slack):
    asking(slack), app.say("pay the bill", "U1", chat_ref="U1")
    slack.posts[0]["channel"] = "D1"  # Slack posts it there.
    slack.press(slack.posts[0], "Allow"), app.work()
    assert tools.calls == PAID


def test_a_yes_with_a_file_is_about_the_file(tools, asking, telegram, model):
    asking(telegram).say("pay the bill")
    telegram.say("yes", **telegram.attach("a.txt", "text/plain", b"the other bill"))
    assert (tools.calls, "the other bill" in model.seen[-1].last) == ([], True)


def test_a_question_that_cannot_be_shown_cannot_be_approved(app, tools, asking, telegram):
    asking(telegram).refusals = [telegram.refusal()] * 2
    assert telegram.say("pay the bill") == []
    app.wait(5), telegram.say("yes")
    assert tools.calls == []
