"""/memory and /schedules: seeing and removing what agents have kept, without a model."""

from sojourn.chat import local_time
from sojourn.chat.builtin_tools.memory import Memory
from sojourn.chat.builtin_tools.schedules import Schedules
from sojourn.chat.pipes import Pipe
from sojourn.chat.plain_text import as_code


def memory(kept: Memory, pipe: Pipe, sign: str) -> str:
    wording = pipe.wording
    if target := _target(kept.message.text):
        return wording.removed if kept.forget(target) else wording.nothing_to_remove
    lines = [f"- {note.id}: {as_code(note.text)}" for note in kept.notes()]
    listing = "\n".join([wording.memory.format(sign=sign), *lines]) if lines else wording.no_memory
    return listing if kept.message.is_private else f"{listing}\n\n{wording.only_this_group}"


def schedules(kept: Schedules, pipe: Pipe, sign: str) -> str:
    wording = pipe.wording
    if target := _target(kept.message.text):
        return wording.removed if kept.cancel(target) else wording.nothing_to_remove
    lines = []
    for one in kept.pending():
        repeats = f" {wording.repeats.format(cron=one.cron)}" if one.cron else ""
        lines.append(f"- {one.id}: {as_code(one.prompt)}, {local_time.shown(pipe, one.next_at or 0)}{repeats}")
    listing = "\n".join([wording.schedules.format(sign=sign), *lines]) if lines else wording.no_schedules
    return listing if kept.message.is_private else f"{listing}\n\n{wording.only_this_group}"


def _target(command: str) -> str | None:
    """The id in `/schedules cancel <id>`."""
    words = command.split()
    return words[2] if len(words) > 2 else None
