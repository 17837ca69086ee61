import os

import pytest

from sojourn import aws
from tests.support.app import MINUTE, NOTES, Sandbox, refusal

KEY, OTHER_KEY = "the-first-key-of-the-team", "the-second-key-of-the-team"
RETRY = {"idempotency-key": "one-attempt-and-its-retry"}


@pytest.fixture
def keyed(app):
    os.environ["TEAM_KEYS"] = f"{KEY}, {OTHER_KEY},\n"
    app.configure(api_keys="env:TEAM_KEYS")
    return lambda key=KEY: Sandbox(app, app.create({"data": NOTES}, token=key))


def counters(app):
    return [item for item in app.items() if item["pk"]["S"].startswith("count#")]


def use_everything(sandbox):
    clone = Sandbox(sandbox.app, sandbox.request("POST", "/clone"))
    for each in (sandbox, clone, Sandbox(sandbox.app, clone.request("POST", "/clone"))):
        assert each.rpc("tools/list")["result"]["tools"]
        assert not each.mcp_call()["isError"]
        assert not each.mcp_call(url=each.reset()["run_mcp_url"])["isError"]
        each.call()
        viewer = each.made["viewer_url"].partition("#")[2]
        assert len(each.request("GET", "/trace", token=viewer).json["entries"]) == 4


def test_a_keyed_sandbox_its_clones_and_their_calls_are_outside_every_anonymous_cap(app, keyed):
    app.configure(sandboxes_per_hour=1, calls_per_minute=1, daily_units=1)
    use_everything(keyed())
    assert counters(app) == []

    while app.create({"data": NOTES}).status_code == 201:
        pass
    use_everything(keyed(OTHER_KEY))
    assert app.request("GET", "/v1/scenarios", token=KEY).status_code == 200
    assert keyed().request("DELETE").status_code == 204


def test_the_caps_on_one_sandbox_still_hold(app, keyed):
    app.configure(max_calls=1)
    (sandbox := keyed()).call()
    assert refusal(sandbox.try_call()) == (409, "call_limit")


def test_a_keyed_call_makes_no_more_requests_than_any_other(app, keyed):
    app.configure(calls_per_minute=0, daily_units=0)

    def requests(sandbox):
        app.cold_start()
        with app.aws_calls() as calls:
            sandbox.call("get_record", collection="notes", id=1), sandbox.call("get_record", collection="notes", id=2)
        return len(calls)

    assert requests(keyed()) == requests(app.sandbox())


def test_naming_a_keyed_sandbox_without_its_token_is_anonymous(app, keyed):
    app.configure(calls_per_minute=2)
    sandbox = keyed()
    codes = [sandbox.request("GET", token="wrong").status_code for _ in range(3)]
    assert codes == [404, 404, 429]
    assert "API key" in app.request("GET", "/v1/sandboxes/sb_unknown_key", token="x").json["remedy"]
    assert sandbox.get()["calls"] == 0


@pytest.mark.parametrize("wrong", ["wrong", KEY[:-1], KEY.upper(), f"{KEY},{OTHER_KEY}", ",", "é"])
def test_a_wrong_key_is_refused_and_not_taken_for_none(app, keyed, wrong):
    assert refusal(app.create(token=wrong)) == (401, "unauthorized")
    assert app.session_items() == []


def test_a_deployment_without_keys_takes_a_key_for_none(app):
    assert not app.create({"data": NOTES}, token=KEY).json["has_api_key"]


def test_a_private_deployment_admits_nobody_else(app, keyed):
    earlier = app.sandbox()
    app.configure(anonymous="off")
    assert refusal(app.create()) == refusal(earlier.request("POST", "/clone")) == (401, "unauthorized")
    assert earlier.get()["has_api_key"] is False
    use_everything(sandbox := keyed())
    assert sandbox.get()["has_api_key"] is True


@pytest.mark.parametrize("settings", [{"api_keys": "env:NOT_SET"}, {}])
def test_a_private_deployment_without_its_secret_admits_nobody(app, settings):
    app.configure(anonymous="off", **settings)
    assert refusal(app.create()) == refusal(app.create(token=KEY)) == (401, "unauthorized")


def test_keys_rotate_without_a_deploy(app, moto_endpoint):
    def set_keys(value):
        ssm = aws.storage_client("ssm", moto_endpoint)
        ssm.put_parameter(Name="/sojourn/api-keys-rotated", Value=value, Type="SecureString", Overwrite=True)
        app.wait(MINUTE + 1)

    set_keys(KEY)
    app.configure(api_keys="ssm:/sojourn/api-keys-rotated", anonymous="off")
    sandbox = Sandbox(app, app.create({"data": NOTES}, token=KEY))
    assert app.create({"data": NOTES}, token=OTHER_KEY).status_code == 401

    set_keys(OTHER_KEY)
    assert [app.create({"data": NOTES}, token=key).status_code for key in (KEY, OTHER_KEY)] == [401, 201]
    sandbox.call()
    assert refusal(sandbox.request("POST", "/clone")) == (401, "unauthorized")


def test_the_clone_of_a_withdrawn_key_is_anonymous(app, keyed):
    sandbox = keyed()
    os.environ["TEAM_KEYS"] = OTHER_KEY
    app.configure(sandboxes_per_hour=1)
    assert sandbox.request("POST", "/clone").json["has_api_key"] is False
    assert refusal(sandbox.request("POST", "/clone")) == (429, "rate_limit")


def test_a_retry_belongs_to_its_key_and_not_to_its_address(app, keyed):
    def token(**options):
        return app.create({"data": NOTES}, headers=RETRY, **options).json["token"]

    assert token(token=KEY) == token(token=KEY, address="192.0.2.2")
    assert len({token(token=KEY), token(token=OTHER_KEY), token()}) == 3


def test_no_key_is_stored(app, keyed):
    assert KEY not in str(app.stack.function("SandboxApi").module.sessions.load(keyed().id).header.detail)
