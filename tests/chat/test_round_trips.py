"""What a turn costs, and that saving a write gives up nothing."""

import base64
import threading
from collections import Counter
from random import Random

import pytest

from sojourn.chat.worker import progress
from sojourn.sessions.stored import entry_from
from sojourn.storage.table import unpack
from tests.support.app import HOUR, MINUTE, pages, refusal
from tests.support.model_server import Answer


@pytest.fixture(autouse=True)
def conversation(app, model):
    app.install({"main": model.choice()})
    app.say("one")


def requests_for(app, text):
    with app.aws_calls("AgentWorker") as calls:
        assert not app.say(text)["new_session"]
    made = Counter(operation for operation, request in calls if not is_for_the_pipe(request))
    assert made.pop("ChangeMessageVisibility") == 1, "the lease, which is asked of the queue"
    return made


def is_for_the_pipe(request):
    return request.get("Key", {}).get("sk") == {"S": "tokens"}


def test_a_warm_turn_is_one_read_one_slot_the_reply_and_the_senders_count(app):
    assert [requests_for(app, text) for text in "ab"] == [{"BatchGetItem": 1, "PutItem": 2, "UpdateItem": 1}] * 2


@pytest.mark.parametrize("instance", ["behind", "new"])
def test_any_other_instance_needs_one_more_read_and_sees_everything(app, model, instance):
    with app.elsewhere():
        for text in "abc":
            app.say(text)
    app.cold_start() if instance == "new" else None
    assert requests_for(app, "last") == {"BatchGetItem": 1, "Query": 1, "PutItem": 2, "UpdateItem": 1}
    assert [text for role, text in model.seen[-1].said if role == "user"] == ["one", "a", "b", "c", "last"]
    assert len(model.seen) == 5


def test_the_pipes_count_is_seldom_written(app):
    with app.aws_calls("AgentWorker") as calls:
        for number in range(20):
            app.say("hi", f"sender {number}")
    assert sum(is_for_the_pipe(request) for _, request in calls) == 4


def test_the_budgets_are_charged_beside_the_write_and_before_the_reply(app):
    together = threading.Barrier(3, timeout=10)
    passed = []

    def meet(model, **_):
        if model.name != "BatchGetItem" and len(passed) < 3:
            passed.append(together.wait())

    with app.on_aws("before-call.dynamodb", meet, "AgentWorker"):
        assert app.say("two")["status"] == "answered"
    assert "30 of" in app.say("/status")["text"]


@pytest.mark.parametrize("pause", [0, 2 * MINUTE, 3 * MINUTE, 29 * MINUTE])
def test_a_session_is_active_for_as_long_as_its_model_takes(app, model, pause):
    def slowly(_):
        app.wait(140)
        during.append(app.states()["main"])
        return "done"

    during, model.script = [], slowly
    app.wait(pause)
    first, second = app.chat_trace(app.say("two"))[-2:]
    assert (during, first["text"], second["text"]) == (["active"], "two", "done")
    assert first["at"] < second["at"]


@pytest.mark.parametrize("retention", [MINUTE, 24 * HOUR])
def test_a_turn_that_dies_in_its_first_step_keeps_its_session(app, model, monkeypatch, retention):
    def die(*_, **__):
        raise SystemExit

    app.configure(retention_seconds=retention)
    app.say("one", "bob")
    message_id = app.post("two", "bob")
    for _ in range(2):
        monkeypatch.setattr(app.stack.function("AgentWorker").module.models, "complete", die)
        with pytest.raises(SystemExit):
            app.work()
        app.wait(16 * MINUTE), app.sweep()
    app.cold_start(), app.work()
    assert (app.reply(message_id)["new_session"], len(model.seen[-1].said)) == (False, 3)


@pytest.mark.parametrize("limit", [1, 2, 3])
def test_a_page_of_the_trace_may_end_inside_a_slot(app, limit):
    path = f"/sessions/{[app.say(text) for text in 'ab'][-1]['session_id']}/trace?limit={limit}"
    entries = pages(lambda after: app.chat("GET", f"{path}&{after}"), "entries")
    assert [(entry["seq"], entry["kind"]) for entry in entries] == list(enumerate(["message", "model_call"] * 3, 1))


def test_a_turn_cannot_bring_back_a_session_that_was_forgotten_meanwhile(app, model):
    def forgetting(_):
        with app.elsewhere():
            app.say("/forget", chat_ref="another")
        return "secret"

    session_id = app.say("two")["session_id"]
    model.script = forgetting
    assert app.say("three")["error"]["code"] == "session_finished"
    assert refusal(app.chat("GET", f"/sessions/{session_id}/trace")) == (404, "not_found")


def test_a_message_and_an_answer_that_are_too_large_for_one_slot_take_two(app, model):
    random = Random(1)
    asked = "".join(chr(random.randrange(0x4E00, 0x9FFF)) for _ in range(40_000))
    model.play(answer := base64.b64encode(random.randbytes(310_000)).decode())
    reply = app.say(asked)
    assert [entry["text"] for entry in app.chat_trace(reply)[-2:]] == [asked, reply["text"]] == [asked, answer]


@pytest.fixture
def looking(app, model, tools):
    """Makes the model ask for so many lookups at once, and then answer."""
    app.install({"main": model.choice() | {"mcp_servers": [{"url": tools.url, "parallel": True}]}})
    app.say("again")
    return lambda number: model.play(Answer(calls=[("look", {"thing": str(n)}) for n in range(number)]), "found")


def test_a_tool_call_adds_two_slots_a_look_for_a_stop_and_one_read_for_stop_and_budget(app, looking, monkeypatch):
    monkeypatch.setattr(progress, "TICK", HOUR * 1000)
    looking(1)
    assert requests_for(app, "look") == {"BatchGetItem": 2, "GetItem": 1, "PutItem": 4, "UpdateItem": 2}


@pytest.mark.parametrize("number", [3, 30])
def test_calls_that_run_at_once_start_in_one_write_with_the_answer_that_asks_for_them(app, looking, tools, number):
    slots = []

    def note(params, **_):
        if params["Item"]["sk"]["S"].startswith("entry#") and not tools.calls:
            last = entry_from(unpack(params["Item"]["body"]["B"])[0])
            slots.append([entry.kind for entry in (*last.preceded_by, last)])

    looking(number)
    with app.on_aws("provide-client-params.dynamodb.PutItem", note, "AgentWorker"):
        assert app.say("look")["text"] == "found"
    assert slots == [["message", "model_call", *["tool_started"] * number]]


@pytest.mark.parametrize("limit", [1, 5, 100])
def test_the_trace_and_a_new_instance_see_every_entry_of_slots_that_many_share(app, model, looking, limit):
    looking(15)
    path = f"/sessions/{app.say('look')['session_id']}/trace?limit={limit}"
    entries = pages(lambda after: app.chat("GET", f"{path}&{after}"), "entries")
    kinds = ["message", "model_call"] * 3 + ["tool_started"] * 15 + ["tool_call"] * 15 + ["model_call"]
    assert [(entry["seq"], entry["kind"]) for entry in entries] == list(enumerate(kinds, 1))
    app.cold_start()
    app.say("and?")
    assert [text for role, text in model.seen[-1].said if role == "tool"] == [f"found {n}" for n in range(15)]
