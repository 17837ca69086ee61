"""The files in a webhook's `metadata.attachments`."""

import base64

from sojourn.chat.files import UPLOADED
from sojourn.chat.material import AttachedFile
from sojourn.errors import TooLarge
from sojourn.jsontext import Json

_MOST_NAMED = 100


def attachments_in(sent: Json) -> list[AttachedFile]:
    """Bridges put all sorts of things here. What is not `{name, media_type, data}` is a file that cannot be fetched."""
    files = sent if isinstance(sent, list) else [sent] if sent else []
    if len(files) > _MOST_NAMED:
        raise TooLarge(f"`metadata.attachments` has more than the limit of {_MOST_NAMED} files.", "Send fewer.")
    return [_attachment(file if isinstance(file, dict) else {}) for file in files]


def _attachment(sent: dict[str, Json]) -> AttachedFile:
    texts = {key: value for key, value in sent.items() if isinstance(value, str)}
    name, media_type, data = (texts.get(key, "") for key in ("name", "media_type", "data"))
    try:
        content = base64.b64decode("".join(data.split()), validate=True)
    except ValueError:
        content = b""
    return AttachedFile(name or "file", media_type, len(content), UPLOADED if content else None, content)
