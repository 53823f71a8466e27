"""An export that comes back edited. It is no source of its own: its changes are the owner's edits.

Each exported row carries a version, which tells what was changed in the file from what has changed in the bot since.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from chatbot.records import Entry, Source, digest
from chatbot.store import changes, editing, rows
from chatbot.store.changes import Draft
from chatbot.store.differences import Conflict, Doubt, Import
from chatbot.store.grouping import group_rows
from chatbot.store.stored import Question, StoredEntry, answer_hash

_VERSION = re.compile(r"v([0-9a-f]{1,16})-(\w{6})(\w{6})(\w{6})")
_PARTS = (("reply", "wordings", "markdown"), ("questions", "history"), ("category",))


def _hashes(entry: StoredEntry) -> tuple[str, ...]:
    """One for each of `_PARTS`. White space does not count, since spreadsheets alter it."""
    asked = [f"{question.follows} {question.text}" for question in entry.questions]
    parts = [entry.reply, *entry.wordings, str(entry.markdown)], [*asked, *entry.history], [entry.category]
    return tuple(f"{digest(*(' '.join(text.split()) for text in texts)) % 16**6:06x}" for texts in parts)


def version_of(entry: StoredEntry, time: int) -> str:
    return f"v{time:x}-{''.join(_hashes(entry))}"


def is_round_trip(draft: Draft, source: Source) -> bool:
    ids = {row.id for row in source.entries} - {0}
    return bool(ids and rows.current_ids(draft.db, ids))


def apply_export(draft: Draft, report: Import, source: Source, replaces: bool | None) -> None:
    draft.read_faq()
    current = rows.current_ids(draft.db, {row.id for row in source.entries})
    draft.read(rows.described(draft.db, list(set(current.values()))))
    deleted = {entry_id for (entry_id,) in draft.db.run("SELECT entry FROM deletions")}
    groups = group_rows(row for row in source.entries if row.kind == "faq")
    groups += [[row] for row in source.entries if row.kind == "log"]

    def likeness(group: list[Entry]) -> int:
        entry = draft.get(current.get(group[0].id, 0))
        return len({q.text for q in entry.questions} & {row.question for row in group}) if entry else 0

    seen: set[int] = set()
    # A row that was copied to start another entry carries the same id. The one most like the entry keeps it.
    for group in sorted(groups, key=lambda group: (group[0].id not in current, not likeness(group))):
        first, wanted = group[0], _as_entry(group)
        entry = draft.get(current.get(first.id, 0))
        if entry and entry.id != first.id:
            if _changed_parts(first, wanted):
                message = f"this entry has been merged into entry {entry.id}, which is kept"
                report.conflicts.append(_conflict(source, first, message, entry, first.reply))
        elif entry and entry.id not in seen:
            seen.add(entry.id)
            _revise(draft, report, source, first, entry, wanted)
        elif not entry and first.id and (first.id in deleted or not _changed_parts(first, wanted)):
            message = "this entry has been deleted since the export. Empty its id to add it again"
            report.conflicts.append(Conflict(source.name, first.row, message, first.question, "", first.reply))
        else:
            asked = _questions(draft, wanted, ())
            added = editing.add(draft, replace(wanted, id=0, questions=asked, held=first.held))
            seen.add(added.id)
    _settle_missing(draft, report, source, seen | set(current.values()), replaces)


def _as_entry(group: Sequence[Entry]) -> StoredEntry:
    first = group[0]
    asked = tuple(dict.fromkeys(Question(row.question, row.follows) for row in group))
    history = first.context[:-1] if first.kind == "log" else ()
    return StoredEntry(
        first.id, first.kind, asked, first.reply, (), history, first.wordings, first.markdown, first.category
    )


def _questions(draft: Draft, wanted: StoredEntry, known: Sequence[Question]) -> tuple[Question, ...]:
    same = {question: question for question in known}
    return tuple(same.get(question) or replace(question, claimed=draft.revision) for question in wanted.questions)


def _changed_parts(row: Entry, entry: StoredEntry) -> set[int]:
    """Which of `_PARTS` differ from what was exported. With no version, any may."""
    version = _VERSION.fullmatch(row.version)
    return {at for at, now in enumerate(_hashes(entry)) if not version or version[at + 2] != now}


def _revise(draft: Draft, report: Import, source: Source, row: Entry, entry: StoredEntry, wanted: StoredEntry) -> None:
    differing = {at for at, pair in enumerate(zip(_hashes(entry), _hashes(wanted), strict=True)) if pair[0] != pair[1]}
    in_file = differing & _changed_parts(row, wanted)
    in_bot = differing & _changed_parts(row, entry) if row.version else set()
    if 0 in in_file & in_bot:  # the same file, uploaded again, must not undo what was done in between
        earlier = {answer_hash(version.entry) for version in changes.versions(draft.db, entry)}
        in_file -= {0} if answer_hash(wanted) in earlier else set()
    wanted = replace(wanted, questions=_questions(draft, wanted, entry.questions))
    if entry.kind == "faq":
        wanted = replace(wanted, history=())
    revised = replace(entry, **{name: getattr(wanted, name) for at in in_file for name in _PARTS[at]})
    revised = editing.revise(draft, entry, revised)
    report.unchanged += not in_file
    if in_bot & in_file:
        message = f"this row replaces a change made to entry {entry.id} since the export"
        report.conflicts.append(_conflict(source, row, message, revised, entry.reply))
    elif in_bot:
        message = f"entry {entry.id} has changed since the export, and that change is kept"
        report.conflicts.append(_conflict(source, row, message, revised, row.reply))


def _conflict(source: Source, row: Entry, message: str, served: StoredEntry, unserved: str) -> Conflict:
    lost = "" if unserved == served.reply else unserved
    return Conflict(source.name, row.row, message, row.question, served.reply, lost, served.id)


def _settle_missing(draft: Draft, report: Import, source: Source, seen: set[int], replaces: bool | None) -> None:
    """A few missing rows were deleted. If most are missing, the file is more likely a part of the export."""
    times = [int(found[1], 16) for row in source.entries if (found := _VERSION.fullmatch(row.version))]
    exported = min(min(times, default=0), draft.time)
    query = """SELECT id FROM entries WHERE kind = ? AND
        (changed <= ? OR source IN (SELECT id FROM sources WHERE name = ?) AND created = revision)"""
    kinds = {row.kind for row in source.entries}
    missing = {key for kind in kinds for (key,) in draft.db.run(query, kind, exported, source.name)} - seen
    if missing:
        present = len({row.id for row in source.entries} & seen)
        replaces = present >= len(missing) if replaces is None else replaces
        report.doubts.append(Doubt(source.name, "export", "", present, present + len(missing), replaces))
        for entry in draft.read(rows.fetch(draft.db, missing).values()) if replaces else ():
            draft.bury(entry)
