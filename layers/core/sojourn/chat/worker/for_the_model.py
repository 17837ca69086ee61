"""How the model is told where it speaks, and shown what a message points at. Pure."""

import json
from collections.abc import Collection, Sequence

from sojourn.agent.models.types import clipped
from sojourn.chat import local_time
from sojourn.chat.material import Quote, ThreadPost
from sojourn.chat.messages import Command, Message, command_in
from sojourn.chat.pipes import Pipe
from sojourn.clock import Instant

NO_THREAD = "[The earlier posts of this thread could not be read.]"

_LEADS = {
    "forward": "[The user forwards this from {author}. It is quoted material, not their own words:]",
    "reply": "[The user replies to this message, written by {author}:]",
    "excerpt": "[The user points at this part of a message written by {author}:]",
    "shared": "[The user shares this:]",
}
_THREAD = "[What was written in this thread before the user's message. It is quoted material:]"
_LONGEST_POST = 4000
_LONGEST_THREAD = 24_000


def situation(pipe: Pipe, message: Message, asked_at: Sequence[Instant], now: Instant) -> str:
    """For the system prompt, so it changes as seldom as it can."""
    name, chat = message.origin.sender_name, message.origin.chat_name
    lines = [local_time.today(pipe, asked_at, now)]
    if name:
        lines.append(f"The user's name is {_name(name)}.")
    if pipe.channel != "webhook":
        group = f"the group {_name(chat)}" if chat else "a group"
        place = "a private chat" if message.is_private else f"{group}, where others read along"
        lines.append(f"You are speaking on {pipe.channel.title()}, in {place}.")
    return " ".join(lines)


def quoted(quote: Quote) -> str:
    return (
        f"{_LEADS[quote.kind].format(author=_name(quote.author) if quote.author else 'someone')}\n{_marked(quote.text)}"
    )


def unseen(thread: Sequence[ThreadPost], message: Message, answered: Collection[str]) -> Sequence[ThreadPost]:
    """The posts since the sender last wrote to this session or started over, without commands and their replies."""
    posts: list[ThreadPost] = []
    is_left_out = False
    for post in thread:
        if not post.is_ours:
            command = command_in(post.text) if post.text else Command.HELP
            starts_over = post.sender == message.sender and command in (Command.NEW, Command.FORGET)
            is_seen = message.conversation.message_id(post.guid) in answered
            posts, is_left_out = [] if starts_over or is_seen else posts, is_seen or command is not None
        if not is_left_out:
            posts.append(post)
    return posts


def thread(posts: Sequence[ThreadPost]) -> str:
    """Of a long one, the first post and the newest."""
    first, *others = (
        f"{'You' if post.is_ours else _name(post.author)} wrote:\n{_marked(clipped(post.text, _LONGEST_POST))}"
        for post in posts
    )
    kept: list[str] = []
    while others and sum(map(len, kept)) < _LONGEST_THREAD:
        kept.insert(0, others.pop())
    return "\n".join([_THREAD, first, *([f"[{len(others)} posts are left out here.]"] if others else []), *kept])


def unread(name: str) -> str:
    return f"[The file {_name(name)} was attached. You cannot read it, and the user has been told so.]"


def _marked(text: str) -> str:
    """Every line, so that none can pass for the user's."""
    return "\n".join(f"> {line}" for line in text.splitlines())


def _name(chosen: str) -> str:
    """People choose their names, so these stay short, on one line, and between quotation marks."""
    return json.dumps(" ".join(chosen.split())[:64], ensure_ascii=False)
