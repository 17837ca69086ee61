"""Each provider's wire format, and its rules for a request.

`read` gives the system prompt, what was said and the tools. `open_calls` gives, by the id of each answer's first tool
call, the reasoning that came back with it, and `signed` what that should be.
"""

import base64
import json
import re
import struct
import zlib

from tests.support import schema_rules

_ID = r"[a-zA-Z0-9_-]{1,64}"


def signature(thinking):
    return base64.b64encode(f"signed:{thinking}".encode()).decode()


def events(*data):
    """Server-sent events."""
    named = [f"event: {one['type']}\n" if isinstance(one, dict) and "type" in one else "" for one in data]
    return "".join(
        f"{n}data: {d if isinstance(d, str) else json.dumps(d)}\n\n" for n, d in zip(named, data, strict=True)
    )


def _pieces(answer):
    for piece in re.findall(r"\s*\S+|\s+", answer.text):
        yield piece
        answer.after_piece(piece)


def _written(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _text(content):
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content if "text" in part)


def _checked(provider, tools, schema_of):
    for tool in tools:
        schema_rules.check(provider, tool["name"], schema_of(tool))
    return {tool["name"]: tool for tool in tools}


class ChatCompletions:
    stream_type = "text/event-stream"

    def read(self, body):
        has_system = body["messages"][0]["role"] == "system"
        system, *messages = body["messages"] if has_system else [{"content": ""}, *body["messages"]]
        assert body.get("tools") != [], "an empty list of tools"
        awaited = []
        for message in messages:
            if message["role"] == "tool":
                assert message["tool_call_id"] in awaited, "a result without its call"
                awaited.remove(message["tool_call_id"])
            else:
                assert not awaited, "a call without its result"
                assert message["content"] or message.get("tool_calls"), "an empty message"
                awaited = [call["id"] for call in message.get("tool_calls", [])]
        assert not awaited, "a call without its result"
        tools = _checked("openai", [tool["function"] for tool in body.get("tools", [])], lambda t: t["parameters"])
        return system["content"], [(m["role"], _text(m["content"])) for m in messages if m["content"]], tools

    def signed(self, thinking):
        return thinking, {"google": {"thought_signature": signature(thinking)}}

    def open_calls(self, body):
        asking = [message for message in body["messages"] if message.get("tool_calls")]
        return {
            m["tool_calls"][0]["id"]: (m.get("reasoning_content"), m["tool_calls"][0].get("extra_content"))
            for m in asking
        }

    def write(self, answer, calls):
        tool_calls = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": _written(arguments)}}
            for id, name, arguments in calls
        ]
        message = {"role": "assistant", "content": answer.text or None, "tool_calls": tool_calls or None}
        if answer.thinking:
            message["reasoning_content"], extra = self.signed(answer.thinking)
            for call in tool_calls[:1]:
                call["extra_content"] = extra
        reason = answer.cut_short or ("tool_calls" if calls else "stop")
        return {
            "object": "chat.completion",
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": {"prompt_tokens": 11, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 4}},
        }

    def stream(self, answer, calls):
        def delta(reason=None, **members):
            return events({"choices": [{"index": 0, "delta": members, "finish_reason": reason}]})

        whole = self.write(answer, calls)
        [choice] = whole["choices"]
        yield delta(role="assistant", reasoning_content=answer.thinking)
        yield from (delta(content=piece) for piece in _pieces(answer))
        for index, call in enumerate(choice["message"]["tool_calls"] or ()):
            name, arguments = call["function"].values()
            yield delta(tool_calls=[call | {"index": index, "function": {"name": name, "arguments": arguments[:3]}}])
            yield delta(tool_calls=[{"index": index, "function": {"arguments": arguments[3:]}}])
        yield delta(choice["finish_reason"]) + events({"choices": [], "usage": whole["usage"]}, "[DONE]")


class Responses:
    stream_type = "text/event-stream"

    def read(self, body):
        system, *items = body["input"]
        said, awaited = [], []
        for item, following in zip(items, [*items[1:], {}], strict=True):
            if item.get("type") == "function_call":
                awaited.append(item["call_id"])
            elif item.get("type") == "function_call_output":
                assert item["call_id"] in awaited, "a result without its call"
                awaited.remove(item["call_id"])
                said.append(("tool", _text(item["output"])))
            elif item.get("type") == "reasoning":
                assert following.get("type") in ("function_call", "message"), "reasoning without its following item"
                assert body["store"] or item.get("encrypted_content"), "an item that was not stored"
            else:
                said.append((item["role"], _text(item["content"])))
        assert not awaited, "a call without its result"
        return _text(system["content"]), said, _checked("openai", body.get("tools", []), lambda t: t["parameters"])

    def signed(self, thinking):
        return signature(thinking)

    def open_calls(self, body):
        found, reasoning = {}, None
        for item in body["input"]:
            if item.get("role") == "user":
                found, reasoning = {}, None
            reasoning = item.get("encrypted_content", reasoning)
            if item.get("type") == "function_call":
                found[item["call_id"]] = reasoning
        return found

    def write(self, answer, calls):
        output = []
        if answer.thinking:
            summary = [{"type": "summary_text", "text": answer.thinking}]
            encrypted = self.signed(answer.thinking)
            output.append({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": encrypted})
        if answer.text:
            content = [{"type": "output_text", "text": answer.text, "annotations": []}]
            output.append({"type": "message", "id": "msg_1", "role": "assistant", "content": content})
        output += [
            {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name, "arguments": _written(arguments)}
            for id, name, arguments in calls
        ]
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 1,
            "model": "scripted",
            "status": "incomplete" if answer.cut_short else "completed",
            "incomplete_details": answer.cut_short and {"reason": answer.cut_short},
            "output": output,
            "usage": {"input_tokens": 11, "output_tokens": 7, "input_tokens_details": {"cached_tokens": 4}},
        }

    def stream(self, answer, calls):
        whole = self.write(answer, calls)
        begun = whole | {"status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
        yield events({"type": "response.created", "response": begun})
        for index, item in enumerate(whole["output"]):
            at = {"output_index": index, "item_id": item["id"], "content_index": 0}
            empty = {name: type(item[name])() for name in ("content", "arguments", "summary") if name in item}
            yield events({"type": "response.output_item.added", "item": item | empty, **at})
            if item["type"] == "message":
                yield from (events({"type": "response.output_text.delta", "delta": p, **at}) for p in _pieces(answer))
            elif item["type"] == "function_call":
                yield events({"type": "response.function_call_arguments.delta", "delta": item["arguments"], **at})
            yield events({"type": "response.output_item.done", "item": item, **at})
        yield events({"type": f"response.{whole['status']}", "response": whole})


class Converse:
    stream_type = "application/vnd.amazon.eventstream"

    def read(self, body):
        specs = [tool["toolSpec"] for tool in body.get("toolConfig", {}).get("tools", []) if "toolSpec" in tool]
        tools = _checked("bedrock", specs, lambda tool: tool["inputSchema"]["json"])
        return _text(body["system"]), self.said(body["messages"], has_tools=bool(tools)), tools

    def said(self, messages, has_tools):
        said, awaited = [], []
        for index, message in enumerate(messages):
            assert message["role"] == ("user", "assistant")[index % 2], "roles must alternate, starting with the user"
            assert message["content"], "an empty message"
            results = [block["toolResult"] for block in message["content"] if "toolResult" in block]
            assert [result["toolUseId"] for result in results] == awaited, "each result must follow its call directly"
            uses = [block["toolUse"] for block in message["content"] if "toolUse" in block]
            assert not uses or has_tools, "tool blocks need a toolConfig"
            assert all(re.fullmatch(_ID, use[key]) for use in uses for key in ("name", "toolUseId")), "a bad name or id"
            assert all(isinstance(use["input"], dict) for use in uses), "tool input must be an object"
            awaited = [use["toolUseId"] for use in uses]
            said += [("tool", _text(result["content"])) for result in results]
            said += [(message["role"], block["text"]) for block in message["content"] if "text" in block]
        assert messages[-1]["role"] == "user", "the last message must be the user's"
        assert all(text.strip() for _, text in said), "blank text"
        return said

    def signed(self, thinking):
        return {"reasoningContent": {"reasoningText": {"text": thinking, "signature": signature(thinking)}}}

    def open_calls(self, body):
        found = {}
        for message in body["messages"]:
            if message["role"] == "user" and any("text" in block for block in message["content"]):
                found = {}
            found |= {b["toolUse"]["toolUseId"]: message["content"][0] for b in message["content"] if "toolUse" in b}
        return found

    def write(self, answer, calls):
        content = [self.signed(answer.thinking)] if answer.thinking else []
        content += [{"text": answer.text}] + [{"toolUse": {"toolUseId": i, "name": n, "input": a}} for i, n, a in calls]
        return {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": answer.cut_short or ("tool_use" if calls else "end_turn"),
            "usage": {"inputTokens": 7, "outputTokens": 7, "cacheReadInputTokens": 4, "totalTokens": 18},
        }

    def stream(self, answer, calls):
        whole = self.write(answer, calls)
        yield _frame("messageStart", role="assistant")
        for index, block in enumerate(whole["output"]["message"]["content"]):
            if use := block.get("toolUse"):
                start = {"toolUse": {"toolUseId": use["toolUseId"], "name": use["name"]}}
                yield _frame("contentBlockStart", contentBlockIndex=index, start=start)
                deltas = [{"toolUse": {"input": _written(use["input"])}}]
            elif reasoning := block.get("reasoningContent"):
                deltas = [{"reasoningContent": {key: value}} for key, value in reasoning["reasoningText"].items()]
            else:
                deltas = ({"text": piece} for piece in _pieces(answer))
            yield from (_frame("contentBlockDelta", contentBlockIndex=index, delta=delta) for delta in deltas)
            yield _frame("contentBlockStop", contentBlockIndex=index)
        yield _frame("messageStop", stopReason=whole["stopReason"]) + _frame("metadata", usage=whole["usage"])


def _frame(kind, **payload):
    """One message of an AWS event stream."""
    named = {b":message-type": b"event", b":event-type": kind.encode(), b":content-type": b"application/json"}
    headers = b"".join(bytes([len(k)]) + k + struct.pack(">BH", 7, len(v)) + v for k, v in named.items())
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))


class Messages:
    """Anthropic's rules for roles and tool blocks are those of Converse."""

    stream_type = "text/event-stream"

    def read(self, body):
        assert body["max_tokens"] > body.get("thinking", {}).get("budget_tokens", 0), "no room for the answer"
        assert json.dumps(body).count('"cache_control"') <= 4, "too many cache marks"
        tools = _checked("anthropic", body.get("tools", []), lambda tool: tool["input_schema"])
        return _text(body["system"]), Converse().said(self._as_converse(body), has_tools=bool(tools)), tools

    def _as_converse(self, body):
        def as_converse(block):
            if block["type"] == "tool_use":
                return {"toolUse": {"toolUseId": block["id"], "name": block["name"], "input": block["input"]}}
            if block["type"] == "tool_result":
                text = "Error: " * block.get("is_error", False) + _text(block["content"])
                return {"toolResult": {"toolUseId": block["tool_use_id"], "content": [{"text": text}]}}
            return block

        return [message | {"content": list(map(as_converse, message["content"]))} for message in body["messages"]]

    def signed(self, thinking):
        return {"type": "thinking", "thinking": thinking, "signature": signature(thinking)}

    def open_calls(self, body):
        return Converse().open_calls({"messages": self._as_converse(body)})

    def write(self, answer, calls):
        uses = [{"type": "tool_use", "id": id, "name": name, "input": arguments} for id, name, arguments in calls]
        thinking = [self.signed(answer.thinking)] if answer.thinking else []
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "content": [*thinking, {"type": "text", "text": answer.text}, *uses],
            "stop_reason": answer.cut_short or ("tool_use" if calls else "end_turn"),
            "usage": {"input_tokens": 7, "output_tokens": 7, "cache_read_input_tokens": 4},
        }

    def stream(self, answer, calls):
        whole = self.write(answer, calls)
        yield events({"type": "message_start", "message": whole | {"content": [], "stop_reason": None}})
        for index, block in enumerate(whole["content"]):
            if block["type"] == "tool_use":
                deltas = [{"type": "input_json_delta", "partial_json": _written(block["input"])}]
            elif block["type"] == "thinking":
                deltas = [{"type": f"{key}_delta", key: block[key]} for key in ("thinking", "signature")]
            else:
                deltas = ({"type": "text_delta", "text": piece} for piece in _pieces(answer))
            empty = {key: type(block[key])() for key in ("text", "input", "thinking", "signature") if key in block}
            yield events({"type": "content_block_start", "index": index, "content_block": block | empty})
            yield from (events({"type": "content_block_delta", "index": index, "delta": delta}) for delta in deltas)
            yield events({"type": "content_block_stop", "index": index})
        ending = {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": whole["usage"]}
        yield events(ending, {"type": "message_stop"})


class Gemini:
    stream_type = "text/event-stream"

    def read(self, body):
        said, awaited = [], []
        for content in body["contents"]:
            results = [part["functionResponse"] for part in content["parts"] if "functionResponse" in part]
            assert [result["name"] for result in results] == awaited, "each call needs its response, directly"
            awaited = [part["functionCall"]["name"] for part in content["parts"] if "functionCall" in part]
            for response in (result["response"] for result in results):
                said.append(("tool", "Error: " * ("error" in response) + str(next(iter(response.values())))))
            role = {"user": "user", "model": "assistant"}[content["role"]]
            said += [(role, part["text"]) for part in content["parts"] if "text" in part and not part.get("thought")]
        declared = [function for tool in body.get("tools", []) for function in tool["functionDeclarations"]]
        tools = _checked("google", declared, lambda t: t.get("parametersJsonSchema") or t["parameters_json_schema"])
        return _text(body["systemInstruction"]["parts"]), said, tools

    def signed(self, thinking):
        return signature(thinking).replace("+", "-").replace("/", "_")

    def open_calls(self, body):
        found = {}
        for content in body["contents"]:
            if content["role"] == "user" and any("text" in part for part in content["parts"]):
                found = {}
            found |= {
                p["functionCall"]["id"]: p.get("thoughtSignature") for p in content["parts"] if "functionCall" in p
            }
        return found

    def write(self, answer, calls):
        uses = [{"functionCall": {"id": id, "name": name, "args": arguments}} for id, name, arguments in calls]
        parts = [{"text": answer.text}] * bool(answer.text) + uses
        if answer.thinking:
            for part in (uses or parts)[:1]:
                part["thoughtSignature"] = self.signed(answer.thinking)
            parts.insert(0, {"text": answer.thinking, "thought": True})
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": answer.cut_short or "STOP"}],
            "modelVersion": "scripted",
            "usageMetadata": {"promptTokenCount": 11, "candidatesTokenCount": 7, "cachedContentTokenCount": 4},
        }

    def stream(self, answer, calls):
        whole = self.write(answer, calls)
        content = whole["candidates"][0]["content"]
        for part in [part for part in content["parts"] if "text" in part]:
            content["parts"].remove(part)
            for text in [part["text"]] if part.get("thought") else _pieces(answer):
                yield events({"candidates": [{"content": {"role": "model", "parts": [part | {"text": text}]}}]})
        yield events(whole)


_converse, _gemini = Converse(), Gemini()
PROTOCOLS = {
    "completions": ChatCompletions(),
    "responses": Responses(),
    "converse": _converse,
    "converse-stream": _converse,
    "messages": Messages(),
    "generateContent": _gemini,
    "streamGenerateContent": _gemini,
}
