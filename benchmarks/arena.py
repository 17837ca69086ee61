"""The engine, the contenders' processes, and the events that they are given."""

import json
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from sojourn_local.resources import Resources
from sojourn_local.template import ROOT, Template
from tests.support import engine

Sample = dict[str, Any]
Figures = dict[str, dict[str, float]]
"""By contender."""

DELAY = 0.005
TOKEN = "bench"  # noqa: S105

TOOLS = ROOT / ".tools"
QUIET = {
    "PATH": os.environ["PATH"],
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    "DO_NOT_TRACK": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "LANGSMITH_TRACING": "false",
    "OTEL_SDK_DISABLED": "true",
}
"""A contender's environment: no key, no telemetry and no look for updates."""

_HOMES = dict.fromkeys(["on_langgraph", "on_strands", "langgraph_agent", "strands_agent"], "peers-chat")


class Contender:
    def __init__(self, name: str, environment: dict[str, str]) -> None:
        if name.startswith("ours"):  # -S: only the built layer is on the path and, for chat, the models' libraries.
            layers = [str(TOOLS / "layer" / "python"), *([sysconfig.get_path("purelib")] if name != "ours" else [])]
            command, path = [sys.executable, "-S"], {"PYTHONPATH": os.pathsep.join(layers)}
        else:
            command, path = [str(TOOLS / _HOMES.get(name, "peers-tools") / "bin" / "python")], {}
        self._process = subprocess.Popen(  # noqa: S603
            [*command, "-m", "benchmarks.worker", name],
            cwd=ROOT,
            env=environment | path,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def order(self, action: str, *arguments: Any, delay: float = DELAY) -> None:
        print(
            json.dumps({"action": action, "arguments": arguments, "delay": delay}), file=self._process.stdin, flush=True
        )

    def answer(self) -> Sample:
        return json.loads(self._process.stdout.readline())

    def do(self, action: str, *arguments: Any, delay: float = DELAY) -> Sample:
        self.order(action, *arguments, delay=delay)
        return self.answer()

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()


class Arena:
    def __init__(self, endpoint: str, stack: ExitStack, config: Path) -> None:
        self._stack = stack
        resources = Resources.provide(Template(), endpoint, "bench")
        for table, names in [("peers", ("pk", "sk")), ("langgraph", ("PK", "SK"))]:
            resources.dynamodb.create_table(
                TableName=table,
                BillingMode="PAY_PER_REQUEST",
                AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name in names],
                KeySchema=[{"AttributeName": n, "KeyType": t} for n, t in zip(names, ("HASH", "RANGE"), strict=True)],
            )
        # Sojourn runs with its deployed defaults, caps included.
        self._environment = QUIET | {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": "local",
            "AWS_SECRET_ACCESS_KEY": "local",
            "AWS_DEFAULT_REGION": "us-east-1",
            "PYDANTIC_DISABLE_PLUGINS": "__all__",  # As in the template. The peers get it too.
            "PEER_TABLE": "peers",
            "LANGGRAPH_TABLE": "langgraph",
            "SOJOURN_TABLE": resources.table,
            "SOJOURN_QUEUE_URL": resources.refs["Queue"],
            "SOJOURN_CONFIG_DIR": str(config),
            "SOJOURN_MODEL": "offline",
            "SOJOURN_DEMO_TOKEN": TOKEN,
        }

    def start(self, name: str, **variables: str) -> Contender:
        contender = Contender(name, self._environment | variables)
        self._stack.callback(contender.close)
        return contender


@contextmanager
def arena(config: Path = ROOT / "layers" / "config") -> Iterator[Arena]:
    """A new engine for each group of rows, since the emulator slows down as it fills."""
    with tempfile.TemporaryDirectory() as folder, engine.running(Path(folder)) as endpoint, ExitStack() as stack:
        yield Arena(endpoint, stack, config)


def event(method: str, path: str, body: Any = None, *, token: str = TOKEN, address: str = "192.0.2.1") -> Sample:
    headers = {
        "host": "api.example",
        "accept": "application/json, text/event-stream",
        "content-type": "application/json",
        "authorization": f"Bearer {token}",
    }
    http = {"method": method, "path": path, "sourceIp": address, "protocol": "HTTP/1.1"}
    return {
        "version": "2.0",
        "routeKey": "ANY /{proxy+}",
        "rawPath": path,
        "rawQueryString": "",
        "headers": headers,
        "requestContext": {"domainName": "api.example", "http": http, "requestId": "bench"},
        "body": "" if body is None else json.dumps(body, separators=(",", ":")),
        "isBase64Encoded": False,
    }


def spread(times: Sequence[float]) -> dict[str, float]:
    p99 = sorted(times)[int(len(times) * 0.99)]
    return {"samples": len(times), "median_ms": statistics.median(times), "p99_ms": p99}


def summary(samples: Sequence[Sample]) -> dict[str, float]:
    return {
        **spread([sample["ms"] for sample in samples]),
        **{name: statistics.fmean(sample[name] for sample in samples) for name in ("requests", "reads", "writes")},
        "memory_mb": max(sample["memory_mb"] for sample in samples),
    }
