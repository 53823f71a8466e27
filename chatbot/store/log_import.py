"""Brings logged entries up to date with their files.

A logged entry's id is its digest as first imported. The owner's edits keep the id, so the unchanged turn in the file
still finds the edited entry and leaves it alone. A log may hold a million turns, so only the entries that were stored
and now change pass through the draft.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import NamedTuple

from chatbot.records import Entry, digest
from chatbot.store import rows
from chatbot.store.changes import Draft
from chatbot.store.database import Row
from chatbot.store.differences import LISTED, Conflict, Import
from chatbot.store.erasing import ERASED
from chatbot.store.schema import MARKED
from chatbot.store.stored import Origin, Question, StoredEntry

_Place = tuple[int, int, int]  # sort key, line and dialogue


class _Mark(NamedTuple):
    digest: int
    source: int
    held: str
    edited: int
    released: int


class LogImport:
    """Drafts the changes of all the sources at once, since an entry may move between them."""

    def __init__(
        self,
        draft: Draft,
        report: Import,
        sources: Mapping[int, Sequence[Entry]],
        names: Mapping[int, str],
        gone: set[int],
    ) -> None:
        self._draft, self._db, self._report, self._names = draft, draft.db, report, names
        self._new: dict[int, tuple[Entry, int]] = {}  # id -> the entry and its source
        self._places: dict[int, dict[int, _Place]] = {}  # source -> all that it will have
        self._drifted: dict[int, list[int]] = {}  # source -> entries that are at another line now
        self._reasons: dict[int, str] = {}  # id -> why some copy of it is held
        query = f"SELECT id, digest, source, held, edited, released FROM entries WHERE {MARKED} AND kind = 'log'"
        self._marks = {row[0]: _Mark(*row[1:]) for row in self._db.run(query)}
        deletions = self._db.run("SELECT entry, reply FROM deletions WHERE topic = 0")
        self._deleted = {entry_id for entry_id, _ in deletions}
        erased = {reply for _, reply in deletions if reply}
        self._is_erased = cache(lambda turn: digest(turn) in erased) if erased else None

        touched = {key for number, entries in sources.items() for key in self._compare(number, entries)}
        holds = self._settle_holds()
        for entry in draft.read(rows.fetch(self._db, touched | holds.keys()).values()):
            self._settle(replace(entry, held=holds.get(entry.id, entry.held)), gone)
        report.new += len(self._new)
        report.added += [entry for key, (entry, _) in self._new.items() if key not in self._reasons]
        report.additions += [self._whole(key) for key in islice(self._new, LISTED)]

    @property
    def adds(self) -> bool:
        return bool(self._new)

    def _compare(self, number: int, entries: Sequence[Entry]) -> set[int]:
        """Give the stored entries that join or leave this source."""
        query = "SELECT entry, place, line, dialogue FROM origins WHERE kind = 'log' AND source = ?"
        before = {row[0]: row[1:] for row in self._db.stream(query, number)}
        digests = [entry.digest for entry in entries]
        unknown = sorted(key for key in digests if key not in before)
        stored: dict[int, int] = dict(self._db.run_in("SELECT id, id FROM entries WHERE id IN ({})", unknown))
        stored.update(self._db.run_in("SELECT digest, id FROM entries WHERE digest IN ({})", unknown))

        after: dict[int, _Place] = {}
        for entry, key, place in zip(entries, digests, _places(entries), strict=True):
            entry_id = key if key in before or key in self._new else stored.get(key)
            if entry_id is None and key in self._deleted:
                self._conflict(number, entry.row, "this entry was deleted by the owner, and stays deleted")
                continue
            mark = self._marks.get(entry_id or key)
            if entry_id is None:
                entry_id = key
                self._new[key] = self._without_erased(entry), number
            elif mark and mark.edited and mark.digest != key:
                self._conflict(number, entry.row, f"the owner's edit (entry {entry_id}) is kept instead", entry_id)
            elif entry_id in before and entry_id not in after:
                self._report.unchanged += 1
            else:
                self._report.duplicates += 1
            after.setdefault(entry_id, (place, entry.row, entry.dialogue))
            if entry.held:
                self._reasons.setdefault(entry_id, entry.held)
        self._places[number] = after
        self._drifted[number] = [key for key, place in before.items() if after.get(key, place) != place]
        return (before.keys() ^ after.keys()) - self._new.keys()

    def _without_erased(self, entry: Entry) -> Entry:
        """A conversation that has grown since would bring an erased reply back, as the context of its new turns."""
        if self._is_erased and any(map(self._is_erased, entry.context)):
            return replace(entry, context=tuple(ERASED if self._is_erased(turn) else turn for turn in entry.context))
        return entry

    def _conflict(self, number: int, row: int, message: str, entry_id: int = 0) -> None:
        self._report.conflicts.append(Conflict(self._names[number], row, message, entry=entry_id))

    def _settle_holds(self) -> dict[int, str]:
        """Any source can hold an entry; only its own source, or the owner, can let it go."""
        holds = {}
        present = {key for places in self._places.values() for key in places.keys() & self._marks.keys()}
        for entry_id in (present | self._reasons.keys()) - self._new.keys():
            mark, reason = self._marks.get(entry_id), self._reasons.get(entry_id, "")
            current = mark.held if mark else ""
            if mark and (mark.edited or mark.released or (not reason and mark.source not in self._places)):
                reason = current
            if bool(reason) != bool(current):
                holds[entry_id] = reason
            self._report.held += bool(reason)
        self._report.held += len(self._reasons.keys() & self._new.keys())
        return holds

    def _settle(self, entry: StoredEntry, gone: set[int]) -> None:
        """An entry that left its source stays with another that has it, stays as the owner's edit, or goes."""
        home = entry.origins[0]
        for number, places in self._places.items():
            if entry.id in places:
                entry = entry.with_origin(Origin(number, self._names[number], *places[entry.id]))
        origins = tuple(each for each in entry.origins if entry.id in self._places.get(each.source, [entry.id]))
        if not origins and entry.edited and home.source not in gone:
            origins = (replace(home, line=0),)
            if home.line:
                message = f"this row is gone, but the owner's edit of it (entry {entry.id}) is kept"
                self._conflict(home.source, home.line, message, entry.id)
        if origins:
            self._draft.put(replace(entry, origins=origins))
        else:
            self._draft.drop(entry)

    def _whole(self, key: int) -> StoredEntry:
        entry, number = self._new[key]
        origin = Origin(number, self._names[number], *self._places[number][key])
        question, held = Question(entry.question), self._reasons.get(key, "")
        return StoredEntry(
            *(key, "log", (question,), entry.reply, (origin,), entry.context[:-1], entry.wordings, entry.markdown),
            *(entry.category, held),
            created=self._draft.revision,
            revision=self._draft.revision,
            changed=self._draft.time,
        )

    def write(self) -> None:
        """Store what the draft does not hold. Call it before the draft is saved."""
        self._db.insert("entries", rows.ENTRY_COLUMNS, (rows.entry_row(self._whole(key)) for key in sorted(self._new)))
        for number, places in self._places.items():
            drifted = sorted(self._drifted[number])
            self._db.run_in("DELETE FROM origins WHERE source = ? AND entry IN ({})", drifted, number)
            fresh = sorted([*drifted, *(places.keys() & self._new.keys())])
            self._db.insert("origins", rows.ORIGIN_COLUMNS, (_origin_row(key, number, places[key]) for key in fresh))


def _origin_row(entry_id: int, source: int, place: _Place) -> Row:
    return entry_id, source, "log", *place, 0, 0, ""


def _places(entries: Sequence[Entry]) -> Iterator[int]:
    """Sort keys that keep a dialogue together, and that stay the same when another dialogue gains a turn."""
    counts: Counter[int] = Counter()
    dialogue = opening = 0
    for entry in entries:
        if not entry.dialogue or entry.dialogue != dialogue:
            dialogue, opening = entry.dialogue, entry.row
        counts[opening] += 1
        yield opening << 32 | counts[opening]
