"""An agent's folder: what `agent.yaml` may say, and the agent that it and `agent.md` describe."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from sojourn import yamlfile
from sojourn.config_fields import ANY_CASE, ONE_OR_MANY, Id, SecretRef, Senders, Url, matching
from sojourn.errors import ConfigError
from sojourn.settings import Settings
from sojourn.validation import explain
from sojourn.yamlfile import Loaded, Place, Section

DEFAULT_CONTEXT_TOKENS = 64_000

ToolNames = Annotated[list[Annotated[str, matching(r"[^\s,]+", "should be one tool's name")]], ONE_OR_MANY]
BuiltinName = Literal["memory", "schedules"]
_SWITCH = {"true": "on", "yes": "on", "false": "off", "no": "off", "none": "off"}
Thinking = Annotated[
    Literal["off", "on", "low", "medium", "high"],
    BeforeValidator(lambda value: _SWITCH.get(word := str(value).strip().lower(), word)),
]
HeaderName = Annotated[str, matching(r"[A-Za-z0-9_.-]+", "should be a header's name")]


class ModelChoice(Section):
    provider: Annotated[Literal["bedrock", "anthropic", "google", "openai", "offline"], ANY_CASE] | None = None
    model_id: str | None = None
    base_url: Url | None = None
    api_key: SecretRef | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    max_tokens: Annotated[int, Field(gt=0)] | None = None
    context_tokens: Annotated[int, Field(ge=500)] | None = None
    cache: bool | None = None
    thinking: Thinking | None = None

    @property
    def name(self) -> str:
        return ":".join(filter(None, [self.provider, self.model_id]))


class SessionChoice(Section):
    idle_timeout_minutes: Annotated[float, Field(ge=0.001, le=527_040)] | None = None


class ToolServer(Section):
    guards = ("tools",)

    url: Url | None = None
    token: SecretRef | None = None
    headers: dict[HeaderName, SecretRef] = Field(default_factory=dict)
    timeout: Annotated[float, Field(gt=0, le=900)] = 60
    """Seconds, for one call."""
    sandbox: Annotated[str, Field(min_length=1)] | None = None
    tools: ToolNames | None = None
    ask: ToolNames = Field(default_factory=list)
    block: ToolNames = Field(default_factory=list)
    parallel: bool = False
    """Whether its tools that change things may run at the same time too."""

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        if (self.url is None) == (self.sandbox is None):
            raise ValueError("needs either `url` or `sandbox`")
        return self

    def offers(self, tool: str) -> bool:
        return not _matches(self.block, tool) and (self.tools is None or _matches(self.tools, tool))

    def asks_before(self, tool: str) -> bool:
        return _matches(self.ask, tool)

    def unmatched(self, tools: Collection[str]) -> list[tuple[str, str]]:
        """The rules that name none of the server's tools, each with the key that it is under."""
        rules = [(key, rule) for key in ("tools", "ask", "block") for rule in getattr(self, key) or ()]
        return [(key, rule) for key, rule in rules if not any(_matches([rule], tool) for tool in tools)]


class BuiltinTools(ToolServer):
    """One of `builtin_tools`, as a further server. Chat provides it."""

    name: BuiltinName

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        return self


def _matches(patterns: list[str], tool: str) -> bool:
    return any(fnmatchcase(tool.lower(), pattern.lower()) for pattern in patterns)


class AgentFile(Section):
    guards = ("pipes", "allow")

    id: Id
    name: Annotated[str, Field(min_length=1)]
    description: str = ""
    model: ModelChoice = ModelChoice()
    session: SessionChoice = SessionChoice()
    delegates_to: Annotated[list[Id], ONE_OR_MANY] | None = None
    mcp_servers: list[ToolServer] = Field(default_factory=list)
    builtin_tools: Annotated[list[Annotated[BuiltinName, ANY_CASE]], ONE_OR_MANY] = Field(default_factory=list)
    pipes: Annotated[list[Id], ONE_OR_MANY] | None = None
    allow: Senders | None = None


@dataclass(frozen=True)
class Agent:
    id: str
    name: str
    description: str
    prompt: str
    translations: dict[str, str]
    """The prompt by locale, from `agent.<locale>.md`."""
    model: ModelChoice
    idle_seconds: float
    delegates_to: list[str] | None
    """None leaves it to the pipe: its default agent may ask every other agent, and the others nobody."""
    servers: list[ToolServer]
    pipes: list[str] | None
    allow: list[str] | None
    error: Callable[[Place, str], ConfigError] = field(compare=False)
    """For a mistake at this place of its `agent.yaml`."""

    @property
    def builtin_tools(self) -> list[BuiltinName]:
        return [server.name for server in self.servers if isinstance(server, BuiltinTools)]

    @property
    def context_tokens(self) -> int:
        return self.model.context_tokens or DEFAULT_CONTEXT_TOKENS


def read_agent(folder: Path, settings: Settings) -> Agent:
    return agent_in(yamlfile.load(folder / "agent.yaml", AgentFile), settings)


def agent_in(file: Loaded[AgentFile], settings: Settings, locales: Iterable[str] = ()) -> Agent:
    spec, minutes = file.value, file.value.session.idle_timeout_minutes
    translations = {locale: _prompt(file.path.with_name(f"agent.{locale}.md")) for locale in locales}
    return Agent(
        id=spec.id,
        name=spec.name,
        description=" ".join(spec.description.split()),
        prompt=_prompt(file.path.with_name("agent.md")) or f"You are {spec.name}. {spec.description}".strip(),
        translations={locale: prompt for locale, prompt in translations.items() if prompt},
        model=_model(file, default_model(settings)),
        idle_seconds=minutes * 60 if minutes else settings.chat_idle_seconds,
        delegates_to=spec.delegates_to,
        servers=[*spec.mcp_servers, *(BuiltinTools(name=name) for name in dict.fromkeys(spec.builtin_tools))],
        pipes=spec.pipes,
        allow=spec.allow,
        error=file.error,
    )


def _prompt(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig").strip() if path.exists() else ""
    except UnicodeError:
        raise ConfigError(f"{path}: this is not text in UTF-8. Save it as UTF-8.") from None


def default_model(settings: Settings) -> ModelChoice:
    provider, _, model_id = settings.model.partition(":")
    try:
        server = {"base_url": settings.model_base_url, "api_key": settings.model_api_key}
        return ModelChoice.model_validate({"provider": provider, "model_id": model_id or None, **server})
    except ValidationError as error:
        raise ConfigError(f"SOJOURN_MODEL, SOJOURN_MODEL_BASE_URL or SOJOURN_MODEL_API_KEY: {explain(error)}") from None


def _model(file: Loaded[AgentFile], default: ModelChoice) -> ModelChoice:
    """The agent's choices over the deployment's. A key goes only to the server that is named beside it."""
    choice = file.value.model
    if choice.provider in (None, default.provider):
        has_own_server = choice.base_url or choice.api_key
        inherited = default.model_copy(update={"api_key": None, "base_url": None}) if has_own_server else default
        choice = inherited.model_copy(update=choice.model_dump(exclude_none=True))
    if choice.provider != "offline" and not choice.model_id:
        raise file.error(("model", "model_id"), f"is required for {choice.provider}, here or in SOJOURN_MODEL.")
    return choice
