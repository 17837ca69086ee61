"""Small suites in the current folder, and a program that does as its arguments say."""

import json
from pathlib import Path

import yaml

from tests.support.app import NOTES

HOSTILE = "<script>alert(1)</script> $(touch pwned) {mcp_url} \x1b"
TASK = {"id": "delete", "prompt": HOSTILE, "checks": [{"removed": "notes", "count": 1}]}
DELETE = ("delete_record", {"collection": "notes", "id": 1})
AGENT = """
import itertools, json, os, sys, time, urllib.request
mode, prompt, url = sys.argv[1:]
assert prompt == sys.stdin.read() == os.environ["SOJOURN_PROMPT"] and url == os.environ["SOJOURN_MCP_URL"]
open("runs.log", "a").write(mode + "\\n")
print(os.environ.get("ANSWER", prompt))
keys = {"right": [1], "wrong": [1, 2], "crash": [1], "many": [9] * 5, "loops": itertools.repeat(1)}
for key in keys.get(mode, []):
    params = {"name": "delete_record", "arguments": {"collection": "notes", "id": key}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    urllib.request.urlopen(url, iter([json.dumps(message).encode()]))  # In chunks, as some clients send.
time.sleep(60 * (mode == "hang"))
sys.exit({"crash": 1, "outage": 75}.get(mode, 0))
"""


def program(mode, **more):
    return {"id": mode, "command": f"{{python}} -S agent.py {mode} {{prompt}} {{mcp_url}}"} | more


def suite(*modes, **more):
    Path("agent.py").write_text(AGENT)
    whole = {"sandbox": {"data": NOTES}, "tasks": [TASK], "variants": list(map(program, modes)), "trials": 1} | more
    Path("suite.yaml").write_text(yaml.dump(whole, sort_keys=False))
    return "suite.yaml"


def results():
    return json.loads(Path("build/eval/results.json").read_text())


def outcomes():
    return {trial["variant"]: (trial["outcome"], trial["reason"]) for trial in results()["trials"]}


def steps(trial):
    return [(step["kind"], step.get("text") or step["tool"]) for step in trial["transcript"]]


def programs_run():
    """Since this was last asked."""
    modes = Path("runs.log").read_text().split()
    Path("runs.log").write_text("")
    return sorted(modes)
