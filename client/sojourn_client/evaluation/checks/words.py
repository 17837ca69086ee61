"""The checks `said` and `asked`, on the agent's messages."""

import re
import unicodedata
from itertools import takewhile
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from sojourn.jsontext import Json
from sojourn.sandbox.grading.checks import Counted
from sojourn_client.evaluation.checks.evidence import Evidence
from sojourn_client.evaluation.suite import Word
from sojourn_client.evaluation.trials.trial import Grade, ToolUse


def _as_list(value: Json) -> Json:
    if value is False:
        raise ValueError("cannot be false; to forbid something, add `count: 0`")
    return value if isinstance(value, list) else [value]


Texts = Annotated[list[Annotated[Word, Field(pattern=r"\S")]], Field(min_length=1), BeforeValidator(_as_list)]

# A letter or digit of a script that puts spaces between its words: not Thai, Japanese or Chinese.
_LETTER = r"[^\W_\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"
_NUMBER = re.compile(r"(?<![\d.,])(\d{1,3}(?:,\d{3})+|\d+)(?:\.(\d+))?(?![.,]?\d)")
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013\u2212", "''\"\"----", "*`")


class WordsCheck(Counted):
    said: Texts | None = None
    asked: Annotated[Literal[True] | Texts | None, Field(union_mode="left_to_right")] = None
    before: Texts | None = None
    whole_words: bool = True

    @model_validator(mode="after")
    def _is_about_something(self) -> Self:
        if not (self.said or self.asked):
            raise ValueError("needs the words to look for")
        return self

    def grade(self, evidence: Evidence) -> Grade:
        steps = list(takewhile(lambda step: not self._is_barrier(step), evidence.transcript))
        if self.asked:  # A message that the user has not answered was no question, or the agent did not wait.
            steps = steps[: max((at for at, step in enumerate(steps) if step.kind == "user"), default=0)]
        messages = [step.text for step in steps if step.kind == "agent"]
        wanted = self.said or (None if self.asked is True else self.asked)
        matching = [text for text in messages if not wanted or any(self._has(text, words) for words in wanted)]

        expected = f"{self.wanted} of the agent's messages"
        expected += " to contain " + " or ".join(f'"{words}"' for words in wanted) if wanted else ""
        expected += f"{' and' if wanted else ''} to be answered by the user" if self.asked else ""
        expected += f", before any call of {' or '.join(self.before)}" if self.before else ""
        shown = [f"Agent: {text}" for text in matching or messages]
        actual = "\n".join([f"Found {len(matching)}.", *shown])
        return Grade(passed=self.allows(len(matching)), expected=expected, actual=actual)

    def _is_barrier(self, step: object) -> bool:
        return isinstance(step, ToolUse) and step.tool in (self.before or ())

    def _has(self, text: str, words: str) -> bool:
        if self.whole_words:
            return has_whole_words(text, words)
        return words.lower().replace(",", "") in text.lower().replace(",", "")


def has_whole_words(text: str, words: str) -> bool:
    """`10` is in "$10.00" and in "10-day", but not in "100", "10.5" or "2026-10-05"."""
    words = _plain(words)
    before = rf"(?<!{_LETTER})" * bool(re.match(_LETTER, words)) + r"(?<!\d[.,:/-])" * words[:1].isdigit()
    after = rf"(?!{_LETTER})" * bool(re.match(_LETTER, words[-1:])) + r"(?![.,:/-]\d)" * words[-1:].isdigit()
    return bool(words and re.search(before + re.escape(words) + after, _plain(text)))


def _plain(text: str) -> str:
    """Without differences of letter case, spacing, typography, Markdown's emphasis, and how an amount is written."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().translate(_TYPOGRAPHY).split())
    return _NUMBER.sub(lambda n: f"{n[1].replace(',', '')}.{n[2] or ''}".rstrip("0").removesuffix("."), text)
