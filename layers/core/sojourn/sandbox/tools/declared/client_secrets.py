"""Keeping an API client's credentials out of the trace, where its document passes them as ordinary arguments.

A name alone does not tell a credential from data: `token` may be a cursor, and `secret` a field of a webhook. So an
argument counts as a credential only if the tool also has no use for it.
"""

import re

from sojourn.jsontext import Json, JsonObject
from sojourn.sandbox.tools.declared import placeholders
from sojourn.sandbox.tools.declared.spec import Declaration

MASK = "[hidden]"

_NAMES = re.compile(
    "x?(app|auth|bearer|body|bot|id|oauth|query|refresh|security|session|user)?token"
    "|.*(secret|password|passwd|assertion|authorization|jwt|(api|access|app|secret|private)(key|token))"
)


def is_secret(name: str) -> bool:
    return _NAMES.fullmatch(re.sub("[^a-z]", "", name[-100:].lower())) is not None


def masked(arguments: JsonObject, spec: Declaration) -> JsonObject:
    """The arguments as the trace may show them."""
    templates = [spec.answer, *(template for member, template in spec.templates() if member != "http")]
    used = {name for template in templates for name in placeholders.names_in(template)}
    used |= {name.partition(".")[0] for name in used}
    # Some APIs call theirs just `key`. In a body, that is more often half of a pair with `value`.
    in_query = (spec.http and spec.http.query) or {}
    return {
        name: value if name in used else MASK if in_query.get("key") == f"${name}" else _masked(name, value)
        for name, value in arguments.items()
    }


def _masked(name: str, value: Json) -> Json:
    if isinstance(value, dict):
        return {inner: _masked(inner, member) for inner, member in value.items()}
    if isinstance(value, list):
        return [_masked(name, element) for element in value]
    return MASK if isinstance(value, str) and is_secret(name) else value
