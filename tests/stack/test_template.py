import os
import re
import subprocess
from unittest import mock

import pytest

from sojourn.chat.queue import MAX_RECEIVES, TURN_RECEIVES
from sojourn.chat.session_state import QUEUE_PATIENCE
from sojourn.errors import ConfigError
from sojourn.sandbox.limits import daily_cost
from sojourn.settings import Settings
from sojourn_local.template import ROOT, Template, UnsupportedTemplate
from tests.support.app import TEMPLATE

WIRING = {f"SOJOURN_{name}" for name in ("TABLE", "QUEUE_URL", "DEAD_LETTERS_URL", "CONFIG_DIR", "STORAGE_ENDPOINT")}
SETTINGS = {field.alias for field in Settings.model_fields.values()} - WIRING


def test_every_setting_is_a_parameter_with_the_same_default():
    _, defaults = TEMPLATE.variables({"Table": "t", "Queue": "q", "DeadLetters": "d"})
    assert defaults.keys() - {"SOJOURN_DEMO_TOKEN"} == SETTINGS
    with mock.patch.dict(os.environ, defaults | {"SOJOURN_TABLE": "t"}):
        assert Settings.from_environment() == Settings(SOJOURN_TABLE="t")


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "operating.md").read_text()
    assert [name for name in SETTINGS if f"`{name}`" not in page] == []


def test_a_bad_setting_is_named():
    with (
        mock.patch.dict(os.environ, SOJOURN_TABLE="t", SOJOURN_MAX_CALLS="many"),
        pytest.raises(ConfigError, match="SOJOURN_MAX_CALLS"),
    ):
        Settings.from_environment()


@pytest.mark.parametrize(
    ("name", "value"),
    [("public_url", "https://a.example"), ("cors_origins", "*"), ("api_keys", "env:KEYS"), ("model", "offline")],
)
def test_a_setting_may_not_end_in_a_line_break(name, value):
    assert getattr(Settings.from_environment({}, table="t", **{name: value}), name) == value
    with pytest.raises(ConfigError, match=name.upper()):
        Settings.from_environment({}, table="t", **{name: f"{value}\n"})


def test_the_queue_fits_the_worker():
    queue = TEMPLATE.resources("AWS::SQS::Queue")["Queue"]
    assert queue["VisibilityTimeout"] == TEMPLATE.functions()["AgentWorker"]["Timeout"], "the least that Lambda takes"
    assert queue["RedrivePolicy"]["maxReceiveCount"] == MAX_RECEIVES
    assert queue["VisibilityTimeout"] * TURN_RECEIVES * 1000 <= QUEUE_PATIENCE


def test_under_the_defaults_a_day_of_anonymous_requests_costs_less_than_ten_dollars():
    """The sum that docs/cost.md explains."""
    default = {name: parameter["Default"] for name, parameter in TEMPLATE.document["Parameters"].items()}
    start_page = TEMPLATE.resources("AWS::Serverless::HttpApi")["Api"]["DefaultRouteSettings"]["ThrottlingRateLimit"]
    requests = 86400 * (default["SandboxRequestsPerSecond"] + default["ChatRequestsPerSecond"] + start_page)
    assert (default["DailyUnits"] + requests * daily_cost.units_for(daily_cost.FREE_BYTES, duration=5)) / 10**6 < 10


def test_the_routes_that_are_deployed_are_the_functions_events_and_outlast_their_half():
    api = TEMPLATE.resources("AWS::Serverless::HttpApi")["Api"]
    paths = api["DefinitionBody"]["paths"]
    events = {t.properties["Path"]: t.function for t in TEMPLATE.triggers() if t.kind == "HttpApi"}
    assert paths.keys() == events.keys()
    assert api["RouteSettings"].keys() <= {f"ANY {path}" for path in paths}
    for path, function in events.items():
        uri = paths[path]["x-amazon-apigateway-any-method"]["x-amazon-apigateway-integration"]["uri"]
        condition, when_on, when_off = uri["If"]
        [other] = set(events.values()) - {function}
        assert condition == TEMPLATE.document["Resources"][function]["Condition"]
        assert f"${{{function}.Arn}}" in when_on["Sub"]
        assert f"${{{other}.Arn}}" in when_off["Sub"]


@pytest.mark.parametrize("layer", ["CoreLayer", "ModelsLayer"])
@pytest.mark.parametrize(
    "given", [{"PYTHON": "python3.12", "MACHINE": "x86_64"}, {"MAKEFLAGS": " -- PYTHON=python3.12"}]
)
def test_the_layers_are_built_for_lambda_whatever_the_shell_or_an_outer_make_says(layer, given):
    command = ["make", "--dry-run", "--makefile", ROOT / "layers" / "Makefile", f"build-{layer}"]
    recipe = subprocess.run(command, env=os.environ | given, capture_output=True, text=True, check=True).stdout
    assert set(re.findall(r"python3\.\d+", recipe)) == {TEMPLATE.document["Globals"]["Function"]["Runtime"]}
    assert set(re.findall("aarch64|x86_64", recipe)) == {"aarch64"}


def test_the_local_host_fails_on_what_it_cannot_play(tmp_path):
    (tmp_path / "template.yaml").write_text("Resources: {Files: {Type: AWS::S3::Bucket}}")
    with pytest.raises(UnsupportedTemplate, match="Files"):
        Template(tmp_path)
