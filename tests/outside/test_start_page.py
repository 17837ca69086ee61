import re

from playwright.sync_api import expect

from tests.outside.pages import PHONE, button, fits, lose_answers, made_on
from tests.support.app import NOTES
from tests.support.server import Server

KEY = "a-key-that-nobody-could-guess"


def choose(page, files, label="Choose files"):
    page.get_by_label(label).set_input_files(
        [{"name": n, "mimeType": "text/csv", "buffer": c} for n, c in files.items()]
    )


def test_a_stranger_makes_a_sandbox_by_keyboard_and_watches_calls_arrive(page, server, client):
    page.goto(server.url)
    button(page, "Create a sandbox").wait_for()
    for _ in range(5):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    made, sandbox = made_on(page, client)
    assert made["token"] not in page.url
    expect(page.get_by_text("Waiting for the first tool call")).to_be_visible()
    expect(page.get_by_text(sandbox.tasks()[0]["prompt"])).to_be_visible()
    button(page, "Cursor").click()
    button(page, "Copy the snippet").click()
    assert page.evaluate("navigator.clipboard.readText()") == made["config"]["cursor"]

    [_, cancel] = sandbox.tasks()[0]["reference"]
    sandbox.call(cancel["name"], **cancel["arguments"])
    page.locator(".call summary").click()
    expect(page.get_by_role("row").filter(has_text="status").first).to_contain_text('"pending""cancelled"')
    expect(page.get_by_text("1 of 500")).to_be_visible()
    expect(page.locator(".phase")).to_contain_text(re.compile(r"Without another call it ends in 1[45] min"))
    expect(button(page, "Delete")).to_have_count(0)


def test_files_are_dropped_and_an_ambiguous_one_asks(page, server, client):
    page.goto(server.url)
    button(page, "Create a sandbox").wait_for()
    page.get_by_label("Choose files").set_input_files({"name": "t.pdf", "mimeType": "text/plain", "buffer": b"x"})
    expect(page.get_by_role("alert")).to_contain_text("Save it as CSV")
    dropped = page.evaluate_handle(
        "() => { const d = new DataTransfer(); d.items.add(new File(['id;kg\\n1;1,234'], 'loads.csv')); return d }"
    )
    page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    button(page, "Decimals have a comma").click()
    _, sandbox = made_on(page, client)
    assert sandbox.records("loads") == {1: {"id": 1, "kg": 1.234}}


def test_each_question_names_the_file_comes_into_sight_and_keeps_earlier_answers(page, server, client):
    page.set_viewport_size(PHONE | {"height": 560})
    page.goto(server.url)
    choose(page, {"towns.csv": "id,town\n1,Győr".encode("cp1250"), "orders.csv": b"id,sku\n1,a\n1,b"})
    expect(page.get_by_role("alert")).to_contain_text("File 'towns.csv':")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    button(page, "Győr").click()
    expect(page.get_by_role("alert")).to_contain_text("File 'orders.csv', rows 2 and 3")
    assert fits(page)
    page.get_by_label("Other fields").fill("id, sku")
    button(page, "Use this").click()
    _, sandbox = made_on(page, client)
    assert (sandbox.records("towns")[1]["town"], list(sandbox.records("orders"))) == ("Győr", ["1|a", "1|b"])


def test_what_was_inferred_is_shown_and_a_correction_replaces_the_sandbox(page, server, client):
    files = {"stock.csv": b'Stock\nsku,kg\na,"1,250"\nb,"2,000"\nTotal,"3,250"'}
    page.goto(server.url)
    choose(page, files)
    first, _ = made_on(page, client)
    facts = page.get_by_role("region", name="stock.csv").get_by_role("definition")
    expect(facts).to_have_text(["2 in stock", "row number", "utf-8", "comma", "row 2", "kg", "1, 5"])

    button(page, "Correct this").click()
    page.get_by_label("Key of stock").fill("sku")
    page.get_by_label("Last row").fill("5")
    button(page, "Read again").click()
    expect(facts.nth(1)).to_have_text("sku")
    expect(facts.first).to_have_text("3 in stock")
    assert server.owner(first, "GET").status_code == 404

    page.reload()  # The page no longer has the file.
    button(page, "Correct this").click()
    page.get_by_label("Decimal mark").select_option(",")
    address = page.url
    choose(page, files, "Choose the files again")
    page.wait_for_url(lambda url: url != address)
    assert made_on(page, client)[1].records("stock")["a"] == {"sku": "a", "kg": 1.25}
    page.go_back()
    expect(page.get_by_role("link", name="stock.csv")).to_have_count(1)


def test_a_create_whose_answer_is_lost_makes_one_sandbox(page, server, client):
    keys = []
    page.on("request", lambda request: request.method == "POST" and keys.append(request.headers["idempotency-key"]))
    page.goto(server.url)
    lose_answers(page, "**/v1/sandboxes", times=3)
    button(page, "Create a sandbox").click()
    expect(page.get_by_role("alert")).to_contain_text("This may have been done")
    button(page, "Create a sandbox").click()
    made_on(page, client)
    button(page, "Clone").click()
    page.wait_for_function("() => JSON.parse(localStorage['sojourn.sandboxes']).length === 2")
    assert [key == keys[0] for key in keys] == [True] * 4 + [False]


def test_no_owners_token_is_dropped_while_its_sandbox_lives(page, server, client):
    oldest = server.create(data=NOTES, label="the oldest")
    page.goto(server.url)
    others = [oldest | {"id": f"sb_{number}", "label": "newer"} for number in range(20)]
    page.evaluate("all => localStorage['sojourn.sandboxes'] = JSON.stringify(all)", [*others, oldest])
    button(page, "Create a sandbox").click()
    made_on(page, client)
    page.get_by_role("link", name="New sandbox").click()
    page.get_by_text("14 more").click()
    page.get_by_role("link", name="the oldest").click()
    expect(button(page, "Reset")).to_be_visible()


def test_with_storage_blocked_the_owner_is_told_and_keeps_the_sandbox_over_a_reload(page, server):
    page.add_init_script("""for (const area of ["localStorage", "sessionStorage"])
        Object.defineProperty(window, area, {get() { throw new DOMException("Denied", "SecurityError") }})""")
    page.goto(server.url)
    button(page, "Create a sandbox").click()
    expect(page.get_by_text("storage is blocked")).to_be_visible()
    page.reload()
    expect(button(page, "Copy the snippet")).to_be_visible()
    button(page, "Reset").click()
    expect(page.get_by_role("heading", name="Run 2")).to_be_visible()


def test_the_start_page_of_a_private_deployment_asks_for_a_key(page, tmp_path):
    private = {"SOJOURN_API_KEYS": "env:TEAM_KEYS", "TEAM_KEYS": KEY, "SOJOURN_ANONYMOUS": "off"}
    with Server(tmp_path, environment=private) as server:
        page.goto(server.url)
        page.get_by_label("API key").fill("a typo")
        page.get_by_role("button", name="Create a sandbox").click()
        expect(page.get_by_role("alert")).to_contain_text("The API key is wrong", timeout=20_000)
        page.get_by_label("API key").fill(f" {KEY} ")
        page.get_by_role("button", name="Create a sandbox").click()
        page.wait_for_url("**/view/**")
        assert KEY not in page.evaluate("JSON.stringify(localStorage)")

        page.goto(server.url)
        page.locator("input[type=file]").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": b"id\n1"})
        page.wait_for_url("**/view/**")


def test_the_pages_follow_the_colour_scheme(page, server):
    page.goto(server.url)
    colours = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert colours == ["rgb(247, 247, 245)", "rgb(17, 20, 24)"]
