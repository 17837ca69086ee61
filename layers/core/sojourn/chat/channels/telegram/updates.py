"""From Telegram's updates to messages."""

import re
from dataclasses import replace

from sojourn.chat.channels import base
from sojourn.chat.channels.formatting.telegram import MAX_LENGTH, units
from sojourn.chat.channels.telegram import contents
from sojourn.chat.channels.telegram.api import BotApi
from sojourn.chat.channels.telegram.payloads import Entity, Party, Post, Press, StoppedDraft
from sojourn.chat.material import FORWARDS, TEXT, AttachedFile, Authorship, Piece, Quote
from sojourn.chat.messages import Incoming
from sojourn.chat.pick_agent import own_words

_LONG_TEXT = 3000  # An app cuts a paste at the limit, or at a break some way before it.
_SERVICE = re.compile(
    r"^(new_chat|left_chat|delete_chat|migrate|chat_|pinned|boost|write_access|connected|proximity|video_chat)"
    r"|forum_topic|^suggested_post_(?!info)|^poll_option|^checklist_tasks|_(created|changed|completed|payment|shared)$"
)


def of_post(post: Post, api: BotApi) -> Incoming | None:
    """None for what no person sent: a bot's post, or Telegram's own word that someone has joined."""
    # For an anonymous admin, `from` is a dummy bot.
    sender = post.sender_chat or post.sender
    if not (post.chat and sender) or sender.is_bot or post.is_automatic_forward:
        return None
    is_own = not (post.forward_origin or post.via_bot)
    if is_own and (command := re.match(r"/\w+@(\w+)", post.text)) and command[1].lower() != api.username:
        return None

    text, is_mentioned = _without_the_bot(post, api) if is_own else ("", False)
    quotes, attachments = _carried(post, is_own), contents.attachments(post)
    if not (text or is_mentioned or quotes or attachments):
        if any(map(_SERVICE.search, post.model_fields_set)):
            return None
        attachments = [AttachedFile("message")]  # Of a kind that is newer than this code.
    answered = post.reply_to_message
    if answered and answered.forum_topic_created is not None:
        answered = None  # In a forum, a message that replies to nothing replies to the topic's opening.
    is_reply = bool(answered and answered.sender and api.is_bot(answered.sender.id))
    if pointed_at := answered or post.external_reply:
        quotes = [*_replied_to(post, pointed_at, is_reply), *quotes]
        attachments = [*attachments, *contents.attachments(pointed_at)]
    elif post.reply_to_story:
        attachments = [*attachments, AttachedFile("story")]

    if _LONG_TEXT <= units(post.text) < MAX_LENGTH and text:
        text += "\n"  # A cut at a break swallows the break.
    incoming = _written_in(post.chat, post.topic, sender, post.message_id)
    return replace(
        incoming,
        guid=str(post.message_id),
        text=text,
        quoted=quotes,
        attachments=attachments,
        piece=_piece(post),
        is_for_bot=incoming.is_private or is_mentioned or is_reply,
        quotes=f"{post.chat.id} {answered.message_id}" if answered else None,
    )


def of_press(press: Press) -> Incoming | None:
    post, button = press.message, base.pressed(press.data)
    if not (post and post.chat and button):
        return None
    incoming = _written_in(post.chat, post.topic, press.sender, post.message_id)
    return replace(incoming, guid=f"answer to {button[1]}", text=button[0], in_reply_to=button[1])


def of_stop(stopped: StoppedDraft) -> Incoming:
    """Drafts are shown only in private chats, whose id is the person's."""
    incoming = _written_in(stopped.chat, stopped.message_thread_id, stopped.chat, None)
    return replace(incoming, guid=f"stop of {stopped.draft_id}", text="/stop")


def _written_in(chat: Party, topic: int | None, sender: Party, reply_to: int | None) -> Incoming:
    is_direct = chat.type == "private"
    return Incoming(
        sender=str(sender.id),
        chat=f"{chat.id}/{topic}" if topic else str(chat.id),
        guid=None,
        text="",
        address={"chat": chat.id, "topic": topic, "reply_to": None if is_direct else reply_to},
        group=None if is_direct else str(chat.id),
        origin=Authorship(sender.name or None, chat.title or None),
    )


def _without_the_bot(post: Post, api: BotApi) -> tuple[str, bool]:
    """The text without the bot's own name, and whether that was in it."""
    found = []

    def meant(entity: Entity, written: str) -> str | None:
        kept, at, name = written.partition("@")
        if entity.user and api.is_bot(entity.user.id):
            kept = ""
        elif not (entity.type in ("mention", "bot_command") and at and name.lower() == api.username):
            return None
        found.append(entity)
        return kept

    text = contents.words(post, meant)
    if post.rich_message and "@" in text:  # It has no entities.
        name = re.compile(rf"(?<!\w)@{re.escape(api.username)}\b", re.IGNORECASE)
        if name.search(own_words(text)):
            return name.sub("", text, count=1).lstrip(",: "), True
    return text.lstrip(",: \n") if found else text, bool(found)


def _carried(post: Post, is_own: bool) -> list[Quote]:
    """Of a forward, and of what an inline bot made, not a word is the sender's."""
    if is_own:
        return [Quote("shared", "", shared)] if (shared := contents.shared(post)) else []
    author = post.forward_origin or post.via_bot
    return [Quote("forward", author.name if author else "", text)] if (text := _all_words(post)) else []


def _replied_to(post: Post, other: Post, is_ours: bool) -> list[Quote]:
    author = other.forward_origin or other.origin or other.sender_chat or other.sender
    name = "you" if is_ours else author.name if author else ""
    quotes = [Quote("reply", name, _all_words(other)), Quote("excerpt", name, post.quote.text if post.quote else "")]
    return [quote for quote in quotes if quote.text]


def _all_words(post: Post) -> str:
    return "\n".join(filter(None, [contents.words(post), contents.shared(post)]))


def _piece(post: Post) -> Piece:
    if post.forward_origin:
        return Piece(FORWARDS, post.message_id, may_go_on=True)
    if post.media_group_id:
        return Piece(f"album {post.media_group_id}", post.message_id, may_go_on=True)
    return Piece(TEXT, post.message_id, may_go_on=units(post.text) >= _LONG_TEXT)
