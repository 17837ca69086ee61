"""Any provider's model as a `Model`, through pydantic-ai's direct API."""

import re
import time
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import replace

from pydantic_ai import direct
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from sojourn import jsontext, logs
from sojourn.agent import event_loop
from sojourn.agent.config import ModelChoice
from sojourn.agent.models import failures, messages, providers, schemas, visible_text
from sojourn.agent.models.refused_tools import RefusedTools
from sojourn.agent.models.types import AgentSaid, Completion, OnText, Prompt, ToolSpec, usage
from sojourn.errors import ModelError

_SECONDS_BETWEEN_LOOKS = 0.05
_ABOUT_STREAMING = re.compile(r"\bstream|ResponseStream", re.IGNORECASE)
_CANNOT_STREAM = re.compile(
    r"\bstream.{0,30}(not |un)(supported|implemented)|(cannot use|not support).{0,30}\bstream", re.IGNORECASE
)
# Families whose chat templates write the opening `<think>` themselves.
_OFTEN_BEGINS_THINKING = re.compile("deepseek|r1|qwq|qwen.?3|glm|minimax|nemotron|exaone|kimi|think", re.IGNORECASE)
_STRAY_CALL = "The call came as text. The server may need its tool-call parser switched on."


class Adapter:
    def __init__(self, choice: ModelChoice, key: str | None) -> None:
        self._key = key
        try:
            self._endpoint = providers.endpoint(choice, key)
        except Exception as error:
            raise failures.explained(error, key) from error
        self._refused = RefusedTools()
        self._streams = True
        self._may_begin_thinking = bool(_OFTEN_BEGINS_THINKING.search(choice.model_id or ""))
        """Until its first answer shows otherwise. Such text is held back until the closing tag."""
        self._begins_thinking = False

    def complete(self, prompt: Prompt, stop_at: float, on_text: OnText | None, /) -> Completion:
        """If the provider refuses some tools, or to stream, ask again without. What then works is kept to."""
        refused = known = self._refused
        streams = self._streams
        while True:
            offered = refused.offered(prompt)
            try:
                completion = self._complete(replace(prompt, tools=offered), stop_at, on_text, streams=streams)
                break
            except ModelError as error:
                if more := refused.after(error, prompt):
                    refused = more
                elif on_text and streams and self._refuses_to_stream(error):
                    streams = False
                else:
                    raise
        self._streams &= streams
        names = {tool.name for tool in offered}
        left_out = tuple(tool.name for tool in prompt.tools if tool.name not in names)
        if refused is not known:
            self._refused = refused
            logs.logger().warning("The model's provider refuses some tools", extra={"tools": left_out})
        return replace(completion, tools_left_out=left_out)

    def _refuses_to_stream(self, error: ModelError) -> bool:
        if self._endpoint.may_lack_stream_route and re.search("HTTP 40[45]", str(error)):
            return True
        # Some servers say so with HTTP 500, where the mere word could be about a stream that broke.
        return bool((_ABOUT_STREAMING if type(error) is ModelError else _CANNOT_STREAM).search(error.reason or ""))

    def _complete(self, prompt: Prompt, stop_at: float, on_text: OnText | None, *, streams: bool) -> Completion:
        """The request runs on the event loop, and `on_text` here, where it may take its time."""
        if time.monotonic() >= stop_at:
            raise failures.too_late(is_billed=False)
        pieces: list[str] = []
        request = event_loop.start(self._request(prompt, pieces.append if on_text and streams else None))
        try:
            while (seconds := stop_at - time.monotonic()) > 0:
                if wait([request], min(seconds, _SECONDS_BETWEEN_LOOKS) if on_text else seconds).done:
                    return request.result()
                if on_text:
                    on_text(self._visible("".join(pieces)))
        finally:
            request.cancel()
        raise failures.too_late()

    def _visible(self, so_far: str) -> str:
        visible = visible_text.of_beginning(so_far)
        is_held_back = (self._begins_thinking or self._may_begin_thinking) and not visible.began_thinking
        return "" if is_held_back else visible.text

    async def _request(self, prompt: Prompt, tell: Callable[[str], None] | None) -> Completion:
        endpoint = self._endpoint
        try:
            portable = {tool.name: schemas.portable(tool.schema) for tool in prompt.tools}
            own_names = {name: found.own_names for name, found in portable.items()}
            tools = [self._definition(tool, portable[tool.name]) for tool in prompt.tools]
            tools = tools or (_stand_ins(prompt) if endpoint.needs_used_tools else [])
            history = messages.Writer(endpoint, own_names).messages(prompt)
            parameters = ModelRequestParameters(function_tools=tools)
            if tell is None:
                response = await direct.model_request(endpoint.model, history, model_request_parameters=parameters)
                if not response.finish_reason and "finish_reason" not in (response.provider_details or {}):
                    response.finish_reason = "stop"  # Only in a stream does its absence mean that something is missing.
            else:
                streaming = direct.model_request_stream(endpoint.model, history, model_request_parameters=parameters)
                async with streaming as stream:
                    async for piece in messages.pieces_of_text(stream):
                        tell(piece)
                response = stream.get()
            return self._completion(response, own_names)
        except ModelError:
            raise
        except Exception as error:
            raise failures.explained(error, self._key) from error

    def _definition(self, tool: ToolSpec, portable: schemas.Portable) -> ToolDefinition:
        schema = portable.schema
        if not self._endpoint.takes_additional_properties:
            schema = {key: value for key, value in schema.items() if key != "additionalProperties"}
        # Strict decoding takes fewer schemas still, and makes every argument a required one.
        return ToolDefinition(name=tool.name, description=tool.description, parameters_json_schema=schema, strict=False)

    def _completion(self, response: ModelResponse, own_names: messages.OwnNames) -> Completion:
        details, ending = response.provider_details or {}, response.finish_reason
        reason = details.get("finish_reason") or details.get("block_reason") or ending
        visible = visible_text.of_whole(messages.text_in(response.parts) or details.get("refusal") or "")
        calls = messages.calls_in(response.parts, own_names)
        is_malformed = bool(re.search("malformed|unexpected_tool", reason or "", re.IGNORECASE))
        if reason is None or (ending == "error" and not is_malformed):
            raise failures.broken_off(reason)
        if ending == "content_filter" and not visible.text.strip():
            message = "The model's provider withheld the answer, for its content or that of the message."
            raise ModelError(message, reason=reason, rejected_content=True, is_billed=True)
        if visible.has_stray_call and not calls:
            is_malformed, reason = True, _STRAY_CALL
        cut_short = ending not in ("stop", "tool_call", "error") and "refusal" not in details
        said = AgentSaid(
            self._answer_in(visible, cut_short=cut_short),
            calls,
            messages.reasoning_in(response.parts, self._endpoint.source),
        )
        jsontext.dump(said)  # Raises on half a surrogate pair.
        used = response.usage
        return Completion(
            said,
            usage(used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens),
            cut_short=cut_short,
            stop_reason=reason,
            is_malformed=is_malformed,
        )

    def _answer_in(self, visible: visible_text.Visible, *, cut_short: bool) -> str:
        """Also learns whether this model's text opens with reasoning. Only a finished text shows that it does not."""
        self._begins_thinking |= visible.began_thinking
        if visible.text.strip() and not cut_short:
            self._may_begin_thinking = False
        is_all_reasoning = cut_short and self._begins_thinking and not visible.began_thinking
        return "" if is_all_reasoning else visible.text


def _stand_ins(prompt: Prompt) -> list[ToolDefinition]:
    used = {call.name for said in prompt.said if isinstance(said, AgentSaid) for call in said.calls}
    return [ToolDefinition(name=name, description="Not available. Do not call.", strict=False) for name in sorted(used)]
