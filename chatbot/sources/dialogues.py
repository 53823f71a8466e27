"""The one path from a reader's records to entries: answers with their questions, and conversations."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from chatbot import limits
from chatbot.errors import ChatbotError
from chatbot.records import Entry, Skipped, Source, digest
from chatbot.sources.customers import Customers
from chatbot.sources.files import NoEntriesError, read_text, tidy
from chatbot.sources.options import ReadOptions
from chatbot.sources.speakers import Message, Role, role_of

NOTE_OR_SYSTEM = "Private notes and system messages left out"
_LISTED = 12


@dataclass
class Collector:
    """Gathers the entries of one source, the rows that gave none, and what the owner should know."""

    path: Path
    options: ReadOptions
    entries: list[Entry] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    public: bool = False
    small_talk: bool = False

    def __post_init__(self) -> None:
        self.name = str(self.path.resolve())
        self._counts: Counter[str] = Counter()
        self._names: dict[str, dict[str, None]] = {}
        self._groups: Counter[str] = Counter()
        self._customers = Customers()

    def text(self, limit: int | None = None) -> str:
        return read_text(self.path, limit, self.options.encoding)

    def skip(self, row: int, reason: str) -> None:
        self.skipped.append(Skipped(row, reason))

    def leave_out(self, row: int, reason: str) -> None:
        """Skips a row that is sound, but that its owner does not show."""
        self.skip(row, reason)
        self.count(f"Rows left out as {reason}")

    def note(self, sentence: str) -> None:
        self.notes.append(sentence)

    def count(self, what: str, number: int = 1) -> None:
        """Adds to a note of the form `what: 3.`"""
        self._counts[what] += number

    def mention(self, what: str, name: str) -> None:
        """Adds to a note of the form `what: 'one', 'another'.`"""
        self._names.setdefault(what, {})[name[:80]] = None

    @staticmethod
    def some(names: Collection[str]) -> str:
        more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
        return ", ".join(map(repr, islice(names, _LISTED))) + more

    def group(self, key: str) -> str:
        """The key, numbered if an earlier entry has it."""
        self._groups[key] += 1
        return key if self._groups[key] == 1 else self.group(f"{key} ({self._groups[key]})")

    def add_answer(
        self,
        questions: Iterable[str],
        wordings: Iterable[str],
        row: int,
        markdown: bool = False,
        category: str = "",
        group: str = "",
        after: tuple[str, ...] = (),
    ) -> None:
        """One answer with its questions. A follow-up comes `after` another entry's question and reply."""
        asked, replies = self.tidied(questions, row), self.tidied(wordings, row)
        if not asked or not replies:
            self.skip(row, "empty answer" if asked else "empty question")
            return
        group = group or (self.group(asked[0]) if len(asked) > 1 else "")
        category, (reply, *others) = category and tidy(category, self.path, row), replies
        self.entries += [
            Entry(
                (*after, question),
                reply,
                source=self.name,
                row=row,
                wordings=tuple(others),
                markdown=markdown,
                category=category,
                group=group,
            )
            for question in asked
        ]

    def tidied(self, texts: Iterable[str], row: int) -> tuple[str, ...]:
        """The distinct texts that hold something, as they are stored."""
        return tuple({kept: None for text in texts if (kept := tidy(text, self.path, row))})

    def add_turns(self, texts: Sequence[str], row: int) -> None:
        """A conversation between equals: every turn after the first is a reply."""
        turns = tuple([turn for text in texts if (turn := tidy(text, self.path, row))])
        if len(turns) < 2:
            self.skip(row, "fewer than two turns")
        self.entries += self._replies(turns, range(1, len(turns)), [row] * len(turns))

    def add_messages(self, messages: Sequence[Message], row: int, known: int = 0) -> None:
        """A conversation with roles: only the assistant's turns are replies. The first `known` are only context."""
        roles = self._roles(messages)
        runs: list[list[str]] = []
        rows: list[int] = []
        formatted = set()
        first = last = None
        new = 0  # the first turn with a message that is not known
        for place, (speaker, text, line, role, markdown, _) in enumerate(messages):
            role = role or roles[speaker]
            if role == "ignored":
                self._counts[NOTE_OR_SYSTEM] += place >= known
            elif text := tidy(text, self.path, line):
                if role != last:
                    runs.append([])
                    rows.append(line)
                    first, last = first or role, role
                runs[-1].append(text)
                new = len(runs) if place < known else new
                if markdown:
                    formatted.add(len(runs) - 1)
        replies = [at for at in range(2 if first == "assistant" else 1, len(runs), 2) if at >= new]
        if not replies and not known:
            self.skip(row, "no assistant turn follows a user's")
        turns = tuple([("\n\n" if at in formatted else "\n").join(run) for at, run in enumerate(runs)])
        customer = self._customers.identify([each for each in messages if (each.role or roles[each.speaker]) == "user"])
        for at, entry in zip(replies, self._replies(turns, replies, rows, customer), strict=True):
            self.entries.append(replace(entry, markdown=True) if at in formatted else entry)

    def source(self, layout: str) -> Source:
        skipped = sorted(self.skipped, key=lambda skip: skip.row)
        notes = [
            *dict.fromkeys(self.notes),
            *(f"{what}: {count:,}." for what, count in self._counts.items() if count),
            *(f"{what}: {self.some(names)}." for what, names in self._names.items()),
        ]
        if not self.entries:
            why = f"line {skipped[0].row}: {skipped[0].reason}" if skipped else "no row has a reply"
            said = " ".join([f"Read as: {layout}.", *notes])
            raise NoEntriesError(f"{self.path} gives no entries ({why}). {said} Add a question and a reply.")
        if shared := self._customers.shared():
            self.entries = [replace(each, customer=0) if each.customer in shared else each for each in self.entries]
        return Source(self.name, layout, self.entries, skipped, notes, public=self.public, small_talk=self.small_talk)

    def _replies(
        self, turns: tuple[str, ...], replies: Sequence[int], rows: Sequence[int], customer: int = 0
    ) -> list[Entry]:
        dialogue, name, budget = digest(*turns), self.name, limits.CONTEXT_TURNS
        return [
            Entry(
                turns[at - budget if at > budget else 0 : at],
                turns[at],
                "log",
                name,
                rows[at],
                dialogue,
                customer=customer,
            )
            for at in replies
        ]

    def _roles(self, messages: Sequence[Message]) -> dict[str, Role | None]:
        """The role of each speaker whose messages have none. A personal name opposite a known role has the other."""
        speakers = dict.fromkeys([message.speaker for message in messages if not message.role])
        roles = {speaker: role_of(speaker, self.options.assistant) for speaker in speakers}
        unknown = [speaker for speaker, role in roles.items() if role is None]
        if not unknown:
            return roles
        known = {*roles.values(), *(message.role for message in messages)} - {None, "ignored"}
        if not known and len(unknown) > 1:
            raise ChatbotError(
                f"{self.path}, line {messages[0].row}: cannot tell which of {unknown[0][:40]!r} and "
                f"{unknown[1][:40]!r} answers. Name the answering speakers with --assistant, separated by commas."
            )
        if "user" not in known:
            return roles | dict.fromkeys(unknown, "user")
        for speaker in unknown:
            self.mention("Taken for agents, since they talk with a customer (if not, use --assistant)", speaker)
        return roles | dict.fromkeys(unknown, "assistant")
