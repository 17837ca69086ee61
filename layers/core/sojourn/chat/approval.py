"""An open question to the user, and what their next message does to it. Only a clear yes approves. Pure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from sojourn.chat.messages import Message
from sojourn.clock import Instant

_YES = {"yes", "y", "yes please", "approve", "approved", "confirm", "ja", "ja bitte"}
_NO = {"no", "n", "no thanks", "cancel", "nein", "nein danke", "abbrechen"}


class Effect(Enum):
    NONE = auto()
    APPROVES = auto()
    DECLINES = auto()
    CANCELS = auto()
    """The message is answered as usual, and the calls never run."""
    TOO_SOON = auto()
    """A yes or no from someone who has not had this question. It stays open."""
    OUTDATED = auto()
    """A yes or no that names another question. This one stays open."""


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
    specialists: Sequence[str] = ()
    """The agents whose calls these are, if `agent` delegated to them."""
    tools: Sequence[str] = ()
    """Those that do not run if it is cancelled. One that has its yes already may be waiting behind the others."""

    def effect_of(self, message: Message, asking: Message) -> Effect:
        if message.id == asking.id:
            return Effect.NONE
        if message.schedule:  # Nobody typed it, so it answers nothing. It only moves its agent's session on.
            return Effect.CANCELS if message.agent == self.agent else Effect.NONE
        verdict = verdict_in(message.text, [self.agent, *self.specialists])
        if message.brings_more:  # A yes with a file or a forward is about those, and they have to be read.
            verdict = None
        if message.arrived_at >= self.expires_at:
            return Effect.CANCELS
        if verdict is not None and message.in_reply_to not in (None, asking.id):
            return Effect.OUTDATED
        has_seen_it = message.in_reply_to == asking.id or (
            asking.delivered_at is not None and message.arrived_at >= max(self.asked_at, asking.delivered_at)
        )
        is_to_another_post = message.replies_to and message.replies_to not in asking.posts and not message.in_reply_to
        if verdict is not None and not has_seen_it:
            return Effect.TOO_SOON
        if verdict is None or is_to_another_post:
            # A message to the agent that asked moves its session on, whenever it was written.
            return Effect.CANCELS if has_seen_it or message.agent == self.agent else Effect.NONE
        return Effect.APPROVES if verdict else Effect.DECLINES


def verdict_in(text: str, agents: Sequence[str] = ()) -> bool | None:
    """True for a bare yes and False for a bare no, with or without a mention of one of these agents."""
    text = re.sub(r"@([\w-]+):?", lambda mention: "" if mention[1] in agents else mention[0], text.lower())
    words = " ".join(text.replace(",", " ").split()).rstrip(".! ")
    return words in _YES if words in _YES | _NO else None


def must_be_fetched(asking: Message) -> bool:
    """Whether a question counts as delivered only once the caller has it.

    After a yes, a doubled yes would otherwise do. After a reminder, so would a yes to anything that was said before.
    """
    follows_a_yes = asking.decision or verdict_in(asking.text, [asking.agent])
    return bool(asking.awaits and (follows_a_yes or asking.schedule))
