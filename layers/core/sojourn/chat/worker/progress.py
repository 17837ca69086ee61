"""A turn while it runs: showing how far it has come, and hearing a /stop. Neither can cost the reply."""

import threading
from collections.abc import Callable, Sequence
from contextvars import copy_context
from dataclasses import replace
from typing import Self

from sojourn import logs
from sojourn.agent.entries import ToolResult, ToolStep
from sojourn.agent.models.types import DELEGATE, OnText
from sojourn.agent.watcher import Watcher, stopped
from sojourn.chat.channels.signs import Signs
from sojourn.chat.messages import Message, Progress, ShownStep
from sojourn.chat.store import ConversationStore
from sojourn.clock import SECOND, Clock, Duration
from sojourn.storage.read_ahead import ReadAhead
from sojourn.storage.table import Key

TICK: Duration = 300
"""A turn that is over before its first tick makes no request for any of this."""
_AFTER_FIRST_TEXT: Duration = 40
"""The first text brings the next tick forward to this. If it was the whole answer, the turn is over by then."""

_LONGEST_TEXT = 20_000


class LiveTurn(Watcher):
    def __init__(
        self,
        conversations: ConversationStore,
        message: Message,
        now: Clock,
        show: Callable[[Progress], None],
        ahead: ReadAhead,
        budget_will_read: Callable[[], Sequence[Key]],
    ) -> None:
        """`show` is called at each tick, on a thread of its own, and never after the block has ended."""
        self._conversations = conversations
        self._message = message
        self._now = now
        self._show = show
        self._ahead = ahead
        self._budget_will_read = budget_will_read
        self._text = ""
        self._steps: dict[str, ShownStep] = {}
        self._is_stopped = False
        self._is_over = threading.Event()
        self._has_news = threading.Event()
        self._ticking = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=copy_context().run, args=(self._tick_until_over, self._now()), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self._has_news.set()
        with self._ticking:  # A tick that is under way ends first.
            pass

    def listener(self, *, is_for_user: bool) -> OnText:
        def hear(so_far: str) -> None:
            if self._is_stopped:
                raise stopped()
            if is_for_user and so_far.strip():
                is_first, self._text = not self._text, so_far[:_LONGEST_TEXT]
                if is_first:
                    self._has_news.set()

        return hear

    def expect_model_call(self) -> None:
        self._conversations.read_stop_ahead(self._message, self._ahead, beside=self._budget_will_read())

    def check(self) -> None:
        if self._is_stopped or self._conversations.is_stopped(self._message, self._ahead):
            raise stopped()

    def started(self, call: ToolStep) -> None:
        self._steps[call.step] = ShownStep(call.agent, call_name(call), "running")

    def finished(self, result: ToolResult) -> None:
        self._steps[result.step] = ShownStep(result.agent, call_name(result), "done" if result.ok else "failed")

    def _tick_until_over(self, began_at: int) -> None:
        while not self._is_over.is_set():
            if self._has_news.wait(TICK / SECOND):
                self._has_news.clear()
                self._is_over.wait(_AFTER_FIRST_TEXT / SECOND)
            with self._ticking:
                # Under a clock that stands still, a turn's requests do not depend on the machine's speed.
                if not self._is_over.is_set() and self._now() > began_at:
                    self._tick()

    def _tick(self) -> None:
        try:
            self._is_stopped = self._is_stopped or self._conversations.is_stopped(self._message)
            if not self._is_over.is_set():  # Or the reply would wait for a view that it replaces.
                self._show(Progress(self._text, tuple(self._steps.values())))
        except Exception as error:
            logs.report("A turn's progress could not be shown", error)


class ProgressWriter:
    """For a caller who fetches the message: its record holds the progress."""

    def __init__(self, conversations: ConversationStore, message: Message) -> None:
        self._conversations = conversations
        self._message = message
        self._shown = Progress()

    def __call__(self, progress: Progress) -> None:
        if progress != self._shown:
            self._conversations.note_progress(self._message, progress)
            self._shown = progress


class ChannelProgress:
    """For a person in a chat. The message's record holds the draft, so that a retry goes on in the same one."""

    def __init__(self, conversations: ConversationStore, message: Message, signs: Signs) -> None:
        self._conversations = conversations
        self._message = message
        self._signs = signs

    def __call__(self, progress: Progress) -> None:
        self._signs.show(progress, self._keep)

    def _keep(self, draft: str) -> None:
        self._conversations.amend(replace(self._message, draft=draft))


def call_name(call: ToolStep) -> str:
    """A delegation goes by the specialist's name."""
    specialist = call.arguments.get("agent_id") if call.tool == DELEGATE and isinstance(call.arguments, dict) else None
    return f"@{specialist.removeprefix('@')[:64]}" if isinstance(specialist, str) else call.tool
