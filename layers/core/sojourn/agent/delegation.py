"""The tool with which an agent hands a task to another. A chain is the agents at work, from the user's on."""

from collections.abc import Mapping, Sequence

from sojourn.agent.config import Agent
from sojourn.agent.models.types import DELEGATE, ToolCall, ToolSpec
from sojourn.errors import ToolError
from sojourn.validation import listed

MAX_DEPTH = 2


def targets(chain: list[Agent], allowed: Sequence[Agent]) -> list[Agent]:
    return [agent for agent in allowed if agent not in chain] if len(chain) <= MAX_DEPTH else []


def within_reach(agent: Agent, specialists: Mapping[str, Sequence[Agent]]) -> list[Agent]:
    """The agent, and all that its turn may come to ask."""
    reached = [agent]
    for _ in range(MAX_DEPTH):
        reached += [other for one in reached for other in specialists.get(one.id, ())]
    return reached


def tool(agents: list[Agent]) -> ToolSpec:
    roster = "\n".join(f"- {agent.id}: {agent.description or agent.name}" for agent in agents)
    return ToolSpec(
        name=DELEGATE,
        description=(
            "Hand a task to a specialist and get the result, which you then pass on to the user. "
            f"Use it whenever a task is in a specialist's field. The specialists:\n{roster}"
        ),
        schema={
            "type": "object",
            "properties": {
                "agent_id": {"type": "string", "enum": [agent.id for agent in agents]},
                "message": {
                    "type": "string",
                    "description": "The whole task. The specialist sees only this and the last message's files.",
                },
            },
            "required": ["agent_id", "message"],
        },
    )


def read(call: ToolCall, chain: list[Agent], offered: list[Agent]) -> tuple[Agent, str]:
    """Whom to ask, and what. Raises ToolError, in words for the model, if the call cannot be carried out."""
    agent_id, task = call.as_object.get("agent_id"), call.as_object.get("message")
    if not isinstance(agent_id, str) or not isinstance(task, str) or not task.strip():
        raise ToolError("The arguments must be a JSON object with the texts `agent_id` and `message`.")
    agent_id = agent_id.strip().removeprefix("@").lower()
    if any(agent.id == agent_id for agent in chain):
        raise ToolError(
            f"Refused: {agent_id} is already at work on this task, so that would be a cycle. Answer yourself."
        )
    if len(chain) > MAX_DEPTH:
        raise ToolError(f"Refused: delegation has a depth limit of {MAX_DEPTH}. Answer yourself.")
    for agent in offered:
        if agent.id == agent_id:
            return agent, task
    raise ToolError(f"You cannot delegate to {agent_id[:64]!r}. You can to: {listed(agent.id for agent in offered)}.")
