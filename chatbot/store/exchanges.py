"""One visitor message and its outcome, as stored."""

from dataclasses import dataclass
from datetime import datetime

from chatbot.records import Action, Entry, Reply

_ROW_BYTES = 250  # beside its text, with its indexes and a conversation of its own


@dataclass(frozen=True, slots=True)
class Part:
    """One of the texts that make up what a visitor is shown."""

    text: str
    markdown: bool = False


@dataclass(frozen=True, slots=True)
class Exchange:
    number: int  # from 1
    message: str
    reply: str | None  # None unless the bot answered
    shown: str
    confidence: float
    entry: int | None  # the id of the entry that gave the reply
    feedback: int  # 1 for thumbs up, -1 for thumbs down, or 0
    time: datetime
    conversation: str
    visitor: str
    action: Action = "answer"
    matched: str | None = None
    suggestions: tuple[str, ...] = ()
    formats: int = 0  # which of `parts` are Markdown

    @property
    def parts(self) -> list[Part]:
        return _parts(self.reply, self.shown, self.formats)


def size_of(message: str, reply: Reply) -> int:
    """About how many bytes an exchange takes in the store."""
    texts = {message, reply.text or "", reply.message, reply.matched or "", *reply.suggestions}
    return _ROW_BYTES + sum(len(text.encode()) for text in texts)


def parts_of(reply: Reply) -> list[Part]:
    return _parts(reply.text, reply.message, formats_of(reply))


def giving_entry(reply: Reply) -> Entry | None:
    return next((each.entry for each in reply.candidates if reply.text in (each.text, *each.entry.wordings)), None)


def formats_of(reply: Reply) -> int:
    """Bit 0 is set if the reply is Markdown, and bit 1 if a second reply that follows it is."""
    if not (entry := giving_entry(reply)):
        return 0
    second = reply.message.removeprefix(f"{reply.text}\n\n") if reply.message != reply.text else None
    return entry.markdown + 2 * any(each.entry.markdown and each.text == second for each in reply.candidates)


def _parts(reply: str | None, shown: str, formats: int) -> list[Part]:
    if reply and shown.startswith(f"{reply}\n\n"):
        return [Part(reply, bool(formats & 1)), Part(shown[len(reply) + 2 :], bool(formats & 2))]
    return [Part(shown, bool(formats & 1))]
