"""Reading the header `Retry-After`."""

import time
from email.utils import mktime_tz, parsedate_tz


def retry_after(header: str | None) -> float | None:
    """The seconds to wait. The header gives a number of them, or a date."""
    if header and header.strip().isdecimal():
        return int(header)
    date = parsedate_tz(header)
    return max(0, mktime_tz(date) - time.time()) if date else None
