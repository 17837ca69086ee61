"""Structured logs that hold no secret and no user's text."""

import logging
import secrets
import traceback
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from aws_lambda_powertools import Logger

_correlation_id: ContextVar[str | None] = ContextVar("correlation_id", default=None)


def correlate(correlation_id: str) -> None:
    """Name what is being worked on, for every line from here on: a request, a chat message or a session."""
    _correlation_id.set(correlation_id)


@cache
def logger() -> "Logger":
    from aws_lambda_powertools import Logger  # A request that logs nothing need not wait for the import.

    made = Logger(service="sojourn")
    made.addFilter(_correlated)  # Not Powertools' own, which all of the local host's threads would share.
    return made


def _correlated(record: logging.LogRecord) -> bool:
    record.correlation_id = _correlation_id.get()
    return True


def silence(*libraries: str) -> None:
    """For libraries whose own log lines quote what they send or receive, or an address that holds a secret."""
    for name in libraries:
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)


def report(what: str, error: BaseException, **facts: object) -> str:
    """Log a failure and return a reference to quote to the user.

    An exception's message may repeat its input, so only its type, its AWS code and its place are logged.
    """
    reference = secrets.token_hex(6)
    frames = traceback.extract_tb(error.__traceback__)
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    logger().error(
        what,
        extra={
            "reference": reference,
            "error": type(error).__name__,
            "caused_by": error.__cause__ and type(error.__cause__).__name__,
            "aws_code": response.get("Error", {}).get("Code") if isinstance(response, dict) else None,
            "stack": [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames[-8:]],
            **facts,
        },
    )
    return reference
