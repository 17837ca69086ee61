"""What `sam build` makes, by itself."""

import os
import subprocess
from typing import get_args

import pytest

from sojourn.chat.pipes import Pipe
from sojourn_local.serve import EXAMPLE_CONFIG
from tests.deployment.conftest import PYTHON
from tests.support.app import TEMPLATE

UNZIPPED_LIMIT, LAYER_LIMIT = 250 * 2**20, 5

# Much is imported on first use, so starting the handler is not enough.
LATER = {
    "SandboxApi": ["sojourn.sandbox", "sojourn.scenarios", "sojourn.web", "sojourn.api"],
    "ChatApi": [f"sojourn.chat.channels.{name}" for name in get_args(Pipe.model_fields["channel"].annotation)],
    "AgentWorker": ["sojourn"],
}
IMPORT = """
import importlib, pkgutil, sys, app
from sojourn import aws, logs
logs.logger(), aws.client("ssm"), aws.client("bedrock-runtime")
for name in sys.argv[1:]:
    for found in pkgutil.walk_packages(getattr(importlib.import_module(name), "__path__", []), f"{name}."):
        importlib.import_module(found.name)
"""


def artifacts_of(function, build):
    defaults, own = TEMPLATE.document["Globals"]["Function"], TEMPLATE.document["Resources"][function]["Properties"]
    layers = [layer["Ref"] for layer in defaults["Layers"] + own.get("Layers", [])]
    return [build / function, *(EXAMPLE_CONFIG if layer == "ConfigLayer" else build / layer for layer in layers)]


@pytest.mark.parametrize("function", TEMPLATE.functions())
def test_a_function_imports_with_nothing_but_its_artifact_and_layers(build, function):
    code, *layers = artifacts_of(function, build)
    _, defaults = TEMPLATE.variables({"Table": "", "Queue": "", "DeadLetters": ""})
    environment = os.environ | defaults | {"SOJOURN_TABLE": "none", "PYTHONDONTWRITEBYTECODE": "1"}
    environment["PYTHONPATH"] = os.pathsep.join(str(layer / "python") for layer in layers)
    environment["SOJOURN_CONFIG_DIR"] = str(EXAMPLE_CONFIG if EXAMPLE_CONFIG in layers else code)
    command = [PYTHON, "-S", "-c", IMPORT, *LATER.get(function, [])]  # -S leaves out every installed package.
    done = subprocess.run(command, cwd=code, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("function", TEMPLATE.functions())
def test_a_function_fits_lambdas_limits(lambda_build, function):
    artifacts = artifacts_of(function, lambda_build)
    assert len(artifacts) - 1 <= LAYER_LIMIT
    assert sum(path.stat().st_size for folder in artifacts for path in folder.rglob("*")) < UNZIPPED_LIMIT


def test_the_layers_hold_code_for_lambdas_processor_and_python(lambda_build):
    native = [path.name for path in lambda_build.rglob("*.cpython-*.so")]
    assert native
    assert [name for name in native if not name.endswith(".cpython-313-aarch64-linux-gnu.so")] == []
    assert (lambda_build / "CoreLayer/python/sojourn/__pycache__/aws.cpython-313.pyc").exists()
