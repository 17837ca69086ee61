from playwright.sync_api import expect

from tests.support.server import Server

KEY = "a-key-that-nobody-could-guess"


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
