"""What the person may see of a model's text. Many models write their reasoning into it, and some their tool calls."""

import re
from typing import NamedTuple

_THINKING = {f"<{name}>": f"</{name}>" for name in ("think", "thinking", "thought", "reasoning", "seed:think")} | {
    "[THINK]": "[/THINK]",  # Mistral
    "<|START_THINKING|>": "<|END_THINKING|>",  # Cohere
    "<|channel>thought": "<channel|>",  # Gemma
    "<|channel|>analysis": "<|channel|>final<|message|>",  # gpt-oss
}
_CALLS = ("<tool_call>", "<|tool_call", "<function=", "<function_calls>", "<|python_tag|>", "[TOOL_CALLS]")
_OPENINGS = (*_THINKING, "</think>", *_CALLS)
_BLOCKS = "|".join(f"{re.escape(opening)}.*?{re.escape(closing)}" for opening, closing in _THINKING.items())

_MARKUP = re.compile(
    rf"""
      (?P<code> ^[ \t]*```.*?(?:```|\Z) | ```[^`\n]*``` | `[^`\n]*` | ["']</think>["'] )  # Here a tag is only text.
    | (?:{_BLOCKS}) \s*
    | (?P<unclosed> {"|".join(map(re.escape, _THINKING))} ) .*
    | (?P<lone_end> (?<![ ])</think>\s* | </think>\n\s* )  # The server's template wrote the opening tag.
    | (?P<call> {"|".join(map(re.escape, _CALLS))} ) (?=\s*(?:[\[{{<]|\w+[>\[{{]|_|\Z)) .*
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


class Visible(NamedTuple):
    text: str
    began_thinking: bool = False
    """The text opened with reasoning that no tag announced."""
    has_stray_call: bool = False
    """The text held a tool call that the server did not take for one."""


def of_whole(text: str) -> Visible:
    return _read(text, is_whole=True)


def of_beginning(text: str) -> Visible:
    """While more is coming, whatever may yet turn out to be a tag is held back."""
    visible = _read(text, is_whole=False)
    at = max(visible.text.rfind("<"), visible.text.rfind("["))
    if at >= 0 and any(opening.startswith(visible.text[at:]) for opening in _OPENINGS):
        return visible._replace(text=visible.text[:at])
    return visible


def _read(text: str, *, is_whole: bool) -> Visible:
    if "<" not in text and "[" not in text:
        return Visible(text)
    shown, position, began_thinking, has_stray_call = "", 0, False, False
    for found in _MARKUP.finditer(text):
        shown += text[position : found.start()]
        position = found.end()
        is_in_a_sentence = bool(shown.rpartition("\n")[2].strip())
        if found["code"] or (found["unclosed"] and is_whole and is_in_a_sentence):
            shown += found[0]
        elif found["lone_end"]:
            shown, began_thinking = "", True
        elif found["call"]:
            has_stray_call = True
    shown += text[position:]
    return Visible(shown if shown == text else shown.strip(), began_thinking, has_stray_call)
