"""What a provider's error means: our words for the person, and the provider's own for the trace."""

import re

from botocore.exceptions import MissingDependencyException, NoCredentialsError, NoRegionError
from pydantic_ai import exceptions as theirs

from sojourn import jsontext
from sojourn.agent.models.types import as_reason
from sojourn.errors import ContextOverflow, ModelError, ModelOutage
from sojourn.jsontext import Json

_PASSING = (408, 409, 424, 429)  # Bedrock answers 424 when the model itself stumbles.
_OVERFLOW = re.compile(
    r"exceed\w* .{0,40}context|context(?! deadline).{0,30}(exceed|overflow|too (long|large))"
    r"|maximum context|context length of"
    r"|(prompt|input) is too long|maximum prompt length|longer than the .{0,20}(context|model) length"
    r"|reduce the length of the messages|exceeded model token limit|max_new_tokens. must be",
    re.IGNORECASE,
)


def too_late(*, is_billed: bool = True) -> ModelError:
    return ModelError("The model did not answer in time.", is_billed=is_billed)


def broken_off(reason: str | None) -> ModelOutage:
    return ModelOutage("The model's provider broke off its answer.", reason=reason, is_billed=True)


def explained(error: BaseException, key: str | None) -> ModelError:
    if isinstance(error, ModelError):
        return error
    causes = [type(cause) for cause in (error, error.__cause__)]
    if NoRegionError in causes:
        return ModelError("Bedrock needs a region: set AWS_DEFAULT_REGION.")
    if NoCredentialsError in causes:
        return ModelError("Bedrock needs AWS credentials, and none were found.")
    if MissingDependencyException in causes:
        return ModelError("These AWS credentials need one more package: pip install 'botocore[crt]'.")
    if isinstance(error, theirs.ModelConnectionError):
        if error.phase in ("read", "write"):
            is_late = isinstance(error, theirs.ModelTimeoutError)
            return too_late() if is_late else broken_off(_innermost(error))
        return ModelOutage("The model's provider could not be reached.", reason=_innermost(error))
    said = _message_in(getattr(error, "body", None)) or str(error) or type(error).__name__
    reason = as_reason(said, [key or ""])
    if not isinstance(error, theirs.ModelAPIError) or isinstance(error, theirs.UnexpectedModelBehavior):
        return ModelError("The model's answer could not be understood.", reason=reason, is_billed=True)
    return _refusal(error, reason)


def _refusal(error: theirs.ModelAPIError, reason: str) -> ModelError:
    status = error.status_code if isinstance(error, theirs.ModelHTTPError) else None
    detail = f" (HTTP {status})" if status else ""
    is_too_long = status == 413 or (status != 429 and _OVERFLOW.search(reason))
    if is_too_long or isinstance(error, theirs.ModelContextWindowExceededError):
        return ContextOverflow(f"The conversation is too long for the model{detail}.", reason=reason)
    if status == 402 or isinstance(error, theirs.ModelQuotaExceededError) or "credit balance" in reason:
        return ModelError(f"The account with the model's provider is out of credit or quota{detail}.", reason=reason)
    if status in (401, 403) or isinstance(error, theirs.ModelAuthenticationError):
        message = f"The model's provider refused the credentials, or access to the model{detail}."
        return ModelError(message, reason=reason)
    if status == 404 or isinstance(error, theirs.ModelNotFoundError):
        return ModelError(f"The model's provider does not know the model{detail}.", reason=reason)
    if status in _PASSING or (status >= 500 if status else not isinstance(error, theirs.ModelRequestRejectedError)):
        cause = "is limiting requests" if status == 429 else "is failing"
        return ModelOutage(f"The model's provider {cause}{detail}.", reason=reason, retry_after=error.retry_after)
    message = f"The model's provider rejected the request{detail}."
    return ModelError(message, reason=reason, rejected_content=status in (None, 400, 415, 422))


def _message_in(body: Json) -> str:
    """Every provider nests its message in another way."""
    if isinstance(body, list) and len(body) == 1:
        return _message_in(body[0])
    if not isinstance(body, dict):
        return body if isinstance(body, str) else jsontext.dump(body).decode() if isinstance(body, list) else ""
    inner = next(filter(None, map(body.get, ("error", "Error", "message", "Message", "detail"))), None)
    upstream = body["metadata"].get("raw") if isinstance(body.get("metadata"), dict) else None  # OpenRouter's.
    where = f"({body['param']})" if body.get("param") else None
    return " ".join(filter(None, map(_message_in, (inner, upstream, where))))


def _innermost(error: BaseException) -> str:
    """Only its kind, since its message may hold the server's address."""
    cause = error.__cause__ or error.__context__
    return _innermost(cause) if cause else type(error).__name__
