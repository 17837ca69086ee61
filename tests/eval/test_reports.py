from pathlib import Path
from xml.etree import ElementTree

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from tests.eval.suites import TASK, program, suite
from tests.support.browser import chromium

LONG = "a variant whose name is long, and like the other's up to its very end: "
NOTES = {"notes": [{"id": 1, "text": "one"}, {"id": 2, "text": f"{'filler ' * 100}the cause"}]}


@pytest.fixture
def reported(sojourn):
    variants = [program("right", id=f"{LONG}old"), program("wrong", id=f"{LONG}new")]
    task = TASK | {"id": "@team | <b>[a](http://b.example)", "checks": [*TASK["checks"], {"said": "<img src=x>"}]}
    sojourn("eval", suite(sandbox={"data": NOTES}, variants=variants, tasks=[TASK, task], trials=2))
    return Path("build/eval")


def test_junit_says_what_was_expected_and_what_happened(reported):
    junit = ElementTree.parse(reported / "junit.xml")
    assert [found.get("failures") for found in junit.iter("testsuite")] == ["2", "4"]
    failure = junit.findall("testsuite")[1].find(".//failure")
    assert failure.get("message") == "Expected exactly 1 removed in notes. Found 2."
    assert ("notes 2 (removed)" in failure.text, "the cause" in failure.text) == (True, True)


def test_the_page_leads_from_the_grid_to_a_whole_failure_beside_a_pass(reported):
    page = BeautifulSoup((reported / "report.html").read_text(), "html.parser")
    assert not page.select("script, img, b")
    assert [name.text for name in page.select("figure p span")] == [f"{LONG}old", f"{LONG}new"]
    assert "pass^2 is the share of tasks that pass 2 times in a row" in page.text
    assert all(page.find(id=link["href"][1:]) for link in page.select("a"))
    failure = page.find(id=page.select(".grid td a")[1]["href"][1:])
    assert [step["class"] for step in failure.select(".transcript > li")] == [["user"], ["call"], ["call"], ["agent"]]
    assert [side.text for side in failure.select(".check h4")] == ["Expected", "What happened"]
    assert ("the cause" in failure.text, "<script>alert(1)</script>" in failure.text) == (True, True)
    assert "passed" in failure.find_parent("section").select(".trial > summary")[-1].text


def test_the_page_fits_a_phone(reported):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 360, "height": 740})
        page.goto((reported / "report.html").resolve().as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_in_the_summary_users_text_stays_text(reported):
    text = (reported / "summary.md").read_text()
    page = BeautifulSoup(MarkdownIt("commonmark").enable("table").render(text), "html.parser")
    assert (page.h3.text, page.select("a, b, img"), "@team" in text) == ("suite.yaml: Failed", [], False)
    assert {len(row.select("td")) for row in page.select("details tbody tr")} == {4}
