"""The `app` and `model` fixtures, for scripts."""

import logging
import tempfile
from contextlib import contextmanager
from pathlib import Path

import time_machine

import tests.conftest  # noqa: F401 - it confines AWS and model clients to loopback.
from tests.support import engine
from tests.support.app import START, App
from tests.support.model_server import ModelServer


@contextmanager
def app_and_model():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with (
        tempfile.TemporaryDirectory() as folder,
        engine.running(Path(folder), PERSIST_STATE="0") as endpoint,
        ModelServer() as model,
        time_machine.travel(START, tick=False) as clock,
    ):
        yield App(endpoint, clock, Path(folder)), model
