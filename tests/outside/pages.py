"""What the tests of the pages share."""

import json

MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"width": 360, "height": 740}


def made_on(page, client):
    page.wait_for_url("**/view/**")
    made = json.loads(page.evaluate("localStorage['sojourn.sandboxes']"))[0]
    return made, client.sandbox(made["id"], made["token"])


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def update(sandbox, text):
    sandbox.call("update_record", collection="notes", id=1, changes={"text": text})


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def lose_answers(page, pattern, times):
    """The service gets these requests, and the page never hears of it."""
    page.route(pattern, lambda route: (route.fetch(), route.abort()), times=times)


def set_hidden(page, hidden):
    page.evaluate("value => Object.defineProperty(document, 'hidden', {value, configurable: true})", hidden)
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
