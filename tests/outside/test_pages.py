import re

from playwright.sync_api import expect

from tests.outside.pages import MARKUP, button


def test_chat_completes_mentions_and_shows_who_answered_and_how(page, server):
    page.goto(f"{server.url}/chat")
    page.get_by_label("Its token").fill("wrong")
    button(page, "Connect").click()
    expect(page.get_by_role("alert")).to_contain_text("token is missing or wrong")
    page.get_by_label("Its token").fill(server.token)
    button(page, "Connect").click()

    box = page.get_by_label("Message", exact=True)
    box.press_sequentially("@wr")
    expect(page.get_by_role("option")).to_have_count(1)
    box.press("Tab")
    box.press_sequentially(MARKUP)
    box.press("Enter")
    expect(page.locator(".answered .who")).to_contain_text("@writer")
    expect(page.locator(".answered .text")).to_contain_text(f"@writer {MARKUP}")
    expect(page.locator(".agents li").filter(has_text="@writer")).to_contain_text(
        re.compile(r"active \d\d min \d+ s left")
    )

    box.fill("Debug this Python code")
    box.press("Enter")
    expect(page.locator(".answered")).to_have_count(2)
    page.reload()
    page.get_by_text("Steps").last.click()
    expect(page.locator(".steps .depth1")).to_contain_text("@coder")
    box.fill("/help")
    box.press("Enter")
    expect(page.locator(".text code").first).to_contain_text("/")


def test_a_link_brings_the_token_and_the_address_bar_loses_it(page, server):
    page.goto(f"{server.url}/chat#pipe=demo&token={server.token}")
    expect(page.get_by_label("Message", exact=True)).to_be_visible()
    assert server.token not in page.url
