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

from chatbot.privacy.policy import Standing, Status
from chatbot.records import DISMISSED, Entry, digest
from chatbot.store import rows
from chatbot.store.changes import Draft
from chatbot.store.database import Connection
from chatbot.store.differences import LISTED, Conflict, Import
from chatbot.store.erasing import ERASED
from chatbot.store.schema import MARKED
from chatbot.store.screening import Screening
from chatbot.store.stored import Origin, Question, StoredEntry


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
        self._draft, self._report, self._names = draft, report, names
        self._new: dict[int, tuple[Entry, int]] = {}  # id -> the entry and its source
        self._places: dict[int, dict[int, Origin]] = {}  # source -> all that it will have
        self._drifted: dict[int, list[int]] = {}  # source -> entries that are at another line now
        self._screening: Screening | None = None
        query = f"SELECT id, digest FROM entries WHERE {MARKED} AND edited = 1 AND kind = 'log'"
        self._edited: dict[int, int] = dict(self._db.run(query))
        deletions = self._db.run("SELECT entry, reply FROM deletions WHERE topic = 0")
        self._deleted = {entry_id for entry_id, _ in deletions}
        erased = {reply for _, reply in deletions if reply}
        self._is_erased = cache(lambda turn: digest(turn) in erased) if erased else None

        touched = {key for number, entries in sources.items() for key in self._compare(number, entries)}
        for entry in draft.read(rows.fetch(self._db, touched).values()):
            self._settle(entry, gone)
        report.new += len(self._new)

    def screen(self, trusted: set[int]) -> None:
        """Work out every status as it will be. Call it once the draft is complete."""
        draft, report = self._draft, self._report
        drafted = (entry or draft.stored.get(key) for key, entry in draft.changed.items())
        if not any(self._places.values()) and not any(entry and entry.kind == "log" for entry in drafted):
            return
        self._screening = screening = Screening(self._db)
        for key, entry in draft.changed.items():
            screening.put(key, entry)
        for key, (row, _) in self._new.items():
            screening.add(key, row, _standing(row))
        for number, places in self._places.items():
            screening.replace_source(number, places.items())
        screening.run(trusted)
        reasons = {key: status.held for key, status in (screening.stored | screening.statuses).items()}
        report.logged.update(reasons[key] for key in set().union(*self._places.values()))
        report.held += report.logged.total() - report.logged[""]
        report.rescreened = len(screening.changed)
        for number, places in self._places.items():
            if places and number in trusted:
                report.trusted.append(self._names[number])
            elif any(map(reasons.__getitem__, places)):
                report.untrusted.append(self._names[number])
        for key, (row, _) in self._new.items():
            report.added.append(row if row.held == reasons[key] else replace(row, held=reasons[key]))
        report.additions += [self._whole(key) for key in islice(self._new, LISTED)]

    @property
    def _db(self) -> Connection:
        return self._draft.db

    @property
    def adds(self) -> bool:
        return bool(self._new)

    def _compare(self, number: int, entries: Sequence[Entry]) -> set[int]:
        """Give the stored entries that join or leave this source."""
        name, query = self._names[number], rows.ORIGINS + " WHERE kind = 'log' AND source = ?"
        before = {row[0]: rows.as_origin(row, name).where for row in self._db.stream(query, number)}
        digests = [entry.digest for entry in entries]
        unknown = sorted(key for key in digests if key not in before)
        stored: dict[int, int] = dict(self._db.run_in("SELECT id, id FROM entries WHERE id IN ({})", unknown))
        stored.update(self._db.run_in("SELECT digest, id FROM entries WHERE digest IN ({})", unknown))

        after: dict[int, Origin] = {}
        repeats: dict[int, set[tuple[int, int]]] = {}
        for entry, key, place in zip(entries, digests, _places(entries), strict=True):
            entry_id = key if key in before or key in self._new else stored.get(key)
            if entry_id is None and key in self._deleted:
                self._conflict(number, entry.row, "this entry was deleted by the owner, and stays deleted")
                continue
            if entry_id is None:
                entry_id = key
                self._new[key] = self._without_erased(entry), number
            elif self._edited.get(entry_id, key) != key:
                self._conflict(number, entry.row, f"the owner's edit (entry {entry_id}) is kept instead", entry_id)
            elif entry_id in before and entry_id not in after:
                self._report.unchanged += 1
            else:
                self._report.duplicates += 1
            if not (first := after.get(entry_id)):
                after[entry_id] = Origin(number, name, place, entry.row, entry.dialogue, entry.customer)
            elif (first.dialogue, first.customer) != (entry.dialogue, entry.customer):
                repeats.setdefault(entry_id, set()).add((entry.dialogue, entry.customer))
        after |= {key: replace(after[key], repeats=tuple(sorted(others))) for key, others in repeats.items()}
        self._places[number] = after
        self._drifted[number] = [key for key, where in before.items() if key in after and after[key].where != where]
        return (before.keys() ^ after.keys()) - self._new.keys()

    def _without_erased(self, entry: Entry) -> Entry:
        """A conversation that has grown since would bring an erased reply back, as the context of its new turns."""
        if self._is_erased and any(map(self._is_erased, entry.context)):
            return replace(entry, context=tuple(ERASED if self._is_erased(turn) else turn for turn in entry.context))
        return entry

    def _conflict(self, number: int, row: int, message: str, entry_id: int = 0) -> None:
        self._report.conflicts.append(Conflict(self._names[number], row, message, entry=entry_id))

    def _settle(self, entry: StoredEntry, gone: set[int]) -> None:
        """An entry that left its source stays with another that has it, stays as the owner's edit, or goes."""
        home = entry.origins[0]
        for places in self._places.values():
            if entry.id in places:
                entry = entry.with_origin(places[entry.id])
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
        origin, question, standing = self._places[number][key], Question(entry.question), _standing(entry)
        status = self._screening.statuses[key] if self._screening else Status()
        return StoredEntry(
            *(key, "log", (question,), entry.reply, (origin,), entry.context[:-1], entry.wordings, entry.markdown),
            *(entry.category, status.held),
            released=standing == "approved",
            dismissed=standing == "dismissed",
            stand_in=status.stand_in,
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
            self._db.insert("origins", rows.ORIGIN_COLUMNS, (rows.origin_row(key, "log", places[key]) for key in fresh))

    def write_statuses(self) -> None:
        """Call it after the draft is saved."""
        if self._screening:
            self._screening.write(self._db, self._draft.changed)


def _standing(row: Entry) -> Standing:
    """An export tells what the owner of another bot served or dismissed. Only since then has it had versions."""
    return "dismissed" if row.held == DISMISSED else "approved" if row.version and not row.held else ""


def _places(entries: Sequence[Entry]) -> Iterator[int]:
    """Sort keys that keep a dialogue together, and that stay the same when another dialogue gains a turn."""
    counts: Counter[int] = Counter()
    dialogue = opening = 0
    for entry in entries:
        if not entry.dialogue or entry.dialogue != dialogue:
            dialogue, opening = entry.dialogue, entry.row
        counts[opening] += 1
        yield opening << 32 | counts[opening]
