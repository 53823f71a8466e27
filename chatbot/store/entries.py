"""The entries of a bot: what the pipeline reads, what an import changes and what the owner edits."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from chatbot import limits
from chatbot.errors import NotFoundError
from chatbot.records import KINDS, Entry, Kind, Source
from chatbot.store import cases, changes, editing, erasing, rows
from chatbot.store import questions as index
from chatbot.store.changes import Change, Draft, Undone, Version
from chatbot.store.checks import check_number, check_text
from chatbot.store.database import Connection, Database
from chatbot.store.differences import Import
from chatbot.store.editing import Asked, as_questions, clean, clean_all, clean_category
from chatbot.store.importing import Plan, Scope, source_name
from chatbot.store.schema import BOT, MARKED
from chatbot.store.state import advance, as_datetime
from chatbot.store.stored import Question, StoredEntry

_PAGE = 2_000
_HELD = f"{MARKED} AND held <> ''"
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


class Entries:
    def __init__(self, database: Database, conversations: Database) -> None:
        self._db = database
        self._conversations = conversations

    # What the pipeline reads: one row for each question that an entry answers.

    def digests(self, kind: Kind) -> np.ndarray:
        """The digests of the served rows, ascending."""
        served = "questions WHERE served = 1" if kind == "faq" else "entries WHERE kind = 'log' AND held = ''"
        with self._db.snapshot() as connection:
            found = connection.stream(f"SELECT DISTINCT digest FROM {served} ORDER BY digest")
            return np.fromiter((digest for (digest,) in found), dtype=np.int64)

    def by_digest(self, digests: Sequence[int]) -> dict[int, Entry]:
        """The served rows among these digests."""
        with self._db.snapshot() as connection:
            return index.by_digest(connection, list(map(int, digests)))

    def served(self, kind: Kind | None = None) -> Iterator[Entry]:
        """Served rows in their sources' order, a dialogue's together."""
        return (row for _, served in self._pages(kind, flat=True) for row in served)

    def all(self, kind: Kind | None = None) -> Iterator[StoredEntry]:
        """Every entry, whole, be it served or held."""
        return (entry for page, _ in self._pages(kind, flat=False) for entry in page)

    def _pages(self, kind: Kind | None, flat: bool) -> Iterator[tuple[list[StoredEntry], list[Entry]]]:
        """A page at a time, so that a slow reader keeps no transaction open."""
        after = "(o.source, o.place) >= (?, ?) AND (o.source, o.place, o.entry) > (?, ?, ?)"
        query = f"{_FROM_ORIGINS} AND o.kind = ? AND {after}{_IN_ORDER} LIMIT {_PAGE}"
        for each in [kind] if kind else KINDS:
            found = [(-1, 0, 0)]
            while found:
                with self._db.snapshot() as connection:
                    found = connection.run(query, each, *found[-1][:2], *found[-1])
                    page = rows.described(connection, [row[2] for row in found])
                    served = index.served_rows(connection, page) if flat else []
                yield page, served

    # Imports.

    def preview(self, sources: Sequence[Source], scope: Scope | None = None) -> Import:
        """What `commit` would change now."""
        with self._db.snapshot() as connection:
            return Plan(connection, sources, scope or Scope()).report

    def commit(
        self,
        sources: Sequence[Source],
        model: str | None = None,
        files: dict[str, bytes] | None = None,
        scope: Scope | None = None,
    ) -> Import:
        """Replace these sources' earlier entries and, if given, the model, in one transaction."""
        with self._db.write() as connection:
            plan = Plan(connection, sources, scope or Scope())
            erased = plan.apply(self._conversations)
            first = connection.run("UPDATE state SET built = 1 WHERE built = 0 RETURNING 1")
            if _store_model(connection, model, files) or first:
                advance(connection)
        self._purge(erased)
        return plan.report

    def sources(self) -> list[StoredSource]:
        count = "SELECT count(*) FROM origins WHERE kind IN ('faq', 'log') AND source = sources.id"
        found = self._db.read(f"SELECT name, layout, ({count}), imported FROM sources WHERE id > 0 ORDER BY id")
        return [StoredSource(name, layout, entries, as_datetime(time)) for name, layout, entries, time in found]

    def remove_source(self, source: str | Path) -> int:
        """Erase the entries that only this source has, edited or not, and forget which of its rows were deleted."""
        name = check_text(source_name(str(source)), "source's name", limits.CELL_CHARACTERS)
        with self._db.write() as connection:
            known = {name: number for number, name in rows.source_names(connection).items()}
            name = name if name in known else source_name(str(Path(source).resolve()))
            if name not in known:
                raise NotFoundError(f"There is no source {name}. `chatbot sources list` shows their names.")
            removed = erasing.erase_source(Draft(connection), self._conversations, known[name])
        self._purge(True)
        return removed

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
            sql += f" AND {_HELD}" if held else " AND held = ''"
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
            return _giving(connection, check_text(reply, "answer", limits.CELL_CHARACTERS))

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

    # The owner's verbs. With `revision`, one is refused if the entry's own is no longer that.

    def add(
        self,
        question: Asked,
        reply: str,
        history: Sequence[str] = (),
        *,
        questions: Sequence[Asked] = (),
        wordings: Sequence[str] = (),
        markdown: bool = False,
        category: str = "",
    ) -> StoredEntry:
        """Add an FAQ entry with one or more questions or, with the turns before the question, a log entry."""
        turns, others = clean_all(history, "earlier turn"), clean_all(wordings, "wording")
        with self._db.write() as connection:
            draft = Draft(connection)
            asked = as_questions(draft, [question]) + (as_questions(draft, questions) if questions else ())
            entry = StoredEntry(
                0, "log" if turns else "faq", tuple(dict.fromkeys(asked)), clean(reply, "answer"), (), turns
            )
            entry = replace(entry, wordings=others, markdown=markdown, category=clean_category(category))
            return _saved(draft, "add", editing.add(draft, entry))

    def edit(
        self,
        entry_id: int,
        question: str | None = None,
        reply: str | None = None,
        *,
        questions: Sequence[Asked] | None = None,
        wordings: Sequence[str] | None = None,
        markdown: bool | None = None,
        category: str | None = None,
        everywhere: bool = False,
        revision: int | None = None,
    ) -> StoredEntry:
        """Change an entry. `question` replaces its first question, and `questions` all of them.

        A new reply drops the old one's other wordings. With `everywhere`, other entries with the old reply get it too.
        Rewriting a held reply releases it, and erases its old text.
        """
        with self._db.write() as connection:
            draft = Draft(connection)
            [old] = draft.require(entry_id)
            editing.check_current(old, revision)
            asked = list(old.questions if questions is None else as_questions(draft, questions, old.questions))
            if question is not None:
                asked[0] = Question(question, asked[0].follows)
            new = replace(
                editing.reworded(old, reply, wordings),
                questions=as_questions(draft, asked, old.questions),
                markdown=old.markdown if markdown is None else markdown,
                category=old.category if category is None else clean_category(category),
            )
            for other in draft.read(_giving(connection, old.reply)) if everywhere else []:
                if other.id != old.id and other.kind == old.kind:
                    editing.revise(draft, other, editing.reworded(other, reply))
            entry = _saved(draft, "edit", editing.revise(draft, old, new))
            erased = erasing.erase_rewritten(draft, self._conversations)
        if erased:
            self._purge(True)
        return entry

    def attach(self, entry_id: int, *questions: Asked) -> StoredEntry:
        """Give an entry more questions. It answers them from now on, even those that another entry had."""
        with self._db.write() as connection:
            draft = Draft(connection)
            return _saved(
                draft, "edit", editing.attach(draft, draft.require(entry_id)[0], as_questions(draft, questions))
            )

    def teach(
        self, questions: Sequence[Asked], reply: str | None, entry_id: int | None = None, revision: int | None = None
    ) -> StoredEntry:
        """Answer questions with a new entry, or with a stored one whose reply may change, and keep them as tests."""
        with self._db.write() as connection:
            draft = Draft(connection)
            asked = as_questions(draft, questions)
            entry = editing.teach(draft, asked, reply, entry_id, revision)
            cases.keep(
                connection, [cases.Case((q.text,), entry=entry.id, follows=q.follows) for q in asked], draft.revision
            )
            entry = _saved(draft, "teach", entry)
            erased = erasing.erase_rewritten(draft, self._conversations)
        if erased:
            self._purge(True)
        return entry

    def merge(self, entry_id: int, *others: int, revision: int | None = None) -> StoredEntry:
        """Give an entry the questions of others, which go. Their ids then lead to it."""
        with self._db.write() as connection:
            draft = Draft(connection)
            entry, *rest = draft.require(entry_id, *others)
            editing.check_current(entry, revision)
            return _saved(draft, "merge", editing.merge(draft, entry, rest))

    def split(
        self, entry_id: int, questions: Sequence[Asked], reply: str | None = None, *, revision: int | None = None
    ) -> StoredEntry:
        """Move some of an entry's questions to a new entry, with the same reply or another, and give that entry."""
        with self._db.write() as connection:
            draft = Draft(connection)
            [entry] = draft.require(entry_id)
            editing.check_current(entry, revision)
            leaving = as_questions(draft, questions, entry.questions)
            return _saved(draft, "split", editing.split(draft, entry, leaving, reply))

    def release(self, ids: Iterable[int] | None = None) -> int:
        """Serve these held entries, or all of them, from now on. Gives how many were held."""
        with self._db.write() as connection:
            draft = Draft(connection)
            wanted = [key for (key,) in connection.run(f"SELECT id FROM entries WHERE {_HELD}")] if ids is None else ids
            held = [draft.put(replace(each, held="", released=True)) for each in draft.require(*wanted) if each.held]
            draft.save("release", held[0].id if len(held) == 1 else None)
        return len(held)

    def undo(self, revision: int | None = None) -> Undone:
        """Undo one of `changes`, by default the latest."""
        with self._db.write() as connection:
            return changes.undo(connection, revision)

    def delete(self, *ids: int) -> int:
        """Erase entries and their history, all or none. Neither an import nor `undo` brings them back."""
        with self._db.write() as connection:
            draft = Draft(connection)
            deleted = draft.require(*ids)
            for entry in deleted:
                draft.bury(entry)
            draft.write()
            erasing.erase(draft, self._conversations, deleted)
            advance(connection)
        self._purge(True)
        return len(deleted)

    def _purge(self, erased: bool) -> None:
        self._db.purge(rewrite=erased)
        if erased:
            self._conversations.purge()


def _saved(draft: Draft, verb: changes.Verb, entry: StoredEntry) -> StoredEntry:
    draft.save(verb, entry.id)
    return rows.require(draft.db, entry.id)[0]


def _pattern(word: str) -> str:
    return "%" + re.sub("[!%_]", r"!\g<0>", word) + "%"


def _listed(connection: Connection, query: str, *values: object) -> list[StoredEntry]:
    return rows.described(connection, [row[2] for row in connection.run(query, *values)])


def _giving(connection: Connection, reply: str) -> list[StoredEntry]:
    return _listed(connection, f"{_FROM_ENTRIES} AND e.reply = ?{_IN_ORDER}", reply)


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
