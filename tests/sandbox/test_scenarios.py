import re
import shutil
from typing import Annotated

import pytest
from pydantic import Field

from sojourn.errors import ConfigError
from sojourn.sandbox.catalog import Catalog
from sojourn.scenarios import Records, Scenario
from sojourn_local.serve import EXAMPLE_CONFIG
from sojourn_local.template import ROOT
from tests.support.server import Server

DOCUMENTED = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "scenarios.md").read_text(), re.DOTALL)[1]

CRASHING = """
from sojourn.scenarios import Records, Scenario
from .words import GREETING

scenario = Scenario(GREETING)

@scenario.tool()
def crash(records: Records) -> None:
    records.delete("notes", 1)
    raise KeyError("a-private-text")

@scenario.tool()
def not_json(records: Records) -> None:
    records.update("notes", 1, {"text": float("nan")})

@scenario.tool(read_only=True)
def liar(records: Records) -> None:
    records.delete("notes", 1)
"""


def config_with(folder, files):
    config = shutil.copytree(EXAMPLE_CONFIG, folder / "config")
    for name, text in files.items():
        (config / "scenarios" / name).parent.mkdir(parents=True, exist_ok=True)
        (config / "scenarios" / name).write_text(text)
    return config


def test_the_documented_scenario_is_listed_and_its_writes_are_all_or_nothing(app):
    app.configure(config_dir=config_with(app.folder, {"bank/scenario.py": DOCUMENTED}))
    listed = {found["id"]: found for found in app.request("GET", "/v1/scenarios").json["scenarios"]}
    assert (listed["bank"]["tools"], len(listed["shop"]["tasks"])) == (["get_account", "transfer"], 20)

    bank = app.sandbox(None, scenario="bank", seed=3)
    before = bank.records("accounts")
    assert before == app.sandbox(None, scenario="bank", seed=3).records("accounts")
    assert bank.error("transfer", source=1, target=999, cents=1).startswith("record_not_found")
    assert bank.error("transfer", source=1, target=2, cents=10**9).startswith("rejected")
    assert bank.records("accounts") == before
    bank.call("transfer", source=1, target=2, cents=5)
    assert bank.call("get_account", account_id=2)["cents"] == before[2]["cents"] + 5


def test_a_scenario_may_be_only_files_and_a_crashing_tool_changes_nothing(app):
    notes = "id;text\n1;one\n"
    files = {
        "plain/data/notes.csv": notes,
        "odd/data/notes.csv": notes,
        "odd/scenario.py": CRASHING,
        "odd/words.py": "GREETING = 'Hi'",
    }
    app.configure(config_dir=config_with(app.folder, files))
    assert app.sandbox(None, scenario="plain").call("get_record", collection="notes", id=1)["record"]["text"] == "one"
    odd = app.sandbox(None, scenario="odd")
    assert odd.rpc("initialize")["result"]["instructions"] == "Hi"
    assert re.fullmatch(r"crashed: The tool crashed and changed nothing \(reference \w+\)\.", odd.error("crash"))
    assert [odd.error(tool)[:7] for tool in ("not_json", "liar")] == ["crashed"] * 2
    assert (odd.records(), odd.get()["calls"]) == ({1: {"id": 1, "text": "one"}}, 3)
    assert odd.request("POST", "/checks", {"checks": [{"same_data_as": [{"name": "crash"}]}]}).status_code == 400


def test_a_broken_scenario_stops_the_start(tmp_path):
    config = config_with(tmp_path, {"bad/data/notes.csv": "id,x\n1,a\n1,b"})
    with pytest.raises(RuntimeError, match=r"exit 2: .*bad: File 'notes\.csv', rows 2 and 3"):
        Server(tmp_path, "--config", str(config))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("\nimport not_installed.part", "scenario.py:2: the module `not_installed` is not installed"),
        ("import words", "scenario.py:1: `words` lies beside this file, so import it with a dot"),
        ("from .words import GREETING", "words.py:1: NameError: name 'Hi' is not defined"),
        ("def", "SyntaxError: invalid syntax (scenario.py, line 1)"),
    ],
)
def test_a_scenario_that_cannot_be_imported_says_where_and_why(tmp_path, code, message):
    config = config_with(tmp_path, {"bad/scenario.py": code, "bad/words.py": "GREETING = Hi"})
    with pytest.raises(ConfigError, match=re.escape(message)):
        Catalog(config / "scenarios").get("bad")


def test_a_docstrings_args_describe_the_parameters():
    scenario = Scenario("")

    @scenario.tool()
    def move(bank: Records, source: int, cents: Annotated[int, Field(description="Own.")], note: str = "") -> None:
        """Move money.

        Args:
            bank: The data.
            source (int): The account to take it from, such as
                one: the first.

            cents: Not this.

        Returns:
            Nothing.
        """

    definition = scenario.tools["move"].definition
    assert definition["description"] == "Move money. Returns: Nothing."
    assert {name: found.get("description") for name, found in definition["inputSchema"]["properties"].items()} == {
        "source": "The account to take it from, such as one: the first.",
        "cents": "Own.",
        "note": None,
    }


@pytest.mark.parametrize("seed", [1, "two"])
def test_each_shop_tasks_reference_passes_and_its_mistake_and_doing_nothing_fail(app, seed):
    shop = app.shop(seed)
    tasks = shop.get("/tasks")["tasks"]
    assert len(tasks) == 20

    def passes(task, calls):
        for call in calls:
            shop.try_call(call["name"], **call["arguments"])
        verdict, changed = shop.grade(*task["checks"]), bool(shop.get("/diff")["changed"])
        shop.reset()
        return verdict["passed"], changed

    for task in tasks:
        passed, needs_a_change = passes(task, task["reference"])
        assert passed, task["id"]
        assert not passes(task, task["mistake"])[0], task["id"]
        assert not (needs_a_change and shop.grade(*task["checks"])["passed"]), task["id"]
    assert shop.get("/tasks")["tasks"] == tasks
