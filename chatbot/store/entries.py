"""The entries of a bot: what the pipeline reads, what an import changes and what the owner edits."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from chatbot import limits
from chatbot.errors import ChatbotError, LimitError, NotFoundError
from chatbot.records import KINDS, Entry, Kind, Source
from chatbot.store import editing, rows
from chatbot.store.checks import check_number, check_text
from chatbot.store.database import Connection, Database
from chatbot.store.erasing import erase_copies
from chatbot.store.importing import Import, Plan, source_name
from chatbot.store.schema import BOT, MARKED
from chatbot.store.state import advance, as_datetime

_PAGE = 2_000
_IN_ORDER = " ORDER BY o.kind, o.source, o.place"
_HELD = f"{MARKED} AND held <> ''"


@dataclass(frozen=True, slots=True)
class Counts:
    faq: int  # served
    log: int  # served
    held: int

    @property
    def served(self) -> int:
        return self.faq + self.log


@dataclass(frozen=True, slots=True)
class StoredSource:
    name: str
    layout: str
    entries: int
    imported: datetime


class Entries:
    def __init__(self, database: Database, conversations: Database) -> None:
        self._db = database
        self._conversations = conversations

    # What the pipeline reads.

    def digests(self, kind: Kind) -> np.ndarray:
        """The digests of the served entries, ascending."""
        with self._db.snapshot() as connection:
            found = connection.stream("SELECT digest FROM entries WHERE kind = ? AND held = '' ORDER BY digest", kind)
            return np.fromiter((digest for (digest,) in found), dtype=np.int64)

    def by_digest(self, digests: Sequence[int]) -> dict[int, Entry]:
        """The served entries among these digests."""
        with self._db.snapshot() as connection:
            found = connection.run_in(rows.FROM_ENTRIES + " AND e.held = '' AND e.digest IN ({})", map(int, digests))
        return {row[rows.DIGEST]: rows.as_entry(row) for row in found}

    def served(self, kind: Kind | None = None) -> Iterator[Entry]:
        """Served entries in their sources' order, a dialogue's together."""
        return (entry for entry in self.all(kind) if not entry.held)

    def all(self, kind: Kind | None = None) -> Iterator[Entry]:
        """Served and held entries. They are read a page at a time, so a slow reader keeps no transaction open."""
        query = f"{rows.FROM_ORIGINS} AND o.kind = ? AND (o.source, o.place) > (?, ?){_IN_ORDER} LIMIT {_PAGE}"
        for each in [kind] if kind else KINDS:
            last = (-1, 0)
            while page := self._db.read(query, each, *last):
                yield from map(rows.as_entry, page)
                last = page[-1][-2:]

    # Imports.

    def preview(self, sources: Sequence[Source]) -> Import:
        """What `commit` would change now."""
        with self._db.snapshot() as connection:
            return Plan(connection, sources).report

    def commit(
        self, sources: Sequence[Source], model: str | None = None, files: dict[str, bytes] | None = None
    ) -> Import:
        """Replace these sources' earlier entries and, if given, the model, in one transaction."""
        with self._db.write() as connection:
            plan = Plan(connection, sources)
            plan.apply()
            first = connection.run("UPDATE state SET built = 1 WHERE built = 0 RETURNING 1")
            if _store_model(connection, model, files) or first or plan.report.added or plan.report.dropped:
                advance(connection)
        self._db.purge()
        return plan.report

    def sources(self) -> list[StoredSource]:
        count = "SELECT count(*) FROM origins WHERE kind IN ('faq', 'log') AND source = sources.id"
        found = self._db.read(f"SELECT name, layout, ({count}), imported FROM sources WHERE id > 0 ORDER BY id")
        return [StoredSource(name, layout, entries, as_datetime(time)) for name, layout, entries, time in found]

    def remove_source(self, source: str | Path) -> int:
        """Erase the entries that only this source has, edited or not, and forget which of its rows were deleted."""
        name = check_text(source_name(str(source)), "source's name", limits.CELL_CHARACTERS)
        with self._db.write() as connection:
            known: dict[str, int] = dict(connection.run("SELECT name, id FROM sources"))
            name = name if name in known else source_name(str(Path(source).resolve()))
            if name not in known:
                raise NotFoundError(f"There is no source {name}. `chatbot sources list` shows their names.")
            plan = Plan(connection, [Source(name, "", [])], keep_edits=False)
            removed = rows.fetch(connection, plan.removed)
            plan.apply()
            connection.run("DELETE FROM deletions WHERE source = ?", known[name])
            connection.run("DELETE FROM sources WHERE id = ?", known[name])
            self._finish_deleting(connection, removed)
        self._purge()
        return len(removed)

    # The owner's verbs.

    def counts(self) -> Counts:
        found = self._db.read("SELECT kind, held = '', count(*) FROM entries GROUP BY 1, 2")
        served = {kind: count for kind, is_served, count in found if is_served}
        return Counts(served.get("faq", 0), served.get("log", 0), sum(row[2] for row in found if not row[1]))

    def get(self, entry_id: int) -> Entry:
        with self._db.snapshot() as connection:
            return editing.require(connection, entry_id)[0]

    def search(
        self, query: str = "", limit: int = 50, offset: int = 0, *, kind: Kind | None = None, held: bool | None = None
    ) -> list[Entry]:
        """Entries whose turns or reply hold every word of the query; FAQ entries first, in their files' order."""
        words = check_text(query, "search", limits.NAME_CHARACTERS, blank=True).split()
        sql = rows.FROM_ENTRIES if words or held else rows.FROM_ORIGINS
        values: list[object] = []
        if kind:
            sql += " AND o.kind = ?"
            values.append(kind)
        if held is not None:
            sql += f" AND {_HELD}" if held else " AND held = ''"
        for word in words:
            sql += " AND (lower(reply) LIKE lower(?) ESCAPE '!' OR lower(context) LIKE lower(?) ESCAPE '!')"
            values += [_pattern(word), _pattern(rows.pack(word)[1:-1])]
        values += [check_number(limit, "limit"), check_number(offset, "offset")]
        return [rows.as_entry(row) for row in self._db.read(f"{sql}{_IN_ORDER} LIMIT ? OFFSET ?", *values)]

    def held(self, limit: int = 50, offset: int = 0) -> list[Entry]:
        return self.search("", limit, offset, held=True)

    def giving(self, reply: str, kind: Kind | None = None) -> list[Entry]:
        """The entries with exactly this reply."""
        check_text(reply, "answer", limits.CELL_CHARACTERS)
        with self._db.snapshot() as connection:
            return [entry for each in ([kind] if kind else KINDS) for entry in _giving(connection, reply, each)]

    def phrasings(self, entry_id: int) -> list[Entry]:
        """The entries that `edit(everywhere=True)` would change, this one included."""
        entry = self.get(entry_id)
        return self.giving(entry.reply, entry.kind)

    def add(self, question: str, reply: str, history: Sequence[str] = ()) -> Entry:
        """Add an FAQ entry or, with the turns before the question, a log entry."""
        if isinstance(history, str):
            raise ChatbotError("The history must be a list of turns, not one string.")
        if len(history) >= limits.CONTEXT_TURNS:
            raise LimitError(f"An entry keeps {limits.CONTEXT_TURNS} turns at most. Leave out the oldest.")
        context = (*(_clean(turn, "earlier turn") for turn in history), _clean(question, "question"))
        entry = Entry(context, _clean(reply, "answer"), "log" if history else "faq")
        with self._db.write() as connection:
            entry_id = editing.add(connection, entry)
            advance(connection)
            return editing.require(connection, entry_id)[0]

    def edit(
        self, entry_id: int, question: str | None = None, reply: str | None = None, *, everywhere: bool = False
    ) -> Entry:
        """Change an entry. With `everywhere`, its other phrasings get the new reply too.

        Rewriting a held reply releases it. An entry that becomes identical to another merges into that one.
        """
        question = None if question is None else _clean(question, "question")
        reply = None if reply is None else _clean(reply, "answer")
        with self._db.write() as connection:
            [entry] = editing.require(connection, entry_id)
            for other in _giving(connection, entry.reply, entry.kind) if everywhere else []:
                if other.id != entry_id:
                    editing.edit(connection, other, None, reply)
            entry_id = editing.edit(connection, entry, question, reply)
            advance(connection)
            return editing.require(connection, entry_id)[0]

    def answer(self, questions: Sequence[str], reply: str, instead_of: Iterable[int] = ()) -> list[Entry]:
        """Make `reply` the only FAQ answer to these questions, and the reply of the entries `instead_of`."""
        reply = _clean(reply, "answer")
        wanted = {rows.topic(question): question for question in [_clean(text, "question") for text in questions]}
        with self._db.write() as connection:
            faq = map(rows.as_entry, connection.stream(rows.FROM_ORIGINS + " AND o.kind = 'faq'"))
            asked = [entry for entry in faq if rows.topic(entry.question) in wanted]
            changing = {entry.id: entry for entry in [*asked, *editing.require(connection, *instead_of)]}
            ids = [editing.edit(connection, entry, None, reply) for entry in changing.values()]
            for entry in asked:
                wanted.pop(rows.topic(entry.question), None)
            ids += [editing.add(connection, Entry((question,), reply)) for question in wanted.values()]
            advance(connection)
            return editing.require(connection, *ids)

    def delete(self, *ids: int) -> int:
        """Erase entries, all or none. Importing their files again does not bring them back."""
        with self._db.write() as connection:
            deleted = editing.require(connection, *ids)
            rows.bury(connection, deleted)
            self._finish_deleting(connection, deleted)
        self._purge()
        return len(deleted)

    def release(self, ids: Iterable[int] | None = None) -> int:
        """Serve these held entries, or all of them, from now on. Gives how many were held."""
        update = f"UPDATE entries SET held = '', released = 1 WHERE {_HELD}"
        with self._db.write() as connection:
            if ids is None:
                released = connection.run(update + " RETURNING id")
            else:
                known = [entry.id for entry in editing.require(connection, *ids)]
                released = connection.run_in(update + " AND id IN ({}) RETURNING id", known)
            if released:
                advance(connection)
        return len(released)

    def _finish_deleting(self, connection: Connection, deleted: Sequence[Entry]) -> None:
        if deleted:
            advance(connection)
            erase_copies(connection, self._conversations, deleted)

    def _purge(self) -> None:
        self._db.purge(rewrite=True)
        self._conversations.purge()


def _clean(text: str, what: str) -> str:
    return check_text(text, what, limits.CELL_CHARACTERS).strip()


def _pattern(word: str) -> str:
    return "%" + re.sub("[!%_]", r"!\g<0>", word) + "%"


def _giving(connection: Connection, reply: str, kind: Kind) -> list[Entry]:
    query = f"{rows.FROM_ORIGINS} AND o.kind = ? AND e.reply = ?{_IN_ORDER}"
    return [rows.as_entry(row) for row in connection.run(query, kind, reply)]


def _store_model(connection: Connection, model: str | None, files: dict[str, bytes] | None) -> bool:
    """Whether anything changed."""
    changed = model is not None and bool(
        connection.run("UPDATE state SET model = ? WHERE model <> ? RETURNING 1", model, model)
    )
    if files is not None and files != dict(connection.run("SELECT name, content FROM model_files")):
        connection.run("DELETE FROM model_files")
        connection.insert("model_files", BOT.columns["model_files"], files.items())
        changed = True
    return changed
