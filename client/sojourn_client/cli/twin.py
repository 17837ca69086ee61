"""`sojourn twin`: a twin's tools and starting data, as a file to edit and give to `sojourn sandbox new --options`."""

from __future__ import annotations

import argparse
import os
import sys
from collections import Counter
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sojourn.errors import ConfigError, Refusal
from sojourn_client.cli import terminal

if TYPE_CHECKING:
    from sojourn.sandbox.create.api_files import ApiDescription
    from sojourn.web import shapes

_LIST_SECONDS = 30


def register(commands: Any) -> None:
    about = "print a twin of an API as a file for `sandbox new --options`; needs no server"
    parser = commands.add_parser("twin", help=about, description=about)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("file", nargs="?", type=Path, metavar="FILE", help="an OpenAPI document or an MCP tool list")
    source.add_argument("--mcp", metavar="URL", help="list this server's tools, with SOJOURN_MCP_TOKEN if it is set")
    add_include(parser)
    parser.add_argument("--seed", type=terminal.seed, default=1, help="of the starting data; default: %(default)s")
    parser.add_argument("--json", action="store_true", help="print JSON, not YAML")
    parser.set_defaults(run=_print)


def add_include(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--include",
        action="extend",
        type=lambda text: [name.strip() for name in text.split(",") if name.strip()],
        metavar="NAMES",
        help="only these tags, path prefixes or operations of an API, separated by commas",
    )


def summary(operations: Sequence[shapes.TwinOperation]) -> list[str]:
    """How many operations keep state, and why the others do not."""
    from sojourn.validation import listed

    modes = Counter(operation["mode"] for operation in operations)
    lines = [f"Operations: {modes['stateful']} stateful, {modes['canned']} canned, {modes['left_out']} left out."]
    groups: dict[str, list[str]] = {}
    for operation in operations:
        if operation["mode"] != "stateful":
            heading = f"{operation['mode'].replace('_', ' ').capitalize()}: {operation['reason'] or ''}".strip()
            groups.setdefault(heading, []).append(operation["name"])
    return lines + [f"{heading} ({listed(names)})" for heading, names in groups.items()]


def _print(arguments: argparse.Namespace) -> None:
    from sojourn.sandbox.twins.twin import Twin

    try:
        description = _listed_by(arguments.mcp) if arguments.mcp else _read(arguments.file)
        twin = Twin.of(description, arguments.include)
        data = {name: source.records for name, source in twin.starting_data(arguments.seed, {}).items()}
    except Refusal as refusal:
        raise ConfigError(f"{refusal.detail} {refusal.remedy}") from None
    keys = {name: key[0] if len(key) == 1 else key for name, key in twin.keys.items()}
    options = {"seed": arguments.seed, "tools": [tool.stored() for tool in twin.tools], "keys": keys, "data": data}
    if arguments.json:
        terminal.say_json(options)
    else:
        from sojourn import yamlfile

        sys.stdout.buffer.write(yamlfile.dumped(options).encode())
    for line in summary(twin.operations):
        terminal.remark(line)


def _read(path: Path) -> ApiDescription:
    from sojourn.sandbox.create.api_files import separated
    from sojourn.web.http import File

    descriptions, _ = separated([File(path.name, path.read_bytes())])
    if not descriptions:
        raise ConfigError(f"{path} is not an OpenAPI document or an MCP tool list, in a .json or .yaml file.")
    return descriptions[0]


def _listed_by(url: str) -> ApiDescription:
    """The server is asked for its list, and none of its tools is called."""
    if not url.startswith(("http://", "https://")):
        raise ConfigError("--mcp takes the server's address, which starts with http:// or https://.")
    if find_spec("mcp") is None:
        raise ConfigError('--mcp needs the extra `models`. In a checkout: pip install ".[models]"')
    import asyncio

    from sojourn.sandbox.create.api_files import ApiDescription

    try:
        return ApiDescription("mcp_tools", asyncio.run(_list_tools(url, os.environ.get("SOJOURN_MCP_TOKEN"))))
    except Exception as error:  # The client's own text may quote the address, and with it a secret.
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        raise ConfigError(
            f"The MCP server did not list its tools ({type(error).__name__}). "
            "Check the address; if the server needs a token, set SOJOURN_MCP_TOKEN."
        ) from None


async def _list_tools(url: str, token: str | None) -> list[dict[str, Any]]:
    import asyncio

    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    tools, cursor = [], None
    headers = {"authorization": f"Bearer {token}"} if token else {}
    async with (
        asyncio.timeout(_LIST_SECONDS),
        httpx2.AsyncClient(headers=headers, timeout=_LIST_SECONDS) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        while True:
            page = await client.list_tools(cursor=cursor)
            tools += [tool.model_dump(mode="json", by_alias=True, exclude_unset=True) for tool in page.tools]
            if not (cursor := page.next_cursor):
                return tools
