"""Every way in which Sojourn says no."""

from dataclasses import dataclass
from typing import ClassVar, Self


class Refusal(Exception):
    """A request that was not carried out: what happened, and the way out."""

    code: ClassVar[str]
    status: ClassVar[int]

    def __init__(self, detail: str, remedy: str, *, retry_after: int | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.remedy = remedy
        self.retry_after = retry_after

    def __str__(self) -> str:
        return f"{self.code}: {self.detail} {self.remedy}"


class InvalidRequest(Refusal):
    code, status = "invalid_request", 400


class InvalidData(Refusal):
    code, status = "invalid_data", 400


class AmbiguousData(InvalidData):
    """Data that can be read in more than one way. An `option` for the file or collection that it is `about` settles it,
    and `choices` are its likely values, each with what it would mean."""

    def __init__(self, detail: str, remedy: str, *, option: str, about: str, choices: list[tuple[object, str]]) -> None:
        super().__init__(detail, remedy)
        self.option = option
        self.about = about
        self.choices = choices


class Unauthorized(Refusal):
    code, status = "unauthorized", 401


class Forbidden(Refusal):
    code, status = "forbidden", 403


class NotFound(Refusal):
    code, status = "not_found", 404


class SessionNotFound(NotFound):
    """Unknown, deleted, past its retention, or not the caller's: all look alike."""

    def __init__(self) -> None:
        super().__init__(
            "There is no such session: its id or token is wrong, it was deleted, or its time is over.",
            "Check the address and the token, or start a new one.",
        )


class MethodNotAllowed(Refusal):
    code, status = "method_not_allowed", 405

    def __init__(self, method: str, allowed: list[str]) -> None:
        super().__init__(f"This address does not take {method}.", f"Use {' or '.join(allowed)}.")
        self.allowed = allowed


class HasCalls(Refusal):
    code, status = "has_calls", 409


class CallLimit(Refusal):
    code, status = "call_limit", 409


class DataLimit(Refusal):
    code, status = "data_limit", 409


class TraceLimit(Refusal):
    code, status = "trace_limit", 409


class ResetLimit(Refusal):
    code, status = "reset_limit", 409


class SessionFinished(Refusal):
    code, status = "session_finished", 410


class RunFinished(Refusal):
    code, status = "run_finished", 410


class TooLarge(Refusal):
    code, status = "too_large", 413


class RateLimit(Refusal):
    code, status = "rate_limit", 429


class BudgetLimit(Refusal):
    code, status = "budget_limit", 429


class Busy(Refusal):
    code, status = "busy", 503


class NewerFormat(Refusal):
    code, status = "newer_format", 503

    def __init__(self, found: int, known: int) -> None:
        super().__init__(
            f"This was stored in format {found} by a newer version of Sojourn. This one reads up to format {known}.",
            "Ask the operator to run the newer version again; nothing was changed.",
        )


class StorageFull(Refusal):
    code, status = "storage_full", 507

    def __init__(self) -> None:
        super().__init__("The server's disk is full, so it takes no writes.", "Try again once space has been freed.")


class InternalError(Refusal):
    """Our fault, or the platform's. Unlike the others, the request may have been carried out."""

    code, status = "internal_error", 500

    def __init__(self, reference: str) -> None:
        super().__init__(
            f"The service failed, and the request may or may not have been applied (reference {reference}).",
            "Try again; if it persists, give the reference to the operator.",
        )


class StorageError(Exception):
    """The table or the queue failed. A write may or may not have been done. The engine's own error is the cause."""


class ToolError(Exception):
    """A tool's own "no", for the model to read. The call is traced and changes nothing."""

    def __init__(self, message: str, *, code: str = "rejected") -> None:
        super().__init__(message)
        self.message = message
        self.code = code


class ConfigError(Exception):
    """The operator's settings or config folder cannot be used."""


@dataclass(frozen=True)
class Failure:
    """Why a chat message got no answer, as it is stored and shown."""

    code: str
    message: str
    reference: str | None = None
    """Finds the log line."""


class TurnFailed(Exception):
    """A chat message gets a failure in place of an answer."""

    def __init__(
        self, code: str, message: str, *, reference: str | None = None, forget: bool = False, reason: str | None = None
    ) -> None:
        super().__init__(message)
        self.error = Failure(code, message, reference)
        self.reason = reason
        """What the provider or the tool server said, for the trace."""
        self.forget = forget
        """Keep the turn out of the agent's later context."""

    @classmethod
    def of(cls, error: Failure, *, forget: bool = False, reason: str | None = None) -> Self:
        return cls(error.code, error.message, reference=error.reference, forget=forget, reason=reason)


class ModelError(Exception):
    """A model gave no usable answer. The message is ours, and fit for the person and the logs."""

    def __init__(
        self, message: str, *, reason: str | None = None, rejected_content: bool = False, is_billed: bool = False
    ) -> None:
        super().__init__(message)
        self.reason = reason
        """The provider's own words. They may quote the prompt, so they go only into the trace."""
        self.rejected_content = rejected_content
        self.is_billed = is_billed
        """The provider took the request, so it may charge for it."""


class ModelOutage(ModelError):
    """Trying again may help."""

    def __init__(
        self, message: str, *, reason: str | None = None, retry_after: float | None = None, is_billed: bool = False
    ) -> None:
        super().__init__(message, reason=reason, is_billed=is_billed)
        self.retry_after = retry_after


class ContextOverflow(ModelError):
    """The prompt does not fit the model's window."""

    def __init__(self, message: str, *, reason: str) -> None:
        super().__init__(message, reason=reason, rejected_content=True)


class ToolServerError(Exception):
    """A tool server gave no usable answer. The message is ours, never the server's."""

    def __init__(self, message: str, *, reason: str | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        """The server's own words, for the trace."""


class DeliveryError(Exception):
    """A channel did not take a reply. The message is ours, and fit for the logs."""

    def __init__(self, message: str, *, retry_after: float | None = None, is_final: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.is_final = is_final
        """Trying again cannot help, as when the chat is gone."""
