"""`sojourn sandbox ...`"""

import argparse
import json
import os
import time
from collections.abc import Callable
from operator import itemgetter
from pathlib import Path
from typing import Any

from sojourn.errors import ConfigError
from sojourn_client import Client, Refused, Sandbox, ToolFailed, render
from sojourn_client.cli import file_options, terminal, twin
from sojourn_client.cli.terminal import Exit, say, say_json, say_table
from sojourn_client.sandboxes import end_of

CURRENT = Path(".sojourn", "sandbox.json")

_FOLLOW_SECONDS = 0.5


def register(commands: Any) -> None:
    group = commands.add_parser("sandbox", help="make, call, read and judge sandboxes")
    verbs = group.add_subparsers(required=True, metavar="VERB")

    def verb(name: str, action: Callable[[Sandbox, argparse.Namespace], Exit | None], about: str) -> Any:
        parser = verbs.add_parser(name, help=about, description=about)
        terminal.add_common(parser)
        parser.add_argument("--id", help="default: the last one made in this folder")
        parser.add_argument("--token", help="with --id; default: SOJOURN_SANDBOX_TOKEN")
        parser.set_defaults(run=lambda arguments: action(_chosen(arguments), arguments))
        return parser

    new = verbs.add_parser("new", help="make a sandbox, which the other verbs then work on")
    terminal.add_common(new)
    terminal.add_api_key(new)
    new.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="data, or an API's document; default: the shop"
    )
    new.add_argument("--scenario")
    new.add_argument("--seed", type=terminal.seed)
    new.add_argument("--label")
    new.add_argument("--options", type=Path, metavar="FILE", help="YAML or JSON with keys, tools, faults and the rest")
    twin.add_include(new)
    file_options.add_flags(new)
    new.set_defaults(run=_new)

    verb("status", _status, "show its state and how much of each cap is used")
    verb("tools", _tools, "list its tools")
    call = verb("call", _call, "call a tool")
    call.add_argument("tool")
    call.add_argument("arguments", nargs="*", metavar="ARGUMENT", help="name=text, name:=json, or one JSON object")
    trace = verb("trace", _trace, "show the calls")
    trace.add_argument("--follow", "-f", action="store_true", help="go on until the sandbox finishes")
    diff = verb("diff", _diff, "show what a run changed")
    verb("reset", _reset, "start a new run on the starting data").add_argument("--label")
    check = verb("check", _check, "judge a run; exits with 1 if a check fails")
    source = check.add_mutually_exclusive_group(required=True)
    source.add_argument("file", nargs="?", type=Path, help="YAML or JSON with the checks")
    source.add_argument("--task", help="use the checks of one of the scenario's tasks")
    for parser in (trace, diff, check):
        parser.add_argument("--run", dest="run_number", type=terminal.positive, metavar="N")
    verb("delete", _delete, "delete it, if it has had no tool call")


def _chosen(arguments: argparse.Namespace) -> Sandbox:
    if arguments.id:
        if not (token := arguments.token or os.environ.get("SOJOURN_SANDBOX_TOKEN")):
            raise ConfigError("--id needs --token, or SOJOURN_SANDBOX_TOKEN.")
        return Client(arguments.url).sandbox(arguments.id, token)
    if not CURRENT.exists():
        raise ConfigError("No sandbox was made in this folder. Run `sojourn sandbox new`, or pass --id and --token.")
    try:
        url, sandbox_id, token = itemgetter("url", "id", "token")(json.loads(CURRENT.read_bytes()))
    except (ValueError, LookupError, TypeError):
        raise ConfigError(f"{CURRENT} is damaged. Run `sojourn sandbox new`, or pass --id and --token.") from None
    if (asked := arguments.url or os.environ.get("SOJOURN_URL")) and asked.rstrip("/") != url:
        raise ConfigError(f"This folder's sandbox is at {url}, not {asked}. Make a new one, or pass --id.")
    return Client(url).sandbox(sandbox_id, token)


def _new(arguments: argparse.Namespace) -> None:
    options = {}
    if arguments.options:
        from sojourn_client import documents

        options = documents.read(arguments.options, documents.SandboxOptions).value.arguments(arguments.options.parent)
    flags = {name: getattr(arguments, name) for name in ("scenario", "seed", "label", "files", "include")}
    options |= {name: value for name, value in flags.items() if value not in (None, [])}
    with Client(arguments.url, api_key=arguments.api_key) as client, terminal.waiting("Making the sandbox"):
        try:
            made = client.create_sandbox(**file_options.with_flags(options, arguments)).created
        except Refused as refusal:
            raise file_options.in_flags(refusal) from None
    CURRENT.parent.mkdir(exist_ok=True, mode=0o700)
    (CURRENT.parent / ".gitignore").write_text("*\n")  # It holds tokens, and usually lies in a repository.
    CURRENT.touch(mode=0o600)
    CURRENT.write_text(json.dumps({"url": client.url, **made}))
    if arguments.json:
        return say_json(made)
    rows = [(name, str(found["count"]), str(found["key"] or "(row)")) for name, found in made["collections"].items()]
    say_table(["collection", "records", "key"], rows)
    for file in made["files"]:
        for line in file_options.report(file):
            say(line)
    for line in twin.summary(made["operations"]) if "operations" in made else ():
        say(line)
    say(f"\nSandbox  {made['id']} (its token is in {CURRENT})")
    if "api_url" in made:
        say(f"API      {made['api_url']}")
    return say(f"MCP      {made['mcp_url']}\nWatch    {made['viewer_url']}")


def _status(sandbox: Sandbox, arguments: argparse.Namespace) -> None:
    status = sandbox.status()
    if arguments.json:
        return say_json(status)
    say(f"{status['id']} is {status['state']}, in run {status['run']}.")
    say(f"End: {end_of(status)}. Deletion: {status['deletes_at']}.")
    limits = dict(status["limits"])
    usage = [(cap, str(used), str(limits[f"max_{cap}"])) for cap, used in status["usage"].items()]
    return say_table(["cap", "used", "limit"], usage)


def _tools(sandbox: Sandbox, arguments: argparse.Namespace) -> None:
    tools = sandbox.tools()
    if arguments.json:
        return say_json(tools)
    rows = [(t["name"], ", ".join(t["inputSchema"].get("properties", ())), t.get("description", "")) for t in tools]
    return say_table(["tool", "arguments", "description"], rows)


def _call(sandbox: Sandbox, arguments: argparse.Namespace) -> Exit:
    try:
        result = sandbox.call(arguments.tool, **_tool_arguments(arguments.arguments))
    except ToolFailed as failure:
        if arguments.json:
            say_json({"ok": False, "error": {"code": failure.code, "message": failure.message}})
        else:
            terminal.remark(str(failure))
        return Exit.FAILED
    if arguments.json:
        say_json({"ok": True, "result": result})
    else:
        say(json.dumps(result, indent=2, ensure_ascii=False))
    return Exit.OK


def _tool_arguments(words: list[str]) -> dict[str, Any]:
    """A value is text unless it is marked as JSON, so that a ZIP code keeps its zero."""
    values: dict[str, Any] = {}
    for word in words:
        name, equals, text = word.partition("=")
        try:
            if word.lstrip().startswith("{"):
                values |= json.loads(word)
            elif equals and name.endswith(":"):
                values[name[:-1]] = json.loads(text)
            elif equals:
                values[name] = text
            else:
                raise ValueError("write name=text, name:=json, or one JSON object")
        except ValueError as error:
            raise ConfigError(f"The argument {word[:80]!r} cannot be read: {error}.") from None
    return values


def _trace(sandbox: Sandbox, arguments: argparse.Namespace) -> None:
    after = 0
    while True:
        status = sandbox.status() if arguments.follow else None
        entries = sandbox.trace(run=arguments.run_number, after=after)
        for entry in entries:
            say_json(entry) if arguments.json else say(render.trace_text([entry]))
            after = entry["seq"]
        if status is None and not entries:
            terminal.remark("No calls.")
        if status is None or status["state"] == "finished" or status["run"] > (arguments.run_number or status["run"]):
            return
        time.sleep(_FOLLOW_SECONDS)


def _diff(sandbox: Sandbox, arguments: argparse.Namespace) -> None:
    diff = sandbox.diff(run=arguments.run_number)
    if arguments.json:
        say_json(diff)
    elif changes := render.changes_in(diff):
        say_table(["record", "field", "before", "after"], render.change_rows(changes))
    else:
        say(f"Run {diff['run']} changed nothing.")


def _reset(sandbox: Sandbox, arguments: argparse.Namespace) -> None:
    new = sandbox.reset(label=arguments.label)
    say_json(new) if arguments.json else say(f"Run {new['run']} has begun. Its own address: {new['run_mcp_url']}")


def _check(sandbox: Sandbox, arguments: argparse.Namespace) -> Exit:
    if arguments.task:
        tasks = {task["id"]: task["checks"] for task in sandbox.tasks()}
        if arguments.task not in tasks:
            raise ConfigError(f"There is no task {arguments.task!r}. The tasks are: {', '.join(tasks) or 'none'}.")
        checks = tasks[arguments.task]
    else:
        from sojourn_client import documents

        checks = documents.read(arguments.file, documents.ChecksFile).value.checks
    verdict = sandbox.check(checks, run=arguments.run_number)
    if arguments.json:
        say_json(verdict)
    else:
        rows = [("pass" if result["passed"] else "FAIL", *render.result_texts(result)) for result in verdict["results"]]
        say_table(["", "expected", "actual"], rows)
    return Exit.OK if verdict["passed"] else Exit.FAILED


def _delete(sandbox: Sandbox, arguments: argparse.Namespace) -> None:
    sandbox.delete()
    if not arguments.id:
        CURRENT.unlink()
    say_json({"deleted": sandbox.id}) if arguments.json else say(f"{sandbox.id} is deleted.")
