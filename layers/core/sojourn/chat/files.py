"""How people's files lie in the table, in chunks.

A file that came in a request waits beside its message until that is answered. Once a turn has read a file, it is a
part of that turn's session, and so disappears with it.
"""

from collections.abc import Iterator

from sojourn.chat.messages import Message
from sojourn.chat.store import upload_key
from sojourn.clock import Instant
from sojourn.sessions.lifecycle import Header
from sojourn.sessions.store import backstop, part_key
from sojourn.storage.table import Item, Key, Table, item

UPLOADED = "upload"
"""The `source` of an attachment that waits here."""

_CHUNK_BYTES = 350_000  # An item holds 400 KB.


class FileStore:
    def __init__(self, table: Table) -> None:
        self._table = table

    def add_upload(self, message: Message, number: int, data: bytes, expires_at: Instant) -> None:
        for chunk in _chunks(upload_key(message, number), data, expires_at, punctual=True):
            self._table.put(chunk)

    def upload(self, message: Message, number: int) -> bytes | None:
        return self._read(upload_key(message, number), message.attachments[number].size)

    def remove_uploads(self, message: Message) -> None:
        for number, attachment in enumerate(message.attachments):
            if attachment.source == UPLOADED:
                self._table.write_all(delete=_keys(upload_key(message, number), attachment.size))

    def keep(self, session: Header, file_id: str, data: bytes) -> None:
        self._table.write_all(put=_chunks(_kept_key(session, file_id), data, backstop(session), punctual=False))

    def kept(self, session: Header, file_id: str, size: int) -> bytes | None:
        return self._read(_kept_key(session, file_id), size)

    def remove(self, session: Header, file_id: str, size: int) -> None:
        self._table.write_all(delete=_keys(_kept_key(session, file_id), size))

    def _read(self, file: Key, size: int) -> bytes | None:
        found = {chunk["sk"]: chunk["body"] for chunk in self._table.get_all(_keys(file, size))}
        data = b"".join(found[place] for place in sorted(found))
        return data if len(data) == size else None


def _kept_key(session: Header, file_id: str) -> Key:
    return part_key(session.id, f"file#{file_id}")


def _keys(file: Key, size: int) -> list[Key]:
    return [Key(file.pk, f"{file.sk}#{start:08}") for start in range(0, size, _CHUNK_BYTES)]


def _chunks(file: Key, data: bytes, expires_at: Instant, *, punctual: bool) -> Iterator[Item]:
    for number, key in enumerate(_keys(file, len(data))):
        yield item(key, expires_at, punctual=punctual, body=data[number * _CHUNK_BYTES :][:_CHUNK_BYTES])
