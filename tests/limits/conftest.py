import os
from contextlib import ExitStack
from unittest import mock

import pytest

from tests.support import engine
from tests.support.app import App
from tests.support.fleet import Fleet


@pytest.fixture
def real_app(tmp_path):
    """The stack on ministack, which is safe under threads, and on the real clock."""
    with mock.patch.dict(os.environ), engine.running(tmp_path, PERSIST_STATE="0") as endpoint:
        yield App(endpoint, None, tmp_path)


@pytest.fixture
def fleet(real_app):
    """Moves a function into processes."""
    with ExitStack() as fleets:

        def start(name, size=1):
            real_app.stack.functions[name] = fleets.enter_context(Fleet(name, size))
            return real_app.stack.functions[name]

        yield start
