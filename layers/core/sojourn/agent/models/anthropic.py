"""Anthropic's Messages API."""

from typing import Any

import anthropic

from sojourn import logs
from sojourn.agent.config import ModelChoice
from sojourn.agent.models import types
from sojourn.agent.models.types import AgentSaid, Completion, Prompt, Said, ToolCall, UserSaid
from sojourn.jsontext import JsonObject

_DEFAULT_MAX_TOKENS = 4096  # The API has no default of its own.

logs.silence("anthropic")

_STOPPED_EARLY = ("max_tokens", "model_context_window_exceeded", "refusal")


class Messages:
    def __init__(self, choice: ModelChoice, api_key: str | None) -> None:
        self._choice = choice
        self._client = anthropic.Anthropic(
            base_url=choice.base_url,
            api_key=api_key or "none",  # Without one, the client would go looking for other credentials.
            timeout=anthropic.Timeout(types.REQUEST_SECONDS, connect=5),
            max_retries=types.ATTEMPTS - 1,
            open_telemetry=False,
        )

    def complete(self, prompt: Prompt) -> Completion:
        choice = self._choice
        system: JsonObject = {"type": "text", "text": prompt.system}
        messages = types.alternating(prompt.said, _blocks)
        if choice.cache is not False:  # All sessions share the tools and the prompt; the next call shares the rest.
            for block in (system, messages[-1]["content"][-1]):
                block["cache_control"] = {"type": "ephemeral"}
        tools = [{"name": t.name, "description": t.description, "input_schema": t.schema} for t in prompt.declared]
        request: dict[str, Any] = {
            "model": choice.model_id,
            "max_tokens": choice.max_tokens or _DEFAULT_MAX_TOKENS,
            "system": [system],
            "messages": messages,
            "tools": tools or anthropic.omit,
            # The client has no such argument, since not every model takes one.
            "extra_body": None if choice.temperature is None else {"temperature": choice.temperature},
        }
        try:
            answer = self._client.messages.create(**request)
        except anthropic.APIStatusError as error:
            raise types.refused_with(error.status_code) from error
        except anthropic.APIConnectionError as error:
            raise types.unreachable() from error

        said = AgentSaid(
            "".join(block.text for block in answer.content if block.type == "text"),
            tuple(ToolCall(block.id, block.name, block.input) for block in answer.content if block.type == "tool_use"),
        )
        used = answer.usage
        usage = types.usage(
            used.input_tokens, used.output_tokens, used.cache_read_input_tokens, used.cache_creation_input_tokens
        )
        return Completion(said, usage, cut_short=answer.stop_reason in _STOPPED_EARLY)


def _blocks(said: Said) -> list[JsonObject]:
    if isinstance(said, UserSaid):
        return [{"type": "text", "text": said.text}]
    if isinstance(said, AgentSaid):
        uses = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.as_object} for c in said.calls]
        return [{"type": "text", "text": said.text}, *uses] if said.text.strip() else uses
    return [{"type": "tool_result", "tool_use_id": said.call_id, "content": said.text, "is_error": said.is_error}]
