"""A prompt as pydantic-ai's messages, and its response as our answer."""

from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from pydantic_ai.messages import (
    BinaryContent,
    CachePoint,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ModelResponsePart,
    ModelResponseStreamEvent,
    PartDeltaEvent,
    PartStartEvent,
    SystemPromptPart,
    TextPart,
    TextPartDelta,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserContent,
    UserPromptPart,
)

from sojourn import jsontext
from sojourn.agent.models import visible_text
from sojourn.agent.models.providers import Endpoint
from sojourn.agent.models.types import USABLE_ID, AgentSaid, AnswerPart, Prompt, Reasoning, ToolCall, ToolSaid, UserSaid
from sojourn.errors import Refusal
from sojourn.jsontext import Json, JsonObject

OwnNames = Mapping[str, Mapping[str, str]]
"""By tool, its own name for each argument that the model knows under another."""


class Writer:
    """Writes one prompt."""

    def __init__(self, endpoint: Endpoint, own_names: OwnNames) -> None:
        self._endpoint = endpoint
        self._own_names = own_names
        self._calls: dict[str, ToolCallPart] = {}

    def messages(self, prompt: Prompt) -> list[ModelMessage]:
        turn_began = max(at for at, said in enumerate(prompt.said) if isinstance(said, UserSaid))
        parts: list[ModelRequestPart | ModelResponsePart] = [SystemPromptPart(prompt.system)]
        for at, said in enumerate(prompt.said):
            if isinstance(said, UserSaid):
                parts.append(_user_part(said, marked=self._endpoint.marks_last_message and at == turn_began))
            elif isinstance(said, ToolSaid):
                parts.append(self._result_part(said))
            else:
                parts += self._answer_parts(said, at > turn_began or self._endpoint.wants_all_reasoning)
        # Roles must alternate, so what one side says in a row, such as several tool results, is one message.
        model = self._endpoint.model
        return [
            ModelResponse(list(run), provider_name=model.system, model_name=model.model_name)  # type: ignore[arg-type]
            if is_answer
            else ModelRequest(list(run))  # type: ignore[arg-type]
            for is_answer, run in groupby(parts, lambda part: isinstance(part, TextPart | ThinkingPart | ToolCallPart))
        ]

    def _result_part(self, said: ToolSaid) -> ToolReturnPart:
        call, is_flagged = self._calls[said.call_id], said.is_error and self._endpoint.flags_errors
        text = f"Error: {said.text}" if said.is_error and not is_flagged else said.text
        images = [BinaryContent(file.data, media_type=file.media_type) for file in said.files]
        content = [text, *images] if images else text
        return ToolReturnPart(call.tool_name, content, call.tool_call_id, outcome="failed" if is_flagged else "success")

    def _answer_parts(self, said: AgentSaid, with_reasoning: bool) -> Iterator[ModelResponsePart]:
        if with_reasoning and said.reasoning and said.reasoning.source == self._endpoint.source:
            parts, provider = said.reasoning.parts, self._endpoint.model.system
        else:
            parts, provider = (AnswerPart("text", said.text), *[AnswerPart("call")] * len(said.calls)), None
        calls = iter(said.calls)
        for part in parts:
            attached: JsonObject = {"id": part.id, "provider_name": provider, "provider_details": part.details}
            if part.kind == "thinking":
                yield ThinkingPart(part.text, signature=part.signature, **attached)
            elif part.kind == "call":
                call = next(calls)
                known_as = {own: name for name, own in self._own_names.get(call.name, {}).items()}
                arguments = _renamed(call.as_object, known_as)
                self._calls[call.id] = ToolCallPart(call.name, arguments, part.call_id or call.id, **attached)
                yield self._calls[call.id]
            elif part.text.strip():
                yield TextPart(part.text, **attached)


def _user_part(said: UserSaid, *, marked: bool) -> UserPromptPart:
    if not said.files and not marked:
        return UserPromptPart(said.text)
    content: list[UserContent] = []
    for file in said.files:  # Files come first: providers advise it, and Bedrock takes no cache mark after one.
        content += [f"[The file {file.name}:]", BinaryContent(file.data, media_type=file.media_type)]
    content.append(said.text if said.text.strip() else "(The message has no text.)")
    return UserPromptPart([*content, CachePoint()] if marked else content)


def text_in(parts: Iterable[ModelResponsePart]) -> str:
    """A part with an id is a message of its own. Others are cut in mid-sentence."""
    texts = [part for part in parts if isinstance(part, TextPart)]
    return ("\n\n" if any(part.id for part in texts) else "").join(part.content for part in texts)


async def pieces_of_text(events: AsyncIterable[ModelResponseStreamEvent]) -> AsyncIterator[str]:
    """Together, they are what `text_in` gives for the whole."""
    separator = ""
    async for event in events:
        match event:
            case PartStartEvent(part=TextPart() as part):
                yield separator + part.content
                separator = "\n\n" if part.id else ""
            case PartDeltaEvent(delta=TextPartDelta() as delta):
                yield delta.content_delta


def calls_in(parts: Iterable[ModelResponsePart], own_names: OwnNames) -> tuple[ToolCall, ...]:
    return tuple(
        ToolCall(part.tool_call_id, part.tool_name, _arguments(part.args, own_names.get(part.tool_name, {})))
        for part in parts
        if isinstance(part, ToolCallPart)
    )


def reasoning_in(parts: Sequence[ModelResponsePart], source: str) -> Reasoning | None:
    """None if the answer's text and calls say it all."""
    call_ids = [part.tool_call_id for part in parts if isinstance(part, ToolCallPart)]
    kept: list[AnswerPart] = []
    for part in parts:
        details = jsontext.copy(part.provider_details) if part.provider_details else None
        if isinstance(part, ThinkingPart) and part.provider_name:
            kept.append(AnswerPart("thinking", part.content, part.id, part.signature, details))
        elif isinstance(part, TextPart):
            kept.append(AnswerPart("text", visible_text.of_whole(part.content).text, part.id, None, details))
        elif isinstance(part, ToolCallPart):
            call_id = part.tool_call_id if call_ids.count(part.tool_call_id) == 1 else None
            kept.append(AnswerPart("call", "", part.id, None, details, call_id))
    # Some servers need their own odd ids back, and some hide a signature in them.
    has_odd_id = not all(map(USABLE_ID.fullmatch, call_ids))
    is_needed = has_odd_id or any(part.kind == "thinking" or part.details for part in kept)
    return Reasoning(source, tuple(kept)) if is_needed else None


def _arguments(written: Json, own_names: Mapping[str, str]) -> JsonObject | str:
    arguments = written or {}
    for _ in range(2):  # Some models encode them twice.
        if isinstance(arguments, str):
            try:
                arguments = jsontext.parse(arguments.strip() or "{}")
            except Refusal:
                break
    return _renamed(arguments or {}, own_names) if isinstance(arguments, dict | None) else str(written)


def _renamed(arguments: JsonObject, names: Mapping[str, str]) -> JsonObject:
    return {names.get(name, name): value for name, value in arguments.items()}
