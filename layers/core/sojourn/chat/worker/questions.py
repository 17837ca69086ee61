"""The wording of a question for approval. The arguments are shown whole, and by us: the user approves what will run,
not the model's account of it. Pure."""

import json
import re
from collections.abc import Iterator, Sequence

from sojourn.agent.entries import Question
from sojourn.chat.plain_text import as_code, as_code_block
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
    label = name if _PLAIN_NAME.fullmatch(name) else as_code(json.dumps(name, ensure_ascii=False))
    if isinstance(value, str) and "\n" in value.strip():
        yield "\n  ".join([f"- {label}:", *as_code_block(value)])
    elif isinstance(value, str) and value and value == value.strip():
        yield f"- {label}: {as_code(value)}"
    else:
        yield f"- {label}: {as_code(json.dumps(value, ensure_ascii=False))}"
