"""What llama.cpp compiles was found by trying it: it fails on each pattern and count that is taken out here."""

import json
import re

import pytest

from sojourn.sandbox.tools.grammar import fit_for_grammars


@pytest.mark.parametrize("pattern", [r"^[A-Z]{2}$", r"^[0-9]{5}$", r"^O-[0-9]+$", r"^[a-z.]{1,20}@shop\.example$"])
def test_a_simple_pattern_stays(pattern):
    assert fit_for_grammars({"type": "string", "pattern": pattern}) == {"type": "string", "pattern": pattern}


@pytest.mark.parametrize(
    "pattern", [r"^[^@\s]+$", r"^\d+$", r"^\w+$", r"^[a\-z]$", "abc", "^(?i)a$", "^[a-z]{1,3000}$"]
)
def test_another_pattern_is_told_in_the_description(pattern):
    fitted = fit_for_grammars({"type": "string", "description": "A code.", "pattern": pattern})
    assert fitted == {"type": "string", "description": f"A code. Must match the regular expression {pattern}"}


@pytest.mark.parametrize(
    "around",
    [
        lambda text: {"properties": {"pattern": text, "maxLength": text}},
        lambda text: {"items": text, "maxItems": 20},
        lambda text: {"additionalProperties": {"anyOf": [{"type": "integer"}, {"prefixItems": [text]}]}},
    ],
)
def test_a_large_count_is_told_in_the_description_at_any_depth(around):
    fitted = fit_for_grammars(around({"minLength": 1, "maxLength": 2000}))
    assert fitted == around({"minLength": 1, "description": "At most 2000 characters."})


def test_the_shop_and_the_record_tools_list_nothing_that_llama_cpp_fails_on(app):
    listed = json.dumps(app.shop().get("/tools")["tools"] + app.sandbox().get("/tools")["tools"])
    assert set(re.findall(r'"pattern": "(.*?)"', listed)) == {"^[A-Z]{2}$", "^[0-9]{5}$"}
    assert max(map(int, re.findall(r'"(?:min|max)(?:Length|Items)": (\d+)', listed))) < 2000


def test_the_shop_still_enforces_the_limits_that_it_only_describes(app):
    shop = app.shop()
    customer = shop.try_call("find_customers").json["result"]["customers"][0]["customer_id"]

    def error(**changes):
        return shop.try_call("update_customer", customer_id=customer, **changes).json.get("error", {}).get("code")

    address = {"city": "Bend", "state": "OR", "zip": "97701"}
    assert [error(address=address | {"street": "a" * length}) for length in (2000, 2001)] == [None, "invalid_arguments"]
    assert [error(email=email) for email in ("a.b@shop.example", "a b@shop.example")] == [None, "invalid_arguments"]
