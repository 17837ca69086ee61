"""Each agent's model: made on first use, called within a time limit, and its answer checked."""

import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from sojourn import jsontext
from sojourn.agent.config import Agent
from sojourn.agent.models.types import (
    AgentSaid,
    Completion,
    Model,
    OnText,
    Prompt,
    ToolCall,
    tokens_in,
    usable_name,
    usage,
)
from sojourn.errors import ModelError
from sojourn.secret_refs import Vault
from sojourn.timeouts import within

_USABLE_ID = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_USUAL_KEYS = {"openai": "env:OPENAI_API_KEY", "anthropic": "env:ANTHROPIC_API_KEY"}


class Models:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._made: dict[str, tuple[str | None, Model]] = {}

    def complete(
        self,
        agent: Agent,
        prompt: Prompt,
        charge: Callable[[dict[str, int]], None],
        *,
        timeout: float,
        on_text: OnText | None = None,
    ) -> Completion:
        """Raises ModelError. A provider that fails is never replaced by another. An unusable answer is charged too."""
        key = self._key(agent)
        with _as_model_errors():
            completion = within(timeout, lambda: self._model(agent, key).complete(prompt))
            if not any(completion.usage.values()) and agent.model.provider != "offline":  # Not every server counts.
                completion = replace(completion, usage=usage(tokens_in(prompt), tokens_in(completion.said), 0, 0))
        charge(completion.usage)
        with _as_model_errors():
            completion = _usable(completion)
        if on_text and completion.said.text.strip():
            on_text(completion.said.text)
        return completion

    def _key(self, agent: Agent) -> str | None:
        choice = agent.model
        # The usual variable is for the usual server: it never goes to a `base_url`.
        usual = None if choice.base_url else _USUAL_KEYS.get(choice.provider or "")
        reference = choice.api_key or usual
        key = self._vault.get(reference)
        if reference and key is None:
            raise ModelError(f"The model's key is not set ({reference}).")
        return key

    def _model(self, agent: Agent, key: str | None) -> Model:
        made = self._made.get(agent.id)
        if made is None or made[0] != key:  # A key that was rotated needs a new client.
            made = self._made[agent.id] = (key, _make(agent, key))
        return made[1]


def _make(agent: Agent, key: str | None) -> Model:
    """A provider's library is imported only by the worker that needs it."""
    if agent.model.provider == "bedrock":
        from sojourn.agent.models.bedrock import Bedrock

        return Bedrock(agent.model)
    if agent.model.provider == "anthropic":
        from sojourn.agent.models.anthropic import Messages

        return Messages(agent.model, key)
    if agent.model.provider == "openai":
        from sojourn.agent.models.openai import ChatCompletions

        return ChatCompletions(agent.model, key)
    from sojourn.agent.models.offline import Offline

    return Offline(agent.name)


def _usable(completion: Completion) -> Completion:
    """The answer in a form that can be stored, and sent back to any provider as history."""
    said = completion.said
    if not said.text.strip() and not said.calls:
        raise ModelError("The model's answer was empty.")
    if completion.cut_short and said.calls:
        raise ModelError("The model reached a limit of its provider in the middle of a tool call.")
    calls: dict[str, ToolCall] = {}
    for call in said.calls:
        call_id = call.id if _USABLE_ID.fullmatch(call.id or "") and call.id not in calls else secrets.token_hex(8)
        calls[call_id] = ToolCall(call_id, usable_name(call.name), call.arguments)
        jsontext.check_depth(call.arguments, "The argument")
    usable = replace(completion, said=AgentSaid(said.text, tuple(calls.values())))
    jsontext.dump(usable)  # Raises on half a surrogate pair.
    return usable


@contextmanager
def _as_model_errors() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise ModelError("The model did not answer in time.") from None
    except ModelError:
        raise
    except Exception as error:
        raise ModelError("The model's answer could not be understood.") from error
