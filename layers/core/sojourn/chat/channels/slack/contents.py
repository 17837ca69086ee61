"""What a post holds, in words and files. People and channels stay ids here; `directory` has their names. Pure."""

import re

from sojourn.chat.channels.slack.payloads import Card, SharedFile, SlackPost
from sojourn.chat.material import AttachedFile, Quote
from sojourn.jsontext import Json

_LINK = re.compile(r"<(?:mailto:|tel:)?(?![@#!])([^<>|]+)(?:\|([^<>]*))?>")
_QUOTED_TO_THE_END = re.compile(r"^>>> ?(.*)", re.MULTILINE | re.DOTALL)


def plain(text: str) -> str:
    """As it was typed."""
    text = _LINK.sub(lambda link: link[1] if not link[2] or link[2] in link[1] else f"{link[2]} ({link[1]})", text)
    text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    return _QUOTED_TO_THE_END.sub(lambda rest: "> " + rest[1].replace("\n", "\n> "), text)


def quotes(post: SlackPost) -> list[Quote]:
    """Forwarded and linked messages, tables and cards. A web page's preview is not something that the sender wrote."""
    found = [Quote("shared", "", _words_in(block)) for block in post.blocks or () if block.get("type") == "table"]
    for card in post.attachments or ():
        if card.is_share or card.is_msg_unfurl:
            found.append(Quote("forward", card.author_name or "", _words_of(card)))
        elif not (card.from_url or card.original_url):
            found.append(Quote("shared", "", _words_of(card)))
    return [quote for quote in found if quote.text]


def attachments(post: SlackPost) -> list[AttachedFile]:
    found = list(map(_attachment, post.files or ()))
    for card in post.attachments or ():
        if card.is_share or card.is_msg_unfurl:
            found += map(_attachment, card.files or ())
            found += [] if card.files or _words_of(card) else [AttachedFile("forwarded message")]
    return found


def all_words(post: SlackPost) -> str:
    """An app's post often says nothing in `text` but a summary of its blocks."""
    own = plain(_words_in(post.blocks) if post.bot_id else "") or plain(post.text)
    files = [f"[file: {file.name}]" for file in attachments(post)]
    return "\n".join(filter(None, [own, *map(_with_its_author, quotes(post)), *files]))


def _with_its_author(quote: Quote) -> str:
    return f"[forwarded from {quote.author or 'someone'}:] {quote.text}" if quote.kind == "forward" else quote.text


def _attachment(file: SharedFile) -> AttachedFile:
    source = None if file.is_external else file.url_private_download or file.url_private
    return AttachedFile(file.name or file.title or "file", file.mimetype or "", file.size or 0, source)


def _words_of(card: Card) -> str:
    body = card.text or _words_in(card.blocks or card.message_blocks)
    own = plain("\n".join(filter(None, [card.title, body, _words_in(card.fields)])))
    words = "\n".join(filter(None, [own, *map(_words_of, card.attachments or ())]))
    return words or ("" if card.is_share else plain(card.fallback or ""))


def _words_in(node: Json) -> str:
    """Blocks of any kind, and a card's fields."""
    if not isinstance(node, dict):
        return "\n".join(filter(None, map(_words_in, node))) if isinstance(node, list) else str(node or "")
    match node.get("type"):
        case "actions" | "image":
            return ""
        case "table":
            return "\n".join(" | ".join(map(_words_in, row)) for row in node.get("rows", ()))
        case "rich_text_section" | "rich_text_preformatted" | "rich_text_quote":
            return "".join(map(_words_in, node.get("elements", ())))
        case "user":
            return f"<@{node.get('user_id')}>"
        case "link":
            return f"<{node.get('url')}|{node.get('text', '')}>"
    return _words_in([node.get(name) for name in ("title", "value", "text", "fields", "elements", "message", "blocks")])
