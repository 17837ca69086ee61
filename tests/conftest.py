import logging
import os
import signal
from unittest import mock

import pytest
import time_machine
from hypothesis import settings
from moto.server import ThreadedMotoServer

from tests.support import iam
from tests.support.app import START, App
from tests.support.model_server import ModelServer
from tests.support.server import Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=1000)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and would pass that on to the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

_OF_THE_SHELL = ("AWS_", "SOJOURN_", "OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_")
for name in list(os.environ):
    if name.startswith(_OF_THE_SHELL) or name.lower().endswith("_proxy"):
        del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_EC2_METADATA_DISABLED="true",
    # A client that is given no endpoint of its own meets a closed port on loopback.
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    OPENAI_BASE_URL="http://127.0.0.1:9",
    ANTHROPIC_BASE_URL="http://127.0.0.1:9",
    GOOGLE_GEMINI_BASE_URL="http://127.0.0.1:9",
)


@pytest.fixture(scope="session")
def moto_endpoint():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def app(moto_endpoint, tmp_path):
    """The template's real handlers on moto, with a clock that moves only when the test moves it."""
    with mock.patch.dict(os.environ), time_machine.travel(START, tick=False) as clock:
        app = App(moto_endpoint, clock, tmp_path)
        with iam.enforced(app.stack) as app.permissions_used:
            yield app
        app.close()


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """`sojourn serve` in a process of its own."""
    with Server(tmp_path_factory.mktemp("state")) as running:
        yield running
