"""The kinds of value that config files share."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field


def matching(pattern: str, cause: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(cause)
        return value

    return AfterValidator(check)


ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
# Read as one name, `ask: refund, cancel` would match no tool, and so guard none.
ONE_OR_MANY = BeforeValidator(lambda value: value.split(",") if isinstance(value, str) else value)

Id = Annotated[
    str, ANY_CASE, matching(r"[a-z0-9]([a-z0-9_-]{0,62}[a-z0-9])?", "should be up to 64 letters, digits, - and _")
]
SecretRef = Annotated[
    str, matching(r"env:\s*\w+|ssm:\s*/[\w./-]+", "should be env:NAME or ssm:/path, never the secret itself")
]
Url = Annotated[str, matching(r"https?://\S+", "should start with http:// or https://")]
Senders = Annotated[list[Annotated[str, Field(min_length=1)]], ONE_OR_MANY]
