"""All that an MCP tool's result carries, in a form for the model."""

import base64
import binascii
from contextlib import suppress

from sojourn import jsontext
from sojourn.agent.models import files
from sojourn.agent.models.types import PromptFile
from sojourn.agent.tools.server import Output
from sojourn.jsontext import Json, JsonObject

_MAX_FILES = 5
_MAX_FILE_BYTES = 3_750_000  # Providers take an image of 5 MB, after encoding.


def read(result: JsonObject) -> Output:
    content = result.get("content")
    blocks = content if isinstance(content, list) else [] if content is None else [content]
    parts = [_block(block) for block in blocks]
    texts = [part.text for part in parts]
    structured = result.get("structuredContent")
    if structured is None and "content" not in result:  # Some servers put their answer straight into the result.
        structured = {key: value for key, value in result.items() if key not in ("isError", "resultType", "_meta")}
    if structured not in (None, {}) and not _is_repeated(structured, texts):
        texts.append(_written(structured))
    return Output("\n".join(filter(None, texts)), tuple(file for part in parts for file in part.files)[:_MAX_FILES])


def _block(block: Json) -> Output:
    match block:
        case {"type": "text", "text": text}:
            return Output(_written(text))
        case {"type": "resource", "resource": {"text": str(text), **rest}}:
            return Output(f"[{rest['uri']}]\n{text}" if rest.get("uri") else text)
        case {"type": "resource", "resource": {"blob": str(data), **rest}}:
            return _file(str(rest.get("uri") or "resource"), str(rest.get("mimeType")), data)
        case {"type": "image" | "audio" as kind, "data": str(data)}:
            return _file(kind, str(block.get("mimeType")), data)
        case {"type": "resource_link", "uri": uri}:
            about = f" ({block['description']})" if block.get("description") else ""
            return Output(f"{block.get('title') or block.get('name') or 'link'}: {uri}{about}")
    return Output(_written(block))


def _file(name: str, media_type: str, encoded: str) -> Output:
    media_type, data = media_type.partition(";")[0].strip().lower(), b""
    with suppress(binascii.Error, ValueError):
        data = base64.b64decode(encoded.rpartition(",")[2])  # It may be a `data:` address.
    if files.is_text(media_type):
        return Output(f"[{name}]\n{files.text_of(data)}")
    about = f"{name}: {media_type}, {len(data):,} bytes"
    if media_type in (*files.IMAGES, files.PDF) and 0 < len(data) <= _MAX_FILE_BYTES:
        return Output(f"[{about}]", (PromptFile(name, media_type, data),))
    return Output(f"[{about}, which cannot be shown]")


def _is_repeated(structured: Json, texts: list[str]) -> bool:
    """Servers should repeat it as text. The official one wraps all but an object in `result`, and splits a list."""
    values = list(map(_value, texts))
    inner = structured["result"] if isinstance(structured, dict) and structured.keys() == {"result"} else structured
    return bool(texts) and (structured in values or inner in (*values, *texts, values, texts))


def _value(text: str) -> Json:
    try:
        return jsontext.load(text.encode())
    except ValueError:
        return text


def _written(value: Json) -> str:
    return value if isinstance(value, str) else "" if value is None else jsontext.dump(value).decode()
