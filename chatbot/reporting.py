"""What a build tells the user."""

from dataclasses import dataclass, field
from pathlib import Path

from chatbot.records import Entry, Source
from chatbot.store.importing import Import

_LISTED = 10


def _brief(text: str) -> str:
    line = " ".join(text.split())
    return repr(line if len(line) <= 70 else line[:69] + "…")


def _place(entry: Entry) -> str:
    return f"{Path(entry.source).name}, line {entry.row}" if entry.source else "added by the owner"


def _some(lines: list[str]) -> list[str]:
    return lines[:_LISTED] + ([f"  and {len(lines) - _LISTED:,} more"] if len(lines) > _LISTED else [])


def summarise(source: Source) -> list[str]:
    skipped = f", {len(source.skipped):,} skipped" if source.skipped else ""
    return [
        f"{Path(source.name).name}: {len(source.entries):,} entries{skipped}. Read as {source.layout}.",
        *_some([f"  line {each.row} skipped: {each.reason}" for each in source.skipped]),
        *(f"  {note}" for note in source.notes),
    ]


def describe(source: Source) -> list[str]:
    """How a file would be read, with its first entries."""
    first = [f"  line {each.row}: {_brief(each.question)} → {_brief(each.reply)}" for each in source.entries[:5]]
    held = sum(bool(entry.held) for entry in source.entries)
    return summarise(source) + first + ([f"  Replies that would be held for review: {held:,}."] if held else [])


@dataclass(frozen=True)
class Estimate:
    """How often the first reply was right on held-out questions."""

    right: float
    cases: int


@dataclass
class BuildReport:
    sources: list[str]  # what was read and skipped
    changes: Import
    word_model: str = ""
    adaptation: str = ""
    faq_estimate: Estimate | None = None
    log_estimate: Estimate | None = None
    clashes: list[tuple[Entry, Entry]] = field(default_factory=list)  # near-identical questions, different answers

    def lines(self) -> list[str]:
        changes = self.changes
        lines = [
            *self.sources,
            f"Entries: {changes.new:,} new, {changes.unchanged:,} unchanged, {changes.removed:,} removed, "
            f"{changes.duplicates:,} duplicates stored once.",
        ]
        if changes.held:
            lines.append(f"Replies held for a customer's details: {changes.held:,}. See `chatbot entries held`.")
        lines += _some(
            [f"Conflict in {Path(each.source).name}, line {each.row}: {each.message}" for each in changes.conflicts]
        )
        lines.append(f"Word model: {self.word_model}. {self.adaptation}".strip())
        if estimate := self.faq_estimate:
            lines.append(
                f"Expect about {estimate.right:.0%} right on FAQ questions worded like yours "
                f"({estimate.cases:,} stored phrasings, each asked with itself left out)."
            )
        if estimate := self.log_estimate:
            lines.append(
                f"Expect about {estimate.right:.0%} of first replies to match what your agent said, in kind and facts "
                f"({estimate.cases:,} held-out turns, model-labelled)."
            )
        if self.clashes:
            lines.append("These questions are nearly the same but have different answers:")
            lines += _some([
                f"  {_brief(one.question)} ({_place(one)}) and {_brief(other.question)} ({_place(other)})"
                for one, other in self.clashes
            ])  # fmt: skip
        return lines
