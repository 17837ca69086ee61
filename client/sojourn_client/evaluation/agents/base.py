"""What the eval needs of an agent."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from sojourn_client.evaluation.trials.conversation import LiveConversation
from sojourn_client.evaluation.usage import Usage


class Effort(NamedTuple):
    usage: Usage | None = None
    log: str = ""


class AgentUnderTest(Protocol):
    @property
    def digest(self) -> str:
        """Changes with the agent, as far as the eval can see it."""

    def converse(self, conversation: LiveConversation, prompt: str) -> Effort:
        """Returns when the agent is done or the conversation is ended, with all its calls in the transcript."""


def facts_of(conversation: LiveConversation, prompt: str, policy: str, mcp_url: str) -> dict[str, str]:
    """What placeholders stand for."""
    trial = {"task": conversation.task.id, "trial": str(conversation.number)}
    return {"prompt": prompt, "policy": policy, "mcp_url": mcp_url, "api_url": conversation.api_url, **trial}


def filled(text: str, values: Mapping[str, str]) -> str:
    """In one pass, so that what looks like a placeholder inside a prompt stays as it is."""
    return re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], match[0]), text)
