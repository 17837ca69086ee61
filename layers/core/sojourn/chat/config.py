"""The config folder as a whole: its pipes, its agents, and which of them a sender can reach."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sojourn import yamlfile
from sojourn.agent.config import Agent, AgentFile, agent_in
from sojourn.chat.pipes import Pipe, PipesFile, lets_in
from sojourn.chat.wording import WORDINGS
from sojourn.errors import ConfigError
from sojourn.settings import Settings
from sojourn.validation import listed, suggestion
from sojourn.yamlfile import Loaded, Place


@dataclass(frozen=True)
class Config:
    pipes: dict[str, Pipe]
    agents: dict[str, Agent]
    unused: list[str]

    @classmethod
    def load(cls, settings: Settings) -> Self:
        pipes_file, agent_files = read_files(settings.config_dir)
        agents: dict[str, Agent] = {}
        for file in agent_files:
            if file.value.id in agents:
                raise file.error(("id",), f"is {file.value.id!r}, like that of another agent.")
            agents[file.value.id] = agent_in(file, settings, WORDINGS)

        pipes: dict[str, Pipe] = {}
        for index, pipe in enumerate(pipes_file.value.pipes):
            if pipes.setdefault(pipe.id, pipe) is not pipe:
                raise pipes_file.error(("pipes", index, "id"), f"is {pipe.id!r}, like that of another pipe.")
            place = ("pipes", index, "default_agent")
            _check_installed(pipe.default_agent, "agents", agents, pipes_file, place)
            if (only := agents[pipe.default_agent].pipes) is not None and pipe.id not in only:
                raise pipes_file.error(place, f"names {pipe.default_agent!r}, whose `pipes` leaves this pipe out.")

        for file in agent_files:
            for index, target in enumerate(file.value.delegates_to or ()):
                _check_installed(target, "agents", agents, file, ("delegates_to", index))
            for index, pipe_id in enumerate(file.value.pipes or ()):
                _check_installed(pipe_id, "pipes", pipes, file, ("pipes", index))
        return cls(pipes, agents, pipes_file.unused + [line for file in agent_files for line in _unused(file)])

    @property
    def secrets(self) -> list[str]:
        """Each reference to a secret, once."""
        references: list[str | None] = [secret for pipe in self.pipes.values() for secret in pipe.secrets]
        for agent in self.agents.values():
            references += [agent.model.api_key, *(server.token for server in agent.servers)]
            references += [secret for server in agent.servers for secret in server.headers.values()]
        return list(dict.fromkeys(filter(None, references)))

    def available(self, pipe: Pipe, sender: str) -> dict[str, Agent]:
        """For this sender, no other agent exists: neither to mention, nor to be delegated to."""
        return {
            agent.id: agent
            for agent in self.agents.values()
            if (agent.pipes is None or pipe.id in agent.pipes) and lets_in(agent.allow, sender)
        }

    def reaches(self, pipe: Pipe, sender: str, agent_id: str) -> bool:
        return pipe.admits(sender) and agent_id in self.available(pipe, sender)

    def specialists(self, pipe: Pipe, sender: str) -> dict[str, list[Agent]]:
        """By agent, those that it may delegate to."""
        available = self.available(pipe, sender)
        others = [agent_id for agent_id in available if agent_id != pipe.default_agent]
        wanted = {pipe.default_agent: others} | {
            agent.id: agent.delegates_to for agent in available.values() if agent.delegates_to is not None
        }
        return {agent_id: [available[one] for one in ids if one in available] for agent_id, ids in wanted.items()}


def read_files(folder: Path) -> tuple[Loaded[PipesFile], list[Loaded[AgentFile]]]:
    """Raises one ConfigError for the mistakes of all files together."""
    faults, agent_files = [], []
    try:
        pipes_file = yamlfile.load(folder / "pipes.yaml", PipesFile)
    except ConfigError as error:
        faults.append(str(error))
    for path in sorted(path for path in (folder / "agents").glob("[!._]*") if path.is_dir()):
        try:
            agent_files.append(yamlfile.load(path / "agent.yaml", AgentFile))
        except ConfigError as error:
            faults.append(str(error))
    if faults:
        raise ConfigError("\n".join(faults))
    return pipes_file, agent_files


def _unused(file: Loaded[AgentFile]) -> list[str]:
    """An agent that was written for Selu keeps its tools in a folder."""
    if not (folder := file.path.with_name("capabilities")).is_dir():
        return file.unused
    return [*file.unused, f"{folder} is ignored, so the agent has none of its tools. Serve them under `mcp_servers`."]


def _check_installed(
    name: str, kind: str, known: Collection[str], file: Loaded[AgentFile] | Loaded[PipesFile], place: Place
) -> None:
    if name not in known:
        hint = suggestion(name, known)
        raise file.error(place, f"names {name!r}, which is not installed.{hint} The {kind} are: {listed(known)}.")
