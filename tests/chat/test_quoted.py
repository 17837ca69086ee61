"""Nothing that a person only quotes, forwards or attaches is a command, an approval, a stop or a mention."""

import pytest

from tests.support.model_server import use

WORDS = ["/forget", "!forget", "/new", "yes", "stop", "@writer hello"]
KIM = {"type": "user", "date": 1, "sender_user": {"id": 7, "is_bot": False, "first_name": "Kim"}}


def whole(kind, text):
    return {"entities": [{"type": kind, "offset": 0, "length": len(text)}]}


WAYS = {
    "telegram forward": lambda service, text: service.say(text, forward_origin=KIM),
    "telegram inline bot": lambda service, text: service.say(text, via_bot={"id": 9, "is_bot": True}),
    "telegram quotation": lambda service, text: service.say(text, **whole("blockquote", text)),
    "telegram code": lambda service, text: service.say(text, **whole("code", text)),
    "telegram rich quotation": lambda service, text: service.say(
        "", rich_message={"blocks": [{"type": "expandable_blockquote", "text": text}]}
    ),
    "slack forward": lambda service, text: service.say("", attachments=[{"is_share": True, "text": text}]),
    "slack quotation": lambda service, text: service.say(f"&gt; {text}"),
    "receiver quotation": lambda service, text: service.say(f"> {text}"),
}


@pytest.mark.parametrize("way", WAYS)
def test_someone_elses_words_are_only_read(app, model, tools, request, way):
    service = request.getfixturevalue(way.split()[0])
    main = model.choice() | {"mcp_servers": [{"url": tools.url, "ask": ["pay"]}]}
    app.install({"main": main, "writer": model.choice()}, [service.pipe()])
    model.script = lambda seen: use("pay", amount=5) if seen.last == "pay the bill" else "Read."
    for word in WORDS:
        service.say("pay the bill"), app.wait(5)
        WAYS[way](service, word), app.wait(5)
        assert (model.seen[-1].agent, tools.calls) == ("main", [])
        assert word in model.seen[-1].last
    assert sum(text == "pay the bill" for _, text in model.seen[-1].said) == len(WORDS)
