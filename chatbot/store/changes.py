"""One change to the entries: drafted in memory, written at once, and kept so that it can be undone."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count
from typing import Literal

from chatbot.errors import ConflictError, NotFoundError
from chatbot.records import Kind, digest
from chatbot.store import questions, rows
from chatbot.store.checks import check_number
from chatbot.store.database import Connection
from chatbot.store.schema import BOT
from chatbot.store.screening import rescreen, trusted_sources
from chatbot.store.state import advance, as_datetime, now
from chatbot.store.stored import OWNER, Origin, StoredEntry, answer_hash

Verb = Literal["import", "add", "edit", "merge", "split", "teach", "release", "dismiss"]
KEPT_CHANGES = 100


@dataclass(frozen=True, slots=True)
class Change:
    revision: int
    time: datetime
    verb: Verb
    entry: int | None  # the id of the entry that it was about
    subject: str  # that entry's first question now, or the files imported


@dataclass(frozen=True, slots=True)
class Version:
    entry: StoredEntry
    until: datetime


@dataclass(frozen=True, slots=True)
class Undone:
    change: Change
    kept: int  # entries of an import that have been edited since, and stay as they are


class Draft:
    """The entries as they will be. It reads within the caller's transaction, and writes nothing until `save`."""

    def __init__(self, connection: Connection) -> None:
        self.db = connection
        [(last,)] = connection.run("SELECT revision FROM state")
        self.revision, self.time = last + 1, now()
        self.stored: dict[int, StoredEntry] = {}  # all that was read
        self.changed: dict[int, StoredEntry | None] = {}  # None where removed
        self.moved: dict[int, StoredEntry] = {}  # only their lines in a file differ
        self.buried: list[StoredEntry] = []  # removed, and not to come back with an import
        self.aliases: dict[int, int] = {}
        self._order = count()
        self._taken: set[int] | None = None
        self._place: dict[Kind, int] = {}

    def resume(self, connection: Connection) -> None:
        """Go on in a later transaction. The change takes its time, so that an export made between is older."""
        later = now() - self.time
        self.db, self.time = connection, self.time + later
        self.changed = {key: each and replace(each, changed=each.changed + later) for key, each in self.changed.items()}

    def read(self, entries: Iterable[StoredEntry]) -> list[StoredEntry]:
        """Take in entries from the store, and give those that are left as they now stand."""
        found = [self.get(self.stored.setdefault(entry.id, entry).id) for entry in entries]
        return [entry for entry in found if entry]

    def read_faq(self) -> None:
        if self._taken is None:
            self.read(rows.fetch_faq(self.db).values())
            used = self.db.run("SELECT id FROM aliases UNION SELECT entry FROM deletions")
            self._taken = {*self.stored, *(entry_id for (entry_id,) in used)}

    def require(self, *ids: int) -> list[StoredEntry]:
        return self.read(rows.require(self.db, *ids))

    def get(self, entry_id: int) -> StoredEntry | None:
        if entry_id in self.changed:
            return self.changed[entry_id]
        return self.moved.get(entry_id) or self.stored.get(entry_id)

    def entries(self) -> dict[int, StoredEntry]:
        """Those read or drafted, as they will be."""
        return {key: entry for key, entry in (self.stored | self.moved | self.changed).items() if entry}

    def put(self, entry: StoredEntry) -> StoredEntry:
        old = self.stored.get(entry.id)
        if old and old == entry and [q.claimed for q in old.questions] == [q.claimed for q in entry.questions]:
            self.changed.pop(entry.id, None)
            if any(one.where != other.where for one, other in zip(old.origins, entry.origins, strict=True)):
                self.moved[entry.id] = replace(old, origins=entry.origins)
            return entry
        created = old.created if old else self.revision
        time = self.time - next(self._order)  # so that of two rows with one question the first wins, wherever it moves
        self.changed[entry.id] = entry = replace(entry, created=created, revision=self.revision, changed=time)
        return entry

    def drop(self, entry: StoredEntry) -> None:
        self.changed[entry.id] = None

    def bury(self, entry: StoredEntry) -> None:
        self.drop(entry)
        self.buried.append(entry)

    def new_id(self, wanted: int) -> int:
        """`wanted` if it is free. An id that follows from the content makes a preview agree with its import."""
        while wanted in self.changed or self._is_taken(wanted):
            wanted = digest(str(wanted))
        return wanted

    def _is_taken(self, entry_id: int) -> bool:
        if self._taken is not None:
            return entry_id in self._taken or entry_id in self.stored
        query = "SELECT 1 FROM entries WHERE id = ? UNION SELECT 1 FROM aliases WHERE id = ?"
        return bool(self.db.run(query + " UNION SELECT 1 FROM deletions WHERE entry = ?", *[entry_id] * 3))

    def owners_origin(self, kind: Kind) -> Origin:
        if kind not in self._place:
            [(last,)] = self.db.run("SELECT max(place) FROM origins WHERE kind = ? AND source = ?", kind, OWNER)
            self._place[kind] = last or 0
        self._place[kind] += 1
        return Origin(OWNER, place=self._place[kind])

    def write(self) -> None:
        """Store the draft, with no way back."""
        db, moved = self.db, [entry for key, entry in self.moved.items() if key not in self.changed]
        db.run_in("DELETE FROM origins WHERE entry IN ({})", sorted(entry.id for entry in moved))
        db.insert("origins", rows.ORIGIN_COLUMNS, (row for entry in moved for row in rows.origin_rows(entry)))
        rows.remove(db, (key for key, entry in self.changed.items() if not entry))
        rows.write(db, filter(None, self.changed.values()))
        db.insert("deletions", BOT.columns["deletions"], (row for entry in self.buried for row in _tombstones(entry)))
        db.insert("aliases", BOT.columns["aliases"], self.aliases.items())
        if self.changed:
            questions.reindex(db, self.changed.keys())

    def save(self, verb: Verb, entry_id: int | None = None, sources: object = None) -> None:
        """Store the draft as one change. `sources` holds an import's rows of that table, before and after."""
        self.write()
        if not (self.changed or sources):
            return
        earlier = (self.stored[key] for key in sorted(self.changed) if key in self.stored)
        versions = ((self.revision, each.id, self.time, _snapshot(each)) for each in earlier)
        self.db.insert("versions", BOT.columns["versions"], versions)
        change = self.revision, self.time, verb, entry_id, rows.pack(sources)
        self.db.insert("changes", BOT.columns["changes"], [change])
        advance(self.db)
        _forget_old_changes(self.db)


def _tombstones(entry: StoredEntry) -> Iterator[tuple[int, ...]]:
    """The hashes by which a later import knows to leave an entry out."""
    for origin in entry.origins:
        yield from ((entry.id, origin.source, key, answer) for key, answer in origin.said.items())
    if entry.kind == "faq":
        yield from ((entry.id, OWNER, question.key, answer_hash(entry)) for question in entry.questions)
    else:
        yield entry.id, entry.origins[0].source, 0, 0


def _snapshot(entry: StoredEntry) -> str:
    return rows.pack([rows.entry_row(entry), rows.origin_rows(entry)])


def restored(snapshot: str, names: dict[int, str]) -> StoredEntry:
    row, origins = json.loads(snapshot)
    return rows.as_entry(row, origins, names)


def _forget_old_changes(connection: Connection) -> None:
    """An entry keeps its versions for as long as it exists. A removed one stays only while it can be brought back."""
    for revision, verb in connection.run("SELECT revision, verb FROM changes ORDER BY revision DESC")[KEPT_CHANGES:]:
        connection.run("DELETE FROM changes WHERE revision = ?", revision)
        if verb == "import":
            gone = """SELECT entry FROM versions v
                WHERE revision = ? AND NOT EXISTS (SELECT 1 FROM entries WHERE id = v.entry)"""
            connection.run(f"DELETE FROM versions WHERE revision <= ? AND entry IN ({gone})", revision, revision)


def versions(connection: Connection, entry: StoredEntry) -> list[Version]:
    """An entry's earlier wordings, the latest first."""
    names, found = rows.source_names(connection), []
    query = "SELECT snapshot, time FROM versions WHERE entry = ? ORDER BY revision DESC"
    for snapshot, time in connection.run(query, entry.id):
        later, entry = entry, restored(snapshot, names)
        if entry.content != later.content:
            found.append(Version(entry, as_datetime(time)))
    return found


def recent(connection: Connection) -> list[Change]:
    query = "SELECT revision, time, verb, entry, sources FROM changes WHERE verb <> 'erase' ORDER BY revision DESC"
    found = connection.run(query)
    entries = rows.fetch(connection, (row[3] for row in found if row[3]))
    return [
        Change(revision, as_datetime(time), verb, key, entries[key].question if key in entries else _files(sources))
        for revision, time, verb, key, sources in found
    ]


def _files(sources: str) -> str:
    return ", ".join(name.replace("\\", "/").rpartition("/")[2] for name in rows.unpack(sources)[0]) if sources else ""


def undo(connection: Connection, revision: int | None) -> Undone:
    """Put back what a change altered, by default the latest."""
    changes = recent(connection)
    if revision is not None:
        check_number(revision, "change's number")
    elif connection.run("SELECT verb FROM changes ORDER BY revision DESC LIMIT 1") == [("erase",)]:
        raise ConflictError(
            "The latest change erased text, and cannot be undone. To undo an earlier one, give its number."
        )
    change = next((each for each in changes if revision in (None, each.revision)), None)
    if change is None:
        raise NotFoundError("There is no such change to undo. It may be undone already, or its text has been erased.")
    revision, imported = change.revision, change.verb == "import"
    if imported and any(each.verb == "import" and each.revision > revision for each in changes):
        raise ConflictError("There has been another import since. Undo that one first.")
    earlier: dict[int, str] = dict(connection.run("SELECT entry, snapshot FROM versions WHERE revision = ?", revision))
    touched = earlier.keys() | {key for (key,) in connection.run("SELECT id FROM entries WHERE created = ?", revision)}
    query = "SELECT id FROM entries WHERE revision > ? AND id IN ({})"
    since = {key for (key,) in connection.run_in(query, touched, revision)}
    since |= {key for (key,) in connection.run("SELECT entry FROM versions WHERE revision > ?", revision)} & touched
    if since and not imported:
        raise ConflictError("That entry has changed again since. Undo the later change first.")

    back = touched - since
    logged = connection.run_in("SELECT 1 FROM entries WHERE kind = 'log' AND id IN ({}) LIMIT 1", back)
    trusted = trusted_sources(connection)
    rows.remove(connection, back)
    rows.write(connection, (restored(earlier[key], {}) for key in back & earlier.keys()))
    connection.run_in("DELETE FROM aliases WHERE id IN ({})", back)
    connection.run_in("DELETE FROM deletions WHERE entry IN ({})", back)
    connection.run_in("DELETE FROM versions WHERE revision = ? AND entry IN ({})", back, revision)
    connection.run("DELETE FROM cases WHERE revision = ?", revision)
    [(sources,)] = connection.run("DELETE FROM changes WHERE revision = ? RETURNING sources", revision)
    if imported:
        _restore_sources(connection, *rows.unpack(sources)[1:])
    questions.reindex(connection, back)
    returned = connection.run_in("SELECT 1 FROM entries WHERE kind = 'log' AND id IN ({}) LIMIT 1", back)
    if logged or returned or trusted != trusted_sources(connection):
        rescreen(connection)
    advance(connection)
    return Undone(change, len(since))


def _restore_sources(connection: Connection, before: list[list[object]], new: list[int]) -> None:
    """Trust that the owner has withdrawn does not come back."""
    distrusted = [number for (number,) in connection.run("SELECT id FROM sources WHERE trusted = 0")]
    connection.run_in("DELETE FROM sources WHERE id IN ({})", (row[0] for row in before))
    connection.insert("sources", BOT.columns["sources"], before)
    connection.run_in("UPDATE sources SET trusted = 0 WHERE id IN ({})", distrusted)
    for number in new:
        if not connection.run("SELECT 1 FROM origins WHERE kind IN ('faq', 'log') AND source = ? LIMIT 1", number):
            connection.run("DELETE FROM sources WHERE id = ?", number)
            connection.run("UPDATE deletions SET source = ? WHERE source = ?", OWNER, number)
