"""Works out the smallest change that makes the store agree with some sources, and applies it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from chatbot.errors import ChatbotError
from chatbot.records import Entry, Source
from chatbot.store import questions, renaming, round_trip
from chatbot.store.changes import Draft
from chatbot.store.database import Connection, Database, Row
from chatbot.store.differences import LISTED, Conflict, Edit, Import
from chatbot.store.erasing import erase_rewritten
from chatbot.store.faq_import import FaqImport
from chatbot.store.log_import import LogImport
from chatbot.store.questions import Asked
from chatbot.store.schema import BOT
from chatbot.store.screening import trusted_sources
from chatbot.store.state import advance
from chatbot.store.stored import OWNER, StoredEntry


@dataclass(frozen=True)
class Scope:
    """What an import replaces, beyond the sources that have its files' names."""

    folders: Sequence[Path] = ()  # what was read whole: a file missing from such a folder or archive is deleted
    replaces: Mapping[str, bool] = field(default_factory=dict)  # the owner's answer to each file's `Doubt`

    @classmethod
    def of(cls, paths: Iterable[str | Path], sources: Iterable[Source], replaces: bool | None) -> Self:
        """For the sources read from these files and folders, with one answer to every doubt, or None to guess."""
        folders = [Path(path).resolve() for path in paths]
        return cls(folders, {} if replaces is None else {source.name: replaces for source in sources})


def source_name(name: str) -> str:
    """File names need not be valid Unicode."""
    return name.encode(errors="backslashreplace").decode()


class Plan:
    """Reads, and writes nothing until `apply`."""

    def __init__(self, connection: Connection, sources: Sequence[Source], scope: Scope) -> None:
        self.report, self._draft = Import(), Draft(connection)
        draft, report = self._draft, self.report
        self._basis = _basis(connection)
        named = {source_name(source.name): _checked(source) for source in sources}
        answers = {source_name(name): answer for name, answer in scope.replaces.items()}
        self._imported = list(named)
        exports = [named.pop(name) for name in self._imported if round_trip.is_round_trip(draft, named[name])]
        draft.read_faq()
        self._number(named, scope.folders, answers)

        faq = FaqImport(draft, report)
        logs: dict[int, list[Entry]] = {}
        for number, name in self._names.items():
            entries = [] if number in self._gone else self._sources[number].entries
            faq.update(number, name, [row for row in entries if row.kind == "faq"], number in self._gone)
            logs[number] = [row for row in entries if row.kind == "log"]
        faq.tie_follow_ups()
        self._logs = LogImport(draft, report, logs, self._names, self._gone)
        for export in exports:
            round_trip.apply_export(draft, report, export, answers.get(export.name))
        self._was_trusted = trusted_sources(connection)
        self._trusted = self._was_trusted - self._names.keys()
        self._trusted |= {number for number, source in self._sources.items() if self._trusts(number, source)}
        self._logs.screen(self._trusted)
        self._count(faq.seen)
        self._compare_served(faq.seen)
        report.conflicts.sort(key=lambda conflict: (conflict.source, conflict.row))

    def _number(self, named: dict[str, Source], folders: Sequence[Path], answers: Mapping[str, bool]) -> None:
        """Give each file its source: the one of its name, the one of which it is a new version, or a new one."""
        db, report = self._draft.db, self.report
        self._known = {row[0]: row for row in db.run(f"SELECT {', '.join(BOT.columns['sources'])} FROM sources")}
        numbers = {row[1]: number for number, row in self._known.items()}
        others = {number: name for name, number in numbers.items() if name not in self._imported and number != OWNER}
        new = [source for name, source in named.items() if name not in numbers]
        report.doubts = renaming.find_versions(db, new, others, self._draft.stored.values(), answers)
        numbers |= {doubt.source: numbers[doubt.earlier] for doubt in report.doubts if doubt.replaces}
        # A removed source's number is not used again while an undo could bring that source back.
        free = max(max(self._known) + 1, self._draft.revision << 20)
        self._sources = {numbers.get(name, free + at): source for at, (name, source) in enumerate(named.items())}
        left = [name for number, name in others.items() if number not in self._sources]
        report.deleted_files = renaming.deleted_files(left, folders, report.doubts)
        self._gone = {numbers[name] for name in report.deleted_files}
        self._names = {number: source.name for number, source in self._sources.items()}
        self._names |= {number: others[number] for number in sorted(self._gone)}

    def _trusts(self, number: int, source: Source) -> bool:
        if source.trusted is None and number in self._known:
            return number in self._was_trusted
        return source.trusted or source.public

    def _count(self, seen: set[int]) -> None:
        draft, report = self._draft, self.report
        additions, edits, removals = [], [], []
        for key, after in draft.changed.items():
            before = draft.stored.get(key)
            if before and after and (before.content, before.held) != (after.content, after.held):
                edits.append(Edit(before, after))
            elif before and not after:
                removals.append(before)
            elif after and not before:
                additions.append(after)
        report.new += len(additions)
        report.changed, report.removed = len(edits), len(removals)
        report.additions, report.edits, report.removals = (
            (additions + report.additions)[:LISTED],
            edits[:LISTED],
            removals[:LISTED],
        )
        told = {conflict.entry for conflict in report.conflicts} | {edit.after.id for edit in edits}
        stayed = (draft.stored[key] for key in seen - told if key in draft.stored)
        report.unchanged += sum(any(origin.source in self._sources for origin in entry.origins) for entry in stayed)
        report.held += sum(bool(entry.held) for key in seen if (entry := draft.get(key)))

    def _compare_served(self, seen: set[int]) -> None:
        """Find the rows that start or stop being served, and the questions that have two answers."""
        draft, report = self._draft, self.report
        drafted = questions.with_followed(draft.db, draft.entries())
        after = {key: entry for key, entry in drafted.items() if draft.changed.get(key, entry)}
        before = questions.with_followed(draft.db, draft.stored)
        touched = draft.changed.keys() | questions.followers(draft.db, draft.changed.keys())
        topics = {q.topic for state in (before, after) for key in touched & state.keys() for q in state[key].questions}
        rivals = _by_topic(after)
        old = _served(before, _by_topic(before) if topics else {}, topics, touched)
        new = _served(after, rivals, topics, touched)
        report.dropped += [key for key in old if key not in new]
        fresh = [row for key, row in new.items() if key not in old]
        report.added += sorted(fresh, key=lambda row: (row.source, row.row))

        ours = seen | touched
        for asked in rivals.values():
            best = questions.winner(asked) if len(asked) > 1 else asked[0][0]
            for entry, question in asked:
                if entry.reply != best.reply and not entry.held and ours & {entry.id, best.id}:
                    message = f"this question has two answers, and that of entry {best.id} ({place_of(best)}) wins"
                    conflict = Conflict(
                        entry.source, entry.row, message, question.text, best.reply, entry.reply, best.id
                    )
                    report.conflicts.append(conflict)

    def is_current(self, connection: Connection) -> bool:
        return _basis(connection) == self._basis

    def apply(self, db: Connection, conversations: Database) -> bool:
        """Whether text was erased, as it is where an export rewrites a held reply."""
        draft, known = self._draft, self._known
        draft.resume(db)
        db.run_in("DELETE FROM sources WHERE id IN ({})", self._names)
        listed = [
            (number, source.name, source.layout, draft.time, int(number in self._trusted), int(source.small_talk))
            for number, source in self._sources.items()
        ]
        db.insert("sources", BOT.columns["sources"], listed)
        self._logs.write()
        renamed = self._gone or any(key not in known or known[key][1] != name for key, name in self._names.items())
        earlier = [known[number] for number in self._names if number in known]
        record = self._imported, earlier, [number for number in self._names if number not in known]
        altered = renamed or draft.changed or self._logs.adds or self._trusted != self._was_trusted
        draft.save("import", sources=record if altered else None)
        self._logs.write_statuses()
        if self.report.rescreened and not altered:
            advance(db)
        return erase_rewritten(draft, conversations)


def _basis(connection: Connection) -> list[Row]:
    """It differs after any change to the entries. An import that only moves rows leaves just its time."""
    return connection.run("SELECT stamp, imported FROM state, sources ORDER BY id")


def place_of(entry: StoredEntry | Entry) -> str:
    if entry.source and not entry.row:
        return f"once in {Path(entry.source).name}"
    return f"{Path(entry.source).name}, line {entry.row}" if entry.source else "added by the owner"


def _by_topic(entries: Mapping[int, StoredEntry]) -> dict[int, list[Asked]]:
    rivals: dict[int, list[Asked]] = {}
    for entry in entries.values():
        for question in entry.questions if entry.kind == "faq" else ():
            rivals.setdefault(question.topic, []).append((entry, question))
    return rivals


def _served(
    entries: Mapping[int, StoredEntry], rivals: dict[int, list[Asked]], topics: set[int], touched: set[int]
) -> dict[int, Entry]:
    """The served rows with these topics, and those of the touched entries that are logged, served or not."""
    asked = [(entry, entry.questions[0]) for key in touched if (entry := entries.get(key)) and entry.kind == "log"]
    for topic in topics & rivals.keys():
        best = questions.winner(rivals[topic])
        asked += [pair for pair in rivals[topic] if pair[0] is best]
    served = (
        e.as_row(q, entries.get(q.follows)) for e, q in asked if e.kind == "log" or questions.servable(e, q, entries)
    )
    return {row.digest: row for row in served}


def _checked(source: Source) -> Source:
    if not source.name:
        raise ChatbotError("A source needs a name, by which a later import can replace it.")
    name = source_name(source.name)
    for entry in source.entries:
        shown = "".join((entry.reply, entry.category, *entry.wordings))
        try:
            "".join((shown, *entry.context)).encode()
            storable = entry.context and entry.reply.strip() and "\0" not in shown
        except UnicodeEncodeError:
            storable = False
        if not storable:
            raise ChatbotError(
                f"{name}, row {entry.row}: the entry is blank or holds characters that are not text. "
                "Correct or remove that row."
            )
    return replace(source, name=name)
