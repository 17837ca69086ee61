import subprocess

import yaml
from playwright.sync_api import expect

from tests.outside.pages import PHONE, button, fits, made_on


def answering(schema, status="200"):
    return {"responses": {status: {"description": "", "content": {"application/json": {"schema": schema}}}}}


PET = {"type": "object", "properties": {"id": {"type": "integer"}, "name": {"type": "string"}}}
NEW_PET = {"requestBody": {"content": {"application/json": {"schema": PET}}}}
PETS = {
    "openapi": "3.0.3",
    "info": {"title": "Pets", "version": "1"},
    "paths": {
        "/weather": {"get": {"operationId": "getWeather", **answering({"type": "string"})}},
        "/pets/{id}": {
            "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}],
            "get": {"operationId": "getPet", **answering(PET)},
        },
        "/pets": {
            "post": {"operationId": "addPet", **NEW_PET, **answering(PET, "201")},
            "get": {"operationId": "listPets", **answering({"type": "array", "items": PET})},
        },
    },
}


def drop(page, server, document):
    page.goto(server.url)
    file = {"name": "api.yaml", "mimeType": "text/plain", "buffer": yaml.safe_dump(document, sort_keys=False).encode()}
    page.get_by_label("Choose files").set_input_files(file)


def run_the_request(page, folder):
    button(page, "Copy the request").click()
    command = page.evaluate("navigator.clipboard.readText()")
    return subprocess.run(["sh", "-c", command], cwd=folder, capture_output=True, text=True, check=True).stdout


def test_a_dropped_document_gives_a_twin_whose_request_works_as_copied(page, server, client, tmp_path):
    page.set_viewport_size(PHONE)
    drop(page, server, PETS)
    made, sandbox = made_on(page, client)
    expect(page.locator(".twin pre").first).to_have_text(made["api_url"])
    assert '"name"' in run_the_request(page, tmp_path)
    expect(page.locator(".call strong")).to_have_text("listPets")

    page.get_by_text("The twin's API").click()
    expect(button(page, "3 stateful")).to_be_visible()
    button(page, "1 canned").click()
    expect(page.locator(".operations li")).to_contain_text("GET /weather")
    sandbox.call("getWeather")
    expect(page.locator(".call .badge")).to_have_text("canned")
    assert fits(page)


def test_a_twin_without_records_is_shown_and_its_paths_stay_text_in_the_command(page, server, client, tmp_path):
    drop(page, server, PETS | {"paths": {"/it's$(true)": PETS["paths"]["/weather"]}})
    _, sandbox = made_on(page, client)
    run_the_request(page, tmp_path)
    assert [(entry["tool"], entry["ok"]) for entry in sandbox.trace()] == [("getWeather", True)]
    button(page, "Data").click()
    expect(page.get_by_text("This sandbox keeps no records.")).to_be_visible()
