"""What API Gateway does to a request on its way, and the local gateway therefore does too."""

import base64
import gzip
import json

import httpx2
import pytest
from werkzeug.test import Client

from sojourn_client.transport import Transport
from sojourn_local.gateway import HEAD_BYTES, LAMBDA_PAYLOAD_BYTES, Gateway, Route
from tests.stack.test_events import sample
from tests.support.app import NOTES, Sandbox, refusal

PACKED = gzip.compress(json.dumps({"data": NOTES}).encode())


def event_for(path="/a", **request):
    def echo(event):
        return {"statusCode": 200, "headers": {"content-type": "application/json"}, "body": json.dumps(event)}

    gateway = Gateway([Route("/{proxy+}", echo)])
    return Client(gateway, use_cookies=False).post(path, environ_base={"REMOTE_ADDR": "192.0.2.1"}, **request).json


@pytest.mark.parametrize(
    ("content_type", "is_text"),
    [
        ("application/json", True),
        ("Application/JSON; charset=utf-8", True),
        ("application/xml", True),
        ("text/csv", True),
        ("application/jsonl", False),
        ("application/x-www-form-urlencoded", False),
        (None, False),
    ],
)
def test_the_content_type_alone_decides_whether_a_body_is_text(content_type, is_text):
    event = event_for(data=b"caf\xe9", content_type=content_type)
    assert (event["body"], event["isBase64Encoded"]) == (("caf\ufffd", False) if is_text else ("Y2Fm6Q==", True))


@pytest.mark.parametrize(("sent", "seen"), [("/a%20b%2Fc", "/a b/c"), ("/%2541%23", "/%41#"), ("/a%3Fb", "/a")])
def test_the_path_arrives_decoded_and_the_query_as_it_was_sent(sent, seen):
    event = event_for(f"{sent}?q=a%20b")
    assert (event["rawPath"], event["rawQueryString"]) == (seen, "q=a%20b")


def test_a_name_in_the_path_is_decoded_once(app):
    sandbox = app.sandbox({"Städte & Orte": [{"id": 1}]})
    assert len(sandbox.records("Städte & Orte")) == 1
    assert "%41" in sandbox.request("POST", "/tools/%2541", {}).json["error"]["message"]


@pytest.mark.parametrize(
    "options",
    [
        {"content_type": "application/gzip"},
        {"content_type": "application/octet-stream", "headers": {"content-encoding": "gzip"}},
        {"content_type": "application/x-www-form-urlencoded", "headers": {"content-encoding": "gzip"}},  # curl's.
    ],
)
def test_gzip_gets_through_under_any_type_that_is_not_text(app, options):
    assert len(Sandbox(app, app.create(PACKED, **options)).records()) == 2


def test_gzip_that_is_sent_as_json_is_refused_with_the_way_out(app):
    response = app.create(PACKED, headers={"content-encoding": "gzip"})
    assert refusal(response) == (400, "invalid_request")
    assert "application/gzip" in response.json["remedy"]


def test_gzip_that_is_sent_as_json_works_behind_a_gateway_that_leaves_it_whole(app):
    event = sample("sandbox_api") | {"body": base64.b64encode(PACKED).decode(), "isBase64Encoded": True}
    event["headers"] |= {"content-encoding": "gzip", "content-length": str(len(PACKED))}
    assert app.stack.invoke("SandboxApi", event)["statusCode"] == 201


def test_letters_that_the_gateway_has_replaced_are_never_stored(app):
    body = '{"data": {"notes": [{"id": 1, "text": "%s"}]}}'
    response = app.create((body % "café").encode("latin-1"))
    assert (refusal(response), response.json["remedy"]) == ((400, "invalid_request"), "Send it as UTF-8.")
    assert "caf\ufffd" in str(Sandbox(app, app.create((body % "caf\ufffd").encode())).records())


def test_lambdas_limit_counts_the_escapes_of_the_event():
    size = LAMBDA_PAYLOAD_BYTES // 2
    assert len(event_for(data="a" * size, content_type="application/json")["body"]) == size
    assert event_for(data='"' * size, content_type="application/json")["code"] == "too_large"


def test_the_address_and_the_headers_share_one_limit():
    half = "a" * (HEAD_BYTES // 2)
    assert event_for(headers={"x-note": half})["headers"]["x-note"] == half
    assert event_for(f"/a?{half}", headers={"x-note": half})["code"] == "too_large"


def test_the_cookies_of_other_local_servers_do_not_count_towards_that_limit():
    assert "cookie" not in event_for(headers={"cookie": "other=" + "a" * HEAD_BYTES})["headers"]


def test_the_python_client_packs_a_large_body_in_a_way_that_gets_through(app):
    sent = []

    def through_the_gateway(request):
        sent.append(len(request.content))
        response = app.create(request.content, content_type=request.headers["content-type"], headers=request.headers)
        return httpx2.Response(response.status_code, content=response.data)

    notes = [{"id": number, "text": "long " * 1000} for number in range(60)]
    transport = Transport("http://127.0.0.1:9", 1, httpx2.MockTransport(through_the_gateway))
    assert (
        transport.ask("POST", "/v1/sandboxes", body={"data": {"notes": notes}})["collections"]["notes"]["count"] == 60
    )
    assert sent[0] < 10_000
