"""The wording of a question for approval. The arguments are shown whole, and by us: the user approves what will run,
not the model's account of it. Pure."""

import json
import re
from collections.abc import Iterator, Sequence

from sojourn.agent.entries import Question
from sojourn.chat.wording import Wording
from sojourn.jsontext import Json

_PLAIN_NAME = re.compile(r"[A-Za-z0-9]+([_. -][A-Za-z0-9]+)*")


def wording_of(questions: Sequence[Question], wording: Wording) -> str:
    explanations = dict.fromkeys(question.text.strip() for question in questions)
    # As a quotation, which ends whatever the model's Markdown has left open.
    blocks = ["\n".join(f"> {line}" for line in text.splitlines()) for text in explanations if text]
    for question in questions:
        fields = "\n".join(_fields("", question.arguments)) if question.arguments else ""
        lead = wording.wants_to_run_with if fields else wording.wants_to_run
        blocks += [lead.format(agent=question.agent, tool=question.tool), fields]
    return "\n\n".join(filter(None, [*blocks, wording.approve_one if len(questions) == 1 else wording.approve_all]))


def _fields(name: str, value: Json) -> Iterator[str]:
    """One line for each value, under its dotted path."""
    if isinstance(value, list) and any(isinstance(member, dict) for member in value):
        value = {str(number): member for number, member in enumerate(value, 1)}
    if isinstance(value, dict) and value:
        for key, member in value.items():
            yield from _fields(f"{name}.{key}" if name else key, member)
        return
    label = name if _PLAIN_NAME.fullmatch(name) else _code(json.dumps(name, ensure_ascii=False))
    if isinstance(value, str) and "\n" in value.strip():
        fence = _ticks_around(value, 3)
        yield "\n  ".join([f"- {label}:", fence, *map(_visible, value.split("\n")), fence])
    elif isinstance(value, str) and value and value == value.strip():
        yield f"- {label}: {_code(value)}"
    else:
        yield f"- {label}: {_code(json.dumps(value, ensure_ascii=False))}"


def _code(text: str) -> str:
    ticks, space = _ticks_around(text, 1), " " if "`" in text else ""
    return f"{ticks}{space}{_visible(text)}{space}{ticks}"


def _ticks_around(text: str, fewest: int) -> str:
    return "`" * max(fewest, 1 + max(map(len, re.findall("`+", text)), default=0))


def _visible(line: str) -> str:
    """What cannot be seen, or turns the text around, is spelt out."""
    return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in line)
