"""Cuts a layer's botocore down to the services that Sojourn calls, without their manuals.

Making a client lists every service's folder and parses every service's endpoints, on every cold start. It also parses
its own service's description, of which four fifths are text for people.
"""

import gzip
import json
import shutil
import sys
from pathlib import Path
from typing import Any

SERVICES = {"bedrock-runtime", "dynamodb", "sqs", "ssm"}


def without_manual(node: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in node.items() if not (name == "documentation" and isinstance(value, str))}


data = Path(sys.argv[1]) / "botocore" / "data"
for folder in data.iterdir():
    if folder.is_dir() and folder.name not in SERVICES:
        shutil.rmtree(folder)

for packed in data.glob("*/*/service-2.json.gz"):
    description = json.loads(gzip.decompress(packed.read_bytes()), object_hook=without_manual)
    packed.write_bytes(gzip.compress(json.dumps(description).encode(), mtime=0))

endpoints = json.loads((data / "endpoints.json").read_bytes())
for partition in endpoints["partitions"]:
    partition["services"] = {name: found for name, found in partition["services"].items() if name in SERVICES}
(data / "endpoints.json").write_text(json.dumps(endpoints))
