import json

import pytest

from tests.stack.test_events import sample
from tests.support.app import refusal

SITE = "https://site.example"
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def preflight(app, path, origin=SITE):
    asking = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}
    return app.request("OPTIONS", path, headers={"origin": origin, **asking})


@pytest.mark.parametrize("allowed", ["", "https://other.example", f"{SITE}.evil.example"])
def test_another_sites_page_is_allowed_nothing_unless_it_is_named(app, allowed):
    app.configure(cors_origins=allowed)
    assert "access-control-allow-origin" not in preflight(app, "/v1/sandboxes").headers
    assert refusal(app.sandbox().mcp(PING, headers={"origin": SITE})) == (403, "forbidden")


@pytest.mark.parametrize("allowed", ["*", f"https://other.example, {SITE}"])
def test_a_named_site_may_call_both_halves_and_read_their_refusals(app, allowed):
    app.configure(cors_origins=allowed)
    for path in ("/v1/sandboxes", "/v1/pipes/demo/messages"):
        response = preflight(app, path)
        assert (response.status_code, response.headers["access-control-allow-headers"]) == (204, "authorization")
    called = app.sandbox().mcp(PING, headers={"origin": SITE})
    refused = app.chat("GET", "/sessions", token=None, headers={"origin": SITE})
    answers = [(answer.status_code, answer.headers["access-control-allow-origin"]) for answer in (called, refused)]
    assert answers == [(200, SITE), (401, SITE)]


@pytest.mark.parametrize(
    ("public_url", "expected"), [("", "https://own.example/"), ("https://proxy.example/s/", "https://proxy.example/s/")]
)
def test_addresses_start_with_the_domain_that_was_called_and_never_with_a_header(app, public_url, expected):
    app.configure(public_url=public_url)
    event = sample("sandbox_api")
    event["requestContext"]["domainName"] = "own.example"
    event["headers"] |= {"host": "evil.example", "x-forwarded-host": "evil.example"}
    result = app.stack.invoke("SandboxApi", event)
    made = json.loads(result["body"])
    assert all(url.startswith(expected) for url in (made["mcp_url"], made["viewer_url"], result["headers"]["location"]))
    assert "evil" not in result["body"]


def test_once_the_day_is_used_up_answers_are_small_and_the_table_is_left_alone(app):
    sandbox = app.sandbox()
    app.configure(daily_units=2, calls_per_minute=2)
    # The general allowance, and then the two reserves.
    assert [app.request("GET", "/openapi.json").status_code for _ in range(2)] == [200, 200]
    assert not sandbox.mcp_call()["isError"]
    with app.aws_calls() as requests:
        assert [app.request("GET", path).status_code for path in ("/openapi.json", "/health")] == [429, 200]
        assert sandbox.mcp_call()["content"][0]["text"].startswith("budget_limit")
        assert refusal(sandbox.mcp(PING | {"id": "x" * 100_000})) == (429, "budget_limit")
    assert requests == []


def test_a_new_instance_makes_no_sandbox_once_the_day_is_used_up(app):
    app.sandbox()
    for counter in app.items():
        if counter["pk"]["S"].startswith("count#") and int(counter["total"]["N"]) > 1:
            full = counter | {"total": {"N": str(10**9)}}
            app.stack.resources.dynamodb.put_item(TableName=app.stack.resources.table, Item=full)
    app.cold_start()
    assert refusal(app.create(address="192.0.2.2")) == (429, "budget_limit")


@pytest.mark.parametrize(
    ("host", "expected"),
    [("127.0.0.1:3000", "127.0.0.1:3000"), ("localhost:3000", "localhost:3000"), ("other.example", "localhost:3000")],
)
def test_under_sam_local_headers_are_found_in_title_case_and_addresses_have_the_port(app, host, expected):
    """tests/deployment/test_sam_local.py has SAM's own code build such events."""

    def answer(function, event):
        event["requestContext"]["domainName"] = "localhost"
        headers = event["headers"] | {"host": host, "x-forwarded-port": "3000", "x-forwarded-proto": "http"}
        event["headers"] = {name.title(): value for name, value in headers.items()}
        return json.loads(app.stack.invoke(function, event)["body"])

    assert answer("SandboxApi", sample("sandbox_api"))["mcp_url"].startswith(f"http://{expected}/mcp/")
    assert answer("ChatApi", sample("chat_api"))["status"] == "queued"
