"""Asking the user before a tool runs. Their next message settles it, and only a clear yes approves."""

import json
import re
from dataclasses import dataclass, replace

from sojourn.agent.entries import Question
from sojourn.chat.messages import Decision, Message
from sojourn.chat.wording import Wording
from sojourn.clock import Instant

_YES = {"yes", "y", "yes please", "approve", "approved", "confirm", "ja", "ja bitte"}
_NO = {"no", "n", "no thanks", "cancel", "stop", "nein", "nein danke", "abbrechen"}


@dataclass(frozen=True)
class OpenQuestion:
    """A conversation has at most one. It lies outside the session, since a bare "yes" names no agent."""

    message_id: str
    """Of the message that it is the reply to."""
    agent: str
    session: str
    seq: int
    asked_at: Instant
    expires_at: Instant

    def is_settled_by(self, message: Message, asking: Message) -> bool:
        """What was written before its sender had the question cannot be meant for it."""
        if message.id == asking.id or asking.delivered_at is None:
            return False
        return message.arrived_at >= max(self.asked_at, asking.delivered_at)

    def is_answered_too_soon(self, message: Message, asking: Message) -> bool:
        """A yes or no that came while the question was on its way. Its sender may or may not have seen a copy."""
        is_early = asking.delivered_at is not None and self.asked_at <= message.arrived_at < asking.delivered_at
        return is_early and message.id != asking.id and self._verdict(message, asking) is not None

    def applied_to(self, message: Message, asking: Message) -> Message:
        """A clear yes or no goes to the agent that asked. Anything else stays the message that it is."""
        if (approved := self._verdict(message, asking)) is None:
            return message
        return replace(message, agent=self.agent, decision=Decision(self.seq, approved))

    def _verdict(self, message: Message, asking: Message) -> bool | None:
        is_to_another_post = message.replies_to and message.replies_to not in asking.posts
        if is_to_another_post or message.arrived_at >= self.expires_at:
            return None
        text = re.sub(rf"@{re.escape(self.agent)}\b:?", "", message.text.lower())
        words = " ".join(text.replace(",", " ").split()).rstrip(".! ")
        return words in _YES if words in _YES | _NO else None


def wording_of(call: Question, wording: Wording) -> str:
    """The arguments are shown whole, and by us: the user approves what will run, not the model's account of it."""
    text = json.dumps(call.arguments, indent=2, ensure_ascii=False)
    # What cannot be seen, or turns the text around, is spelt out.
    arguments = "".join(
        letter if letter.isprintable() or letter == "\n" else json.dumps(letter)[1:-1] for letter in text
    )
    return wording.question.format(agent=call.agent, tool=call.tool, arguments=arguments)
