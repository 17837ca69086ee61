"""Sending an API's document of any size: only the part that the twin needs leaves this machine."""

from collections.abc import Sequence
from pathlib import Path

from sojourn import jsontext
from sojourn.errors import Refusal
from sojourn.sandbox.create.api_files import described_in
from sojourn.web.http import File
from sojourn_client.errors import Refused


def excerpt_of(path: Path, include: Sequence[str] | None, encoding: str | None) -> bytes | None:
    """As JSON. None for any file but an OpenAPI document."""
    try:
        description = described_in(File(path.name, path.read_bytes()), encoding)
        if description is None or description.member != "openapi":
            return None
        from sojourn.sandbox.twins.reading.excerpt import excerpt

        return jsontext.dump(excerpt(description.content, include))
    except Refusal as refusal:
        raise Refused(refusal.status, refusal.code, refusal.detail, refusal.remedy) from None
