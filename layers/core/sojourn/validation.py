"""Checking what callers send, and telling them in plain words what is wrong with it."""

import re
from collections.abc import Collection, Iterable
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from sojourn.errors import InvalidRequest, ToolError
from sojourn.jsontext import Json

M = TypeVar("M", bound=BaseModel)

UNKNOWN_TOOL = "unknown_tool"

_MOST_LISTED = 30
_MOST_FAULTS = 5
_MOST_MEMBERS = 1000
_CAUSES = {
    "missing": "is required",
    "extra_forbidden": "is not known",
    "model_type": "should be an object",
    "dict_type": "should be an object",
}


class Input(BaseModel):
    """A body or query in which a misspelt member is an error, not a silently ignored wish."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _is_not_a_flood(cls, value: Json) -> Json:
        """pydantic would describe each unknown member, and a million of them fill the function's memory."""
        if isinstance(value, dict) and len(value) > _MOST_MEMBERS:
            raise ValueError(f"has more than {_MOST_MEMBERS} members")
        return value


def validated(model: type[M], value: Json, *, strict: bool = True) -> M:
    try:
        return model.model_validate(value, strict=strict)
    except ValidationError as error:
        members = [field.alias or name for name, field in model.model_fields.items()]
        remedy = f"Correct it; this request takes {listed(members)}." if members else "Leave it out."
        raise InvalidRequest(explain(error), remedy) from None


def explain(error: ValidationError) -> str:
    """One sentence for each field at fault. The values stay out of it: they may be secret, or huge."""
    faults = []
    for fault in error.errors(include_url=False)[:_MOST_FAULTS]:
        place = ".".join(str(part)[:100] for part in fault["loc"])
        faults.append(f"{f'`{place}`' if place else 'The input'} {cause_of(fault)}.")
    return " ".join(faults)


def cause_of(fault: ErrorDetails) -> str:
    """The rest of a sentence that starts with the field's name."""
    if fault["type"] in _CAUSES:
        return _CAUSES[fault["type"]]
    return re.sub(r"^(Value error,|Input|String|List|Dictionary|Value) ", "", fault["msg"])


def unknown_tool(name: str, tools: Collection[str]) -> ToolError:
    offer = f"{suggestion(name, tools)} The tools are: {listed(tools)}." if tools else ""
    return ToolError(f"There is no tool {name[:128]!r}.{offer}", code=UNKNOWN_TOOL)


def listed(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return (", ".join(names[:_MOST_LISTED]) + more) or "none"


def suggestion(wrong: str, names: Iterable[str], closeness: float = 0.6) -> str:
    """' Did you mean ...?', or nothing."""
    from difflib import get_close_matches  # Only mistakes pay for the import.

    by_folded = {name.casefold(): name for name in names}
    close = get_close_matches(wrong[:100].casefold(), by_folded, n=1, cutoff=closeness)
    return f" Did you mean {by_folded[close[0]]!r}?" if close else ""
