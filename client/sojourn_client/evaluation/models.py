"""The models of an eval: the variants', the user's and the judge's. Each is chosen as in `agent.yaml`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sojourn import yamlfile
from sojourn.agent.config import Agent, AgentFile, ModelChoice, agent_in
from sojourn.agent.models.registry import Models
from sojourn.agent.models.types import Prompt, Said
from sojourn.errors import ConfigError, ModelError
from sojourn.secret_refs import Vault
from sojourn.settings import Settings
from sojourn.yamlfile import Loaded, Place
from sojourn_client.evaluation.suite import Suite
from sojourn_client.evaluation.usage import Tokens

SUPPORT_SECONDS = 180
"""The time that the user's or the judge's model has for one answer."""


def agent_from(
    suite: Loaded[Suite], place: Place, folder: str | None, model: ModelChoice | None, env: Mapping[str, str]
) -> Agent:
    """The agent in the folder, with `model` in place of its own; or, with no folder, one that has no prompt."""
    settings = Settings.from_environment({**os.environ, **env}, table="none")
    if folder is None:
        file = Loaded(AgentFile(id="eval", name="Agent"), [], suite.path, suite.root)
    elif (path := suite.path.parent / folder / "agent.yaml").is_file():
        file = yamlfile.load(path, AgentFile)
    else:
        raise suite.error(place, f"names {path.parent}, which has no agent.yaml.")
    try:
        agent = agent_in(file._replace(value=file.value.model_copy(update={"model": model} if model else {})), settings)
    except ConfigError:
        if model and not model.model_id:
            raise suite.error(place, "needs a `model_id`.") from None
        raise
    return agent if folder else replace(agent, prompt="", translations={})


def models_for(suite: Loaded[Suite], place: Place, agent: Agent, env: Mapping[str, str]) -> Models:
    """Ready for the agent, so that a missing key shows before any trial, and no trial's time goes on imports."""
    models = Models(Vault(None, {**os.environ, **env}))
    try:
        models.prepare(agent)
    except ModelError as error:
        raise suite.error(place, f"cannot be used. {error}") from None
    except ModuleNotFoundError as error:
        raise suite.error(place, f'needs `{error.name}`. In a checkout: pip install ".[models]"') from None
    return models


class SupportModel:
    """The user's or the judge's model. It has no tools."""

    def __init__(self, suite: Loaded[Suite], key: str) -> None:
        self._agent = agent_from(suite, (key,), None, getattr(suite.value, key), {})
        self._models = models_for(suite, (key,), self._agent, {})
        self.choice = self._agent.model

    def answer(self, system: str, said: Sequence[Said], tokens: Tokens) -> str:
        """Raises ModelError."""
        return self._models.complete(self._agent, Prompt(system, said), tokens.add, timeout=SUPPORT_SECONDS).said.text
