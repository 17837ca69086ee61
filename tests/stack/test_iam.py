"""No role lacks a permission: the `app` fixture sees to that in every test. Here, no role has one to spare."""

import pytest

from sojourn import aws
from sojourn.chat.queue import MAX_RECEIVES
from tests.support import iam
from tests.support.app import DAY, HOUR, TEMPLATE, TOKEN
from tests.support.iam import Permission
from tests.support.model_server import failure

_READING = ("DescribeStream", "GetRecords", "GetShardIterator", "ListStreams")
_STREAM = {
    *(Permission(f"dynamodb:{action}", "Table.StreamArn") for action in _READING),
    Permission("sqs:SendMessage", "StreamFailures"),
}
FOR_LAMBDA = {
    "DynamoDB": _STREAM,
    "SQS": {
        Permission(f"sqs:{action}", "Queue") for action in ("ReceiveMessage", "DeleteMessage", "GetQueueAttributes")
    },
}
"""What Lambda itself does with a function's role, for each kind of trigger."""

PROFILE = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/own"


def use_everything(app, model, moto_endpoint):
    aws.storage_client("ssm", moto_endpoint).put_parameter(Name="/sojourn/iam", Value=TOKEN, Type="SecureString")
    aws.storage_client("ssm", moto_endpoint).put_parameter(Name="/sojourn/api-keys", Value=TOKEN, Type="SecureString")
    app.configure(api_keys="ssm:/sojourn/api-keys")
    agents = {
        "main": model.choice("bedrock", model_id="global.some-model"),
        "own": model.choice("bedrock", model_id=PROFILE),
        "keyed": model.choice(api_key="ssm:/sojourn/iam"),
    }
    app.install(agents, [{"token": "ssm:/sojourn/iam"}])

    sandbox = app.sandbox()
    app.create(token=TOKEN, headers={"idempotency-key": "k" * 16})
    app.cold_start()
    sandbox.call("get_record", collection="notes", id=1)
    app.cold_start()
    sandbox.call("search_records", collection="notes")

    for text in ("hello", "@own hello", "@keyed hello", "hello again"):
        app.cold_start()
        assert app.say(text)["status"] == "answered"
    for agent in ("main", "own"):  # Where streaming is refused, the answer is asked for whole.
        model.play(failure(400, "The model does not support streaming."))
        assert app.say(f"@{agent} hello once more")["status"] == "answered"
    app.states(), app.say("/forget"), app.say("hello", sender="bob")
    app.install({"main": {"builtin_tools": "schedules"}})
    app.say("Remind me in 5 minutes")
    app.post("interrupted")
    with app.on_aws("before-call.dynamodb", lambda **_: 1 / 0, "AgentWorker"):
        app.work()
    for _ in range(MAX_RECEIVES + 1):  # It becomes a dead letter.
        app.wait(151), app.stack.queues[0].receive()

    late = app.sandbox()
    for seconds in (HOUR, 2 * DAY):  # The second time, the timer of `late` finds it past its retention.
        app.go_to(seconds)
        app.sweep()
    assert late.request("GET").status_code == 404


def test_every_permission_of_every_role_is_used(app, model, moto_endpoint):
    use_everything(app, model, moto_endpoint)
    for function in TEMPLATE.functions():
        kinds = {trigger.kind for trigger in TEMPLATE.triggers() if trigger.function == function}
        granted, used = iam.permissions_in(iam.role_of(function, TEMPLATE)), app.permissions_used[function]
        unused = {permission for permission in granted if not any(map(permission.covers, used))}
        assert unused == {needed for kind in kinds for needed in FOR_LAMBDA.get(kind, ())}, function


def test_a_call_that_the_role_does_not_allow_fails_its_test(app):
    app.install({"main": {}}, [{"token": "ssm:/not-ours"}])
    with pytest.raises(AssertionError, match="AWS would deny these to ChatApi"), iam.enforced(app.stack):
        app.chat("GET", "/sessions")
    app.permissions_used.clear()
