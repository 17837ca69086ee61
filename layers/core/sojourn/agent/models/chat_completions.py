"""Chat Completions as compatible servers really speak it, mended into the form that pydantic-ai expects."""

import json
import re
from collections.abc import AsyncIterator
from typing import Any, Self

import httpx2
import openai
from openai.resources.chat import AsyncCompletions
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from pydantic_ai.exceptions import ModelHTTPError, ModelInvalidResponseError

from sojourn.agent.models import failures
from sojourn.jsontext import Json, JsonObject

PROFILE = {
    "thinking_tags": ("\0", "\0"),  # None, in effect: `visible_text` deals with tags, for all providers alike.
    "openai_chat_thinking_field": None,
    "openai_chat_send_back_thinking_parts": "auto",
    "openai_chat_function_tools_require_reasoning_off": False,
}

_EVENTS = "text/event-stream"
_ENVELOPE = {"id": "", "model": "", "created": 0}
_REASONING = ("reasoning_content", "reasoning")
_SIGNED_REASONING = ("reasoning_details", "thinking_blocks")  # OpenRouter's and LiteLLM's.
# pydantic-ai hands back a tool call's `extra_content`, so what it would drop of the message travels in there.
_OF_THE_MESSAGE = "of_the_message"
_ENDINGS = {
    "length": re.compile("length|max_.*tokens|context"),
    "content_filter": re.compile("content_filter$|safety|sensitive|refusal|recitation|prohibited|guardrail"),
}
_NO_SYSTEM_ROLE = re.compile("system role (is )?not supported|developer instruction is not enabled", re.IGNORECASE)
_FAILED = re.compile("error|abort|insufficient|malformed")


class Tolerant(AsyncCompletions):
    """Also spares the SDK's walk over each request, which changes nothing and is a quarter of a call's overhead."""

    def __init__(self, client: openai.AsyncOpenAI) -> None:
        super().__init__(client)
        self._refused: set[str] = set()

    async def create(self, *, extra_headers: Any, extra_body: Any, timeout: Any, **given: Any) -> Any:  # type: ignore[override]
        body = {name: value for name, value in given.items() if not isinstance(value, openai.Omit)} | (extra_body or {})
        for message in body["messages"]:
            for call in message.get("tool_calls", ()):
                extra = dict(call.pop("extra_content", {}))
                message |= extra.pop(_OF_THE_MESSAGE, {})
                call |= {"extra_content": extra} if extra else {}
        body.pop("tool_choice", None)  # It says `auto`, which is the default, and which not every server takes.
        answer = _Answer(await self._send(body))
        return answer if body.get("stream") else await answer.whole()

    async def _send(self, body: JsonObject) -> httpx2.Response:
        """Servers disagree on what a request may hold, and only a refusal tells."""
        if "max_tokens" in self._refused and "max_tokens" in body:
            body["max_completion_tokens"] = body["max_tokens"]
        body = {name: value for name, value in body.items() if name not in self._refused}
        if "system" in self._refused:
            body["messages"] = _without_system(body["messages"])
        try:
            stream = await self._client.post(
                "/chat/completions", body=body, cast_to=object, stream=True, stream_cls=openai.AsyncStream[object]
            )
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            if "max_tokens" in body and re.search(r"use .?max_completion_tokens", error.message, re.IGNORECASE):
                self._refused.add("max_tokens")
            elif "stream_options" in body and "stream_options" in error.message:
                self._refused.add("stream_options")
            elif body["messages"][0]["role"] == "system" and _NO_SYSTEM_ROLE.search(error.message):
                self._refused.add("system")
            else:
                raise
            return await self._send(body)
        return stream.response


class _Answer:
    """One response, whole or streamed, whichever the server chose. A whole message is read as a single delta."""

    def __init__(self, response: httpx2.Response) -> None:
        self.response = response
        self._text = ""
        self._reasoning: JsonObject = {}
        self._calls: list[JsonObject] = []
        self._usage: JsonObject = {}
        self._ending: str | None = None

    async def whole(self) -> ChatCompletion:
        async with self:
            async for piece in self._pieces():
                self._text += piece
        choice = {"message": self._rest() | {"content": self._text}, "finish_reason": self._finish_reason()}
        return ChatCompletion.model_validate(self._around(choice, "chat.completion") | {"usage": self._counts()})

    async def __aiter__(self) -> AsyncIterator[ChatCompletionChunk]:
        """The text as it comes, and then all the rest in one chunk."""
        kind = "chat.completion.chunk"
        async for piece in self._pieces():
            yield ChatCompletionChunk.model_validate(self._around({"delta": {"content": piece}}, kind))
        choice = {"delta": self._rest(), "finish_reason": self._finish_reason()}
        yield ChatCompletionChunk.model_validate(self._around(choice, kind) | {"usage": self._counts()})

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self.response.aclose()

    async def _pieces(self) -> AsyncIterator[str]:
        if not await self._is_stream():
            text = self.response.content.decode(errors="replace")
            piece = self._take(whole := _parsed(text), is_whole=True)
            if self._ending is None and "choices" in whole:  # Gateways answer so when their upstream fails.
                raise failures.broken_off("The answer's list of choices is empty.")
            if self._ending is None:
                raise ModelInvalidResponseError("", "The answer has no choices.", body=text)
            yield piece
            return
        async for event in httpx2.EventSource(self.response):
            if event.data.strip() == "[DONE]":
                self._ending = self._ending or "stop"
            elif event.data.strip() and (piece := self._take(_parsed(event.data), is_whole=False)):
                yield piece
        if self._ending is None:
            raise failures.broken_off("The stream ended before the answer did.")

    async def _is_stream(self) -> bool:
        """Some servers send their events as plain text or as JSON. Those are read once all have arrived."""
        if _EVENTS in self.response.headers.get("content-type", ""):
            return True
        if is_stream := (await self.response.aread()).lstrip().startswith(b"data:"):
            self.response.headers["content-type"] = _EVENTS
        return is_stream

    def _take(self, chunk: JsonObject, *, is_whole: bool) -> str:
        """Note what the chunk holds, and return its text."""
        choice = (chunk.get("choices") or [{}])[0]
        if error := chunk.get("error") or choice.get("error") or (chunk.get("object") == "error" and chunk):
            code = str(error.get("code") or error.get("status")) if isinstance(error, dict) else ""
            raise ModelHTTPError(int(code) if re.fullmatch(r"[45]\d\d", code) else 502, "", error)
        self._usage = chunk.get("usage") or self._usage
        self._ending = choice.get("finish_reason") or ("stop" if is_whole and choice else self._ending)
        delta = choice.get("delta") or choice.get("message") or {}
        for name in _REASONING:
            if isinstance(delta.get(name), str):
                self._reasoning[name] = self._reasoning.get(name, "") + delta[name]
        for name in _SIGNED_REASONING:
            for fragment in delta.get(name) or ():
                _join(self._reasoning.setdefault(name, []), fragment, is_whole=is_whole)
        older = [{"function": delta["function_call"]}] if delta.get("function_call") else []
        for fragment in delta.get("tool_calls") or older:
            self._take_call(fragment, is_whole=is_whole)
        return _text_in(delta.get("content")) or delta.get("refusal") or ""

    def _take_call(self, fragment: JsonObject, *, is_whole: bool) -> None:
        """Indexes and ids cannot be trusted: servers omit them, repeat them and change them within one call."""
        function, index = fragment.get("function") or fragment, fragment.get("index")
        name, arguments = function.get("name"), function.get("arguments")
        arguments = arguments if isinstance(arguments, str) else "" if arguments is None else json.dumps(arguments)
        call = next((call for call in reversed(self._calls) if call["index"] == index), None)
        if call is None and not name and self._calls:
            call = self._calls[-1]
        if call is None or is_whole or (name and call["name"] and _begins_another(call, fragment, name, arguments)):
            self._calls.append(call := {"index": index, "id": "", "name": "", "arguments": "", "extra": {}})
        call["id"], call["name"] = call["id"] or str(fragment.get("id") or ""), call["name"] or name or ""
        call["arguments"] = arguments if call["arguments"] == "{}" and arguments else call["arguments"] + arguments
        call["extra"] |= fragment.get("extra_content") or {}

    def _rest(self) -> JsonObject:
        """The message without its text."""
        plain = next(({name: self._reasoning[name]} for name in _REASONING if self._reasoning.get(name)), {})
        # DeepSeek wants its `reasoning_content` back even if it was empty.
        dropped = {n: v for n, v in self._reasoning.items() if n in _SIGNED_REASONING or (n, v) == (_REASONING[0], "")}
        if dropped and self._calls:
            self._calls[0]["extra"] |= {_OF_THE_MESSAGE: dropped}
        calls = [
            {
                "index": index,
                "id": call["id"],
                "type": "function",
                "function": {"name": call["name"] or "_", "arguments": call["arguments"]},
                "extra_content": call["extra"],
            }
            for index, call in enumerate(self._calls)
        ]
        return {"role": "assistant", "tool_calls": calls, **plain}

    def _finish_reason(self) -> str:
        ending = str(self._ending).lower()
        if _FAILED.search(ending):
            raise failures.broken_off(self._ending)
        return next((ours for ours, theirs in _ENDINGS.items() if theirs.search(ending)), "stop")

    def _counts(self) -> JsonObject:
        used = self._usage
        prompt = int(used.get("prompt_tokens") or 0)
        # Gemini counts its thinking only in the total.
        output = max(int(used.get("completion_tokens") or 0), int(used.get("total_tokens") or 0) - prompt)
        details = used.get("prompt_tokens_details") or {}
        cached = details.get("cached_tokens") or used.get("prompt_cache_hit_tokens") or used.get("cached_tokens") or 0
        return {
            "prompt_tokens": prompt,
            "completion_tokens": output,
            "total_tokens": prompt + output,
            "prompt_tokens_details": {"cached_tokens": cached, "cache_write_tokens": details.get("cache_write_tokens")},
        }

    @staticmethod
    def _around(choice: JsonObject, kind: str) -> JsonObject:
        return _ENVELOPE | {"object": kind, "choices": [{"index": 0, **choice}]}


def _without_system(messages: list[JsonObject]) -> list[JsonObject]:
    """The system prompt opens the user's first message instead."""
    if messages[0]["role"] != "system":
        return messages
    system, first, *rest = messages
    prompt, said = system["content"], first["content"]
    content = f"{prompt}\n\n{said}" if isinstance(said, str) else [{"type": "text", "text": prompt}, *said]
    return [first | {"content": content}, *rest]


def _parsed(text: str) -> JsonObject:
    try:
        value = json.loads(text)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise ModelInvalidResponseError("", "The answer is not a JSON object.", body=text)
    return value


def _text_in(content: Json) -> str:
    if isinstance(content, list):
        return "".join(map(_text_in, content))
    if isinstance(content, dict):
        return _text_in(content.get("text")) if content.get("type", "text") in ("text", "output_text") else ""
    return "" if content is None else str(content)


def _begins_another(call: JsonObject, fragment: JsonObject, name: str, arguments: str) -> bool:
    """For a fragment that has a name, under the index of a call that has one already."""
    if name != call["name"]:
        return True
    try:
        json.loads(call["arguments"])
    except ValueError:
        return False
    return bool(arguments.strip()) or fragment.get("id") not in (None, "", call["id"])


def _join(blocks: list[JsonObject], fragment: JsonObject, *, is_whole: bool) -> None:
    """A streamed block of reasoning comes in fragments, of which the last has the signature."""
    last = blocks[-1] if blocks and not is_whole else {}
    is_same = all(last.get(key) == fragment.get(key) for key in ("type", "index"))
    if not last or not is_same or last.get("signature") or "data" in last:
        blocks.append(dict(fragment))
        return
    for key, value in fragment.items():
        last[key] = (last.get(key) or "") + (value or "") if key in ("text", "summary", "thinking") else value
