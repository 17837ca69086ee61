import pytest

from tests.support.app import refusal
from tests.support.channels import answer

GROUP = -100
FAMILY = "👩‍👩‍👧"


def marked(post):
    units = post["text"].encode("utf-16-le")
    return [(e["type"], units[e["offset"] * 2 :][: e["length"] * 2].decode("utf-16-le")) for e in post["entities"]]


def test_only_a_request_with_the_secret_is_taken(app, telegram):
    for secret in ("", "wrong"):
        assert refusal(telegram.deliver({"update_id": 1}, secret)) == (401, "unauthorized")
    assert telegram.deliver({"update_id": 1, "edited_message": {"text": "x"}}).status_code == 200
    assert app.items() == []


def test_updates_may_repeat_and_come_in_any_order(telegram):
    for number in (7, 5, 7, 6, 5):
        telegram.say(str(number), message_id=number)
    assert telegram.texts == ["main heard: 7", "main heard: 5", "main heard: 6"]


def test_in_a_group_the_bot_answers_only_when_addressed_and_its_name_is_not_routed(app, telegram):
    opening = {"reply_to_message": {"message_id": 1, "from": {"id": 4242}, "forum_topic_created": {"name": "t"}}}
    other_bot = {"from": {"id": 9, "is_bot": True}}
    for text, members in [("hi @writer", {}), ("/new", {}), ("hi", opening), ("@team_bot hi", other_bot)]:
        assert telegram.say(text, group=GROUP, **members) == []
    assert telegram.say("/help@other_bot") == []
    assert app.items() == []
    assert telegram.say("@team_bot, hi", group=GROUP) == ["main heard: hi"]
    assert telegram.say("🎉🎉 @TEAM_BOT!", group=GROUP) == ["main heard: 🎉🎉 !"]
    assert "/forget" in telegram.say("/help@Team_Bot", group=GROUP)[0]


def test_a_reply_goes_to_its_message_and_topic(telegram):
    telegram.say("@team_bot hi", group=GROUP, message_id=8, message_thread_id=3, is_topic_message=True)
    telegram.say("@team_bot hi", group=GROUP, message_id=9, message_thread_id=8)
    assert [
        (p["chat_id"], p.get("message_thread_id"), p["reply_parameters"]["message_id"]) for p in telegram.posts
    ] == [
        (GROUP, 3, 8),
        (GROUP, None, 9),
    ]


def test_quoting_an_agent_counts_as_mentioning_it(telegram, model):
    telegram.say("@team_bot @writer a poem", group=GROUP)
    quote = telegram.quote(telegram.posts[0])
    assert telegram.say("shorter", group=GROUP, **quote) == ["writer heard: shorter"]
    assert telegram.say("@main and you?", group=GROUP, **quote)[0].startswith("main heard: [The user replies")
    assert telegram.say("@team_bot thanks", group=GROUP) == ["main heard: thanks"]
    telegram.say("for me too", sender=2, group=GROUP, **quote)
    [(_, told)] = model.seen[-1].said
    assert (model.seen[-1].agent, told.split("\n")[1:]) == (
        "writer",
        ["> writer heard: @writer a poem", "", "for me too"],
    )


def test_a_name_in_code_is_no_mention(telegram):
    code = [{"type": "code", "offset": 4, "length": 7}]
    assert telegram.say("see @writer", entities=code) == ["main heard: see @writer"]


def test_formatting_is_counted_in_utf16_and_html_and_names_stay_harmless(telegram, model):
    model.play("🎉 **bold** <b>x</b> @someone [l](https://e.example) [p](tg://user?id=1)\n\n```py\n@a\n```")
    assert telegram.say("hi") == ["🎉 bold <b>x</b> @someone l p (tg://user?id=1)\n\n@a"]
    assert marked(telegram.posts[0]) == [("bold", "bold"), ("code", "@someone"), ("text_link", "l"), ("pre", "@a")]


def test_a_link_that_telegram_rejects_does_not_cost_the_reply(telegram, model):
    model.play("[here](https://.)")
    telegram.refusals = [answer({"ok": False, "description": "Bad Request: wrong HTTP URL"}, 400)]
    assert telegram.say("hi") == ["here (https://.)"]


@pytest.mark.parametrize(
    ("reply", "entities"),
    [
        (
            "@alice_w/@bob_smith @@carol_x a@e.example",
            [("code", "@alice_w"), ("code", "@bob_smith"), ("code", "@carol_x")],
        ),
        ("See https://e.example/@alice_w.", [("text_link", "https://e.example/@alice_w")]),
        ("[`f()`](https://e.example) `g()`", [("text_link", "f()"), ("code", "g()")]),
        ("a" * 4096 + "@alice_w", [("code", "@alice_w")]),
    ],
    ids=["after signs", "in an address", "code in a link", "after a cut"],
)
def test_names_are_covered_and_links_stay_links(telegram, model, reply, entities):
    model.play(reply)
    telegram.say("hi")
    assert marked(telegram.posts[-1]) == entities


def test_names_stay_covered_when_a_link_is_rejected(telegram, model):
    model.play("[@alice_w](https://e.example/@carol_x) @[bob_smith](https://.)")
    telegram.refusals = [answer({"ok": False}, 400)]
    telegram.say("hi")
    assert marked(telegram.posts[0]) == [
        ("code", name) for name in ("@alice_w", "@bob_smith", "https://e.example/@carol_x")
    ]


def test_a_full_part_keeps_its_addresses_when_a_link_is_rejected(telegram, model):
    model.play("[here](https://e.example) " + "a" * 4090)
    telegram.refusals = [answer({"ok": False}, 400)]
    assert telegram.say("hi")[0].endswith(" (https://e.example)")


def test_a_long_reply_is_split_within_the_limits_and_no_symbol_is_torn(telegram, model):
    model.play(FAMILY * 1800, "**a** " * 250)
    parts = telegram.say("one")
    assert ("".join(parts), {part.replace(FAMILY, "") for part in parts}) == (FAMILY * 1800, {""})
    assert [part.count("a") for part in telegram.say("two")] == [100, 100, 50]


def test_a_part_that_telegram_refuses_goes_plain_or_leaves_a_note_and_the_rest_arrives(telegram, model):
    paragraphs = [letter * 3000 for letter in "abc"]
    model.script = lambda _: "\n\n".join(f"**{paragraph}**" for paragraph in paragraphs)
    telegram.refusals = [None, telegram.refusal()]
    assert telegram.say("one") == paragraphs
    assert [len(post["entities"]) for post in telegram.posts] == [1, 0, 1]
    telegram.refusals = [None, telegram.refusal(), telegram.refusal()]
    first, note, last = telegram.say("two")
    assert (first, "is missing" in note, last) == (paragraphs[0], True, paragraphs[2])


def test_an_anonymous_admin_is_answered_and_telegrams_own_posts_are_not(telegram):
    dummy = {"from": {"id": 1087968824, "is_bot": True}, "sender_chat": {"id": GROUP, "type": "supergroup"}}
    assert telegram.say("@team_bot hi", group=GROUP, **dummy) == ["main heard: hi"]
    assert telegram.say("@team_bot hi", group=GROUP, is_automatic_forward=True, **dummy) == []
    assert telegram.say("", pinned_message={"message_id": 1}) == []
