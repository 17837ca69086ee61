"""Which files go to a model as they are, and the text that stands for the others."""

import re
from collections.abc import Collection
from dataclasses import replace

from sojourn.agent.models.types import AgentSaid, Prompt, PromptFile, Said, clipped
from sojourn.errors import ContextOverflow, ModelError

IMAGES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})
PDF = "application/pdf"
MAX_TEXT_LENGTH = 100_000

_TEXT = re.compile(r"text/.+|application/(.+\+|x-)?(json|ndjson|xml|yaml|toml|sql|javascript|sh)")
_ABOUT_FILES = re.compile(r"image|vision|multi-?modal|pdf|document", re.IGNORECASE)


def as_text(prompt: Prompt, keep: Collection[str] = IMAGES | {PDF}) -> Prompt:
    """Each file joins its message's text, unless its media type is one to keep."""
    return replace(prompt, said=[_as_text(said, keep) for said in prompt.said])


def without_refused(prompt: Prompt, error: ModelError) -> Prompt | None:
    """The prompt with fewer files, if they may be the cause. Only a refusal tells what a model cannot read."""
    kinds = {file.media_type for said in prompt.said if not isinstance(said, AgentSaid) for file in said.files}
    may_be_the_cause = error.rejected_content or _ABOUT_FILES.search(error.reason or "")
    if not kinds or not may_be_the_cause or isinstance(error, ContextOverflow):
        return None
    return as_text(prompt, keep=IMAGES if PDF in kinds else ())  # More models read images than PDFs.


def is_text(media_type: str) -> bool:
    return bool(_TEXT.fullmatch(media_type))


def text_of(data: bytes) -> str:
    import chardet

    return data.decode(chardet.detect(data)["encoding"] or "utf-8", "replace")


def _as_text(said: Said, keep: Collection[str]) -> Said:
    if isinstance(said, AgentSaid) or not said.files:
        return said
    files = [replace(file, media_type=file.media_type.partition(";")[0].strip().lower()) for file in said.files]
    lines = [said.text, *(_described(file) for file in files if file.media_type not in keep)]
    kept = tuple(file for file in files if file.media_type in keep)
    return replace(said, text="\n\n".join(filter(None, lines)), files=kept)


def _described(file: PromptFile) -> str:
    if is_text(file.media_type):
        return f"[The file {file.name}:]\n{clipped(text_of(file.data), MAX_TEXT_LENGTH)}\n[End of {file.name}]"
    return f"[The file {file.name} ({file.media_type}) was attached, but you cannot read it. Say so if it matters.]"
