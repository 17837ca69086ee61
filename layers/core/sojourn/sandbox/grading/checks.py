"""The forms that a check can take."""

import operator
from typing import Annotated, Self

from pydantic import AfterValidator, Field, NonNegativeInt, model_validator

from sojourn.errors import InvalidRequest
from sojourn.jsontext import Json, JsonObject
from sojourn.validation import Input, listed, suggestion, validated

Paths = Annotated[list[Annotated[str, Field(max_length=300)]], Field(max_length=50)]


class Bounds(Input):
    gte: NonNegativeInt | None = None
    lte: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not self.gte and self.lte is None:
            raise ValueError("needs `gte` above 0, or `lte`; as it is, it could never fail")
        if self.lte is not None and (self.gte or 0) > self.lte:
            raise ValueError("has `gte` above `lte`, so it could never pass")
        return self


class Counted(Input):
    count: NonNegativeInt | Bounds = Bounds.model_construct(gte=1)

    def allows(self, found: int) -> bool:
        if isinstance(self.count, int):
            return found == self.count
        bounds = [(operator.ge, self.count.gte), (operator.le, self.count.lte)]
        return all(holds(found, bound) for holds, bound in bounds if bound is not None)

    @property
    def wanted(self) -> str:
        if isinstance(self.count, int):
            return f"exactly {self.count}"
        bounds = [("at least", self.count.gte), ("at most", self.count.lte)]
        return " and ".join(f"{words} {bound}" for words, bound in bounds if bound is not None)


class DataCheck(Counted):
    added: str | None = None
    changed: str | None = None
    removed: str | None = None
    where: JsonObject | None = None
    fields: Paths | None = None
    new_fields: Paths = Field(default_factory=list)

    @model_validator(mode="after")
    def _names_a_collection(self) -> Self:
        if not (self.added or self.changed or self.removed):
            raise ValueError("needs the name of a collection")
        if self.fields is not None and not self.changed:
            raise ValueError("takes `fields` only with `changed`")
        return self

    @property
    def kind(self) -> str:
        return "added" if self.added else "changed" if self.changed else "removed"


class CallCheck(Counted):
    called: str
    where: JsonObject | None = None
    ok: bool | None = None
    before: str | None = None

    @model_validator(mode="after")
    def _is_about_two_tools(self) -> Self:
        if self.before == self.called:
            raise ValueError("needs another tool in `before`")
        return self

    @property
    def demands_a_call(self) -> bool:
        """A call that failed does not meet such a demand, while a ban or a ceiling holds for attempts too."""
        return not self.allows(0)


class ReferenceCall(Input):
    name: str
    arguments: JsonObject = Field(default_factory=dict)


class ReferenceCheck(Input):
    same_data_as: Annotated[list[ReferenceCall], Field(max_length=50)]
    ignore: Paths = Field(default_factory=list)


def _is_true(value: bool) -> bool:
    if not value:
        raise ValueError("can only be true")
    return value


class NoOtherChanges(Input):
    no_other_changes: Annotated[bool, AfterValidator(_is_true)]


Check = DataCheck | CallCheck | ReferenceCheck | NoOtherChanges

_FORMS: dict[str, type[Check]] = {
    "added": DataCheck,
    "changed": DataCheck,
    "removed": DataCheck,
    "called": CallCheck,
    "same_data_as": ReferenceCheck,
    "no_other_changes": NoOtherChanges,
}
_OF_AN_EVAL = ("said", "asked", "judge", "python")


def read_check(raw: Json) -> Check:
    members = list(raw) if isinstance(raw, dict) else []
    forms = [member for member in members if member in _FORMS]
    if member := next((member for member in members if member in _OF_AN_EVAL), None):
        raise InvalidRequest(f"`{member}` needs the conversation, which a sandbox never sees.", "Use it in an eval.")
    if len(forms) != 1:
        hint = "" if forms else "".join(suggestion(member, [*_FORMS, *_OF_AN_EVAL]) for member in members[:5])
        raise InvalidRequest(f"A check is an object with exactly one of: {listed(_FORMS)}.{hint}", "Correct it.")
    return validated(_FORMS[forms[0]], raw)
