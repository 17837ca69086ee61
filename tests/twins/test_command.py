"""`sojourn twin`, and `sojourn sandbox new` on an API's document."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx2

from sojourn.sandbox.create.api_files import ApiDescription
from sojourn.sandbox.twins.reading import text
from sojourn.sandbox.twins.reading.excerpt import excerpt
from sojourn.sandbox.twins.twin import Twin
from sojourn_client import Client
from sojourn_local.template import ROOT
from tests.twins.documents import LIBRARY, LIBRARY_FILE, TEXT, operation, record


def made_by(sojourn, *words):
    code, output, errors = sojourn("sandbox", "new", *words, "--json")
    assert code == 0, errors
    return json.loads(output)


def test_the_printed_twin_is_the_same_twin_and_can_be_edited(sojourn):
    code, printed, remarks = sojourn("twin", LIBRARY_FILE, "--seed", 7)
    assert (code, remarks.splitlines()[0]) == (0, "Operations: 8 stateful, 1 canned, 0 left out.")
    Path("twin.yaml").write_text(printed.replace("18:00", "20:00"))
    direct, edited = made_by(sojourn, LIBRARY_FILE, "--seed", 7), made_by(sojourn, "--options", "twin.yaml")
    assert edited["operations"] == direct["operations"]
    for method, body in [("POST", {"name": "Ann"}), ("GET", None)]:
        answers = [httpx2.request(method, f"{made['api_url']}/members", json=body).json() for made in (direct, edited)]
        assert answers[0] == answers[1]
    assert httpx2.get(f"{edited['api_url']}/opening-hours").json()["closes"] == "20:00"


def test_a_document_past_any_limit_on_a_request_works_with_include(sojourn):
    api = text.parse(LIBRARY, "", is_json=False)
    api["paths"] |= {
        f"/more/{n}": {"get": operation(record(a=TEXT | {"description": "x" * 30_000}))} for n in range(600)
    }
    Path("big.json").write_text(json.dumps(api))
    assert Path("big.json").stat().st_size > 16 * 2**20
    made = made_by(sojourn, "big.json", "--include", "holds,/members")
    assert [operation["mode"] for operation in made["operations"]] == ["stateful"] * 8 + ["left_out"] * 601
    code, _, errors = sojourn("sandbox", "new", "big.json", "--include", "hold")
    assert (code, "Did you mean 'holds'?" in errors) == (2, True)


def test_an_excerpt_makes_the_same_twin():
    api = text.parse(LIBRARY, "", is_json=False)
    whole, part = (Twin.of(ApiDescription("openapi", one), ["holds"]) for one in (api, excerpt(api, ["holds"])))
    assert (part.tools, part.operations) == (whole.tools, whole.operations)
    assert list(excerpt(api, ["holds"])["components"]["schemas"]) == ["Hold"]


def test_a_twin_of_a_running_mcp_server_only_lists_its_tools(sojourn, server):
    with Client(server.url) as client:
        shop = client.create_sandbox()
        code, printed, _ = sojourn("twin", "--mcp", shop.mcp_url)
        Path("twin.yaml").write_text(printed)
        made = made_by(sojourn, "--options", "twin.yaml")
        assert (code, client.sandbox(made["id"], made["token"]).tools()) == (0, shop.tools())
        assert shop.status()["calls"] == 0
    code, _, errors = sojourn("twin", "--mcp", f"{server.url}/mcp/none/s3cret")
    assert (code, "did not list its tools" in errors, "s3cret" in errors) == (2, True, False)


def test_a_file_that_describes_no_api_is_named(sojourn):
    Path("data.json").write_text("[]")
    assert sojourn("twin", "data.json")[::2] == (
        2,
        "sojourn: data.json is not an OpenAPI document or an MCP tool list, in a .json or .yaml file.\n",
    )


def test_the_manuals_example(sojourn):
    Path("examples").symlink_to(ROOT / "examples")
    page = (ROOT / "docs" / "twins.md").read_text()
    commands, output = (re.search(rf"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("sh", "text"))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    assert subprocess.run(["bash", "-ec", commands], env=environment, capture_output=True, text=True).stdout == output
