"""How each provider is reached, and what is particular to it. A provider's library is imported when it is needed."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from pydantic_ai.models import Model

from sojourn import aws, jsontext, logs
from sojourn.agent import event_loop
from sojourn.agent.config import ModelChoice

_READ_SECONDS = 300
_NO_KEY = "none"  # Local servers want no key, but a client without one would look for other credentials.
_CLAUDES_MAX_TOKENS = 20_000  # Claude needs a limit, and its thinking counts against it.
_NEVER_REASONS = re.compile(r"gpt-[34]|chat")
# Bedrock rejects a cache mark for a model that has no cache. For any other model, `cache: true` says that it has one.
_HAS_CACHE = re.compile(r"amazon\.nova-(2-)?(micro|lite|pro|premier)|anthropic\.claude-(3-7|3-5-haiku|[a-z]+-[4-9])")

logs.silence("anthropic", "google_genai", "openai")


@dataclass(frozen=True)
class Endpoint:
    model: Model[Any]
    source: str
    """Reasoning goes back only to the source that it came from."""
    wants_all_reasoning: bool = False
    """That of earlier turns too. Others need only the open turn's, and may refuse what a summary has moved."""
    flags_errors: bool = False
    """Whether the protocol can say that a tool failed. If not, the result's text does."""
    marks_last_message: bool = False
    needs_used_tools: bool = False
    """Tools must be declared whenever the history has calls, even if none is on offer now."""
    takes_additional_properties: bool = True
    may_lack_stream_route: bool = False
    """Streaming has a path of its own, which a proxy need not pass on."""


def endpoint(choice: ModelChoice, key: str | None) -> Endpoint:
    assert choice.provider
    thinking = {"off": False, "on": True}.get(choice.thinking or "", choice.thinking)
    tuning = {"temperature": choice.temperature, "max_tokens": choice.max_tokens, "thinking": thinking}
    settings = {name: value for name, value in tuning.items() if value is not None}
    # pydantic-ai knows models by name, and would ignore `thinking` for one that it has not heard of.
    profile = {"supports_thinking": True} if thinking else {}
    source = jsontext.digest(choice.provider, choice.base_url, choice.model_id)[:12]
    connect = {"openai": _openai, "anthropic": _anthropic, "google": _google, "bedrock": _bedrock}[choice.provider]
    return connect(choice, key or _NO_KEY, settings, profile, source)


def _openai(choice: ModelChoice, key: str, settings: Any, profile: Any, source: str) -> Endpoint:
    import openai
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    from sojourn.agent.models import chat_completions

    address = urlsplit(choice.base_url or "")
    host, query = address.hostname or "", dict(parse_qsl(address.query))
    is_azure = host.endswith((".azure.com", ".azure.us", ".azure.cn")) or "api-version" in query
    is_own = not host or host == "api.openai.com"
    path = address.path.rstrip("/")
    base = path.removesuffix("/chat/completions").removesuffix("/responses") or ("/openai/v1" if is_azure else "")
    # The client fills in the account's headers from the environment.
    headers: dict[str, Any] = {} if is_own else dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.omit)
    client = openai.AsyncOpenAI(
        base_url=address._replace(path=base, query="").geturl() or None,
        api_key=key,
        default_query=query,
        default_headers=headers | ({"api-key": key} if is_azure else {}),
        http_client=event_loop.http_client(_READ_SECONDS, follow_redirects=not is_azure),
        max_retries=0,
    )
    name = str(choice.model_id)
    profile |= {"json_schema_transformer": None}  # The schemas are portable already.
    if path.endswith("/responses") or (is_own and not path.endswith("/chat/completions")):
        # OpenAI would keep each conversation. Without that, reasoning travels with the request, encrypted.
        settings |= {"openai_store": False, "openai_send_reasoning_ids": True}
        if choice.thinking != "off" and not _NEVER_REASONS.search(name):  # On Azure, names are the owner's.
            profile["openai_supports_encrypted_reasoning_content"] = True
        provider = OpenAIProvider(openai_client=client)
        return Endpoint(OpenAIResponsesModel(name, provider=provider, profile=profile, settings=settings), source)
    if choice.thinking == "off":
        settings["openai_reasoning_effort"] = "none"
    client.chat.completions = chat_completions.Tolerant(client)  # type: ignore[misc]
    profile |= chat_completions.PROFILE | {"openai_chat_supports_max_completion_tokens": is_azure or is_own}
    compatible = OpenAICompatibleProvider("compatible", openai_client=client)
    model = OpenAIChatModel(name, provider=compatible, profile=profile, settings=settings)
    return Endpoint(model, source, wants_all_reasoning=True)


def _anthropic(choice: ModelChoice, key: str, settings: Any, profile: Any, source: str) -> Endpoint:
    import anthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    http = event_loop.http_client(_READ_SECONDS, follow_redirects=True)
    # The API's later versions refuse a temperature even for the models that take one.
    version = None if choice.temperature is None else {"anthropic-version": "2023-06-01"}
    client = anthropic.AsyncAnthropic(
        base_url=choice.base_url,
        api_key=key,
        default_headers=version,
        http_client=http,
        max_retries=0,
        open_telemetry=False,
    )
    settings.setdefault("max_tokens", _CLAUDES_MAX_TOKENS)
    if choice.cache is not False:  # All sessions share the tools and the prompt; the next call shares the rest.
        settings |= {"anthropic_cache_instructions": True, "anthropic_cache_messages": True}
    provider = AnthropicProvider(anthropic_client=client)
    model = AnthropicModel(str(choice.model_id), provider=provider, profile=profile, settings=settings)
    return Endpoint(model, source, flags_errors=True, needs_used_tools=True)


def _google(choice: ModelChoice, key: str, settings: Any, profile: Any, source: str) -> Endpoint:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    provider = GoogleProvider(api_key=key, base_url=choice.base_url, http_client=event_loop.http_client(_READ_SECONDS))
    model = GoogleModel(str(choice.model_id), provider=provider, profile=profile, settings=settings)
    return Endpoint(model, source, flags_errors=True, may_lack_stream_route=bool(choice.base_url))


def _bedrock(choice: ModelChoice, _key: str, settings: Any, profile: Any, source: str) -> Endpoint:
    from botocore.config import Config
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    name = str(choice.model_id)
    config = Config(connect_timeout=5, read_timeout=_READ_SECONDS, retries={"total_max_attempts": 1})
    provider = BedrockProvider(bedrock_client=aws.client("bedrock-runtime", config, endpoint_url=choice.base_url))
    if most := (provider.model_profile(name) or {}).get("anthropic_max_output_tokens"):
        settings.setdefault("max_tokens", min(int(str(most)), _CLAUDES_MAX_TOKENS))
    if "amazon.nova-2" in name and settings.get("thinking"):
        effort = "medium" if choice.thinking == "on" else choice.thinking
        reasoning = {"type": "enabled", "maxReasoningEffort": effort}
        settings["bedrock_additional_model_requests_fields"] = {"reasoningConfig": reasoning}
    has_cache = bool(_HAS_CACHE.search(name)) if choice.cache is None else choice.cache
    settings["bedrock_cache_instructions"] = has_cache
    # Only signed reasoning is kept, and whoever signs it wants it back, also behind an inference profile's ARN.
    profile |= {"bedrock_supports_prompt_caching": has_cache, "bedrock_send_back_thinking_parts": True}
    model = BedrockConverseModel(name, provider=provider, profile=profile, settings=settings)
    # Not every model takes a cache mark among tool blocks, and Nova takes no `additionalProperties` at a schema's top.
    return Endpoint(
        model,
        source,
        marks_last_message=has_cache,
        takes_additional_properties=False,
        may_lack_stream_route=bool(choice.base_url),
    )
