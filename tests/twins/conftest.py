from urllib.parse import urlsplit

import pytest

from tests.client.conftest import sojourn  # noqa: F401 - a fixture
from tests.support.app import Sandbox


class Twin(Sandbox):
    def api(self, method, path, body=None, **options):
        return self.app.request(method, urlsplit(self.made["api_url"]).path + path, body, **options)

    @property
    def modes(self):
        return {operation["name"]: operation["mode"] for operation in self.made["operations"]}


@pytest.fixture
def twin_of(app):
    def make(document=None, **body):
        return Twin(app, app.create({"seed": 1, **body} | ({"openapi": document} if document else {})))

    return make
