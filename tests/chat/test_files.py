"""Photos, PDFs and text files, from every channel to the model."""

import base64
import itertools
import json
import random

import pytest
from werkzeug.wrappers import Response

from sojourn.chat.material import MAX_FILE_BYTES
from tests.chat.test_retries import killed_after_write
from tests.support.app import DAY, HOUR
from tests.support.loopback import Loopback
from tests.support.model_server import delegate

PHOTO = b"\xff\xd8\xff" + random.Random(1).randbytes(400_000)
PDF = b"%PDF-1.4 a letter"
GROUP = -100


@pytest.fixture(autouse=True)
def _terse(model):
    model.script = lambda _: "Seen."


@pytest.fixture(params=["slack", "telegram", "receiver"])
def service(request):
    return request.getfixturevalue(request.param)


def has(seen, data):
    return base64.b64encode(data).decode() in json.dumps(seen.raw)


def stored_files(app):
    return [item for item in app.items() if item["sk"]["S"].startswith(("data#file", "upload#"))]


def told(service):
    post = service.posts[-1]
    return f"{post.get('notice') or ''} {post['text']}"


def test_each_kind_reaches_the_model_and_is_still_there_for_the_next_question(app, service, model):
    service.say("what is this?", **service.attach("a.jpg", "image/jpeg", PHOTO))
    service.say("", **service.attach("b.pdf", "application/pdf", PDF))
    service.say("and this?", **service.attach("c.yaml", "application/octet-stream", "city: Köln".encode()))
    service.files.clear(), app.cold_start(), service.say("and the colour?")
    assert service.texts == ["Seen."] * 4
    assert [has(seen, PHOTO) for seen in model.seen] == [True] * 4
    assert has(model.seen[-1], PDF)
    assert "city: Köln" in str(model.seen[-1].said)


def test_a_specialist_gets_the_files_of_this_message_and_no_earlier_ones(receiver, model):
    receiver.say("see", **receiver.attach("a.jpg", "image/jpeg", PHOTO))
    model.play(delegate("writer", "Answer the letter."), "Dear Kim", "Done.")
    receiver.say("answer this", **receiver.attach("b.pdf", "application/pdf", PDF))
    [specialist] = [seen for seen in model.seen if seen.agent == "writer"]
    assert (has(specialist, PDF), has(specialist, PHOTO)) == (True, False)


@pytest.mark.parametrize("way", ["forget", "retention"])
def test_files_go_with_their_session(app, receiver, way):
    receiver.say("see", **receiver.attach("a.jpg", "image/jpeg", PHOTO))
    assert {item["sk"]["S"][:9] for item in stored_files(app)} == {"data#file"}
    if way == "forget":
        receiver.say("/forget")
    for seconds in (3 * HOUR, 2 * DAY) if way == "retention" else ():
        app.wait(seconds), app.sweep()
    assert stored_files(app) == []


@pytest.mark.parametrize("text", ["/help", "stop"])
def test_a_file_that_no_turn_reads_is_not_kept(app, text):
    app.say(text, attachments=[{"name": "a.txt", "media_type": "text/plain", "data": "YQ=="}])
    assert stored_files(app) == []


def test_what_cannot_be_read_is_named_and_alone_costs_no_model_call(service, model):
    service.say("", **service.attach("a.zip", "application/zip", b"PK"))
    assert ("a.zip" in told(service), "not read" in told(service), model.seen) == (True, True, [])
    service.say("sum up", **service.attach("big.txt", "text/plain", b"a" * (MAX_FILE_BYTES + 1)))
    assert ("big.txt" in told(service), "4 MB" in told(service)) == (True, True)
    assert ("cannot read it" in model.seen[0].last, service.called("file")) == (True, [])


@pytest.mark.parametrize(
    "kind", ["voice", "video", "video_note", "audio", "animation", "story", "paid_media", "hologram"]
)
def test_telegrams_other_media_are_answered(telegram, kind):
    assert "not read" in telegram.say("", **{kind: {"file_id": "F"}})[0]


@pytest.mark.parametrize("sent", ["a.png", {"url": "x"}, [7], [{"name": "a.png", "data": "?"}], [{"name": "a.png"}]])
def test_a_webhooks_other_shapes_are_accepted_and_reported(app, sent):
    reply = app.say("hello", attachments=sent)
    assert (reply["status"], "not read" in reply["notice"]) == ("answered", True)


def test_a_file_that_is_larger_than_it_said_or_gone_is_not_read(telegram, model):
    telegram.say("see", **telegram.attach("a.txt", "text/plain", b"a" * (MAX_FILE_BYTES + 1), file_size=5))
    assert "4 MB" in told(telegram)
    telegram.say("see", **telegram.attach("a.txt", "text/plain", b"a", file_id="unknown"))
    assert "could not fetch" in told(telegram)
    assert "aaa" not in str(model.seen[-1].said)


def test_of_a_long_text_the_person_is_told_how_much_was_read_and_can_ask_again(telegram, model):
    telegram.say("see", **telegram.attach("a.txt", "text/plain", b"word " * 60_000))
    assert "first 100000 characters" in told(telegram)
    assert telegram.say("and the first word?") == ["Seen."]
    assert "word word" in model.seen[-1].said[0][1]
    telegram.say("now this", **telegram.attach("b.txt", "text/plain", b"other"))
    assert "a.txt is no longer shown" in model.seen[-1].said[0][1]


class Elsewhere(Loopback):
    def _respond(self, request):
        self.broken_rules.append(f"was asked for {request.path}")
        return Response("a")


def test_slacks_token_goes_to_no_other_host(slack, model):
    with Elsewhere() as elsewhere:
        for url in (f"{elsewhere.url}/a", f"{slack.url}@{elsewhere.url[7:]}/a", "file:///a", "http://["):
            slack.say("see", **slack.attach("a.txt", "text/plain", b"a", url_private_download=url))
            assert "not read" in told(slack)
        slack.say("see", **slack.attach("a.txt", "text/plain", b"a", is_external=True))
        assert slack.called("file") == []
        sign_in = Response("<html>Sign in", content_type="text/html")
        for slack.failing["file"] in (Response(status=302, headers={"location": elsewhere.url}), sign_in):
            slack.say("see", **slack.attach("a.txt", "text/plain", b"a"))
            assert "not read" in told(slack)


@pytest.mark.parametrize(("group", "captioned"), [(None, 0), (None, 2), (GROUP, 0), (GROUP, 2)])
def test_an_album_is_one_message(app, telegram, model, group, captioned):
    photos = [b"\xff\xd8\xff" + bytes([number]) * 9 for number in range(3)]
    for number, photo in enumerate(photos):
        caption = "@team_bot @writer compare" * (number == captioned)
        telegram.post(caption, group=group, media_group_id="a", **telegram.attach("", "image/jpeg", photo))
    app.wait(2), app.work()
    [seen] = model.seen
    assert (seen.agent, [has(seen, photo) for photo in photos], telegram.texts) == ("writer", [True] * 3, ["Seen."])


def test_an_album_survives_a_kill_after_any_write(app, telegram, model):
    photos = [b"\xff\xd8\xff" + bytes([number]) * 9 for number in range(2)]
    for number in itertools.count(1):
        model.seen.clear(), telegram.posts.clear()
        for photo in photos:
            telegram.post("", number, media_group_id="a", **telegram.attach("", "image/jpeg", photo))
        app.wait(2)
        was_killed = killed_after_write(app, number)
        app.work()
        assert (telegram.texts, len(model.seen)) == (["Seen."], 1)
        assert all(has(model.seen[0], photo) for photo in photos)
        if not was_killed:
            break
    assert number > 6


def test_an_album_among_people_gets_no_reply_and_leaves_nothing(app, telegram):
    for caption in ("", "our trip", ""):
        telegram.post(caption, group=GROUP, media_group_id="a", **telegram.attach("", "image/jpeg", b"a"))
    app.wait(2), app.work(), app.wait(2 * HOUR), app.sweep()
    assert ([name for name, _ in telegram.calls if name != "getMe"], app.items()) == ([], [])


def test_a_file_that_is_pointed_at_is_read_too(app, telegram, slack, model):
    slack.say("the bill", "U2", "C1", ts="1.1", **slack.attach("b.pdf", "application/pdf", PDF))
    slack.say("<@UBOT> how much?", channel="C1", thread_ts="1.1")
    app.install({"main": model.choice()}, [telegram.pipe()])
    other = {"message_id": 1, "from": {"id": 7}, **telegram.attach("b.pdf", "application/pdf", PDF)}
    telegram.say("@team_bot how much?", group=GROUP, reply_to_message=other)
    assert [has(seen, PDF) for seen in model.seen] == [True, True]
