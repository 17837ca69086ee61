"""The rows about twins, beside Prism. Both servers run as their commands start them, and are timed by the caller."""

import json
import socket
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from benchmarks import inputs
from benchmarks.arena import QUIET, TOOLS, Figures, spread
from tests.support.server import Server

_RESOURCES = 20  # Of five operations each.
_DOCUMENTS = 9
_CALLS = 420


class _Caller:
    """One connection that is kept open. The standard library's client adds the least to either side."""

    def __init__(self, base: str) -> None:
        address = urlsplit(base)
        self._connection, self._prefix = HTTPConnection(address.netloc, timeout=30), address.path

    def ask(self, path: str, body: bytes | None = None) -> Any:
        headers = {"content-type": "application/json"} if body else {}
        self._connection.request("POST" if body else "GET", self._prefix + path, body, headers)
        response = self._connection.getresponse()
        answer = json.load(response)
        assert response.status in (200, 201), answer
        return answer


@contextmanager
def _ours(server: Server, document: Path, path: str) -> Iterator[_Caller]:
    made = _Caller(server.url).ask("/v1/sandboxes", b'{"openapi": %b}' % document.read_bytes())
    assert {operation["mode"] for operation in made["operations"]} == {"stateful"}
    (caller := _Caller(made["api_url"])).ask(path)
    yield caller


@contextmanager
def _prism(_: Server, document: Path, path: str) -> Iterator[_Caller]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [TOOLS / "peers-twin/node_modules/.bin/prism", "mock", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen([*command, document], env=QUIET, stdout=subprocess.DEVNULL) as prism:  # noqa: S603
        try:
            while True:
                assert prism.poll() is None
                try:
                    (caller := _Caller(f"http://127.0.0.1:{port}")).ask(path)
                    break
                except ConnectionRefusedError:
                    time.sleep(0.005)
            yield caller
        finally:
            prism.kill()


_CONTENDERS = {"ours": _ours, "on_prism": _prism}


def _written(folder: str, seed: int) -> tuple[Path, str]:
    """A document, and the path of its first list."""
    document, file = inputs.api_document(_RESOURCES, seed), Path(folder, f"{seed}.json")
    file.write_text(json.dumps(document))
    return file, next(iter(document["paths"]))


def twin_ready() -> Figures:
    """Each document is new to the server. The slowest sample is its first, which loads the importer."""
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        for seed in range(_DOCUMENTS):
            document = _written(folder, seed)
            for name, answering in _CONTENDERS.items():
                started = time.perf_counter()
                with answering(server, *document):
                    times[name].append((time.perf_counter() - started) * 1000)
    return {name: spread(found) for name, found in times.items()}


def twin_call() -> Figures:
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        document, path = _written(folder, 1)
        with _ours(server, document, path) as ours, _prism(server, document, path) as prism:
            one = f"{path}/{ours.ask(path)['data'][0]['id']}"
            for _ in range(_CALLS):
                for name, caller in {"ours": ours, "on_prism": prism}.items():
                    started = time.perf_counter()
                    assert "created_at" in caller.ask(one)
                    times[name].append((time.perf_counter() - started) * 1000)
    return {name: spread(found[20:]) for name, found in times.items()}
