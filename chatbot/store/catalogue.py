"""Reads a bot's entries: as flat rows for the ranker, and whole for the owner."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import numpy as np

from chatbot import limits
from chatbot.records import KINDS, Entry, Kind, T
from chatbot.store import changes, rows
from chatbot.store import questions as index
from chatbot.store.changes import Change, Version
from chatbot.store.checks import check_number, check_text
from chatbot.store.database import Connection, Database
from chatbot.store.editing import clean_category
from chatbot.store.schema import MARKED
from chatbot.store.state import as_datetime
from chatbot.store.stored import Question, StoredEntry

_PAGE = 2_000
HELD = f"{MARKED} AND held <> ''"
# CROSS JOIN fixes the table that SQLite starts from. Both queries end in a WHERE clause for callers to extend.
_HOME = "WHERE o.entry = e.id AND o.source = e.source"
_FROM_ENTRIES = f"SELECT o.source, o.place, e.id FROM entries e CROSS JOIN origins o {_HOME}"
_FROM_ORIGINS = f"SELECT o.source, o.place, e.id FROM origins o CROSS JOIN entries e {_HOME}"
_IN_ORDER = " ORDER BY o.kind, o.source, o.place, o.entry"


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
    trusted: bool
    logged: int  # of its entries


class Catalogue:
    def __init__(self, database: Database) -> None:
        self._db = database

    # What the pipeline reads: one row for each question that an entry answers.

    def digests(self, kind: Kind) -> np.ndarray:
        """The digests of the rows in recall, ascending: the served ones, and logged ones that wait."""
        table = "questions WHERE served = 1" if kind == "faq" else "entries WHERE kind = 'log'"
        with self._db.snapshot() as connection:
            found = connection.stream(f"SELECT DISTINCT digest FROM {table} ORDER BY digest")
            return np.fromiter((digest for (digest,) in found), dtype=np.int64)

    def by_digest(self, digests: Sequence[int]) -> dict[int, Entry]:
        """The rows in recall among these digests."""
        with self._db.snapshot() as connection:
            return index.by_digest(connection, list(map(int, digests)))

    def served(self, kind: Kind | None = None) -> Iterator[Entry]:
        """Served rows in their sources' order, a dialogue's together."""
        return (row for page in self._pages(kind, partial(index.flat_rows, waiting=False)) for row in page)

    def recalled(self, kind: Kind | None = None) -> Iterator[Entry]:
        """`served`, with the logged rows that wait in their places."""
        return (row for page in self._pages(kind, partial(index.flat_rows, waiting=True)) for row in page)

    def all(self, kind: Kind | None = None) -> Iterator[StoredEntry]:
        """Every entry, whole, be it served or held."""
        return (entry for page in self._pages(kind, lambda _, page: page) for entry in page)

    def _pages(self, kind: Kind | None, read: Callable[[Connection, list[StoredEntry]], list[T]]) -> Iterator[list[T]]:
        """A page at a time, so that a slow reader keeps no transaction open."""
        after = "(o.source, o.place) >= (?, ?) AND (o.source, o.place, o.entry) > (?, ?, ?)"
        query = f"{_FROM_ORIGINS} AND o.kind = ? AND {after}{_IN_ORDER} LIMIT {_PAGE}"
        for each in [kind] if kind else KINDS:
            found = [(-1, 0, 0)]
            while found:
                with self._db.snapshot() as connection:
                    found = connection.run(query, each, *found[-1][:2], *found[-1])
                    page = read(connection, rows.described(connection, [row[2] for row in found]))
                yield page

    # Reading whole entries.

    def counts(self) -> Counts:
        found = self._db.read("SELECT kind, held = '', count(*) FROM entries GROUP BY 1, 2")
        served = {kind: count for kind, is_served, count in found if is_served}
        return Counts(served.get("faq", 0), served.get("log", 0), sum(row[2] for row in found if not row[1]))

    def categories(self) -> dict[str, int]:
        """Each category, and its number of entries."""
        return dict(sorted(self._db.read("SELECT category, count(*) FROM entries WHERE category <> '' GROUP BY 1")))

    def get(self, entry_id: int) -> StoredEntry:
        with self._db.snapshot() as connection:
            return rows.require(connection, entry_id)[0]

    def find(self, ids: Iterable[int]) -> dict[int, StoredEntry]:
        """The entries that still exist among these, by the id given."""
        with self._db.snapshot() as connection:
            current = rows.current_ids(connection, ids)
            return dict(zip(current, rows.described(connection, list(current.values())), strict=True))

    def search(
        self,
        query: str = "",
        limit: int = 50,
        offset: int = 0,
        *,
        kind: Kind | None = None,
        held: bool | None = None,
        category: str | None = None,
    ) -> list[StoredEntry]:
        """Entries whose text holds every word of the query; FAQ entries first, in their files' order."""
        words = check_text(query, "search", limits.NAME_CHARACTERS, blank=True).split()
        sql = _FROM_ENTRIES if words or held or category else _FROM_ORIGINS
        values: list[object] = []
        if kind:
            sql += " AND o.kind = ?"
            values.append(kind)
        if category is not None:
            sql += " AND e.category = ?"
            values.append(clean_category(category))
        if held is not None:
            sql += f" AND {HELD}" if held else " AND held = ''"
        for word in words:
            sql += " AND (lower(reply) LIKE lower(?) ESCAPE '!' OR lower(context || wordings) LIKE lower(?) ESCAPE '!')"
            values += [_pattern(word), _pattern(rows.pack(word)[1:-1])]
        values += [check_number(limit, "limit"), check_number(offset, "offset")]
        with self._db.snapshot() as connection:
            return _listed(connection, f"{sql}{_IN_ORDER} LIMIT ? OFFSET ?", *values)

    def held(self, limit: int = 50, offset: int = 0) -> list[StoredEntry]:
        return self.search("", limit, offset, held=True)

    def giving(self, reply: str) -> list[StoredEntry]:
        """The entries with exactly this reply."""
        with self._db.snapshot() as connection:
            return with_reply(connection, check_text(reply, "answer", limits.CELL_CHARACTERS))

    def asking(self, *questions: Question) -> list[StoredEntry]:
        """The FAQ entries with any of these questions, whatever its case and final punctuation."""
        with self._db.snapshot() as connection:
            return index.asking(connection, questions)

    def versions(self, entry_id: int) -> list[Version]:
        """An entry's earlier wordings, the latest first."""
        with self._db.snapshot() as connection:
            return changes.versions(connection, rows.require(connection, entry_id)[0])

    def changes(self) -> list[Change]:
        """The imports and edits that can be undone, the latest first."""
        with self._db.snapshot() as connection:
            return changes.recent(connection)

    def sources(self) -> list[StoredSource]:
        count = "(SELECT count(*) FROM origins WHERE kind = ? AND source = sources.id)"
        query = f"SELECT name, layout, {count}, {count}, imported, trusted FROM sources WHERE id > 0 ORDER BY id"
        return [
            StoredSource(name, layout, faq + logged, as_datetime(time), bool(trusted), logged)
            for name, layout, faq, logged, time, trusted in self._db.read(query, *KINDS)
        ]


def _pattern(word: str) -> str:
    return "%" + re.sub("[!%_]", r"!\g<0>", word) + "%"


def _listed(connection: Connection, query: str, *values: object) -> list[StoredEntry]:
    return rows.described(connection, [row[2] for row in connection.run(query, *values)])


def with_reply(connection: Connection, reply: str) -> list[StoredEntry]:
    return _listed(connection, f"{_FROM_ENTRIES} AND e.reply = ?{_IN_ORDER}", reply)
