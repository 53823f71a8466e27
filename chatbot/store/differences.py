"""What an import changes, as its preview and its summary tell it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from chatbot.records import Entry
from chatbot.store.stored import StoredEntry

LISTED = 200  # of each sort of difference; the counts cover them all


@dataclass(frozen=True, slots=True)
class Conflict:
    """A row that is not served as its file has it, or that overrides another."""

    source: str
    row: int
    message: str
    question: str = ""
    served: str = ""  # the reply that wins, if any does
    unserved: str = ""  # the reply that loses
    entry: int = 0  # the id of the entry that wins


@dataclass(frozen=True, slots=True)
class Edit:
    before: StoredEntry
    after: StoredEntry

    @property
    def gained(self) -> list[str]:
        known = set(self.before.questions)
        return [question.text for question in self.after.questions if question not in known]

    @property
    def lost(self) -> list[str]:
        return Edit(self.after, self.before).gained


@dataclass(frozen=True, slots=True)
class Doubt:
    """Whether a file replaces something: an earlier source, or as an export, the entries that it lacks."""

    source: str
    sort: Literal["version", "export"]
    earlier: str  # the source's name; empty for an export
    shared: int  # questions of the earlier source that the file has too, or entries that the export has
    total: int
    replaces: bool


@dataclass
class Import:
    added: list[Entry] = field(default_factory=list)  # rows that enter recall: served ones, and logged ones that wait
    dropped: list[int] = field(default_factory=list)  # digests that leave it
    new: int = 0  # entries stored for the first time, held or not
    changed: int = 0
    unchanged: int = 0
    removed: int = 0
    duplicates: int = 0  # identical to an earlier row, or to another source's entry
    held: int = 0  # of these sources' entries, those that wait for review
    logged: Counter[str] = field(default_factory=Counter)  # their logged entries, by why they wait; "" if served
    trusted: list[str] = field(default_factory=list)  # those of them whose logged replies are served as they are
    untrusted: list[str] = field(default_factory=list)  # those with logged replies that wait
    rescreened: int = 0  # stored entries, of any source, whose status changes
    additions: list[StoredEntry] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    removals: list[StoredEntry] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    deleted_files: list[str] = field(default_factory=list)  # sources that have left their folder
