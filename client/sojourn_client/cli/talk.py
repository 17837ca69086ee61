"""A conversation in a terminal. Replies go to standard output; progress and remarks go to standard error."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from sojourn_client.cli import terminal
from sojourn_client.errors import Refused, SojournError
from sojourn_client.pipes import Attachment, Pipe
from sojourn_client.render import printable

if TYPE_CHECKING:
    from sojourn.web import shapes

_WATCH_SECONDS = 5
_RECAP_MESSAGES = 3
_LIVE_LINES = 12
_MARKS = {"running": "…", "done": "✓", "failed": "✗"}


@dataclass
class Talk:
    pipe: Pipe
    sender: str
    chat: str | None
    is_private: bool
    as_json: bool
    in_reply_to: str | None
    """The last reply of an agent that was printed. A yes counts for no other question."""
    has_failed: bool = False
    _shown: set[str] = field(default_factory=set)

    def send_each(self, texts: Iterable[str], files: Sequence[Attachment]) -> None:
        for text in texts:
            self._send(text, files)
            files = ()

    def show_history(self) -> None:
        for message in self.pipe.conversation(sender=self.sender, chat=self.chat)["messages"]:
            self._show_exchange(message)

    def converse(self, files: list[Attachment]) -> None:
        """With a person at the keyboard, until Ctrl-D."""
        agents = ", ".join(f"@{agent['id']}" for agent in self.pipe.agents(sender=self.sender))
        terminal.remark(f"Agents: {agents}. /attach FILE adds a file, Ctrl-C stops a reply, Ctrl-D ends.")
        self.in_reply_to = self.in_reply_to or "nothing"
        self._recap()
        while (line := self._next_line()) is not None:
            command, _, path = line.strip().partition(" ")
            try:
                if command == "/attach":
                    files.append(Attachment.read(Path(path.strip("'\" ")).expanduser()))
                    terminal.remark(f"{files[-1].name} will go with your next message.")
                elif command or files:
                    sent, files = files, []
                    with suppress(KeyboardInterrupt):
                        self._send(line, sent)
            except OSError as error:
                terminal.remark(f"{error.filename}: {error.strerror}.")
            except Refused as refusal:
                terminal.remark(f"Not sent, nor any file. {refusal.detail} {refusal.remedy}")

    def _send(self, text: str, files: Sequence[Attachment]) -> None:
        """Ctrl-C stops the turn, and is raised again once its reply has said what had already run."""
        message_id = None

        def on_progress(message: shapes.Queued) -> None:
            nonlocal message_id
            message_id = message["id"]
            draw(message["progress"])

        try:
            with _live() as draw:
                reply = self.pipe.send(
                    text,
                    sender=self.sender,
                    chat=self.chat,
                    is_private=self.is_private,
                    in_reply_to=self.in_reply_to,
                    attachments=files,
                    on_progress=on_progress,
                )
        except KeyboardInterrupt:
            self._shown.add(self.pipe.stop(sender=self.sender, chat=self.chat)["id"])
            if message_id:
                with terminal.waiting("Stopping. Ctrl-C again does not wait for that."):
                    reply = self.pipe.wait(message_id)
                self._show_reply(reply)
            raise
        self.has_failed |= reply["status"] == "failed"
        self._show_reply(reply)

    def _next_line(self) -> str | None:
        """While it waits for the person, reminders and messages from elsewhere are printed as they come."""
        is_typed = threading.Event()
        watcher = threading.Thread(target=self._watch, args=[is_typed], daemon=True)
        watcher.start()
        try:
            return input("> ")
        except EOFError:
            return None
        finally:
            is_typed.set()
            watcher.join()

    def _watch(self, is_typed: threading.Event) -> None:
        """Every turn changes a session, and those are cheaper to read than the messages."""
        known = None
        while not is_typed.wait(_WATCH_SECONDS):
            with suppress(SojournError):  # The next message will say so, if it lasts.
                sessions = self.pipe.sessions(sender=self.sender, chat=self.chat)
                if sessions != known:
                    conversation = self.pipe.conversation(sender=self.sender, chat=self.chat)
                    if not is_typed.is_set() and self._show_new(conversation, lead="\n"):
                        print("> ", end="", flush=True)
                    is_settled = all(message["status"] != "queued" for message in conversation["messages"])
                    known = sessions if is_settled else None

    def _recap(self) -> None:
        conversation = self.pipe.conversation(sender=self.sender, chat=self.chat)
        earlier = {message["id"] for message in conversation["messages"][:-_RECAP_MESSAGES]}
        self._shown |= earlier - {conversation["open_question"]}
        self._show_new(conversation)

    def _show_new(self, conversation: shapes.Transcript, lead: str = "") -> bool:
        new = [one for one in conversation["messages"] if one["status"] != "queued" and one["id"] not in self._shown]
        if new:
            print(lead, end="")
        for message in new:
            self._show_exchange(message)
        if conversation["open_question"] in self._shown:  # Another agent's reminder leaves it open.
            self.in_reply_to = conversation["open_question"]
        return bool(new)

    def _show_exchange(self, message: shapes.Exchanged) -> None:
        if not self.as_json:
            words = ["(scheduled)" if message["scheduled"] else ">", message["sender_text"]]
            terminal.say(" ".join(filter(None, [*words, *(f"[{name}]" for name in message["file_names"])])))
        if message["status"] != "queued":
            self._show_reply(message)
        elif self.as_json:
            terminal.say_json(message)

    def _show_reply(self, reply: shapes.Reply) -> None:
        if reply.get("awaits"):
            _drop_what_was_typed_ahead()
        if self.as_json:
            terminal.say_json(reply)
        else:
            who = f"@{reply['agent']}{' (new session)' * reply['new_session']}: " if reply["session_id"] else ""
            terminal.say("\n".join(filter(None, [reply["notice"], who + reply["text"]])))
        self._shown.add(reply["id"])
        if reply["session_id"]:
            self.in_reply_to = reply["id"]


def _drop_what_was_typed_ahead() -> None:
    """A yes that was typed before the question appeared must not be read as its answer."""
    if not sys.stdin.isatty():
        return
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


@contextmanager
def _live() -> Iterator[Callable[[shapes.TurnProgress], None]]:
    """Draws a turn's latest steps and text, if a person is watching, and wipes them away at the end."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console, Group
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    console, spinner = Console(stderr=True), Spinner("dots", Text("Working", style="dim"))

    def draw(progress: shapes.TurnProgress) -> None:
        steps = [f"{_MARKS[step['state']]} @{step['agent']}: {step['tool']}" for step in progress["steps"]]
        text = Text(printable("\n".join(filter(None, [*steps, progress["text"]]))))
        live.update(Group(*(text.wrap(console, console.width)[-_LIVE_LINES:] if text else []), spinner))

    with Live(spinner, console=console, transient=True, refresh_per_second=10) as live:
        yield draw
