import pytest

from tests.support.app import HOUR, INSTANT
from tests.support.model_server import delegate, failure
from tests.support.tool_server import PlainToolServer

CALL = 15
"""What one answer of the scripted model costs: 11 tokens in, 4 of them from its cache, and 7 out."""


def test_a_sender_is_refused_until_the_pipes_midnight_in_every_chat_and_after_forget(app, model):
    app.install({"main": model.choice()}, [{"timezone": "Europe/Berlin", "daily_tokens": {"sender": 2 * CALL}}])
    assert [app.say("hi", chat_ref=chat)["status"] for chat in "ab"] == ["answered"] * 2
    app.say("/forget"), app.go_to(11 * HOUR - INSTANT)
    refused = app.say("hi")
    assert (refused["error"]["code"], len(model.seen)) == ("budget_limit", 2)
    assert refused["text"].endswith("You can go on from 2031-03-02 00:00 (Europe/Berlin).")
    assert app.say("hi", "bob")["status"] == "answered"
    app.go_to(11 * HOUR)
    assert app.say("hi")["status"] == "answered"


def test_a_pipes_budget_counts_all_senders_and_delegations_but_no_other_pipe(app, model):
    app.configure(pipe_daily_tokens=3 * CALL)
    app.install({"main": model.choice(), "a": model.choice()}, [{}, {"id": "free", "daily_tokens": {"pipe": 0}}])
    model.play(delegate("a"))
    app.say("hi")
    assert "This assistant has used its 45 tokens" in app.say("hi", "bob")["text"]
    assert {app.say("hi", pipe="free")["status"] for _ in range(4)} == {"answered"}


@pytest.mark.parametrize("turns_per_instance", [1, 5, 100])
@pytest.mark.parametrize("sender_limit", [0, 10**6])
def test_a_pipes_budget_is_exact_whatever_its_instances_have_paid_in_advance(
    app, model, monkeypatch, turns_per_instance, sender_limit
):
    monkeypatch.setattr("sojourn.chat.budget.counters._ADVANCES_PER_LIMIT", 2)
    app.install({"main": model.choice()}, [{"daily_tokens": {"sender": sender_limit, "pipe": 12 * CALL}}])
    statuses = []
    for number in range(14):
        app.cold_start() if number % turns_per_instance == 0 else None
        statuses.append(app.say("hi", f"sender {number % 3}")["status"])
    assert statuses == ["answered"] * 12 + ["failed"] * 2


def test_the_call_that_crosses_a_limit_is_the_last_within_a_turn_too(app, model):
    app.install({"main": model.choice(), "a": model.choice()}, [{"daily_tokens": {"sender": 2 * CALL}}])
    model.play(delegate("a"))
    assert (app.say("hi")["error"]["code"], len(model.seen)) == ("budget_limit", 2)


@pytest.fixture
def small(app, model):
    """An agent that has room for about three turns, each with a delegation."""
    app.install({"main": model.choice("anthropic", context_tokens=1200), "a": model.choice()})
    answers = {"summarising": "the summary", "a": "done"}
    model.script = lambda seen: answers.get(seen.agent) or ("ok" if seen.last == "done" else delegate("a"))
    return answers


def long(number):
    return f"<{number}> " + "word " * 120


def test_the_oldest_whole_turns_give_way_to_a_summary_and_the_user_is_told_once(app, model, small):
    replies = []
    for number in range(10):
        replies.append(app.say(long(number)))
        app.cold_start() if number == 7 else None
    summaries = [seen.last for seen in model.seen if seen.agent == "summarising"]
    assert len(summaries) > 1
    assert all("the summary" in later for later in summaries[1:])
    [told] = [number for number, reply in enumerate(replies) if reply["notice"]]
    assert model.seen[3 * told - 1].said[0] == ("user", long(0)), "until then, the model gets everything"
    assert "the summary" in model.seen[-1].said[0][1]
    heard = " ".join([*summaries, *(text for _, text in model.seen[-1].said)])
    assert [heard.count(f"<{number}>") for number in range(10)] == [1] * 10
    trace = [entry["kind"] for entry in app.chat_trace(replies[0])]
    assert (trace.count("message"), trace.count("summary")) == (10, len(summaries))


@pytest.mark.parametrize(("status", "failures"), [(401, 1), (400, 0)])
def test_a_summary_that_fails_does_not_block_the_conversation(app, small, status, failures):
    small["summarising"] = failure(status)
    statuses = []
    for number in range(6):
        statuses.append(app.say(long(number))["status"])
        if statuses[-1] == "failed":
            small["summarising"] = "the summary"
    assert (statuses.count("failed"), statuses[-1]) == (failures, "answered")


def test_a_session_recovers_when_the_models_window_is_smaller_than_its_budget(app, model):
    app.install({"main": model.choice()})
    model.script = lambda seen: failure(400) if len(seen.said) > 11 else "ok"
    assert [app.say(long(number))["status"] for number in range(9)][5:] == ["answered", "failed", "failed", "answered"]


def test_a_provider_that_rejects_everything_for_a_while_costs_no_context(app, model):
    app.install({"main": model.choice("anthropic")})
    app.say("my order is O-77"), app.say("thanks")
    usual, model.script = model.script, lambda _: failure(400)
    assert {(reply["status"], reply["notice"]) for reply in map(app.say, "abcdefg")} == {("failed", None)}
    model.script = usual
    app.say("what is my order?")
    assert model.seen[-1].said[0] == ("user", "my order is O-77")


def test_the_budget_is_read_after_the_tools_are_listed(app, model):
    def listing(_cursor):
        with app.elsewhere():
            app.say("@other hi", chat_ref="another")
        return {"tools": []}

    with PlainToolServer() as server:
        server.listing = listing
        agents = {"main": model.choice(), "other": model.choice()}
        agents["slow"] = model.choice() | {"mcp_servers": [{"url": server.url}]}
        app.install(agents, [{"daily_tokens": {"sender": 2 * CALL}}])
        model.play(delegate("slow"))
        assert app.say("go")["error"]["code"] == "budget_limit"
    assert [seen.agent for seen in model.seen] == ["main", "other"]
