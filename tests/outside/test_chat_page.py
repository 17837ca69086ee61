"""The chat page in a real browser, against `sojourn serve` with a scripted model and a real tool server."""

import re
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from sojourn_client import Client
from tests.outside.pages import MARKUP, PHONE, button, lose_answers, set_hidden
from tests.support.model_server import Answer, delegate, use
from tests.support.scripted_chat import *  # noqa: F403

SENDING = re.compile(r"/messages\?$")


class Chat:
    def __init__(self, page, server, sender=None):
        self.page, self.server, self.sender = page, server, sender or uuid.uuid4().hex
        self.box = page.get_by_label("Message", exact=True)
        self.mine, self.replies = page.locator(".mine"), page.locator(".reply .text")
        page.goto(f"{server.url}/chat#pipe=demo&token={server.token}&sender={self.sender}")

    def say(self, text):
        self.box.fill(text)
        self.box.press("Enter")

    def button(self, name):
        return button(self.page, name)

    def say_elsewhere(self, text):
        return self.server.say(text, self.sender)

    def on_record(self):
        with Client(self.server.url) as client:
            pipe = client.pipe("demo", self.server.token)
            return [message["sender_text"] for message in pipe.conversation(sender=self.sender)["messages"]]

    def hold_what_is_sent(self):
        held = []
        self.page.route(SENDING, lambda route: held.append(route), times=1)
        return held


@pytest.fixture
def chat(page, server, model):
    chat = Chat(page, server)
    expect(page.get_by_text("Write to @main")).to_be_visible()
    return chat


def test_a_message_shows_at_once_and_a_second_enter_approves_nothing_more(chat, model, tools):
    model.play(use("pay", amount=1), use("pay", amount=2))
    chat.say("go")
    expect(chat.button("Approve")).to_be_visible()
    held = chat.hold_what_is_sent()
    chat.say("yes")
    chat.box.press("Enter")
    expect(chat.mine).to_have_text(["go", "yes"])
    expect(chat.button("Approve")).to_have_count(0)
    held[0].continue_()
    expect(chat.page.locator(".asking")).to_contain_text("amount: 2")
    assert (chat.on_record(), tools.calls) == (["go", "yes"], [("pay", 1)])


def test_a_yes_counts_only_for_the_question_on_screen_when_it_was_begun(chat, model, tools, gate):
    model.script = lambda seen: gate.wait() and (use("pay", amount=1) if seen.last == "go" else f"heard: {seen.last}")
    chat.say("go")
    chat.box.fill("yes")
    gate.set()
    expect(chat.button("Approve")).to_be_visible()
    chat.box.press("Enter")
    expect(chat.replies.last).to_contain_text("before my question had reached you")
    assert tools.calls == []
    chat.say("yes")
    expect(chat.replies.last).to_have_text("heard: paid 1")
    chat.say("yes")
    expect(chat.replies.last).to_have_text("heard: yes")


def test_buttons_answer_their_own_question_and_a_double_click_only_one(chat, model, tools):
    model.play(use("pay", amount=1), use("pay", amount=2), "Left it.")
    chat.say("go")
    chat.button("Approve").click()
    expect(chat.page.locator(".asking")).to_contain_text("amount: 2")
    chat.button("Approve").dispatch_event("click", {"detail": 2})
    chat.button("Decline").click()
    expect(chat.replies.last).to_have_text("Left it.")
    assert (chat.on_record(), tools.calls) == (["go", "yes", "no"], [("pay", 1)])


def test_after_a_lost_response_the_message_is_delivered_and_shown_once(chat, model):
    lose_answers(chat.page, SENDING, times=3)
    chat.say("hello")
    expect(chat.page.get_by_text("Trying again")).to_be_visible()
    expect(chat.replies).to_have_text(["main heard: hello"])
    expect(chat.mine).to_have_text(["hello"])
    assert (chat.on_record(), len(model.seen)) == (["hello"], 1)


@pytest.mark.parametrize("has_arrived", [False, True])
def test_a_reload_in_mid_send_neither_loses_nor_repeats_the_message(chat, has_arrived):
    held = chat.hold_what_is_sent()
    chat.say("hello")
    expect(chat.page.get_by_text("Sending…")).to_be_visible()
    if has_arrived:
        held[0].fetch()
    chat.page.reload()
    expect(chat.replies).to_have_text(["main heard: hello"])
    expect(chat.mine).to_have_text(["hello"])
    assert chat.on_record() == ["hello"]


def test_a_refused_message_says_why_holds_up_no_other_and_can_be_edited(chat):
    chat.say(long := "word " * 8001)
    expect(chat.page.get_by_role("alert")).to_contain_text("limit of 40000 characters")
    chat.say("short")
    expect(chat.replies).to_have_text(["main heard: short"])
    chat.button("Edit").click()
    expect(chat.box).to_have_value(long)
    expect(chat.mine).to_have_text(["short"])


def test_a_second_tab_has_the_conversation_and_forget_clears_both(chat, model, server, tools):
    model.play(use("pay", amount=1))
    chat.say("the secret")
    expect(chat.button("Approve")).to_be_visible()
    second = Chat(chat.page.context.new_page(), server, chat.sender)
    second.button("Approve").click()
    expect(chat.replies.last).to_have_text("main heard: paid 1")
    expect(chat.button("Approve")).to_have_count(0)
    second.say("/forget")
    for tab in (second, chat):
        expect(tab.mine).to_have_text(["/forget"])
        assert "secret" not in tab.page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_an_idle_page_reads_the_messages_only_when_a_session_has_changed(page, server, model):
    page.clock.install()
    chat, asked = Chat(page, server), []
    expect(page.get_by_text("Write to @main")).to_be_visible()
    page.on("request", lambda request: asked.append(re.search(r"(\w+)\?", request.url)[1]))
    for _ in range(3):
        with page.expect_request_finished():
            page.clock.run_for(5000)
        page.wait_for_timeout(200)  # A tick that comes while the page still reads is skipped.
    assert set(asked) == {"sessions"}
    chat.say_elsewhere("from my phone")
    page.clock.run_for(5000)
    expect(chat.replies).to_have_text(["main heard: from my phone"])


REPLY = f"""# Title

1. first

```c++
if (a<b && *p) {{ return `x`; }}
```

| item | price |
|---|--:|
| **tea** | 3 |

3. third, in README.md
4. [docs](https://docs.example/a?b=1&c=2), <mailto:ann@mail.example>

{MARKUP} <script>alert(1)</script> ![chart](https://images.example/leak.png) ![dot](data:image/png;base64,AAAA)
[one](javascript:alert(1)) [two](/v1/sandboxes) [three](//docs.example) [four](ftp://docs.example)

[1]: a source

| operator | meaning |
|---|---|
| `a | b` | either one |

{"wide" * 60}
"""


def test_markdown_is_drawn_while_html_images_and_other_links_stay_text(chat, model):
    model.play(REPLY)
    chat.page.set_viewport_size(PHONE)
    chat.say(MARKUP)
    reply = chat.replies
    expect(reply.get_by_role("heading")).to_have_text("Title")
    expect(reply.get_by_role("cell")).to_have_text(["tea", "3"])
    assert reply.locator("ol").evaluate_all("lists => lists.map(list => list.start)") == [1, 3]
    chat.button("Copy the code").click()
    assert chat.page.evaluate("navigator.clipboard.readText()") == "if (a<b && *p) { return `x`; }"
    assert [link.get_attribute("href") for link in reply.locator("a").all()] == [
        "https://docs.example/a?b=1&c=2",
        "mailto:ann@mail.example",
        "https://images.example/leak.png",
    ]
    for text in (f"{MARKUP} <script>alert(1)</script>", "[one](javascript:alert(1))", "[1]: a source", "either"):
        expect(reply).to_contain_text(text)
    expect(chat.mine).to_have_text(MARKUP)
    expect(chat.page.locator("main :is(img, script)")).to_have_count(0)
    assert chat.page.get_by_role("log").evaluate("log => log.scrollWidth <= log.clientWidth")


@pytest.mark.parametrize("text", [">" * 200 + " core", "*a " * 3000 + "core" + " a*" * 3000], ids=["quotes", "stress"])
def test_a_reply_that_nests_too_deeply_is_shown_as_it_is(chat, model, text):
    model.play(text)
    chat.say("go")
    expect(chat.replies).to_have_text(text)


def test_connect_works_after_each_kind_of_failure(page, server):
    page.goto(f"{server.url}/chat")
    connect = page.get_by_role("button", name="Connect")
    page.get_by_label("Its token").fill("wrong")
    connect.click()
    expect(page.get_by_role("alert")).to_contain_text("token is missing or wrong")
    page.route("**/agents?*", lambda route: route.abort(), times=1)
    page.get_by_label("Its token").fill(f" {server.token} ")
    connect.click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    connect.click()
    expect(page.get_by_text("Write to @main")).to_be_visible()


def test_a_link_works_in_a_tab_that_is_on_the_page_and_without_storage(page, server, model):
    page.add_init_script("Object.defineProperty(window, 'sessionStorage', {get() { throw new Error('blocked') }})")
    page.goto(f"{server.url}/chat")
    expect(page.get_by_label("Its token")).to_be_visible()
    chat = Chat(page, server)
    chat.say("hello")
    expect(chat.replies).to_have_text(["main heard: hello"])
    assert server.token not in page.url


def test_a_mention_is_completed_and_picks_its_agent(chat):
    chat.box.press_sequentially("@wr")
    expect(chat.page.get_by_role("option")).to_have_count(1)
    chat.box.press("Tab")
    chat.box.press_sequentially("hi")
    chat.box.press("Enter")
    expect(chat.page.locator(".who")).to_contain_text("@writer new session")
    expect(chat.replies).to_have_text(["writer heard: @writer hi"])
    expect(chat.page.locator(".agents li").last).to_contain_text(re.compile(r"active \d\d min \d+ s left"))


@pytest.mark.parametrize("key", ["ArrowLeft", "Home", "Shift+ArrowLeft"])
def test_moving_the_caret_closes_the_mention_list_and_leaves_the_text(chat, key):
    chat.box.press_sequentially("ask @wr")
    expect(chat.page.get_by_role("option")).to_have_count(1)
    chat.page.keyboard.press(key)
    expect(chat.page.get_by_role("option")).to_have_count(0)
    chat.page.keyboard.press("Enter")
    expect(chat.mine).to_have_text(["ask @wr"])


def test_steps_show_as_they_happen_and_stop_ends_the_turn(chat, model, tools, gate):
    model.play(delegate("writer"), use("look", thing="it"), Answer("", [("look", {"thing": "more"})]))
    script = model.script
    model.script = lambda seen: (len(model.seen) < 3 or gate.wait()) and script(seen)
    chat.say("go")
    steps = chat.page.get_by_label("Steps so far").get_by_role("listitem")
    expect(steps).to_have_text(["@main asks @writer: running", "@writer calls look: done"])
    chat.button("Stop").click()
    expect(chat.replies).to_have_text(["Stopping."])
    gate.set()
    expect(chat.page.locator(".reply.stopped")).to_contain_text("These had already run: look.")
    expect(chat.button("Stop")).to_have_count(0)
    expect(chat.mine).to_have_text(["go"])
    assert tools.calls == [("look", "it")]
    chat.page.reload()
    chat.page.get_by_text("Steps", exact=True).click()
    expect(chat.page.locator(".steps .depth1").nth(1)).to_contain_text("@writer had a result from lookfound it")


def test_a_reply_streams_also_into_a_page_that_was_reloaded_meanwhile(chat, model, gate):
    model.play(Answer("**Dear** team, hello.", after_piece=lambda piece: "team" in piece and gate.wait()))
    chat.say("go")
    expect(chat.page.locator(".queued .markdown")).to_have_text("Dear team,")
    chat.page.reload()
    expect(chat.page.locator(".queued strong")).to_have_text("Dear")
    gate.set()
    expect(chat.replies).to_have_text(["Dear team, hello."])


def test_a_reminder_arrives_by_itself_and_a_hidden_tab_says_so_in_its_title(page, server, model, gate):
    def script(seen):
        if seen.last == "remind me":
            return use("set_reminder", prompt="Stretch", fire_at=(datetime.now(UTC) + timedelta(seconds=3)).isoformat())
        return "Will do." if seen.said[-1][0] == "tool" else gate.wait() and "Time to stretch."

    model.script = script
    page.clock.install()
    chat = Chat(page, server)
    chat.say("remind me")
    expect(chat.replies).to_have_text(["Will do."])
    set_hidden(page, True)
    gate.set()
    for _ in range(200):
        page.clock.run_for(30_000), page.wait_for_timeout(200)
        if chat.replies.count() == 2:
            break
    expect(page).to_have_title("(1) Chat · Sojourn")
    expect(page.locator(".scheduled")).to_have_text("Scheduled Stretch")
    expect(chat.mine).to_have_text(["remind me"])
    set_hidden(page, False)
    expect(page).to_have_title("Chat · Sojourn")


def test_files_are_chosen_dropped_or_removed_and_reach_the_model(chat, model):
    def choose(name, content):
        chat.page.get_by_label("Attach files").set_input_files({"name": name, "mimeType": "", "buffer": content})

    choose("huge.txt", b"x" * 4_000_001)
    expect(chat.page.get_by_role("alert")).to_contain_text("huge.txt was not attached")
    choose("wrong.txt", b"not this")
    chat.button("Remove wrong.txt").click()
    choose("notes.md", "Grüße".encode())
    dropped = chat.page.evaluate_handle(
        "() => { const d = new DataTransfer(); d.items.add(new File(['PK'], '<b>.zip')); return d }"
    )
    chat.page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    files = chat.page.get_by_label("Attached files").get_by_role("listitem")
    expect(files).to_have_text(["notes.md", "<b>.zip"])
    model.play("Read it.")
    chat.box.press("Enter")
    expect(chat.replies).to_have_text(["Read it."])
    assert ("Grüße" in str(model.seen[0].raw), "not this" in str(model.seen[0].raw)) == (True, False)
    chat.page.reload()
    expect(files).to_have_text(["notes.md", "<b>.zip"])
    expect(chat.page.locator(".notice")).to_contain_text("<b>.zip")
