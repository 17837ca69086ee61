import base64
import zlib

from tests.support.app import DAY, HOUR, pages, refusal


def transcript(app, query="sender_ref=ann&limit=2"):
    return pages(lambda after: app.chat("GET", f"/messages?{query}&{after}"), "messages")


def stored_text(app):
    bodies = [item["body"]["B"] for item in app.items() if "body" in item]
    return b"".join(zlib.decompress(body if isinstance(body, bytes) else base64.b64decode(body)) for body in bodies)


def test_a_conversation_reads_in_order_with_what_is_still_queued(app):
    for text in ("one", "@writer two", "/agents"):
        app.say(text), app.wait(1)
    app.say("other", "bob"), app.say("other", chat_ref="group"), app.post("four")
    found = transcript(app)
    assert [(one["sender_text"], one["status"], one.get("agent")) for one in found] == [
        ("one", "answered", "assistant"),
        ("@writer two", "answered", "writer"),
        ("/agents", "answered", "assistant"),
        ("four", "queued", None),
    ]
    assert found[0]["text"] == app.reply(found[0]["id"])["text"]
    assert refusal(app.chat("GET", "/messages?sender_ref=ann&after=x")) == (400, "invalid_request")
    assert refusal(app.chat("GET", "/messages?sender_ref=ann", token="wrong")) == (401, "unauthorized")


def test_forget_leaves_nothing_of_it(app):
    app.say("the secret"), app.say("/status"), app.wait(2 * HOUR), app.say("the secret again")
    assert b"the secret" in stored_text(app)
    app.say("/forget")
    assert [one["sender_text"] for one in transcript(app)] == ["/forget"]
    assert b"the secret" not in stored_text(app)


def test_it_ends_with_the_retention_whether_or_not_cleanup_has_come_by(app):
    app.say("one"), app.say("two"), app.say("/help"), app.wait(DAY + HOUR)
    assert transcript(app) == []


def test_a_file_is_listed_by_its_name_until_forget(app):
    file = {"name": "secret plan.txt", "media_type": "text/plain", "data": base64.b64encode(b"step one").decode()}
    app.say("read this", attachments=[file])
    assert [(one["sender_text"], one["file_names"]) for one in transcript(app)] == [("read this", ["secret plan.txt"])]
    app.say("/forget")
    assert b"secret plan" not in stored_text(app)
