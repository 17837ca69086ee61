"""What `sojourn doctor` tries. No finding holds a secret."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import StrEnum
from functools import partial
from typing import NamedTuple

from botocore.exceptions import BotoCoreError, ClientError

from sojourn.agent.config import Agent, ToolServer, default_model
from sojourn.agent.models.registry import Models
from sojourn.agent.models.types import Prompt, ToolSaid, ToolSpec, UserSaid
from sojourn.chat.channels import Channels
from sojourn.chat.config import Config
from sojourn.chat.pipes import Pipe
from sojourn.errors import ConfigError, DeliveryError, ModelError, ToolServerError
from sojourn.secret_refs import SecretRef, Vault
from sojourn.settings import Settings
from sojourn.validation import suggestion
from sojourn.web.api_keys import keys_in
from sojourn_client import Client, SojournError

SENDER = "sojourn-doctor"

_GREETING = "Answer with the one word OK."
_PROBE = Prompt(
    "You are being tested. Use your tool.",
    [UserSaid("What is the weather in Paris?")],
    [
        ToolSpec(
            "get_weather",
            "Tells the weather in a city.",
            {"properties": {"city": {"type": "string"}}, "required": ["city"]},
        )
    ],
)
_DEMO_TOKEN = "SOJOURN_DEMO_TOKEN"  # noqa: S105 - only its name.
_PATIENCE_SECONDS = 60
_SHORTEST_SOUND_KEY = 20


class Verdict(StrEnum):
    OK = "ok"
    FAILED = "FAILED"
    SKIPPED = "skipped"


class Finding(NamedTuple):
    verdict: Verdict
    subject: str
    remark: str


class _Skipped(Exception):
    """This cannot be tried from here."""


class Examination:
    def __init__(self, url: str, config: Config | None, parameters: dict[str, str], api_key: str | None) -> None:
        """`parameters` are those of the stack, and empty for a deployment that is not on AWS."""
        self._url = url
        self._config = config
        self._parameters = parameters
        self._api_key = api_key
        self._vault = Vault(None)

    def findings(self) -> Iterator[Finding]:
        for subject, attempt in self._attempts():
            try:
                yield Finding(Verdict.OK, subject, attempt())
            except _Skipped as why:
                yield Finding(Verdict.SKIPPED, subject, str(why))
            except (ModelError, ToolServerError) as error:
                reason = f" Reason: {' '.join(error.reason.split())}" if error.reason else ""
                yield Finding(Verdict.FAILED, subject, f"{error}{reason}")
            except (ConfigError, DeliveryError, SojournError, BotoCoreError, ClientError) as error:
                yield Finding(Verdict.FAILED, subject, str(error))

    def _attempts(self) -> Iterator[tuple[str, Callable[[], str]]]:
        if self._parameters.get("Sandboxes") != "off":
            if reference := self._parameters.get("ApiKeys"):
                yield f"API keys {reference}", partial(self._api_keys, reference)
            yield "sandboxes", self._sandbox
        if self._parameters.get("Chat") == "off":
            return
        if self._config is None:
            agent = _plain_agent()
            yield f"model {agent.model.name}", partial(self._model, agent)
            yield "pipes and agents", _without_config
            return
        for reference in self._config.secrets:
            yield f"secret {reference}", partial(self._secret, reference)
        for agent in {agent.model: agent for agent in self._config.agents.values()}.values():
            yield f"model {agent.model.name}", partial(self._model, agent)
        for agent in self._config.agents.values():
            for number, server in enumerate(agent.servers, 1):
                if server.url:  # Not named by its address, which may hold a secret.
                    yield f"tool server {number} of @{agent.id}", partial(self._tool_server, server)
        for pipe in self._config.pipes.values():
            yield f"pipe {pipe.id}", partial(self._webhook if pipe.channel == "webhook" else self._channel, pipe)

    def _api_keys(self, reference: str) -> str:
        self._secret(reference)
        keys = keys_in(self._vault.get(reference))
        if min(map(len, keys), default=0) < _SHORTEST_SOUND_KEY:
            raise ConfigError(
                f"A key of fewer than {_SHORTEST_SOUND_KEY} characters can be guessed. Use `openssl rand -hex 24`."
            )
        self._api_key = self._api_key or keys[0]
        return f"it holds {len(keys)}"

    def _sandbox(self) -> str:
        with Client(self._url, api_key=self._api_key) as client:
            sandbox = client.create_sandbox()
            sandbox.delete()
        if self._api_key and not sandbox.created.get("has_api_key"):
            raise ConfigError("The deployment has no API keys, so yours counts for nothing. Set ApiKeys, and deploy.")
        return f"made and deleted one at {self._url}{' with an API key' if self._api_key else ''}"

    def _secret(self, reference: str) -> str:
        source, name = SecretRef.of(reference)
        if self._parameters and name == _DEMO_TOKEN:
            raise _Skipped("it is the parameter DemoToken, which AWS does not show.")
        if self._parameters and not (source == "ssm" and name.startswith("/sojourn/")):
            raise ConfigError("The deployed functions can read only ssm:/sojourn/<name>. Move it there, and deploy.")
        if self._vault.get(reference) is None:
            how = f"aws ssm put-parameter --type SecureString --name {name} --value ..."
            raise ConfigError(f"It is not set. Run: {how}" if source == "ssm" else "It is not set in this shell.")
        return "it is set"

    def _model(self, agent: Agent) -> str:
        if agent.model.provider == "offline":
            raise _Skipped("this is the rule-based stand-in. To try a model, set SOJOURN_MODEL as for the server.")
        complete = partial(Models(self._vault).complete, agent, charge=lambda _: None, timeout=_PATIENCE_SECONDS)
        asked = complete(_PROBE, on_text=lambda _: None).said  # Streamed, as the worker asks.
        if not asked.calls:
            return "it answers when asked from this machine, but did not call the tool that it was offered"
        # Only the second request shows whether the provider gets back all that it wants with a result.
        results = [ToolSaid(call.id, "Sunny, 21 degrees.") for call in asked.calls]
        complete(replace(_PROBE, said=[*_PROBE.said, asked, *results]))
        return "it answers, calls a tool and takes its result when asked from this machine"

    def _tool_server(self, choice: ToolServer) -> str:
        from sojourn.agent.tools.mcp_client import Remote

        tools = [definition["name"] for definition in Remote.chosen(choice, self._vault).definitions()]
        if unmatched := choice.unmatched(tools):
            key, rule = unmatched[0]
            raise ConfigError(f"The rule `{key}: {rule}` names no tool.{suggestion(rule, tools)}")
        return f"it lists {len(tools)} tools, of which the agent is offered {sum(map(choice.offers, tools))}"

    def _channel(self, pipe: Pipe) -> str:
        return Channels(self._vault).of(pipe).examine(f"{self._url}/v1/pipes/{pipe.id}/events")

    def _webhook(self, pipe: Pipe) -> str:
        """The one test that goes through the queue, the worker and the worker's own access to the model."""
        if (token := self._vault.get(pipe.token)) is None:
            raise _Skipped(f"its token ({pipe.token or 'none'}) is not set here.")
        with Client(self._url) as client:
            if not pipe.admits(SENDER):
                client.pipe(pipe.id, token).sessions(sender=SENDER)
                return f"it takes its token; allow the sender {SENDER} to test a whole turn"
            reply = client.pipe(pipe.id, token).send(_GREETING, sender=SENDER, timeout=_PATIENCE_SECONDS)
            if reply["status"] != "answered":
                session = reply.get("session_id")
                last = client.pipe(pipe.id, token).trace(session)[-1] if session else {}
                raise ModelError(f"A message failed: {reply['text']}", reason=last.get("reason"))
        return f"@{reply['agent']} answered a message"


def _plain_agent() -> Agent:
    """One that has the deployment's model."""
    return Agent(
        id="doctor",
        name="Doctor",
        description="",
        prompt="",
        translations={},
        model=default_model(Settings.from_environment(table="unused")),
        idle_seconds=0,
        delegates_to=None,
        servers=[],
        pipes=None,
        allow=None,
        error=lambda _, cause: ConfigError(cause),
    )


def _without_config() -> str:
    raise _Skipped("there is no pipes.yaml here. Name the deployment's config folder with --config.")
