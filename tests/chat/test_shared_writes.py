"""A turn's entries share writes. When one fails, a call is still on record as started only if it then runs."""

import base64
import threading
import time
from contextlib import contextmanager
from random import Random

import pytest
from botocore.exceptions import BotoCoreError

from sojourn.sessions.stored import entry_from
from sojourn.storage.table import unpack
from tests.support.model_server import Answer, delegate, use

PATIENCE = 20


@contextmanager
def before_each_slot(app, listener):
    def hear(params, **_):
        if params["Item"]["sk"]["S"].startswith("entry#"):
            last = entry_from(unpack(params["Item"]["body"]["B"])[0])
            listener([*last.preceded_by, last])

    with app.on_aws("provide-client-params.dynamodb.PutItem", hear, "AgentWorker"):
        yield


def starts_a_call(slot):
    return any(entry.kind == "tool_started" for entry in slot)


@pytest.fixture
def other_may_answer(app, model, tools):
    """Two specialists work at once. One pays, and the other answers once this is set."""
    payer = model.choice() | {"mcp_servers": [{"url": tools.url}]}
    app.install({"main": model.choice(), "payer": payer, "other": model.choice()})
    is_asked, may_answer = threading.Event(), threading.Event()

    def script(seen):
        if seen.agent == "main":
            return Answer(calls=delegate("payer").calls + delegate("other").calls) if seen.last == "go" else "done"
        if seen.agent == "other":
            is_asked.set(), may_answer.wait(PATIENCE)
            return "fine"
        is_asked.wait(PATIENCE)
        return use("pay", amount=5) if seen.last == "the task" else seen.last

    model.script = script
    return may_answer


@pytest.mark.parametrize(
    ("then", "text", "calls"), [([], "done", [("pay", 5)]), (["/stop"], "Stopped. No tool had run.", [])]
)
def test_a_start_whose_write_failed_is_not_stored_by_a_neighbour(app, tools, other_may_answer, then, text, calls):
    def fail(slot):
        if starts_a_call(slot) and not other_may_answer.is_set():
            other_may_answer.set()
            raise BotoCoreError

    message_id = app.post("go")
    with before_each_slot(app, fail):
        app.work()
    assert app.reply(message_id)["status"] == "queued"
    list(map(app.post, then)), app.wait(3), app.work()
    assert (app.reply(message_id)["text"], tools.calls) == (text, calls)


def test_a_call_whose_start_is_stored_runs_although_a_neighbours_write_fails(app, tools, other_may_answer):
    def fail(slot):
        if starts_a_call(slot):
            other_may_answer.set(), time.sleep(0.3)
        elif not failed and any(entry.detail.get("text") == "fine" for entry in slot):
            failed.append(slot)
            raise BotoCoreError

    failed, message_id = [], app.post("go")
    with before_each_slot(app, fail):
        app.work()
    app.wait(3), app.work()
    assert (len(failed), app.reply(message_id)["text"], tools.calls) == (1, "done", [("pay", 5)])


@pytest.fixture
def parallel(app, model, tools):
    app.install(
        {"main": model.choice(context_tokens=900_000) | {"mcp_servers": [{"url": tools.url, "parallel": True}]}}
    )


@pytest.mark.usefixtures("parallel")
def test_results_that_wait_for_a_write_that_fails_are_stored_all_the_same(app, model, tools):
    def fail(slot):
        if not failed and slot[-1].kind == "tool_call":
            failed.append(time.sleep(0.3))
            raise BotoCoreError

    model.play(Answer(calls=[("pay", {"amount": n}) for n in range(5)]), "done")
    failed, _ = [], app.post("go")
    with before_each_slot(app, fail):
        app.work()
    app.wait(3), app.work()
    results = [text for role, text in model.seen[-1].said if role == "tool"]
    assert (len(tools.calls), sum(text.startswith("paid") for text in results)) == (5, 4)


@pytest.mark.usefixtures("parallel")
def test_an_answer_is_kept_although_the_look_for_a_stop_fails(app, model, tools):
    def fail(params, **_):
        if model.seen and params["Key"]["sk"]["S"].startswith("stop#"):
            raise BotoCoreError

    model.play(use("pay", amount=5), "done")
    message_id = app.post("go")
    with app.on_aws("provide-client-params.dynamodb.GetItem", fail, "AgentWorker"):
        app.work()
    assert tools.calls == []
    app.wait(3), app.work()
    assert (app.reply(message_id)["text"], tools.calls, len(model.seen)) == ("done", [("pay", 5)], 2)


@pytest.mark.usefixtures("parallel")
def test_starts_that_do_not_fit_one_slot_are_written_singly(app, model, tools):
    things = [base64.b64encode(Random(n).randbytes(70_000)).decode() for n in range(4)]
    model.play(Answer(calls=[("look", {"thing": thing}) for thing in things]), "done")
    slots = []
    with before_each_slot(app, slots.append):
        assert app.say("go")["text"] == "done"
    assert sorted(thing for _, thing in tools.calls) == sorted(things)
    assert [len(slot) for slot in slots if starts_a_call(slot)] == [1] * 4
