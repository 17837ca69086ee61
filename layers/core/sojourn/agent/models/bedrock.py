"""Amazon Bedrock, through the Converse API."""

import re

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, NoRegionError

from sojourn import aws
from sojourn.agent.config import ModelChoice
from sojourn.agent.models import types
from sojourn.agent.models.types import AgentSaid, Completion, Prompt, Said, ToolCall, UserSaid
from sojourn.errors import ModelError
from sojourn.jsontext import JsonObject

# Bedrock rejects a cache mark for a model that has no cache. For any other model, `cache: true` says that it has one.
_HAS_CACHE = re.compile(r"amazon\.nova-(2-)?(micro|lite|pro|premier)|anthropic\.claude-(3-7|3-5-haiku|[a-z]+-[4-9])")
_STOPPED_EARLY = ("max_tokens", "model_context_window_exceeded", "content_filtered")


class Bedrock:
    def __init__(self, choice: ModelChoice) -> None:
        self._choice = choice
        config = Config(
            connect_timeout=5,
            read_timeout=types.REQUEST_SECONDS,
            retries={"mode": "standard", "total_max_attempts": types.ATTEMPTS},
            parameter_validation=True,
        )
        try:
            self._client = aws.client("bedrock-runtime", config, endpoint_url=choice.base_url)
        except NoRegionError as error:
            raise ModelError("Bedrock needs a region: set AWS_DEFAULT_REGION.") from error

    def complete(self, prompt: Prompt) -> Completion:
        tuning = {"temperature": self._choice.temperature, "maxTokens": self._choice.max_tokens}
        request: JsonObject = {
            "modelId": self._choice.model_id,
            "system": [{"text": prompt.system}],
            "messages": types.alternating(prompt.said, _blocks),
            "inferenceConfig": {name: value for name, value in tuning.items() if value is not None},
        }
        if tools := prompt.declared:
            specs = [{"name": t.name, "description": t.description, "inputSchema": {"json": t.schema}} for t in tools]
            request["toolConfig"] = {"tools": [{"toolSpec": spec} for spec in specs]}
        if _HAS_CACHE.search(self._choice.model_id or "") if self._choice.cache is None else self._choice.cache:
            _mark_for_cache(request)
        try:
            answer = self._client.converse(**request)
        except ClientError as error:
            status = error.response["ResponseMetadata"]["HTTPStatusCode"]
            raise types.refused_with(status, error.response["Error"].get("Code")) from error
        except NoCredentialsError as error:
            raise ModelError("Bedrock needs AWS credentials, and none were found.") from error
        except BotoCoreError as error:
            raise types.unreachable() from error

        blocks, usage = answer["output"]["message"]["content"], answer.get("usage", {})
        uses = [block["toolUse"] for block in blocks if "toolUse" in block]
        said = AgentSaid(
            "".join(block.get("text", "") for block in blocks),
            tuple(ToolCall(use["toolUseId"], use["name"], use["input"]) for use in uses),
        )
        counts = map(usage.get, ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"])
        return Completion(said, types.usage(*counts), cut_short=answer.get("stopReason") in _STOPPED_EARLY)


def _mark_for_cache(request: JsonObject) -> None:
    """After the prompt, and after the user's latest text: not every model takes a mark among tool blocks."""
    texts = [m["content"] for m in request["messages"] if m["role"] == "user" and "text" in m["content"][-1]]
    for blocks in (request["system"], *texts[-1:]):
        blocks.append({"cachePoint": {"type": "default"}})


def _blocks(said: Said) -> list[JsonObject]:
    if isinstance(said, UserSaid):
        return [{"text": said.text}]
    if isinstance(said, AgentSaid):
        uses: list[JsonObject] = [
            {"toolUse": {"toolUseId": call.id, "name": call.name, "input": call.as_object}} for call in said.calls
        ]
        return [{"text": said.text}, *uses] if said.text.strip() else uses
    text = f"Error: {said.text}" if said.is_error else said.text  # Only some models take a `status`.
    return [{"toolResult": {"toolUseId": said.call_id, "content": [{"text": text}]}}]
