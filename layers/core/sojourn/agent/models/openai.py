"""Chat Completions, from OpenAI or from any server that speaks it."""

from typing import Any

import openai
from openai.types import CompletionUsage

from sojourn import jsontext, logs
from sojourn.agent.config import ModelChoice
from sojourn.agent.models import types
from sojourn.agent.models.types import AgentSaid, Completion, Prompt, Said, ToolCall, UserSaid
from sojourn.errors import Refusal
from sojourn.jsontext import JsonObject

logs.silence("openai")

_ACCOUNT_HEADERS = ("OpenAI-Organization", "OpenAI-Project")  # The client fills them in from the environment.


class ChatCompletions:
    def __init__(self, choice: ModelChoice, api_key: str | None) -> None:
        self._choice = choice
        self._client = openai.OpenAI(
            base_url=choice.base_url,
            api_key=api_key or "none",  # Local servers want no key, but the client insists on one.
            timeout=openai.Timeout(types.REQUEST_SECONDS, connect=5),
            max_retries=types.ATTEMPTS - 1,
            default_headers=dict.fromkeys(_ACCOUNT_HEADERS, openai.omit) if choice.base_url else None,  # type: ignore[arg-type]
        )

    def complete(self, prompt: Prompt) -> Completion:
        choice = self._choice
        functions = [{"name": t.name, "description": t.description, "parameters": t.schema} for t in prompt.tools]
        request: dict[str, Any] = {
            "model": choice.model_id,
            "messages": [{"role": "system", "content": prompt.system}, *map(_message, prompt.said)],
            "tools": [{"type": "function", "function": function} for function in functions] or None,
            "temperature": choice.temperature,
            # OpenAI's newer models take only the new name; other servers often know only the old one.
            "max_tokens" if choice.base_url else "max_completion_tokens": choice.max_tokens,
        }
        try:
            answer = self._client.chat.completions.create(**{k: v for k, v in request.items() if v is not None})
        except openai.APIStatusError as error:
            raise types.refused_with(error.status_code) from error
        except openai.APIConnectionError as error:
            raise types.unreachable() from error

        first = answer.choices[0]
        calls = [
            ToolCall(c.id, c.function.name, _arguments(c.function.arguments)) for c in first.message.tool_calls or ()
        ]
        return Completion(
            AgentSaid(first.message.content or first.message.refusal or "", tuple(calls)),
            _usage(answer.usage) if answer.usage else {},
            cut_short=first.finish_reason in ("length", "content_filter"),
        )


def _usage(used: CompletionUsage) -> dict[str, int]:
    """These servers cache unasked, and count what they read from the cache as part of the prompt."""
    cached = (used.prompt_tokens_details.cached_tokens if used.prompt_tokens_details else 0) or 0
    return types.usage((used.prompt_tokens or 0) - cached, used.completion_tokens, cached, 0)


def _message(said: Said) -> JsonObject:
    if isinstance(said, UserSaid):
        return {"role": "user", "content": said.text}
    if not isinstance(said, AgentSaid):
        text = f"Error: {said.text}" if said.is_error else said.text
        return {"role": "tool", "tool_call_id": said.call_id, "content": text}
    if not said.calls:
        return {"role": "assistant", "content": said.text}
    return {"role": "assistant", "content": said.text or None, "tool_calls": [_call(call) for call in said.calls]}


def _call(call: ToolCall) -> JsonObject:
    arguments = jsontext.dump(call.as_object).decode()
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def _arguments(written: str | JsonObject | None) -> JsonObject | str:
    if not isinstance(written, str):
        return written or {}
    try:
        parsed = jsontext.parse(written.strip() or "{}")
    except Refusal:
        return written
    return parsed if isinstance(parsed, dict) else written
