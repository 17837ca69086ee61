"""What a post holds, in words and files. Pure."""

from collections.abc import Callable

from sojourn.chat.channels.telegram.payloads import Entity, Post
from sojourn.chat.material import AttachedFile
from sojourn.jsontext import Json, JsonObject

# The first member that a post has says what it is: an animation is a `document` too, and a venue a `location`.
_NEVER_READ = {
    "animation": "animation.mp4",
    "audio": "audio.mp3",
    "paid_media": "paid media",
    "story": "story",
    "video": "video.mp4",
    "video_note": "video.mp4",
    "voice": "voice.ogg",
}
_SHARED = ("venue", "location", "contact", "poll", "checklist", "dice", "sticker", "game", "invoice", "giveaway")
_TELLING = set(
    "title address latitude longitude first_name last_name phone_number question text emoji value description "
    "prize_description".split()
)
_NESTED = ("location", "options", "tasks")
_RICH_MEDIA = ("animation", "audio", "video", "voice_note")


def words(post: Post, meant: Callable[[Entity, str], str | None] = lambda *_: None) -> str:
    """The text as Markdown, since code, quotations and hidden links are only in the entities.

    `meant` may put something else in the place of an entity's text. Offsets count UTF-16 units.
    """
    if post.rich_message:
        return _rich(post.rich_message).strip()
    units = (post.text or post.caption).encode("utf-16-le", "replace")
    entities = sorted(post.entities or post.caption_entities, key=lambda entity: (entity.offset, -entity.length))

    def between(done: int, last: int, is_quoted: bool) -> str:
        pieces = []
        for entity in entities:
            start, end = entity.offset * 2, (entity.offset + entity.length) * 2
            if not done <= start < end <= last:
                continue
            written = _decoded(units[start:end])
            if entity.type.endswith("blockquote") and not is_quoted:
                new = ("\n" if units[:start][-2:] not in (b"", b"\n\0") else "") + _quoted(between(start, end, True))
            else:
                other = None if is_quoted else meant(entity, written)
                new = _as_markdown(entity, written) if other is None else other
            if new != written:
                pieces += [_decoded(units[done:start]), new]
                done = end
        return "".join(pieces) + _decoded(units[done:last])

    return between(0, len(units), False)


def shared(post: Post) -> str:
    """A place, contact, poll, checklist, die, sticker, game, invoice or giveaway."""
    members = post.model_extra or {}
    kind = next((kind for kind in _SHARED if kind in members), None)
    return "\n".join([f"A {kind}", *_facts(members[kind])]) if kind else ""


def attachments(post: Post) -> list[AttachedFile]:
    return _files_in(post.model_extra or {}) + _rich_files(post.rich_message)


def _files_in(members: JsonObject) -> list[AttachedFile]:
    if kind := next((kind for kind in _NEVER_READ if kind in members), None):
        return [AttachedFile(members[kind].get("file_name") or _NEVER_READ[kind])]
    if (file := members.get("document")) is not None:
        name, media_type = file.get("file_name") or "file", file.get("mime_type") or ""
        return [AttachedFile(name, media_type, file.get("file_size") or 0, file.get("file_id"))]
    if sizes := members.get("photo"):
        largest = max(sizes, key=lambda size: (size.get("width", 0), size.get("file_size", 0)))
        return [AttachedFile("photo.jpg", "image/jpeg", largest.get("file_size") or 0, largest.get("file_id"))]
    return []


def _facts(value: Json) -> list[str]:
    if isinstance(value, list):
        return [fact for member in value for fact in _facts(member)]
    own = [f"{name}: {member}" for name, member in value.items() if name in _TELLING]
    return own + [fact for name in _NESTED if name in value for fact in _facts(value[name])]


def _rich(node: Json) -> str:
    """A rich message's blocks, or a piece of their text."""
    if not isinstance(node, dict):
        return "".join(map(_rich, node)) if isinstance(node, list) else node if isinstance(node, str) else ""
    blocks = [*node.get("blocks", ()), *node.get("items", ())]
    rows = [" | ".join(map(_rich, row)) for row in node.get("cells", ())]
    own = _rich(node.get("text") or node.get("summary") or node.get("expression") or node.get("alternative_text"))
    lines = [own, *map(_rich, blocks), *rows, *(_rich(node.get(name)) for name in ("caption", "credit"))]
    text = "\n".join(filter(None, lines + (_facts(node["location"]) if "location" in node else [])))
    match node.get("type"):
        case "blockquote" | "expandable_blockquote" | "pullquote":
            return _quoted(text)
        case "pre":
            return f"```\n{text}\n```"
        case "code":
            return f"`{text}`"
        case "url":
            return text if node.get("url") == text else f"{text} ({node.get('url')})"
    return f"{node['label']} {text}" if "label" in node else text


def _rich_files(node: Json) -> list[AttachedFile]:
    if not isinstance(node, dict):
        return []
    own = [AttachedFile(kind) for kind in _RICH_MEDIA if kind in node] or _files_in(node)
    return own + [file for block in [*node.get("blocks", ()), *node.get("items", ())] for file in _rich_files(block)]


def _as_markdown(entity: Entity, written: str) -> str:
    if entity.type == "pre":
        return f"```\n{written}\n```"
    return f"`{written}`" if entity.type == "code" else f"{written} ({entity.url})" if entity.url else written


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.split("\n"))


def _decoded(units: bytes) -> str:
    return units.decode("utf-16-le", "replace")
