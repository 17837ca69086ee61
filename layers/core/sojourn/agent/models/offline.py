"""A rule-based stand-in for a model, for trying Sojourn without a key.

It gets the same prompt as a real model and nothing more, so what it shows of routing, memory and delegation is real.
"""

import re

from sojourn import jsontext
from sojourn.agent.models import types
from sojourn.agent.models.types import DELEGATE, AgentSaid, Completion, Prompt, ToolCall, ToolSaid, ToolSpec, UserSaid
from sojourn.jsontext import Json, JsonObject

ABOUT = (
    "\n\n(I am the offline stand-in: a few rules, not a language model. To connect a real model, set SOJOURN_MODEL "
    "to bedrock:, anthropic:, google: or openai:<model id> and restart.)"
)

_FACT = re.compile(r"\bmy ([\w ]{1,40}?) (is|are) ([^.,;!?\n]{1,200})", re.IGNORECASE)
_ASKS_FACT = re.compile(r"\b(?:what(?:['\u2019]s| is| are| was)|remember|know) my ([\w ]{1,40})", re.IGNORECASE)
_ASKS_HISTORY = re.compile(r"\b(?:what (?:did|have) (?:i|we)|do you remember|recap)\b", re.IGNORECASE)
_REMEMBER = re.compile(r"\bremember(?: that|:) +(.+)", re.IGNORECASE)
_NOTE = re.compile(r'^- m\w+: (".*")$', re.MULTILINE)
_REMIND = re.compile(r"\bremind me\b(.*?)\bin (\d{1,6}|an?) (s|m|h|d)(?:econd|in|inute|our|ay)s?\b(.*)", re.IGNORECASE)
_REMIND_DAILY = re.compile(r"\bremind me\b(.*?)\bevery day at (\d\d?)(?::(\d\d))?(.*)", re.IGNORECASE)
_DUE = re.compile(r"^\[This was scheduled.*\n(?:Remind me (?:to )?)?(.*)", re.MULTILINE)
_SPECIALIST = re.compile(r"^- ([\w-]+): (.*)$", re.MULTILINE)
_FILLER = set("abou also from have help into othe plea that them this what with your".split())
_BY_OTHER_RULES = {DELEGATE, "set_reminder", "set_schedule", "cancel_schedule", "list_schedules"}
_READING = ("get", "list", "find", "search")


class Offline:
    def __init__(self, agent_name: str) -> None:
        self._name = agent_name

    def complete(self, prompt: Prompt, *_: object) -> Completion:
        last = prompt.said[-1]
        if isinstance(last, ToolSaid):
            tool = next(said.calls[-1].name for said in reversed(prompt.said) if isinstance(said, AgentSaid))
            if tool == DELEGATE:
                return self._say(f"I asked a specialist, who answered: {last.text.removesuffix(ABOUT)}")
            return self._say(f"`{tool}` gave:\n\n```\n{types.clipped(last.text, 1200)}\n```")
        if prompt.system == types.SUMMARISE:
            facts = [f"My {subject} {verb} {value}." for subject, verb, value in _FACT.findall(last.text)]
            return Completion(AgentSaid(" ".join(dict.fromkeys(facts)) or "Nothing of note."))
        *earlier, text = [said.text for said in prompt.said if isinstance(said, UserSaid)]
        if due := _DUE.search(text):
            return self._say(f"It is time: {due[1]}")
        if use := _builtin_tool(text, prompt):
            return Completion(AgentSaid("", (ToolCall(f"offline-{len(prompt.said)}", *use),)))
        if asked := _ASKS_FACT.search(text):
            notes = [jsontext.parse(note) for note in _NOTE.findall(prompt.system)]
            return self._say(_recall(asked[1].strip(), [*notes, *earlier]))
        if _ASKS_HISTORY.search(text):
            quoted = ", ".join(map(_quoted, earlier[-10:]))
            return self._say(f"Lately you said: {quoted}." if earlier else "This session has no earlier messages.")
        if not _FACT.search(text) and (use := _best_tool(text, prompt) or _best_specialist(text, prompt)):
            return Completion(AgentSaid("", (ToolCall(f"offline-{len(prompt.said)}", *use),)))
        return self._say(f"I have noted {_quoted(text)} as message {len(earlier) + 1} of this session.")

    def _say(self, text: str) -> Completion:
        return Completion(AgentSaid(f"{self._name} here. {text}{ABOUT}"))


def _recall(topic: str, earlier: list[str]) -> str:
    for text in reversed(earlier):
        for subject, verb, value in reversed(_FACT.findall(text)):
            if f"{topic} ".lower().startswith(f"{subject} ".lower()):
                return f"Your {subject} {verb} {value.strip()}."
    return f"You have not told me your {topic} in this session."


def _builtin_tool(text: str, prompt: Prompt) -> tuple[str, JsonObject] | None:
    use: tuple[str, JsonObject] | None = None
    if found := _REMIND.search(text):
        count, unit = found[2] if found[2].isdecimal() else "1", found[3].upper()
        wait = f"P{count}D" if unit == "D" else f"PT{count}{unit}"
        use = "set_reminder", {"prompt": " ".join(f"Remind me {found[1]} {found[4]}".split()), "fire_at": wait}
    elif found := _REMIND_DAILY.search(text):
        cron = f"{int(found[3] or 0)} {int(found[2])} * * *"
        use = "set_schedule", {"prompt": " ".join(f"Remind me {found[1]} {found[4]}".split()), "cron": cron}
    elif found := _REMEMBER.search(text):
        use = "memory_remember", {"text": found[1]}
    return use if use and any(tool.name == use[0] for tool in prompt.tools) else None


def _best_specialist(text: str, prompt: Prompt) -> tuple[str, JsonObject] | None:
    """The one whose id and description share the most words with the message."""
    roster = [
        found for tool in prompt.tools if tool.name == DELEGATE for found in _SPECIALIST.findall(tool.description)
    ]
    words = _stems(text)
    shared = {str(agent_id): len(words & _stems(f"{agent_id} {about}")) for agent_id, about in roster}
    if not any(shared.values()):
        return None
    return DELEGATE, {"agent_id": max(shared, key=shared.__getitem__), "message": text}


def _best_tool(text: str, prompt: Prompt) -> tuple[str, JsonObject] | None:
    """The one whose name and arguments the message has most of. One that changes things must be asked for by verb."""
    words, uses = _stems(text), []
    for tool in prompt.tools:
        verb, arguments = tool.name.partition("_")[0], _arguments(tool, text)
        is_meant = words & _stems(tool.name) and (verb in _READING or verb in text.lower().split())
        if tool.name not in _BY_OTHER_RULES and is_meant and arguments.keys() >= set(tool.schema.get("required", ())):
            uses.append((len(words & _stems(tool.name)) + len(arguments), tool.name, arguments))
    return max(uses, key=lambda use: use[0])[1:] if uses else None


def _arguments(tool: ToolSpec, text: str) -> JsonObject:
    required = tool.schema.get("required", ())
    guesses = {n: _guess(n, s, text, n in required) for n, s in tool.schema.get("properties", {}).items()}
    return {name: guess for name, guess in guesses.items() if guess is not None}


def _guess(name: str, schema: JsonObject, text: str, is_required: bool) -> Json:
    """An id like the schema's example, one of its choices, quoted words to search for, a number, or the whole text."""
    if example := re.search(r"\b([A-Z]+-)\d+", schema.get("description", "")):
        return next(iter(re.findall(rf"\b{example[1]}\d+", text.upper())), None)
    if "enum" in schema:
        return next((choice for choice in schema["enum"] if str(choice) in text.lower()), None)
    if name in ("name", "query"):
        return next(iter(re.findall(r'["\u201c]([^"\u201d]+)', text)), None)
    if is_required and schema.get("type") in ("number", "integer"):
        return next((jsontext.parse(found) for found in re.findall(r"(?<![\w.-])[1-9]\d{0,8}(?:\.\d+)?", text)), None)
    return text if is_required and schema.get("type") == "string" else None


def _stems(text: str) -> set[str]:
    return {word[:4] for word in re.findall(r"[^\W\d_]{4,}", text.lower())} - _FILLER


def _quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= 200 else f'"{text[:200]}\u2026"'
