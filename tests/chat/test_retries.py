import itertools

import pytest
from botocore.exceptions import BotoCoreError, ReadTimeoutError

from sojourn.chat.queue import MAX_RECEIVES
from tests.support.app import DAY, HOUR, MINUTE
from tests.support.model_server import delegate, use


class Killed(BaseException):
    """Like the end of the process: no handler in the worker gets to react."""


@pytest.fixture(autouse=True)
def agents(app, model):
    app.install({"main": model.choice(), "helper": model.choice()})
    model.script = lambda seen: delegate("helper") if seen.said[-1] == ("user", "go") else f"{seen.agent}: {seen.last}"


def killed_after_write(app, number):
    """Run the worker, killing it once that many writes have landed. False if it finished before."""
    count = itertools.count(1)

    def kill(model, **_):
        if model.name in ("PutItem", "BatchWriteItem") and next(count) == number:
            raise Killed

    try:
        with app.on_aws("after-call", kill, "AgentWorker"):
            app.work()
    except Killed:
        del app.stack.functions["AgentWorker"]
        app.wait(MINUTE - 1)
        return True
    return False


@pytest.mark.parametrize("earlier", [[], ["hello"]], ids=["first turn", "later turn"])
def test_a_worker_killed_after_any_write_resumes_and_repeats_no_recorded_step(app, model, earlier):
    for number in itertools.count(1):
        sender = f"sender {number}"
        for text in earlier:
            app.say(text, sender)
        model.seen.clear()
        message_id = app.post("go", sender)
        if not killed_after_write(app, number):
            break
        app.work()
        reply = app.reply(message_id)
        assert (reply["text"], reply["new_session"]) == ("main: helper: the task", not earlier)
        assert [seen.agent for seen in model.seen] == ["main", "helper", "main"]
        assert len(app.chat_trace(reply)) == 5 + 2 * len(earlier)
    assert number > 5


@pytest.mark.parametrize("killed_in", ["go", "yes"])
def test_a_turn_with_delegation_tools_and_approval_survives_a_kill_after_any_write(app, model, tools, slack, killed_in):
    servers = [{"url": tools.url, "ask": ["pay"]}, {"sandbox": "shop", "tools": ["list_orders"]}]
    app.install({"main": model.choice(), "helper": model.choice() | {"mcp_servers": servers}}, [slack.pipe()])
    steps = [use("list_orders"), use("pay", amount=5), "paid"]
    model.script = lambda seen: (
        steps[len(seen.said) - 1] if seen.agent == "helper" else delegate("helper") if seen.last == "go" else "done"
    )
    payments = []
    for number in itertools.count(1):
        model.seen.clear(), tools.calls.clear(), slack.posts.clear()
        for text in ("go", "yes"):
            slack.post(text, f"U{number}")
            if text == killed_in:
                was_killed = killed_after_write(app, number)
            app.work()
        assert [seen.agent for seen in model.seen] == ["main", "helper", "helper", "helper", "main"]
        assert ["wants to run" in slack.texts[0], *slack.texts[1:]] == [True, "done"]
        assert tools.calls == [("pay", 5)] or (not tools.calls and "outcome is unknown" in model.seen[3].last)
        payments.append(len(tools.calls))
        if not was_killed:
            break
    assert number > 9
    assert payments.count(0) == (killed_in == "yes"), (
        "only a kill right after `tool_started` keeps the call from running"
    )


def test_a_tool_whose_result_was_not_recorded_is_not_called_again(app, model, tools):
    def kill(**_):
        if tools.calls:
            raise Killed

    app.install({"main": model.choice() | {"mcp_servers": [{"url": tools.url}]}})
    model.play(use("pay", amount=5))
    message_id = app.post("go")
    with pytest.raises(Killed), app.on_aws("before-call.dynamodb", kill, "AgentWorker"):
        app.work()
    app.cold_start(), app.wait(MINUTE - 1), app.work()
    assert ("outcome is unknown" in app.reply(message_id)["text"], tools.calls) == (True, [("pay", 5)])


def test_a_recorded_summary_is_not_made_again(app, model):
    app.install({"main": model.choice(context_tokens=500)})
    model.script = lambda _: "fine"
    app.say("word " * 200)
    message_id = app.post("word " * 200)
    assert killed_after_write(app, 1)
    app.work()
    assert [seen.agent for seen in model.seen] == ["main", "summarising", "main"]
    assert (len(model.seen[-1].said), "summary" in app.reply(message_id)["notice"]) == (1, True)


def test_a_passing_fault_is_retried_within_seconds_and_keeps_the_order(app, model):
    def fail(**_):
        raise RuntimeError

    ids = [app.post("one"), app.post("two")]
    with app.on_aws("before-call.dynamodb", fail, "AgentWorker"):
        app.work()
    assert [app.reply(message_id)["status"] for message_id in ids] == ["queued", "queued"]
    app.wait(3)
    app.work()
    assert [seen.last for seen in model.seen] == ["one", "two"]


def test_a_message_that_keeps_killing_the_worker_fails_and_frees_the_conversation(app, model, monkeypatch):
    def kill(*_, **__):
        raise Killed

    stuck, after = app.post("one"), app.post("two")
    for _ in range(3):
        monkeypatch.setattr(app.stack.function("AgentWorker").module.models, "complete", kill)
        with pytest.raises(Killed):
            app.work()
        app.wait(MINUTE - 1)
    app.cold_start()
    app.work()
    assert (app.reply(stuck)["status"], app.reply(stuck)["error"]["code"]) == ("failed", "stuck")
    assert (app.reply(after)["text"], app.reply(after)["new_session"]) == ("main: two", False)


def test_a_turn_that_is_never_finished_holds_its_session_only_for_a_while(app):
    app.post("go")
    assert killed_after_write(app, 3)
    app.go_to(HOUR - 1)
    assert app.states() == {"main": "active"}
    app.go_to(HOUR)
    assert app.states() == {"main": "expired"}


def test_a_message_for_an_agent_that_was_removed_fails_clearly_and_is_swept(app, model):
    message_id = app.post("@helper hi")
    app.install({"main": model.choice()})
    app.work()
    assert app.reply(message_id)["error"]["code"] == "agent_removed"
    app.wait(DAY)
    app.sweep()
    assert app.items() == []


def test_a_message_that_no_worker_gets_to_loses_its_text_with_the_retention(app):
    message_id, [queue] = app.post("a-private-text"), app.stack.queues
    for _ in range(MAX_RECEIVES):
        assert queue.receive()
        app.wait(15 * MINUTE)
    assert queue.receive() == [], "it is a dead letter"
    app.go_to(DAY - MINUTE), app.sweep()
    assert app.reply(message_id)["status"] == "queued"
    app.go_to(DAY), app.sweep()
    assert app.items() == []


def test_all_dead_letters_lose_their_text_and_stay_there_for_the_operator(app):
    """More of one conversation than SQS shows at once, and others behind them."""
    resources = app.stack.resources
    for sender in ["ann"] * 12 + ["bob", "eve"]:
        app.post("a-private-text", sender)
    [queue] = app.stack.queues
    for _ in range(12 * MAX_RECEIVES):
        while queue.receive():
            pass
        app.wait(151)
    assert queue.receive() == []
    app.sweep(), app.wait(1)
    assert len(app.items()) == 14
    waiting = resources.sqs.get_queue_attributes(QueueUrl=resources.refs["DeadLetters"], AttributeNames=["All"])
    assert waiting["Attributes"]["ApproximateNumberOfMessages"] == "14"
    app.go_to(DAY), app.sweep()
    assert app.items() == []


def test_a_message_that_the_queue_did_not_take_loses_its_text_with_the_retention(app):
    def refuse(**_):
        raise BotoCoreError

    with app.on_aws("before-call.sqs", refuse, "ChatApi"):
        assert app.chat("POST", "/messages", {"sender_ref": "ann", "text": "a-private-text"}).status_code >= 500
    assert len(app.items()) == 1
    app.go_to(DAY), app.sweep()
    assert app.items() == []


def counted(app):
    """The only sender's tokens, and the pipe's."""
    totals = {item["sk"]["S"][:7]: int(item["total"]["N"]) for item in app.items() if "total" in item}
    return totals["tokens#"], totals["tokens"]


@pytest.mark.parametrize("lost", ["the count", "the count and the answer"])
@pytest.mark.parametrize("call", [1, 2, 3])
def test_no_model_call_goes_uncounted_when_the_worker_dies_as_it_ends(app, model, call, lost):
    def die(model, **_):
        if len(seen) == 1 + call and (model.name == "UpdateItem" or lost != "the count"):
            raise Killed

    app.say("hello")
    seen, (each, _) = model.seen, counted(app)
    message_id = app.post("go")
    with pytest.raises(Killed), app.on_aws("before-call.dynamodb", die, "AgentWorker"):
        app.work()
    app.cold_start(), app.wait(MINUTE - 1), app.work()
    assert app.reply(message_id)["status"] == "answered"
    sender, pipe = counted(app)
    assert each * len(seen) <= sender <= min(pipe, each * (len(seen) + 3))


def test_a_count_that_may_be_lost_is_sent_again(app):
    def lose(request, **_):
        if next(requests) < 2:
            raise ReadTimeoutError(endpoint_url=request.url)

    app.say("hello")
    requests, (each, _) = itertools.count(), counted(app)
    with app.on_aws("before-send.dynamodb.UpdateItem", lose, "AgentWorker"):
        assert app.say("again")["status"] == "answered"
    sender, pipe = counted(app)
    assert 2 * each == sender <= pipe


def test_a_turn_whose_session_is_forgotten_before_its_retry_repeats_no_call(app, model, tools):
    app.install({"main": model.choice() | {"mcp_servers": [{"url": tools.url}]}})
    model.script = lambda seen: use("pay", amount=5) if seen.last == "go" else "done"

    def kill(**_):
        if tools.calls:
            raise Killed

    message_id = app.post("go")
    with app.on_aws("before-call.dynamodb", kill, "AgentWorker"), pytest.raises(Killed):
        app.work()
    app.cold_start()
    assert app.say("/forget", chat_ref="another")["status"] == "answered"
    app.wait(MINUTE), app.work()
    assert (app.reply(message_id)["status"], tools.calls) == ("stopped", [("pay", 5)])
