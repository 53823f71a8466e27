"""An entry as the store keeps it: one answer with all its questions, and what each of its sources last said."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from chatbot.records import Entry, Kind, digest

OWNER = 0  # the source of entries that no file has


def topic(question: str) -> int:
    """Identifies an FAQ question whatever its case, spacing and final punctuation.

    It is stored, so it cannot depend on a conversion table that may change, as the models' folding does.
    """
    return digest(" ".join(unicodedata.normalize("NFKC", question).casefold().split()).rstrip("?!.。 "))


def answer_hash(entry: "Entry | StoredEntry") -> int:
    return digest(entry.reply, *entry.wordings, *[""] * entry.markdown)


def row_key(row: Entry) -> int:
    """Identifies a question within its file, where a follow-up names the question that it follows."""
    asked = topic(row.question)
    return digest(str(asked), str(topic(row.context[-3]))) if len(row.context) > 2 else asked


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    follows: int = 0  # the id of the entry after which it is asked; 0 if it stands alone
    claimed: int = field(default=0, compare=False, repr=False)  # the revision at which the owner gave it to this entry
    filed: int = field(default=0, compare=False, repr=False)  # a follow-up's `row_key`

    @property
    def topic(self) -> int:
        """Questions with the same one compete, and only one entry answers them."""
        return digest(str(topic(self.text)), str(self.follows)) if self.follows else topic(self.text)

    @property
    def key(self) -> int:
        return self.filed or self.topic


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a source has an entry. It holds hashes and no text, and tells the file's changes from the owner's."""

    source: int
    name: str = field(default="", compare=False)
    place: int = field(default=0, compare=False)  # sort key
    line: int = field(default=0, compare=False)  # 0 once the file has dropped an entry that the owner corrected
    dialogue: int = field(default=0, compare=False)
    customer: int = field(default=0, compare=False)
    category: int = 0  # its hash
    said: Mapping[int, int] = field(default_factory=dict)  # each question's `row_key` -> the file's `answer_hash`
    # The further conversations that have the same turns up to this reply, as (dialogue, customer).
    repeats: tuple[tuple[int, int], ...] = field(default=(), compare=False)

    @property
    def where(self) -> tuple[object, ...]:
        return self.place, self.line, self.dialogue, self.customer, self.repeats


@dataclass(frozen=True, slots=True)
class StoredEntry:
    """An FAQ entry with all its questions, or one logged reply with its one question and the turns before that."""

    id: int  # kept through edits, imports and exports
    kind: Kind
    questions: tuple[Question, ...]
    reply: str
    origins: tuple[Origin, ...] = field(default=(), repr=False)  # the one shown comes first
    history: tuple[str, ...] = ()  # of a logged entry
    wordings: tuple[str, ...] = ()  # of the same reply, used only to avoid repeating it
    markdown: bool = False
    category: str = ""
    held: str = ""  # why it waits for review; empty when it is served
    edited: bool = False
    released: bool = False
    dismissed: bool = False
    created: int = field(default=0, compare=False, repr=False)  # the bot's revision then
    revision: int = field(default=0, compare=False)  # the bot's, at this entry's last change
    changed: int = field(default=0, compare=False, repr=False)  # the time of that change, less its place in it
    authored: bool = False  # the owner wrote this logged entry's reply
    stand_in: int = 0  # the id of the entry whose wording is served in place of this waiting one's
    # Questions that another entry answers instead, or that follow an entry which is gone.
    unserved: tuple[Question, ...] = field(default=(), compare=False)

    @property
    def question(self) -> str:
        return self.questions[0].text

    @property
    def context(self) -> tuple[str, ...]:
        return *self.history, self.question

    @property
    def source(self) -> str:
        return self.origins[0].name

    @property
    def row(self) -> int:
        return self.origins[0].line

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(origin.name for origin in self.origins if origin.source != OWNER)

    @property
    def content(self) -> tuple[object, ...]:
        """What an owner would call a change, if it differs."""
        return self.reply, self.wordings, self.markdown, self.category, set(self.questions), self.history

    def origin_in(self, source: int) -> Origin | None:
        return next((origin for origin in self.origins if origin.source == source), None)

    def with_origin(self, origin: Origin) -> Self:
        origins = {each.source: each for each in self.origins} | {origin.source: origin}
        return replace(self, origins=tuple(origins.values()))

    def without_source(self, source: int) -> Self | None:
        """The entry as its other sources have it, if any does."""
        origins = tuple(origin for origin in self.origins if origin.source != source)
        if not origins:
            return None
        theirs = {key for origin in origins for key in origin.said}
        kept = tuple(question for question in self.questions if question.claimed or question.key in theirs)
        return replace(self, origins=origins, questions=kept or self.questions)

    def as_row(self, question: Question, followed: "StoredEntry | None" = None) -> Entry:
        """One question with the reply, as the ranker reads it."""
        before = (followed.question, followed.reply) if followed else self.history
        home = self.origins[0]
        return Entry(
            *((*before, question.text), self.reply, self.kind, home.name, home.line, home.dialogue, self.held),
            *(self.id, self.edited, self.wordings, self.markdown, self.category),
            follows=question.follows,
        )


def precedence(entry: StoredEntry, question: Question) -> tuple[int, ...]:
    """Of entries with the same question the greatest answers: the owner's, then the latest, then the first row."""
    return not entry.held, question.claimed, entry.edited, entry.revision, entry.changed, entry.id
