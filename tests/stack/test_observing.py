"""What an operator sees of a running deployment: logs, metrics, and the alarms on them."""

import json
import os

import pytest

from sojourn import logs
from tests.support.app import HOUR, TEMPLATE, TOKEN

PRIVATE = "a-private-text"


@pytest.fixture
def logged(caplog):
    """Each line so far, as Lambda would get it."""
    return lambda: [logs.logger().registered_formatter.format(record) for record in caplog.records]


def fail(**_):
    raise RuntimeError(PRIVATE)


def test_a_failure_is_logged_under_its_request_message_or_session_and_with_nothing_private(app, logged):
    sandbox, message_id = app.sandbox(), app.post(PRIVATE, sender=PRIVATE)
    event = json.loads((TEMPLATE.root / "events" / "sandbox_api.json").read_text())
    event["rawPath"] = f"/mcp/{sandbox.id}/{sandbox.made['tools_token']}"
    event["body"] = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": PRIVATE}})
    with app.on_aws("before-call", fail):
        app.stack.invoke("SandboxApi", event)
    with app.on_aws("before-call.dynamodb", fail, "AgentWorker"):
        app.work()
    app.go_to(2 * HOUR)
    with app.on_aws("before-call", fail, "TraceRetention"):
        app.sweep()

    lines = list(map(json.loads, logged()))
    assert {line["correlation_id"] for line in lines} == {event["requestContext"]["requestId"], message_id, sandbox.id}
    assert {line["level"] for line in lines} == {"ERROR"}
    assert [secret for secret in (PRIVATE, TOKEN, sandbox.made["tools_token"]) if secret in str(lines)] == []


def test_every_alarm_on_a_metric_of_ours_has_something_that_records_it(app, model, capsys):
    os.environ["METRICS_NAMESPACE"] = "Sojourn/test"
    app.install({"main": model.choice()})
    app.configure(daily_units=40)
    app.sandbox(), app.say("hello")
    app.go_to(3 * HOUR)
    app.sweep()

    recorded = {}
    for line in map(json.loads, capsys.readouterr().out.splitlines()):
        [directive] = line["_aws"]["CloudWatchMetrics"]
        recorded |= {metric["Name"]: max(line[metric["Name"]]) for metric in directive["Metrics"]}
    assert recorded.keys() == {"Sandboxes", "ModelTokens", "DailyUnitsPercent", "OverdueSeconds"}

    namespace = TEMPLATE.document["Globals"]["Function"]["Environment"]["Variables"]["METRICS_NAMESPACE"]
    ours = [alarm for alarm in TEMPLATE.resources("AWS::CloudWatch::Alarm").values() if alarm["Namespace"] == namespace]
    [filtered] = TEMPLATE.resources("AWS::Logs::MetricFilter")["LoggedErrors"]["MetricTransformations"]
    quiet = [alarm["MetricName"] for alarm in ours if recorded.get(alarm["MetricName"], 0) < alarm["Threshold"]]
    assert (quiet, filtered["MetricNamespace"]) == ([filtered["MetricName"]], namespace)


def test_a_local_server_prints_no_metrics(app, capsys):
    app.sandbox(), app.sweep()
    assert capsys.readouterr().out == ""
