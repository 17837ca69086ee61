"""`sojourn check`: what a config folder means, and what is wrong with it. It contacts no server."""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from sojourn.errors import ConfigError

if TYPE_CHECKING:
    from sojourn.agent.config import Agent
    from sojourn.chat.config import Config
    from sojourn.chat.pipes import Pipe

FOLDER_HELP = "pipes.yaml and agents/; default: layers/config if there is one, or else here"


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("check", help="validate a config folder")
    parser.add_argument("folder", type=Path, nargs="?", metavar="DIR", help=FOLDER_HELP)
    parser.add_argument("--config", type=Path, metavar="DIR", help="the same as DIR")
    parser.set_defaults(run=_check)


def load(folder: Path | None) -> "Config":
    # Imported here, like the rest below, so that other commands do not wait for them.
    from sojourn.chat.config import Config
    from sojourn.settings import Settings

    return Config.load(Settings.from_environment(table="unused", config_dir=str(folder or usual_folder())))


def usual_folder() -> Path:
    return Path("layers/config" if Path("layers/config").is_dir() else ".")


def _check(arguments: argparse.Namespace) -> None:
    folder = arguments.folder or arguments.config or usual_folder()
    config = load(folder)
    if faults := list(_sandbox_faults(config, folder)):
        raise ConfigError("\n".join(faults))
    notes = [*config.unused, *_unset_variables(config)]
    print(*map(_about_pipe, config.pipes.values()), *map(_about_agent, config.agents.values()), sep="\n")
    print(*(f"Note: {note}" for note in notes), "The config is valid.", sep="\n")


def _sandbox_faults(config: "Config", folder: Path) -> Iterator[str]:
    """A misspelt name under `ask` or `block` would leave the real tool unguarded."""
    from sojourn.sandbox.catalog import Catalog
    from sojourn.validation import suggestion

    catalog = Catalog(folder / "scenarios")
    for agent in config.agents.values():
        for index, server in enumerate(agent.servers):
            if server.sandbox is None:
                continue
            if server.sandbox not in catalog.ids:
                cause = f"names no scenario.{suggestion(server.sandbox, catalog.ids)}"
                yield str(agent.error(("mcp_servers", index, "sandbox"), cause))
                continue
            for key, rule in server.unmatched(tools := catalog.get(server.sandbox).tools):
                cause = f"names {rule!r}, which is no tool of {server.sandbox}.{suggestion(rule, tools)}"
                yield str(agent.error(("mcp_servers", index, key), cause))


def _unset_variables(config: "Config") -> Iterator[str]:
    from sojourn.secret_refs import SecretRef

    for source, name in map(SecretRef.of, config.secrets):
        if source == "env" and not os.environ.get(name, "").strip():
            yield f"{name} is not set in this shell."


def _about_pipe(pipe: "Pipe") -> str:
    facts = [pipe.channel, f"default @{pipe.default_agent}", pipe.locale, pipe.timezone, _only("senders", pipe.allow)]
    return f"pipe {pipe.id}: {', '.join(filter(None, facts))}"


def _about_agent(agent: "Agent") -> str:
    facts = [agent.model.name, f"idle after {agent.idle_seconds / 60:g} min"]
    facts += [_only("pipes", agent.pipes), _only("senders", agent.allow)]
    facts += agent.builtin_tools
    for server in (one for one in agent.servers if one.url or one.sandbox):  # Not by address: it may hold a secret.
        rules = [_only("tools", server.tools), _only("ask", server.ask or None), _only("block", server.block or None)]
        facts.append(" ".join(filter(None, [f"sandbox {server.sandbox}" if server.sandbox else "MCP server", *rules])))
    return f"agent {agent.id}: {', '.join(filter(None, facts))}"


def _only(what: str, names: list[str] | None) -> str:
    return "" if names is None else f"{what} [{', '.join(names)}]"
