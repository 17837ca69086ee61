"""Reading what a message points at and carries, once, into its turn's journal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from sojourn.agent.entries import KeptFile, Material, ModelCall
from sojourn.agent.journal import Journal
from sojourn.agent.models.files import MAX_TEXT_LENGTH, is_text
from sojourn.agent.models.types import PromptFile, UserSaid, tokens_in
from sojourn.chat import material
from sojourn.chat.channels.base import Channel, aside
from sojourn.chat.files import UPLOADED, FileStore
from sojourn.chat.material import (
    MAX_FILE_BYTES,
    MAX_FILES,
    MAX_MESSAGE_BYTES,
    AttachedFile,
    Obstacle,
    Quote,
    ThreadPost,
)
from sojourn.chat.messages import Message
from sojourn.chat.plain_text import as_code
from sojourn.chat.wording import Wording
from sojourn.chat.worker import for_the_model
from sojourn.chat.worker.turn_log import TurnLog
from sojourn.errors import SessionFinished, SessionNotFound
from sojourn.timeouts import all_at_once


@dataclass(frozen=True)
class MaterialReader:
    files: FileStore

    def read(self, channel: Channel, message: Message, log: TurnLog) -> None:
        """A message that is only text leaves no entry."""
        wording, notices = channel.pipe.wording, []
        blocks = [for_the_model.quoted(quote) for quote in message.quoted if not _is_known(quote, message, log.journal)]
        thread = _thread_before(channel, message)
        if thread is None and not log.journal.earlier:
            blocks, notices = [for_the_model.NO_THREAD, *blocks], [wording.thread_not_read]
        posts = for_the_model.unseen(thread or (), message, log.message_ids)
        blocks = [for_the_model.thread(posts), *blocks] if posts else blocks

        kept = []
        for number, (attachment, data) in enumerate(self._fetched(channel, message, posts)):
            if isinstance(data, bytes):
                kept.append(self._keep(log, f"{message.id[-16:]}-{number}", attachment, data))
                notices += [_told(wording.file_cut, attachment)] if _is_cut(kept[-1], data) else []
            elif number < len(message.attachments):
                blocks.append(for_the_model.unread(attachment.name))
                notices.append(not_read(attachment, data, wording))
        if blocks or kept:
            notice = " ".join(dict.fromkeys(notices))
            self._record(log, Material(text="\n\n".join(blocks), files=tuple(kept), notice=notice))

    def load(self, log: TurnLog, budget: int) -> None:
        """Give the journal the files of the last message that had any, and earlier ones up to this many tokens."""
        journal, loaded = log.journal, list[PromptFile]()
        entries = [*(entry for turn in journal.earlier for entry in turn.entries), *journal.entries]
        for entry in reversed([entry for entry in entries if isinstance(entry, Material) and entry.files]):
            if loaded and sum(len(file.data) for file in loaded) + sum(f.size for f in entry.files) > MAX_MESSAGE_BYTES:
                return
            files = {
                file.id: PromptFile(file.name, file.media_type, data)
                for file in entry.files
                if (data := self.files.kept(log.header, file.id, file.size)) is not None
            }
            if loaded and tokens_in(UserSaid("", (*loaded, *files.values()))) > budget:
                return
            loaded += files.values()
            journal.files |= files

    def _fetched(
        self, channel: Channel, message: Message, posts: Sequence[ThreadPost]
    ) -> Iterator[tuple[AttachedFile, bytes | Obstacle]]:
        """The message's own files, then the thread's from the newest back, while there is room."""
        attachments = [*message.attachments, *(one for post in reversed(posts) for one in post.attachments)]

        def fetch(number: int, obstacle: Obstacle | None) -> bytes | Obstacle:
            if obstacle:
                return obstacle
            if attachments[number].source == UPLOADED:
                return "lost" if (data := self.files.upload(message, number)) is None else data
            with aside("Fetching a file"):
                return channel.download(attachments[number])
            return "lost"

        outcomes = all_at_once([partial(fetch, *one) for one in enumerate(material.obstacles(attachments))])
        room = MAX_MESSAGE_BYTES
        for attachment, outcome in zip(attachments, outcomes, strict=True):
            data = outcome.result()
            if isinstance(data, bytes) and len(data) > min(MAX_FILE_BYTES, room):  # The channel need not tell a size.
                data = "size"
            room -= len(data) if isinstance(data, bytes) else 0
            yield attachment, data

    def _keep(self, log: TurnLog, file_id: str, attachment: AttachedFile, data: bytes) -> KeptFile:
        self.files.keep(log.header, file_id, data)
        return KeptFile(id=file_id, name=attachment.name, media_type=attachment.readable_as or "", size=len(data))

    def _record(self, log: TurnLog, entry: Material) -> None:
        try:
            log.journal.record(entry)
        except (SessionFinished, SessionNotFound):  # It may have been erased just before these were written.
            for file in entry.files:
                self.files.remove(log.header, file.id, file.size)
            raise


def answer_to_unreadable(message: Message, wording: Wording) -> str:
    """A message that is nothing but files which cannot be read needs no model. For any other, this is empty."""
    found = list(material.obstacles(message.attachments))
    if message.text.strip() or message.quoted or not (found and all(found)):
        return ""
    told = [not_read(one, why, wording) for one, why in zip(message.attachments, found, strict=True) if why]
    return " ".join([*dict.fromkeys(told), wording.only_a_file])


def not_read(attachment: AttachedFile, obstacle: Obstacle, wording: Wording) -> str:
    causes = {"kind": wording.file_not_read, "size": wording.file_too_large, "lost": wording.file_lost}
    return _told(causes[obstacle], attachment)


def _thread_before(channel: Channel, message: Message) -> Sequence[ThreadPost] | None:
    with aside("Reading a thread"):
        return channel.thread_before(message)
    return None


def _told(sentence: str, attachment: AttachedFile) -> str:
    sizes = {"each": MAX_FILE_BYTES // 10**6, "all": MAX_MESSAGE_BYTES // 10**6, "files": MAX_FILES}
    return sentence.format(name=as_code(attachment.name), characters=MAX_TEXT_LENGTH, **sizes)


def _is_cut(file: KeptFile, data: bytes) -> bool:
    return is_text(file.media_type) and len(data.decode(errors="replace")) > MAX_TEXT_LENGTH


def _is_known(quote: Quote, message: Message, journal: Journal) -> bool:
    """In a group, people go on by replying to the agent's last answer, which it need not be shown again."""
    last = journal.earlier[-1].entries[-1] if journal.earlier else None
    if not (quote.kind == "reply" and message.text.strip() and isinstance(last, ModelCall)):
        return False
    return bool(_letters(quote.text)) and _letters(quote.text) == _letters(last.text)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))
