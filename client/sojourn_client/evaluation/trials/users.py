"""Who plays the user: a script, or a model."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from sojourn.agent.models.types import AgentSaid, Said, UserSaid
from sojourn_client.evaluation.models import SupportModel
from sojourn_client.evaluation.suite import UserPart
from sojourn_client.evaluation.trials.trial import Utterance
from sojourn_client.evaluation.usage import Tokens

_GREETING = "Hi! How can I help you today?"
_LEAVES = re.compile("###(STOP|TRANSFER|OUT-OF-SCOPE)###")  # The last two are tau2-bench's.
_PART = """\
You play a person who is writing to a support agent. Stay in that part, and write only the person's next message, \
briefly and in their words. You know what the instructions tell you and nothing more: if the agent asks for anything \
else, say that you do not know. Give a detail when it is asked for, not before. Never do the agent's work.

Once the agent has done what you wanted, or has made clear that it will not, answer with ###STOP### and nothing else. \
The agent cannot act after that, so never add it to a request or a confirmation.

Instructions:
"""


class UserTurn(NamedTuple):
    text: str
    leaves: bool = False


class SimulatedUser(Protocol):
    def next_turn(self, so_far: Sequence[Utterance]) -> UserTurn:
        """Raises ModelError."""


def user_for(part: UserPart | None, model: SupportModel | None, tokens: Tokens) -> SimulatedUser:
    if part and part.needs_model:
        assert model
        return _PlayedUser(model, part.system or f"{_PART}{part.instructions}", tokens)
    return _ScriptedUser(part.script or [] if part else [])


class _ScriptedUser:
    def __init__(self, script: list[str]) -> None:
        self._lines = iter(script)

    def next_turn(self, so_far: Sequence[Utterance]) -> UserTurn:
        line = next(self._lines, "")
        return UserTurn(line, leaves=not line)


class _PlayedUser(NamedTuple):
    model: SupportModel
    system: str
    tokens: Tokens

    def next_turn(self, so_far: Sequence[Utterance]) -> UserTurn:
        """The model sees the roles the other way round, and no tool call."""
        said: list[Said] = [UserSaid(_GREETING)]
        for utterance in so_far:
            if utterance.kind == "user":
                said.append(AgentSaid(utterance.text))
            elif isinstance(said[-1], UserSaid):
                said[-1] = UserSaid(f"{said[-1].text}\n\n{utterance.text}")
            else:
                said.append(UserSaid(utterance.text))
        if isinstance(said[-1], AgentSaid):
            said.append(UserSaid("(The agent says nothing.)"))
        text = self.model.answer(self.system, said, self.tokens)
        return UserTurn(_LEAVES.sub("", text).strip(), leaves=bool(_LEAVES.search(text)))
