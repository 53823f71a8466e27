"""What a build tells the user."""

import shlex
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from chatbot.records import Entry, Source
from chatbot.store.differences import LISTED, Conflict, Doubt, Edit, Import
from chatbot.store.grouping import group_rows
from chatbot.store.importing import place_of

_LISTED = 10


def brief(text: str) -> str:
    line = " ".join(text.split())
    return repr(line if len(line) <= 70 else line[:69] + "…")


def _some(lines: list[str], total: int = 0, most: int = _LISTED) -> list[str]:
    more = max(total, len(lines)) - len(lines[:most])
    return lines[:most] + [f"  and {more:,} more"] * (more > 0)


def summarise(source: Source) -> list[str]:
    skipped = f", {len(source.skipped):,} skipped" if source.skipped else ""
    asked = [row for row in source.entries if row.kind == "faq"]
    entries = len(source.entries) - len(asked) + len(group_rows(asked))
    counted = "1 entry" if entries == 1 else f"{entries:,} entries"
    questions = f" with {len(source.entries):,} questions" * (entries < len(source.entries))
    return [
        f"{Path(source.name).name}: {counted}{questions}{skipped}. Read as {source.layout}.",
        *_some([f"  line {each.row} skipped: {each.reason}" for each in source.skipped]),
        *(f"  {note}" for note in source.notes),
    ]


def describe(source: Source) -> list[str]:
    """How a file would be read, with its first entries."""
    first = [f"  line {each.row}: {brief(each.question)} → {brief(each.reply)}" for each in source.entries[:5]]
    return summarise(source) + first


def describe_changes(changes: Import, in_full: bool) -> list[str]:
    """An import as a difference. Unless `in_full`, it is the first few of each sort, and no additions."""
    most = LISTED if in_full else _LISTED
    lines = [
        *map(_doubt, changes.doubts),
        *_some([f"{name} is no longer in its folder, so its entries go." for name in changes.deleted_files], 0, most),
        f"Entries: {changes.new:,} new, {changes.changed:,} changed, {changes.unchanged:,} unchanged, "
        f"{changes.removed:,} removed, {changes.duplicates:,} duplicates stored once.",
    ]
    if in_full:
        lines += _some([f"  + {brief(e.question)} → {brief(e.reply)}" for e in changes.additions], changes.new, most)
    lines += _some(list(map(_edit, changes.edits)), changes.changed, most)
    lines += _some([f"  - {brief(e.question)} → {brief(e.reply)}" for e in changes.removals], changes.removed, most)
    return lines + _some(list(map(_conflict, changes.conflicts)), 0, most)


def describe_logs(changes: Import, place: str | None) -> list[str]:
    """Which logged replies are served, why the others wait, and the command that serves them.

    `place` is the options that lead a command to the bot, or None while nothing is imported.
    """
    total, served = changes.logged.total(), changes.logged[""]
    if not total:
        return [f"Entries held for review: {changes.held:,}. See `chatbot entries held`."] * bool(changes.held)
    trusted = ", ".join(Path(name).name for name in changes.trusted[:_LISTED])
    lines = [f"Trusted, so served without review: {trusted}."] * bool(trusted)
    count = f"Replies from logs: {served:,} of {total:,} are served."
    if served == total:
        return [*lines, count]
    lines.append(f"{count} The others wait:" if served else f"None of the {total:,} replies from logs is served yet:")
    lines += [f"  {number:,}: {reason}" for reason, number in changes.logged.most_common() if reason]
    listing = f"`chatbot waiting list{place or ''}`"
    if not changes.untrusted:
        return [*lines, f"To rewrite them, see {listing}."]
    names = " ".join(map(_typed, changes.untrusted))
    few = place is not None and len(changes.untrusted) <= _LISTED
    return [
        *lines,
        f"A reply may be true of one customer only, so it waits unless it is routine or you approve it. See {listing}.",
        "If these are examples written to be served, and no real customer's, serve them all "
        + (f"with `chatbot sources trust {names}{place}`." if few else "by building with --trusted."),
    ]


def place_options(index: Path, database: str | None) -> str:
    """The URL is left out, since it may hold a password."""
    return f" --index {shlex.quote(str(index))}" * (index != Path("index")) + " --database URL" * bool(database)


def _typed(name: str) -> str:
    path = Path(name)
    return shlex.quote(str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else name)


def _doubt(doubt: Doubt) -> str:
    name, earlier = Path(doubt.source).name, Path(doubt.earlier).name
    if doubt.sort == "export":
        lacks = f"{name} lacks {doubt.total - doubt.shared:,} of the {doubt.total:,} entries exported"
        return (
            f"{lacks}. They are removed; --no-replace keeps them."
            if doubt.replaces
            else f"{lacks}. They stay; --replace removes them."
        )
    earlier = doubt.earlier if earlier == name else earlier
    shares = f"it has {doubt.shared:,} of its {doubt.total:,} questions"
    if doubt.replaces:
        return f"{name} is taken as a new version of {earlier} ({shares}); --no-replace keeps both."
    return f"{name} is kept beside {earlier} ({shares}); --replace makes it a new version."


def _contrasted(one: str, other: str) -> list[str]:
    """Both in brief, from shortly before they differ."""
    start = max(0, sum(takewhile(bool, map(str.__eq__, one, other))) - 30)
    return [brief("…" * bool(start) + text[start:]) for text in (one, other)]


def _edit(edit: Edit) -> str:
    before, after = edit.before, edit.after
    parts = [f"gains {brief(text)}" for text in edit.gained[:3]] + [f"loses {brief(text)}" for text in edit.lost[:3]]
    if before.reply != after.reply:
        old, new = _contrasted(before.reply, after.reply)
        parts.insert(0, f"{old} → {new}")
    if before.category != after.category:
        parts.append(f"category {brief(after.category)}")
    if before.held != after.held:
        parts.append("held" if after.held else "released")
    return f"  ~ {brief(after.question)}: {'; '.join(parts) or 'other wordings or format'}"


def _conflict(conflict: Conflict) -> str:
    place = f" in {Path(conflict.source).name}, line {conflict.row}" if conflict.source else ""
    texts = conflict.question, conflict.served, conflict.unserved
    shown = brief(conflict.question), *_contrasted(conflict.served, conflict.unserved)
    labelled = zip(("question", "served", "not served"), texts, shown, strict=True)
    details = "; ".join(f"{label} {short}" for label, text, short in labelled if text)
    return f"Conflict{place}: {conflict.message}" + f" ({details})" * bool(details)


@dataclass(frozen=True)
class Estimate:
    """How often the first reply was right on held-out questions."""

    right: float
    cases: int


@dataclass
class BuildReport:
    sources: list[str]  # what was read and skipped
    changes: Import
    place: str = ""  # the options that lead a command to this bot
    word_model: str = ""
    adaptation: str = ""
    faq_estimate: Estimate | None = None
    clashes: list[tuple[Entry, Entry]] = field(default_factory=list)  # near-identical questions, different answers

    def lines(self) -> list[str]:
        lines = [*self.sources, *describe_changes(self.changes, in_full=False)]
        lines.append(f"Word model: {self.word_model}. {self.adaptation}".strip())
        if estimate := self.faq_estimate:
            lines.append(
                f"Expect about {estimate.right:.0%} right on FAQ questions worded like yours "
                f"({estimate.cases:,} stored phrasings, each asked with itself left out)."
            )
        if self.clashes:
            lines.append("These questions are nearly the same but have different answers:")
            lines += _some([
                f"  {brief(one.question)} ({place_of(one)}) and {brief(other.question)} ({place_of(other)})"
                for one, other in self.clashes
            ])  # fmt: skip
        return lines + describe_logs(self.changes, self.place)
