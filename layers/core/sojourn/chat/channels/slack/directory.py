"""What only Slack's API can tell: the names behind ids, and what a thread holds."""

import re
import threading
from collections.abc import Iterable
from functools import partial

from cachetools import TTLCache

from sojourn.chat.channels import base
from sojourn.chat.channels.base import ChannelRefusal
from sojourn.chat.channels.slack import contents
from sojourn.chat.channels.slack.api import WebApi
from sojourn.chat.channels.slack.payloads import SlackPost
from sojourn.chat.material import ThreadPost
from sojourn.errors import DeliveryError, InvalidRequest
from sojourn.timeouts import all_at_once
from sojourn.validation import validated

_REFERENCE = re.compile(r"<([@#!])([^<>|]+)(?:\|([^<>]*))?>")
_MOST_LOOKUPS = 30
_PAGE, _MOST_PAGES = 200, 5
_NEWEST_POSTS = 100
_THREAD_SECONDS = 5


class Directory:
    def __init__(self, api: WebApi) -> None:
        self._api = api
        self._names: TTLCache[str, str] = TTLCache(4096, 3600)
        self._private: set[str] = set()
        """The channels whose names only their members may know."""
        self._bot_id: str | None = None
        self._lock = threading.Lock()

    def names(self, references: Iterable[str]) -> dict[str, str]:
        """For each `@user` and `#channel` that Slack tells the name of."""
        with self._lock:
            known = {reference: self._names.get(reference) for reference in references}
        missing = [reference for reference, name in known.items() if name is None][:_MOST_LOOKUPS]
        found = all_at_once([partial(self._name_of, reference) for reference in missing])
        known |= {reference: name.result() for reference, name in zip(missing, found, strict=True)}
        return {reference: name for reference, name in known.items() if name}

    def with_names(self, texts: list[str]) -> list[str]:
        """`<@U0KIM>` becomes `@Kim`, and `<!here>` `@here`."""
        references = (found for text in texts for found in _REFERENCE.finditer(text))
        names = self.names(found[1] + found[2] for found in references if found[1] != "!" and not found[3])
        names = {reference: name for reference, name in names.items() if reference not in self._private}

        def named(found: re.Match[str]) -> str:
            if found[1] == "!":
                return found[3] or f"@{found[2]}"
            return found[1] + (found[3] or names.get(found[1] + found[2]) or found[2])

        return [_REFERENCE.sub(named, text) for text in texts]

    def thread(self, channel: str, thread: str, before: str) -> list[ThreadPost]:
        """Its first post, and the newest of the others. Raises DeliveryError."""
        posts = self._posts(channel, thread, before)
        posts = posts[:1] + posts[1:][-_NEWEST_POSTS:]
        names = self.names(f"@{post.user}" for post in reversed(posts) if post.user and not post.bot_id)
        bot = self._bot() if posts else None
        texts = self.with_names([contents.all_words(post).replace(f"<@{bot}>", "").strip() for post in posts])
        return [
            ThreadPost(
                post.ts, post.user or "", _author(post, names), text, _is_by(bot, post), contents.attachments(post)
            )
            for post, text in zip(posts, texts, strict=True)
        ]

    def _posts(self, channel: str, thread: str, before: str) -> list[SlackPost]:
        found: dict[str, SlackPost] = {}  # Each page repeats the first post.
        cursor = None
        for _ in range(_MOST_PAGES):
            with self._api.client("the thread", _THREAD_SECONDS) as client:
                page = client.conversations_replies(
                    channel=channel, ts=thread, latest=before, limit=_PAGE, cursor=cursor
                )
            try:
                found |= {post["ts"]: validated(SlackPost, post) for post in page["messages"] or ()}
            except InvalidRequest:
                raise DeliveryError("Slack's copy of the thread could not be read.") from None
            if not (cursor := (page["response_metadata"] or {}).get("next_cursor")):
                break
        return [post for ts, post in found.items() if float(ts) < float(before)]

    def _bot(self) -> str | None:
        with base.aside("Asking who the bot is"), self._api.client("the bot's token") as client:
            self._bot_id = self._bot_id or client.auth_test().get("user_id")
        return self._bot_id

    def _name_of(self, reference: str) -> str:
        with base.aside("Looking up a name"):
            try:
                name = self._ask_for(reference)
            except ChannelRefusal as refusal:
                if refusal.code not in ("missing_scope", "user_not_found", "channel_not_found"):
                    raise
                name = ""
            with self._lock:
                self._names[reference] = name
            return name
        return ""

    def _ask_for(self, reference: str) -> str:
        with self._api.client("a name") as client:
            if reference.startswith("#"):
                channel = client.conversations_info(channel=reference[1:])["channel"] or {}
                if channel.get("is_private"):
                    self._private.add(reference)
                return str(channel.get("name") or "")
            user = client.users_info(user=reference[1:])["user"] or {}
        profile = user.get("profile") or {}
        names = [profile.get("display_name"), profile.get("real_name"), user.get("real_name"), user.get("name")]
        return str(next(filter(None, names), ""))


def _is_by(bot: str | None, post: SlackPost) -> bool:
    return bool(post.bot_id and bot and post.user == bot)


def _author(post: SlackPost, names: dict[str, str]) -> str:
    return names.get(f"@{post.user}") or post.username or (post.bot_profile or {}).get("name") or post.user or ""
