import sys
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sojourn.chat.channels.formatting import slack, spans
from sojourn.chat.channels.formatting.markdown import parse
from sojourn.chat.channels.slack import Slack
from sojourn.chat.channels.telegram import Telegram

MARKDOWN = st.text("ab \n`*_[]()>#-|🎉", max_size=200)
CHANNELS = pytest.mark.parametrize("channel", [Slack, Telegram])


def parts(channel, reply):
    return channel(None, None).parts(SimpleNamespace(reply=reply, awaits=()))


def steps(channel, reply):
    """The lines of Python that formatting runs, the parser's included."""
    count, previous = 0, sys.gettrace()

    def step(*_):
        nonlocal count
        count += 1
        return step

    sys.settrace(step)
    try:
        parts(channel, reply)
    finally:
        sys.settrace(previous)
    return count


@pytest.mark.parametrize(
    ("channel", "line"),
    [(Slack, "**Item** `x` "), (Telegram, "- **Item**: `x` and @bob\n"), (Telegram, "> # a heading\nand a line\n")],
)
def test_work_grows_no_faster_than_the_reply(channel, line):
    parts(channel, line)  # Imports are not counted.
    assert steps(channel, line * 2400) < 4.8 * steps(channel, line * 600)


def test_a_wide_table_costs_no_more_than_its_text():
    parts(Telegram, "a")
    table = "|a" * 200 + "\n" + "|-" * 200 + "\n" + "|a\n" * 300
    assert steps(Telegram, table) < 50 * len(table)


@CHANNELS
@pytest.mark.parametrize(
    "reply",
    [
        ">" * 90 + " a\n" * 2000,
        ">" * 15 + " a\n" * 2000,
        "- " * 8 + "a\n" * 2000,
        "*" * 300 + "a " * 1000 + "a" + "*" * 300,
        f"[{'a' * 500}](https://e.example/{'&' * 900})",
    ],
    ids=["deep quotes", "quotes", "lists", "emphasis", "address"],
)
def test_a_short_reply_makes_few_posts(channel, reply):
    assert len(parts(channel, reply)) <= 3


@pytest.mark.parametrize(
    "reply",
    [
        "2*3*4 and 2**3**4",
        "(a+b)*(c+d)*(e) and x[0]*y[1]*z",
        "__init__.py, __name__ and _version_.py",
        "src/*.py and lib/*.js",
        "**/*.py or a/**/b/**/c",
        "count(*) and sum(*)",
        "'*' or '*', and .*a.*",
        "f(*args, 2*n)",
        r"\\server\share\_old and C:\Users\.config or D:\*.txt",
        r"\d+\.\d+ and \(x^2\) or \[a\] for \$5",
        "one \\\ntwo \\",
        "&amp; and &lt;",
        "3. a\n2. b\n1. c",
        "007) a",
        "".join("  " * depth + "- a\n" for depth in range(55)) + "\nThe end.",
        ">" * 101 + " a\n\nThe end.",
    ],
    ids=lambda reply: reply[:20],
)
def test_text_that_only_looks_like_markup_stays_as_written(reply):
    assert parse(reply) == spans.Marked(reply)


@pytest.mark.parametrize("sign", ["> ", "- ", "> - "])
def test_no_depth_of_nesting_loses_text(sign):
    assert all("deep" in parse(f"a\n\n{sign * depth}deep").text for depth in range(30))


@pytest.mark.parametrize(
    ("reply", "posted"),
    [
        ("**a**s, *b*, _c_, __d e__, **.env** and ***f***", "*a*s, _b_, _c_, *d e*, *.env* and _*f*_"),
        ("这是**重点**内容", "这是*重点*内容"),
        ("> **one\n> two**", "&gt; *one*\n&gt; *two*"),
        ("1. a\n1. b\n1. c", "1. a\n2. b\n3. c"),
        ("```SELECT *\nFROM t\n```", "```\nSELECT *\nFROM t\n```"),
        ("```SELECT\n1\n```", "```\nSELECT\n1\n```"),
        ("```ls\n```", "```\nls\n```"),
        ("a\n|b|c|\n|-|-|\n|1|2|3|\nd", "a\n\n```\n|b|c|\n|-|-|\n|1|2|3|\n```\n\nd"),
        ("[![a](https://e.example/i)](https://e.example)", "<https://e.example|a (https://e.example/i)>"),
        ("```\n`a` *b*\n```", "```\n`a` *b*\n```"),
        ("a_b_c, 2 * 3 * 4, https://e.example/_a/_b", "a_b_c, 2 * 3 * 4, https://e.example/_a/_b"),
        ("cd ~/a", "cd ~/a"),
    ],
)
def test_slack_gets_only_the_markup_that_was_meant(reply, posted):
    assert slack.markup(parse(reply)) == posted


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        (r"\*a\* \_b\_ ~c~ \`d\`", [("*a* _b_ ~c~ `d`", None)]),
        (r"**a\* b**", [("a* b", {"bold": True})]),
        ("``a ` *b*``", [("a ` *b*", {"code": True})]),
        ("````\n```\n````", [("```", None)]),
        ("**a**s <!here>", [("a", {"bold": True}), ("s <!here>", None)]),
    ],
)
def test_slack_shows_every_sign_as_it_was_written(reply, shown):
    [piece] = slack.render(parse(reply))["blocks"][0]["elements"]
    assert [(element["text"], element.get("style")) for element in piece["elements"]] == shown


def test_on_slack_an_address_is_a_link():
    [piece] = slack.render(parse("See https://e.example/_a_, or [b](https://e.example)."))["blocks"][0]["elements"]
    assert [(one["text"], one["url"]) for one in piece["elements"] if one["type"] == "link"] == [
        ("https://e.example/_a_", "https://e.example/_a_"),
        ("b", "https://e.example"),
    ]


def test_a_links_title_is_shown():
    assert parse('[a](https://e.example "The title") [b](x "Another")').text == "a (The title) b (x) (Another)"


def test_a_cut_loses_no_space():
    text = "some words  " * 1000 + "end"
    assert "".join(part["forms"][0]["text"] for part in parts(Telegram, text)) == text


@given(MARKDOWN)
def test_parsing_loses_no_letter(markdown):
    assert parse(markdown).text.count("🎉") >= markdown.count("🎉") or "](" in markdown


@given(MARKDOWN, st.integers(1, 30))
def test_splitting_loses_nothing_but_white_space(markdown, limit):
    whole = parse(markdown)
    pieces = list(spans.split(whole, lambda part: len(part.text) <= limit, 40))
    assert all(part.text.strip() and len(part.text) <= limit for part in pieces)
    assert marked_letters(*pieces) == marked_letters(whole)


def marked_letters(*pieces):
    return [
        (letter, [mark.kind for mark in part.marks if mark.start <= at < mark.end])
        for part in pieces
        for at, letter in enumerate(part.text)
        if not letter.isspace()
    ]
