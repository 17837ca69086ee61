import json
import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from sojourn_client import Client
from tests.outside.pages import MARKUP, PHONE, button, fits, lose_answers, made_on, set_hidden, update
from tests.support.app import NOTES
from tests.support.server import Server


def as_owner(page, server, **body):
    made = server.create(**{"data": NOTES} | body)
    page.goto(server.url)
    page.evaluate("made => localStorage['sojourn.sandboxes'] = JSON.stringify([made])", made)
    page.goto(made["viewer_url"])
    return made


def test_the_owner_resets_exports_clones_and_deletes(page, server, client):
    page.goto(server.url)
    button(page, "Create a sandbox").click()
    made, _ = made_on(page, client)
    button(page, "Reset").click()
    expect(page.get_by_role("heading", name="Run 2")).to_be_visible()
    with page.expect_download() as download:
        button(page, "Export").click()
    assert json.loads(download.value.path().read_text())["kind"] == "reset"
    button(page, "Clone").click()
    page.wait_for_url(lambda url: made["id"] not in url)
    page.on("dialog", lambda dialog: dialog.accept())
    button(page, "Delete").click()
    expect(page.get_by_role("heading", name="This sandbox is gone.")).to_be_visible()
    expect(page.get_by_role("link", name="Make a new sandbox")).to_be_visible()


def test_a_viewer_filters_browses_and_compares_on_a_phone_and_text_stays_text(page, client):
    data = {"notes": [{"id": n, "text": MARKUP, "big": 9007199254740993} for n in range(1, 31)]}
    sandbox = client.create_sandbox(data=data, label=MARKUP, faults=[{"tool": "list_collections", "delay_ms": 1}])
    for text in ("first", "second"):
        sandbox.call("list_collections"), update(sandbox, text), sandbox.reset(label=MARKUP)
    page.set_viewport_size(PHONE)
    page.goto(sandbox.viewer_url)

    def is_sound():
        return fits(page) and not page.locator("img").count()

    expect(page.locator(".call")).to_have_count(4)
    expect(button(page, "Reset")).to_have_count(0)
    page.get_by_label("Filter the calls").fill("SECOND")
    expect(page.locator(".call")).to_have_count(1)
    page.locator(".call summary").click()
    expect(page.locator(".call pre").last).to_contain_text("9007199254740993")
    assert is_sound()
    page.get_by_label("Filter the calls").fill("")
    page.get_by_label("Show").select_option("Faults")
    expect(page.get_by_text("fault: delay")).to_have_count(2)

    button(page, "Data").click()
    expect(page.get_by_role("cell", name=MARKUP)).to_have_count(25)
    button(page, "Next").click()
    expect(page.get_by_role("cell", name=MARKUP)).to_have_count(5)
    page.get_by_label("As of").select_option("1")
    expect(page.get_by_role("cell", name="first")).to_be_visible()
    assert is_sound()

    button(page, "Compare runs").click()
    page.get_by_label("Run A").select_option("0")
    page.get_by_label("Run B").select_option("1")
    expect(page.get_by_role("row").last).to_contain_text('"first""second"')
    expect(page.locator(".marked strong")).to_have_text(["update_record"] * 2)
    assert is_sound()


def test_polling_stops_while_the_tab_is_hidden_and_slows_once_the_sandbox_is_finished(page, tmp_path):
    def asks_again():
        """Whether the page makes a request within ten seconds of its own time."""
        page.wait_for_timeout(1500)  # For one that is under way.
        before = len(requests)
        page.clock.run_for(10_000)
        page.wait_for_timeout(500)
        return len(requests) > before

    requests = []
    page.on("request", lambda request: requests.append(request))
    page.clock.install()
    with Server(tmp_path, environment={"SOJOURN_SANDBOX_IDLE_SECONDS": "1"}) as server, Client(server.url) as client:
        sandbox = client.create_sandbox(data=NOTES)
        page.goto(sandbox.viewer_url)
        expect(page.get_by_text("Waiting for the first tool call")).to_be_visible()
        assert asks_again()
        set_hidden(page, True)
        assert not asks_again()
        update(sandbox, "late")
        set_hidden(page, False)
        expect(page.locator(".phase")).to_contain_text("It finished on")
        expect(page.locator(".phase").get_by_role("link")).to_have_text("make a new sandbox")
        assert not asks_again()


def test_an_open_page_goes_from_finished_to_gone(page, tmp_path):
    brief = {"SOJOURN_SANDBOX_IDLE_SECONDS": "1", "SOJOURN_RETENTION_SECONDS": "6"}
    with Server(tmp_path, environment=brief) as server, Client(server.url) as client:
        sandbox = client.create_sandbox(data=NOTES)
        page.goto(sandbox.viewer_url)
        expect(page.get_by_text("Waiting for the first tool call")).to_be_visible()
        update(sandbox, "last")
        expect(page.locator(".phase")).to_contain_text("It finished on")
        expect(page.get_by_role("heading", name="This sandbox is gone.")).to_be_visible()


def test_a_whole_link_pasted_over_a_cut_one_opens_the_sandbox(page, client):
    address = client.create_sandbox(data=NOTES).viewer_url
    page.goto(address.partition("#")[0])
    expect(page.get_by_role("heading", name="This link is not complete.")).to_be_visible()
    page.goto(address[:-1])
    expect(page.get_by_text("A link with a damaged key")).to_be_visible()
    page.goto(address)
    expect(page.get_by_text("Waiting for the first tool call")).to_be_visible()


def test_the_page_recovers_from_an_outage_by_itself(page, client):
    sandbox = client.create_sandbox(data=NOTES)
    page.goto(sandbox.viewer_url)
    button(page, "Data").wait_for()
    page.route("**/v1/**", lambda route: route.abort())
    button(page, "Data").click()
    expect(page.get_by_role("alert")).to_have_count(2)
    update(sandbox, "meanwhile")
    page.unroute("**/v1/**")
    expect(page.get_by_role("cell", name="meanwhile")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_at_a_cap_the_page_says_what_is_refused_and_promises_nothing(page, tmp_path):
    caps = {"SOJOURN_MAX_CALLS": "1", "SOJOURN_MAX_RESETS": "1", "SOJOURN_MAX_RECORDS": "2"}
    with Server(tmp_path, environment=caps) as server:
        made = as_owner(page, server)
        expect(page.get_by_text("Calls that add a record are refused.")).to_be_visible()
        server.owner(made, "POST", "/tools/list_collections")
        expect(page.get_by_role("status")).to_contain_text(re.compile("Tool calls are refused.*clone it"))
        expect(page.locator("h1 .badge")).to_have_text("out of calls")
        server.owner(made, "POST", "/reset")
        expect(page.locator(".empty")).to_have_text("No calls in this run.")
        button(page, "Clone").click()
        button(page, "Reset").click()
        expect(page.get_by_text("This is the last run.")).to_be_visible()
        expect(button(page, "Reset")).to_have_count(0)


def test_a_used_sandbox_says_why_it_cannot_be_deleted_and_when_it_goes_in_local_time(page, server):
    page.context.new_cdp_session(page).send("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Kolkata"})
    made = as_owner(page, server)
    server.owner(made, "POST", "/tools/list_collections")
    local = datetime.fromisoformat(server.owner(made, "GET").json()["deletes_at"]).astimezone(ZoneInfo("Asia/Kolkata"))
    time = f"{local.hour % 12 or 12}:{local.minute:02}"
    expect(page.locator(".phase")).to_contain_text(re.compile(f"cannot be deleted. It will be erased on .* {time}"))


def test_two_clicks_on_reset_make_one_run(page, server):
    made = as_owner(page, server)
    button(page, "Reset").dblclick(delay=100)
    expect(page.get_by_role("heading", name="Run 2")).to_be_visible()
    expect(button(page, "Reset")).to_be_enabled()
    assert server.owner(made, "GET").json()["run"] == 2


@pytest.mark.parametrize("lost", [1, 3])
def test_a_reset_whose_answer_is_lost_is_made_once_and_leaves_no_error(page, server, lost):
    made = as_owner(page, server)
    lose_answers(page, "**/reset", times=lost)
    button(page, "Reset").click()
    expect(page.get_by_role("heading", name="Run 2")).to_be_visible()
    expect(button(page, "Reset")).to_be_enabled()
    expect(page.get_by_role("alert")).to_have_count(0)
    assert server.owner(made, "GET").json()["run"] == 2


def test_data_is_searched_sorted_and_paged_without_a_call(page, client):
    towns = [{"id": n, "name": f"{'Old' if n % 2 else 'New'} {n}", "people": n * 37 % 101} for n in range(1, 101)]
    sandbox = client.create_sandbox(data={"towns": towns, "wide": [{f"c{n}": n for n in range(120)}]})
    page.goto(sandbox.viewer_url)
    button(page, "Data").click()
    first = page.locator("tbody tr").first.get_by_role("cell")
    page.get_by_label("Page").fill("4")
    page.get_by_label("Page").press("Enter")
    expect(first.nth(1)).to_have_text("76")
    page.get_by_label("Search the records").fill("old")
    expect(page.get_by_text("50 records found")).to_be_visible()
    for pick in (min, max):
        button(page, "people").click()
        expect(first.nth(3)).to_have_text(str(pick(town["people"] for town in towns[::2])))

    button(page, "wide (1)").click()
    expect(page.get_by_text("the first 100 of 120 columns")).to_be_visible()
    button(page, "Show more").click()
    expect(button(page, "c119")).to_have_count(1)
    assert sandbox.status()["calls"] == 0


def test_compare_shows_the_argument_that_differs_and_both_runs_on_a_phone(page, client):
    sandbox = client.create_sandbox(data=NOTES)
    update(sandbox, "the same words " * 30 + "Oslo"), sandbox.reset(), update(sandbox, "the same words " * 30 + "Rome")
    page.set_viewport_size(PHONE)
    page.goto(sandbox.viewer_url)
    button(page, "Compare runs").click()
    expect(page.locator(".differing")).to_have_text(
        [re.compile(f'changes.text: ….{{20}}{c}"') for c in ("Oslo", "Rome")]
    )
    for part in [*page.locator("mark").all(), page.locator("del"), page.locator("ins")]:
        box = part.bounding_box()
        assert box["x"] + box["width"] <= PHONE["width"]
