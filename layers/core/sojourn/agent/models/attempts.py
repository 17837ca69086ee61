"""Asking a model until its answer is usable, or it is clear that it will not be."""

import random
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from sojourn import jsontext
from sojourn.agent.models import files
from sojourn.agent.models.types import (
    USABLE_ID,
    AgentSaid,
    Completion,
    Model,
    OnText,
    Prompt,
    ToolCall,
    ToolSaid,
    tokens_in,
    usable_name,
    usage,
)
from sojourn.errors import ModelError, ModelOutage, Refusal

Charge = Callable[[dict[str, int]], None]

ATTEMPTS = 3
FIRST_PAUSE_SECONDS = 0.5
_NAP_SECONDS = 0.1


@dataclass
class Attempts:
    model: Model
    charge: Charge
    stop_at: float
    on_text: OnText | None
    is_free: bool = False
    _shown: str = ""

    def answer(self, prompt: Prompt) -> Completion:
        outages = 0
        while True:
            try:
                return self._attempt(prompt)
            except ModelError as error:
                if plainer := files.without_refused(prompt, error):
                    prompt = plainer
                    continue
                outages += 1
                if not isinstance(error, ModelOutage) or outages == ATTEMPTS:
                    raise
                pause = error.retry_after or FIRST_PAUSE_SECONDS * 2**outages * random.uniform(0.25, 0.5)
                if time.monotonic() + pause >= self.stop_at:
                    raise
                self._pause(pause)

    def _pause(self, seconds: float) -> None:
        """In short naps, so that whoever listens can still abandon the call."""
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            time.sleep(min(left, _NAP_SECONDS))
            self._show("")

    def _attempt(self, prompt: Prompt) -> Completion:
        self._shown = ""
        try:
            completion = self.model.complete(prompt, self.stop_at, self._show if self.on_text else None)
        except Exception as error:
            if self._shown or not isinstance(error, ModelError) or error.is_billed:
                # The provider bills an answer that was broken off, late or abandoned, and does not say how much.
                self.charge(_estimate(prompt, AgentSaid(self._shown)))
            raise
        if not any(completion.usage.values()) and not self.is_free:  # Not every server counts.
            completion = replace(completion, usage=_estimate(prompt, completion.said))
        self.charge(completion.usage)
        completion = _usable(completion, prompt)
        self._show(completion.said.text)
        return completion

    def _show(self, text: str) -> None:
        if self.on_text:
            self._shown = text
            self.on_text(text)


def _estimate(prompt: Prompt, said: AgentSaid) -> dict[str, int]:
    return usage(tokens_in(prompt), tokens_in(said))


def _usable(completion: Completion, prompt: Prompt) -> Completion:
    """The answer in a form that can be stored, and sent to any provider as history."""
    said, reason = completion.said, completion.stop_reason
    if completion.cut_short and (said.calls or completion.is_malformed):
        raise ModelError("The model reached a limit of its provider in the middle of a tool call.", reason=reason)
    if completion.is_malformed:
        raise ModelOutage("The model's tool call was malformed.", reason=reason)
    if not said.text.strip() and not said.calls:
        if completion.cut_short:
            raise ModelError("The model reached a limit before it began its answer; see `max_tokens`.", reason=reason)
        if not (earlier := _said_beside_calls(prompt)):
            raise ModelError("The model's answer was empty.", reason=reason)
        return replace(completion, said=AgentSaid(earlier))
    calls: dict[str, ToolCall] = {}
    for call in said.calls:
        call_id = call.id if USABLE_ID.fullmatch(call.id) and call.id not in calls else secrets.token_hex(8)
        calls[call_id] = ToolCall(call_id, usable_name(call.name), call.arguments)
        try:
            jsontext.check_depth(call.arguments, "The argument")
        except Refusal as error:
            raise ModelError("The model's answer could not be understood.", reason=str(error)) from error
    return replace(completion, said=replace(said, calls=tuple(calls.values())))


def _said_beside_calls(prompt: Prompt) -> str | None:
    """A model that has said "Your table is booked" beside the call may see nothing to add. It holds if that worked."""
    for said in reversed(prompt.said):
        if isinstance(said, AgentSaid):
            if said.text.strip():
                return said.text
        elif not isinstance(said, ToolSaid) or said.is_error:
            break
    return None
