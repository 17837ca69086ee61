"""Twins of documents that others wrote. TWIN_DOCUMENTS may name more, as a glob; `-s` prints each one's share."""

import glob
import json
import os
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml

from tests.support.outside import outside
from tests.twins.walk import Walk, squashed

SHARED = ["petstore3/petstore3.yaml", "notion/notion-openapi.json", "twilio/twilio_conversations_v1.json"]
MORE = sorted(glob.glob(os.environ.get("TWIN_DOCUMENTS", "")))  # noqa: PTH207


class Loader(yaml.CSafeLoader):
    pass


for tag in ("timestamp", "value"):
    Loader.add_constructor(f"tag:yaml.org,2002:{tag}", Loader.construct_yaml_str)


def form_fields(name, value):
    if isinstance(value, list):
        return [field for element in value for field in form_fields(name, element)]
    return [(name, value if isinstance(value, str) else json.dumps(value))]


def walked(app, twin_of, path):
    app.configure(max_calls=10_000, calls_per_minute=0, max_trace_bytes=2**26)
    text = path.read_text()
    document = json.loads(text if path.suffix == ".json" else json.dumps(yaml.load(text, Loader)))
    twin = twin_of(document)

    def send(method, url, query, json=None, form=None):
        options = {"query_string": urlencode([field for item in query.items() for field in form_fields(*item)])}
        if form is not None:
            fields = [
                field for item in (form.items() if isinstance(form, dict) else ()) for field in form_fields(*item)
            ]
            options |= {"data": urlencode(fields), "content_type": "application/x-www-form-urlencoded"}
        response = twin.api(method, url, json, **options)
        return response.status_code, response.text

    def known_ids(noun):
        names = [name for name in twin.made["collections"] if squashed(noun)[:-2] in squashed(name)]
        return [str(found).rpartition("|")[2] for name in names for found in list(twin.records(name))[:2]]

    return Walk(document, send, known_ids).run()


@pytest.mark.parametrize("name", SHARED)
def test_every_step_is_right_on_the_shared_documents(app, twin_of, name):
    steps = walked(app, twin_of, outside(f"openapi/{name}"))
    assert len(steps) >= 8
    assert [step for step in steps if step.fault] == []


@pytest.mark.parametrize("path", MORE)
def test_nearly_every_step_is_right_on_further_documents(app, twin_of, path):
    steps = walked(app, twin_of, Path(path))
    wrong = [step for step in steps if step.fault]
    print(f"\n{Path(path).name}: {len(steps) - len(wrong)} of {len(steps)}")  # noqa: T201
    print(*(f"  {step.name}, {step.operation}: {step.fault}" for step in wrong), sep="\n")  # noqa: T201
    assert len(wrong) <= 0.05 * len(steps)
