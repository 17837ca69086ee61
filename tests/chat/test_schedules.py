from datetime import datetime

import pytest

from sojourn.chat.builtin_tools import times
from sojourn.chat.builtin_tools.schedules import MAX_SCHEDULES
from sojourn.clock import rfc3339
from sojourn.errors import ToolError
from tests.support.app import DAY, HOUR, MINUTE, TOKEN, refusal
from tests.support.model_server import Answer, failure, use

BERLIN = "Europe/Berlin"


def instant(text):
    return round(datetime.fromisoformat(text).timestamp() * 1000)


@pytest.fixture
def install(app, model):
    def install(pipe=None, **agent):
        agents = {"main": model.choice() | {"builtin_tools": "schedules"} | agent}
        app.install(agents, [{"timezone": BERLIN} | (pipe or {})])

    install()
    return install


@pytest.fixture
def call(app, model, install):
    def call(tool, where=None, **arguments):
        model.play(use(tool, **arguments), "done")
        app.say("go", **where or {})
        return model.seen[-1].last

    return call


def pass_time(app, seconds):
    app.wait(seconds), app.sweep(), app.work()


def fired(app, query=""):
    return [one for one in app.chat("GET", f"/messages?sender_ref=ann{query}").json["messages"] if one["scheduled"]]


def schedule_items(app):
    return [item for item in app.items() if "schedule#" in item["pk"]["S"] + item["sk"]["S"]]


def test_a_reminder_comes_once_at_its_time_in_the_pipes_zone_in_the_chat_that_it_came_from(app, model, call):
    assert "2031-03-01 15:00" in call("set_reminder", {"chat_ref": "g"}, prompt="yes", fire_at="2031-03-01 15:00")
    pass_time(app, 2 * HOUR - 1)
    assert fired(app, "&chat_ref=g") == []
    pass_time(app, 1), pass_time(app, HOUR)
    [message] = fired(app, "&chat_ref=g")
    assert (message["at"], message["status"], message["sender_text"]) == ("2031-03-01T14:00:00.000Z", "answered", "yes")
    assert ("scheduled earlier" in model.seen[-1].last, fired(app), schedule_items(app)) == (True, [], [])


def test_a_scheduled_turn_cannot_schedule_more_even_after_an_approval(app, model, tools, install, call):
    install(mcp_servers=[{"url": tools.url, "ask": "pay"}])
    call("set_reminder", prompt="again", fire_at="PT1M")
    again = use("set_reminder", prompt="again", fire_at="PT1M")
    model.play(again, use("pay", amount=1), again)
    pass_time(app, MINUTE), fired(app)
    assert "There is no tool 'set_reminder'" in app.say("yes")["text"]
    assert (schedule_items(app), tools.calls) == ([], [("pay", 1)])


def test_a_yes_does_not_approve_a_reminders_question_that_nobody_has_fetched(app, model, tools, install, call):
    install(mcp_servers=[{"url": tools.url, "ask": "pay"}])
    call("set_reminder", prompt="pay the rent", fire_at="PT1M")
    model.play(use("pay", amount=1))
    pass_time(app, MINUTE), app.say("yes")
    assert tools.calls == []
    fired(app), app.say("yes")
    assert tools.calls == [("pay", 1)]


def test_a_reminder_whose_turn_fails_still_says_what_was_due(app, model, call):
    call("set_reminder", prompt="Take the\npills", fire_at="PT1M")
    model.play(failure(401))
    pass_time(app, MINUTE)
    assert [(one["status"], one["notice"]) for one in fired(app)] == [("failed", "This was due now: `Take the pills`.")]


def test_a_reminder_that_its_worker_failed_to_remove_goes_with_the_retention(app, call, monkeypatch):
    call("set_reminder", prompt="tea", fire_at="PT1M")
    monkeypatch.setattr("sojourn.chat.builtin_tools.schedule_store.ScheduleStore.remove", lambda *_: None)
    pass_time(app, MINUTE), pass_time(app, DAY)
    assert schedule_items(app) == []


def test_a_schedule_fires_once_after_downtime_and_then_keeps_its_times(app, model, call):
    call("set_schedule", prompt="news", cron="0 9 * * *")
    pass_time(app, 5 * DAY)
    assert len(fired(app)) == 1
    assert "2031-03-07 09:00 (Europe/Berlin) and then by `0 9 * * *`" in app.say("/schedules")["text"]
    pass_time(app, 20 * HOUR)
    assert [one["at"] for one in fired(app)][-1:] == ["2031-03-07T08:00:00.000Z"]
    assert sum("news" in seen.last for seen in model.seen[2:]) == 2


@pytest.mark.parametrize("failing", range(1, 7))
def test_it_fires_once_whichever_request_of_the_firing_fails(app, call, failing):
    def fail(**_):
        requests.append(None)
        if len(requests) == failing:
            raise RuntimeError

    requests = []
    call("set_schedule", prompt="news", cron="*/15 * * * *")
    with app.on_aws("after-call", fail, "TraceRetention"):
        pass_time(app, 15 * MINUTE)
    assert len(fired(app)) == 1
    pass_time(app, 15 * MINUTE)
    assert len(fired(app)) == 2


@pytest.mark.parametrize("command", ["/schedules cancel {id}", "!schedules cancel all", "/forget"])
@pytest.mark.parametrize("is_queued", [False, True])
def test_what_is_cancelled_or_forgotten_does_not_run_even_if_it_was_queued(app, model, call, command, is_queued):
    schedule_id = call("set_schedule", prompt="news", cron="@hourly").split()[1].rstrip(":")
    app.post(command.format(id=schedule_id))
    if is_queued:
        app.wait(HOUR), app.sweep()
    app.work(), pass_time(app, HOUR)
    assert (len(model.seen), fired(app), schedule_items(app)) == (2, [], [])


def test_it_runs_under_the_allow_list_and_the_budget(app, model, install, call):
    call("set_schedule", prompt="news", cron="@hourly")
    install({"daily_tokens": {"sender": 1}})
    pass_time(app, HOUR)
    assert [one["error"]["code"] for one in fired(app)] == ["budget_limit"]
    install({"allow": ["bob"]})
    pass_time(app, HOUR)
    assert (len(fired(app)), len(model.seen), schedule_items(app)) == (1, 2, [])


def test_a_group_sees_none_that_were_set_in_private(app, call):
    schedule_id = call("set_reminder", prompt="the pills", fire_at="P1D").split()[1].rstrip(":")
    group = {"chat_ref": "g"}
    assert "pills" not in call("list_schedules", group) + app.say("/schedules", **group)["text"]
    assert call("cancel_schedule", group, id=schedule_id).startswith("Error")
    assert ("pills" in call("list_schedules"), call("cancel_schedule", id=schedule_id)) == (True, "Cancelled.")


def test_their_number_is_capped(app, model, call):
    model.play(Answer(calls=[("set_reminder", {"prompt": "x", "fire_at": "P1D"})] * MAX_SCHEDULES))
    app.say("go")
    assert "which is the limit" in call("set_schedule", prompt="x", cron="@daily")


@pytest.mark.parametrize("channel", ["slack", "telegram"])
def test_a_reminder_arrives_on_its_channel(app, model, install, request, channel):
    service = request.getfixturevalue(channel)
    install(service.pipe())
    model.play(use("set_reminder", prompt="tea", fire_at="PT5M"), "Will do.", "Your tea!")
    service.say("remind me")
    pass_time(app, 5 * MINUTE)
    assert service.texts == ["Will do.", "Your tea!"]


def test_a_pushed_reminder_does_not_pass_for_a_second_reply(app, model, install, receiver):
    install(receiver.pipe())
    model.play(use("set_reminder", prompt="tea", fire_at="PT5M"))
    receiver.say("remind me", message_guid="g")
    pass_time(app, 5 * MINUTE)
    assert [(post["message_guid"], post.get("scheduled")) for post in receiver.posts] == [("g", None), (None, True)]


@pytest.mark.parametrize(("channel", "chat", "member"), [("slack", "C1", "channel"), ("telegram", "-5", "chat_id")])
def test_a_pipes_token_can_start_a_turn_in_a_chat(app, install, request, channel, chat, member):
    service = request.getfixturevalue(channel)
    install(service.pipe())
    assert app.say("the build failed", chat_ref=chat)["text"] == "main heard: the build failed"
    app.say("only for the caller")
    assert ([str(post[member]) for post in service.posts], service.texts) == ([chat], ["main heard: the build failed"])
    body = {"sender_ref": "ann", "text": "hi", "metadata": {"chat_ref": "no chat"}}
    assert refusal(app.chat("POST", "/messages", body, token=TOKEN)) == (400, "invalid_request")


def test_the_example_remembers_and_reminds_with_the_stand_in(app):
    app.say("Please remember that my dog is Rex"), app.say("Remind me in 2 hours to feed him")
    pass_time(app, 2 * HOUR)
    assert "It is time: feed him" in fired(app)[0]["text"]
    assert "Your dog is Rex." in app.say("What is my dog?")["text"]


@pytest.mark.parametrize(
    ("cron", "start", "expected"),
    [
        ("0 9 * * *", "2031-03-28T12:00Z", ["03-29T08:00", "03-30T07:00", "03-31T07:00"]),
        ("30 2 * * *", "2031-03-28T12:00Z", ["03-29T01:30", "03-30T01:00", "03-31T00:30"]),
        ("30 2 * * *", "2031-10-24T12:00Z", ["10-25T00:30", "10-26T00:30", "10-27T01:30"]),
        ("30 2 * * *", "2031-10-26T01:10Z", ["10-27T01:30"]),
        ("0 * * * *", "2031-10-25T23:30Z", ["10-26T00:00", "10-26T01:00", "10-26T02:00"]),
    ],
)
def test_a_schedule_is_right_across_a_change_of_clocks(cron, start, expected):
    at = instant(start)
    assert [rfc3339(at := times.next_time(cron, BERLIN, at))[5:16] for _ in expected] == expected


@pytest.mark.parametrize("fire_at", ["2031-04-01T09:00", "2031-04-01 09:00:00", "2031-04-01t07:00z", "P30DT19H"])
def test_a_reminder_is_right_across_a_change_of_clocks(fire_at):
    assert times.reminder_time(fire_at, BERLIN, instant("2031-03-01T12:00Z")) == instant("2031-04-01T07:00Z")


@pytest.mark.parametrize(
    "fire_at", ["tomorrow", "2031-03-02", "2031-03-01T12:59", "2033-01-01T00:00", "P", "P9999999999D"]
)
def test_a_bad_time_is_refused_with_the_present_one(fire_at):
    with pytest.raises(ToolError, match="It is now Saturday, 2031-03-01 13:00"):
        times.reminder_time(fire_at, BERLIN, instant("2031-03-01T12:00Z"))


@pytest.mark.parametrize("cron", ["* * * * *", "0,5 9 * * *", "0 0,1 0 * * *", "0 0 30 2 *", "61 * * * *", "daily"])
def test_a_bad_or_too_frequent_schedule_is_refused(cron):
    with pytest.raises(ToolError):
        times.checked_cron(cron, BERLIN, instant("2031-03-01T12:00Z"))
