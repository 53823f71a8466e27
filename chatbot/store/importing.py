"""Works out the smallest change that makes the store agree with some sources, and applies it.

An entry's id is its digest as first imported. The owner's edits keep the id, so the unchanged row in the file still
finds the edited entry and leaves it alone.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from chatbot.errors import ChatbotError
from chatbot.records import Entry, Kind, Source
from chatbot.store import rows
from chatbot.store.database import Connection
from chatbot.store.schema import BOT, MARKED
from chatbot.store.state import now

_Origin = tuple[Kind, int, int, int]  # kind, place, line, dialogue


@dataclass(frozen=True, slots=True)
class Conflict:
    source: str
    row: int
    message: str


@dataclass
class Import:
    """What an import changes."""

    added: list[Entry] = field(default_factory=list)  # entries that become served
    dropped: list[int] = field(default_factory=list)  # digests that are no longer served
    new: int = 0  # stored for the first time, held or not
    unchanged: int = 0
    removed: int = 0
    duplicates: int = 0  # identical to an earlier row, or to another source's entry
    held: int = 0  # of these sources' entries, those that wait for review
    conflicts: list[Conflict] = field(default_factory=list)


class _Mark(NamedTuple):
    digest: int
    source: int
    held: str
    edited: int
    released: int


def source_name(name: str) -> str:
    """File names need not be valid Unicode."""
    return name.encode(errors="backslashreplace").decode()


class Plan:
    """Reads, and writes nothing until `apply`. With `keep_edits` off, edited entries leave with their source."""

    def __init__(self, connection: Connection, sources: Sequence[Source], keep_edits: bool = True) -> None:
        self.report = Import()
        self.removed: list[int] = []
        self._db = connection
        self._new: dict[int, tuple[Entry, int]] = {}  # id -> the entry and its source
        self._origins: dict[int, dict[int, _Origin]] = {}  # source -> all that it will have
        self._stale: dict[int, list[int]] = {}  # source -> origins to delete
        self._fresh: dict[int, list[int]] = {}  # source -> origins to insert
        self._left: dict[int, int] = {}  # id -> its line in the source that no longer has it
        self._moves: dict[int, int] = {}  # id -> its next source
        self._adopted: list[tuple[int, Kind]] = []
        self._reasons: dict[int, str] = {}  # id -> why some copy of it is held
        self._holds: dict[int, str] = {}  # id -> the next value of `held`
        self._read_decisions()

        known: dict[str, int] = dict(connection.run("SELECT name, id FROM sources"))
        self._names = {number: name for name, number in known.items()}
        self._sources: dict[int, Source] = {}
        for source in sources:
            if not source.name:
                raise ChatbotError("A source needs a name, by which a later import can replace it.")
            number = known.setdefault(source_name(source.name), max(known.values()) + 1)
            self._sources[number] = source
        for number, source in self._sources.items():
            self._compare(number, source)
        self._settle_leavers(keep_edits)
        self._settle_holds()

    def _read_decisions(self) -> None:
        marked = self._db.run(f"SELECT id, digest, source, held, edited, released FROM entries WHERE {MARKED}")
        self._marks = {row[0]: _Mark(*row[1:]) for row in marked}
        deletions = self._db.run("SELECT entry, source, topic FROM deletions")
        self._deleted = {entry for entry, _, _ in deletions}
        self._deleted_topics = [(source, topic) for _, source, topic in deletions if topic is not None]
        self._edited_topics: dict[int, int] = {}
        edits = f"SELECT id, topic, context FROM entries WHERE {MARKED} AND edited = 1 AND kind = 'faq' ORDER BY id"
        for entry_id, first_topic, context in self._db.run(edits):
            self._edited_topics.setdefault(first_topic, entry_id)
            self._edited_topics[rows.topic(rows.unpack(context)[-1])] = entry_id

    def _compare(self, number: int, source: Source) -> None:
        query = "SELECT entry, kind, place, line, dialogue FROM origins WHERE kind IN ('faq', 'log') AND source = ?"
        before = {row[0]: row[1:] for row in self._db.stream(query, number)}
        digests = [_digest(entry, source) for entry in source.entries]
        unknown = sorted(digest for digest in digests if digest not in before)
        stored: dict[int, int] = dict(self._db.run_in("SELECT id, id FROM entries WHERE id IN ({})", unknown))
        stored.update(self._db.run_in("SELECT digest, id FROM entries WHERE digest IN ({})", unknown))
        barred = {topic for home, topic in self._deleted_topics if home == number}
        if barred:  # where the owner kept one of a question's answers, the file may still update that one
            barred -= {rows.topic_of(entry) for entry in rows.fetch(self._db, before.keys() - set(digests))}

        after: dict[int, _Origin] = {}
        for entry, digest, place in zip(source.entries, digests, _places(source.entries), strict=True):
            entry_id = digest if digest in before or digest in self._new else stored.get(digest)
            if entry_id is None:
                entry_id = self._admit(entry, digest, number, barred)
                if entry_id is None:
                    self._conflict(source.name, entry.row, "this entry was deleted by the owner, and stays deleted")
                    continue
            mark = self._marks.get(entry_id)
            if mark and mark.edited and mark.digest != digest:
                self._conflict(source.name, entry.row, f"the owner's edit (entry {entry_id}) is kept instead")
            elif entry_id in before and entry_id not in after:
                self.report.unchanged += 1
            elif entry_id in after or entry_id not in self._new or self._new[entry_id][1] != number:
                self.report.duplicates += 1
            after.setdefault(entry_id, (entry.kind, place, entry.row, entry.dialogue))
            if entry.held:
                self._reasons.setdefault(entry_id, entry.held)

        self._origins[number] = after
        self._stale[number] = [key for key, origin in before.items() if after.get(key) != origin]
        self._fresh[number] = [key for key, origin in after.items() if before.get(key) != origin]
        self._left.update((key, before[key][2]) for key in self._stale[number] if key not in after)

    def _admit(self, entry: Entry, digest: int, number: int, barred: set[int]) -> int | None:
        """The id for a row that is not stored: its own, the edit that overrides it, or None if it was deleted."""
        if digest in self._deleted:
            return None
        if entry.kind == "faq" and (self._edited_topics or barred):
            topic = rows.topic(entry.question)
            if topic in self._edited_topics:
                return self._edited_topics[topic]
            if topic in barred:
                return None
        if not entry.context or not entry.reply.strip() or "\0" in entry.reply:
            raise _unstorable(entry, self._sources[number])
        self._new[digest] = entry, number
        return digest

    def _conflict(self, source: str, row: int, message: str) -> None:
        self.report.conflicts.append(Conflict(source, row, message))

    def _settle_leavers(self, keep_edits: bool) -> None:
        """An entry that left its source moves to another that has it, stays as the owner's edit, or goes."""
        homes = {
            entry_id: source
            for entry_id, source in self._db.run_in("SELECT entry, source FROM origins WHERE entry IN ({})", self._left)
            if source not in self._sources
        }
        for number, origins in self._origins.items():
            homes.update(dict.fromkeys(origins.keys() & self._left.keys(), number))
        query = "SELECT id, digest, kind, source, held, edited FROM entries WHERE id IN ({})"
        for entry_id, digest, kind, source, held, edited in self._db.run_in(query, self._left):
            if source not in self._origins or entry_id in self._origins[source]:
                continue
            if entry_id in homes:
                self._moves[entry_id] = homes[entry_id]
            elif edited and keep_edits:
                self._adopted.append((entry_id, kind))
                message = f"this row is gone, but the owner's edit of it (entry {entry_id}) is kept"
                self._conflict(self._names[source], self._left[entry_id], message)
            else:
                self.removed.append(entry_id)
                if not held:
                    self.report.dropped.append(digest)
        self.report.removed = len(self.removed)

    def _settle_holds(self) -> None:
        """Any source can hold an entry; only its own source, or the owner, can let it go."""
        present = {key for origins in self._origins.values() for key in origins.keys() & self._marks.keys()}
        for entry_id in (present | self._reasons.keys()) - self._new.keys():
            mark, reason = self._marks.get(entry_id), self._reasons.get(entry_id, "")
            current = mark.held if mark else ""
            if mark and (mark.edited or mark.released or (not reason and mark.source not in self._sources)):
                reason = current
            if bool(reason) != bool(current):
                self._holds[entry_id] = reason
            self.report.held += bool(reason)
        for entry in rows.fetch(self._db, self._holds):
            if entry.held:
                self.report.added.append(replace(entry, held=""))
            else:
                self.report.dropped.append(entry.digest)
        self.report.added += [entry for key, (entry, _) in self._new.items() if key not in self._reasons]
        self.report.held += len(self._reasons.keys() & self._new.keys())
        self.report.new = len(self._new)

    def apply(self) -> None:
        db = self._db
        db.run_in("DELETE FROM sources WHERE id IN ({})", self._sources)
        listed = [(key, source_name(source.name), source.layout, now()) for key, source in self._sources.items()]
        db.insert("sources", BOT.columns["sources"], listed)
        db.run_in("DELETE FROM entries WHERE id IN ({})", sorted(self.removed))
        db.insert("entries", BOT.columns["entries"], self._new_rows())
        for number, origins in self._origins.items():
            db.run_in("DELETE FROM origins WHERE source = ? AND entry IN ({})", sorted(self._stale[number]), number)
            fresh = ((key, number, *origins[key]) for key in sorted(self._fresh[number]))
            db.insert("origins", BOT.columns["origins"], fresh)
        for entry_id, number in self._moves.items():
            db.run("UPDATE entries SET source = ? WHERE id = ?", number, entry_id)
        for entry_id, kind in self._adopted:
            rows.give_to_owner(db, entry_id, kind)
        for entry_id, reason in self._holds.items():
            db.run("UPDATE entries SET held = ? WHERE id = ?", reason, entry_id)

    def _new_rows(self) -> Iterator[tuple[object, ...]]:
        for key in sorted(self._new):  # in key order, a large import appends to the table instead of scattering
            entry, number = self._new[key]
            held = self._reasons.get(key, "")
            yield key, key, entry.kind, number, held, 0, 0, None, entry.reply, rows.pack(entry.context)


def _places(entries: Sequence[Entry]) -> Iterator[int]:
    """Sort keys that keep a dialogue together, and that stay the same when another dialogue gains a turn."""
    counts: Counter[int] = Counter()
    dialogue = opening = 0
    for entry in entries:
        if not entry.dialogue or entry.dialogue != dialogue:
            dialogue, opening = entry.dialogue, entry.row
        counts[opening] += 1
        yield opening << 32 | counts[opening]


def _digest(entry: Entry, source: Source) -> int:
    try:
        return entry.digest
    except UnicodeEncodeError:
        raise _unstorable(entry, source) from None


def _unstorable(entry: Entry, source: Source) -> ChatbotError:
    return ChatbotError(
        f"{source_name(source.name)}, row {entry.row}: the entry is blank or holds characters that are not text. "
        "Correct or remove that row."
    )
