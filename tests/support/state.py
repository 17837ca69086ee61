"""A state folder, as someone who got hold of its files would read it."""

import re
import zlib
from contextlib import suppress


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def readable_in(folder):
    """All its bytes, and whatever can be decompressed out of them, in free space and in the log too."""
    found = []
    for raw in map(_unchained, contents(folder).values()):
        found.append(raw)
        for start in re.finditer(rb"\x78\x5e", raw):
            with suppress(zlib.error):
                found.append(zlib.decompressobj().decompress(raw[start.start() : start.start() + 4096]))
    return b"".join(found)


def _unchained(raw):
    """Each of SQLite's overflow pages opens with the number of the next, which would break up a long value."""
    if not raw.startswith(b"SQLite format 3"):
        return raw
    size = int.from_bytes(raw[16:18])
    return b"".join(raw[start + 4 : start + size] for start in range(0, len(raw), size))
