"""A built function under `awslambdaric`, the program that runs it in Lambda's image, and the API that this polls."""

import json
import os
import queue
import subprocess
import threading
import time
import uuid
from pathlib import Path

from werkzeug.wrappers import Response

from sojourn_local.serve import EXAMPLE_CONFIG
from tests.deployment.conftest import PYTHON
from tests.support.loopback import Loopback

_PATIENCE = 120
_RUNTIME_FILES = ("awslambdaric", "runtime_client.*.so", "simplejson", "snapshot_restore_py.py")


def runtime_alone(folder):
    """Fills the folder with `awslambdaric` and nothing else of its environment, which would hide a missing package."""
    [installed] = PYTHON.parents[1].glob("lib/*/site-packages")
    for pattern in _RUNTIME_FILES:
        [found] = installed.glob(pattern)
        (folder / found.name).symlink_to(found)
    return folder


class Instance(Loopback):
    """It starts with its first event, given to `invoke` or posted to `/invoke`."""

    def __init__(self, runtime, log):
        super().__init__()
        self.config = None
        """The code, handler, layers, variables and timeout, as SAM has worked them out."""
        self.log = log
        self._runtime = runtime
        self._process = None
        self._events, self._results, self._turn = queue.Queue(), queue.Queue(), threading.Lock()

    def __exit__(self, *details):
        if self._process:
            self._process.kill()
            self._process.wait()
        super().__exit__(*details)

    def invoke(self, event):
        with self._turn:
            self._process = self._process or self._start()
            self._events.put(event)
            outcome, result = self._results.get(timeout=_PATIENCE)
        assert outcome == "response", result
        return result

    def _start(self):
        layers = [Path(layer) for layer in self.config["layers"]]
        environment = self.config["variables"] | {
            "AWS_LAMBDA_RUNTIME_API": self.url.removeprefix("http://"),
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": os.environ["AWS_ENDPOINT_URL"],  # The closed port, for a client without its own.
            "PYTHONDONTWRITEBYTECODE": "1",
            # Lambda unpacks the layers into /opt.
            "PYTHONPATH": os.pathsep.join([*(str(layer / "python") for layer in layers), str(self._runtime)]),
            "SOJOURN_CONFIG_DIR": str(EXAMPLE_CONFIG) if EXAMPLE_CONFIG in layers else self.config["code"],
        }
        command = [PYTHON, "-S", "-m", "awslambdaric", self.config["handler"]]
        with self.log.open("w") as log:
            return subprocess.Popen(command, cwd=self.config["code"], env=environment, stdout=log, stderr=log)

    def _respond(self, request):
        action = request.path.rpartition("/")[2]
        if action == "invoke":
            return Response(json.dumps(self.invoke(json.loads(request.data))))
        if action == "next":
            event = self._events.get()
            headers = {
                "Lambda-Runtime-Aws-Request-Id": str(uuid.uuid4()),
                "Lambda-Runtime-Deadline-Ms": str(round(1000 * (time.time() + self.config["timeout"]))),
                "Lambda-Runtime-Invoked-Function-Arn": "arn:aws:lambda:us-east-1:123456789012:function:sojourn",
            }
            return Response(json.dumps(event), headers=headers, content_type="application/json")
        self._results.put((action, json.loads(request.get_data())))  # A response, or an error of a call or the start.
        return Response(status=202)
