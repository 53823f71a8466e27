"""Changes a bot's entries: imports, and the owner's verbs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from chatbot import limits
from chatbot.errors import ChatbotError, NotFoundError
from chatbot.privacy.masks import has_mask
from chatbot.records import Source
from chatbot.store import cases, changes, editing, erasing, rows
from chatbot.store.catalogue import HELD, Catalogue, with_reply
from chatbot.store.changes import Draft, Undone
from chatbot.store.checks import check_text
from chatbot.store.database import Connection, Database
from chatbot.store.differences import Import
from chatbot.store.editing import Asked, as_questions, clean, clean_all, clean_category
from chatbot.store.importing import Plan, Scope, source_name
from chatbot.store.schema import BOT
from chatbot.store.screening import rescreen
from chatbot.store.state import advance
from chatbot.store.stored import Question, StoredEntry


class Entries(Catalogue):
    def __init__(self, database: Database, conversations: Database) -> None:
        super().__init__(database)
        self._conversations = conversations

    # Imports.

    def preview(self, sources: Sequence[Source], scope: Scope | None = None) -> Import:
        """What `commit` would change now."""
        return self.plan(sources, scope).report

    def plan(self, sources: Sequence[Source], scope: Scope | None = None) -> Plan:
        with self._db.snapshot() as connection:
            return Plan(connection, sources, scope or Scope())

    def commit(
        self,
        sources: Sequence[Source],
        model: str | None = None,
        files: dict[str, bytes] | None = None,
        scope: Scope | None = None,
        plan: Plan | None = None,
    ) -> Import:
        """Replace these sources' earlier entries and, if given, the model, in one transaction.

        Their `plan` saves working it out again, unless the store has changed since.
        """
        with self._db.write() as connection:
            if not (plan and plan.is_current(connection)):
                plan = Plan(connection, sources, scope or Scope())
            erased = plan.apply(connection, self._conversations)
            first = connection.run("UPDATE state SET built = 1 WHERE built = 0 RETURNING 1")
            if _store_model(connection, model, files) or first:
                advance(connection)
        self._purge(erased)
        return plan.report

    def remove_source(self, source: str | Path) -> int:
        """Erase the entries that only this source has, edited or not, and forget which of its rows were deleted."""
        with self._db.write() as connection:
            removed = erasing.erase_source(Draft(connection), self._conversations, _source_number(connection, source))
        self._purge(True)
        return removed

    def trust(self, source: str | Path, trusted: bool = True) -> None:
        """Serve all of a source's logged replies but those with a mask, or go back to serving the routine ones."""
        with self._db.write() as connection:
            connection.run(
                "UPDATE sources SET trusted = ? WHERE id = ?", int(trusted), _source_number(connection, source)
            )
            rescreen(connection)
            advance(connection)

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
            for other in draft.read(with_reply(connection, old.reply)) if everywhere else []:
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
            taught = [cases.Case((q.text,), entry=entry.id, follows=q.follows) for q in asked]
            cases.keep(connection, taught, draft.revision if draft.changed else 0)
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
        """Serve these held entries, or all but the dismissed and the masked, from now on. Gives how many were held."""
        with self._db.write() as connection:
            draft, query = Draft(connection), f"SELECT id FROM entries WHERE {HELD} AND dismissed = 0"
            wanted = draft.require(*([key for (key,) in connection.run(query)] if ids is None else ids))
            masked = {each.id for each in wanted if each.held and has_mask(each.reply)}
            if masked and ids is not None:
                raise ChatbotError(f"The reply of entry {min(masked)} has a mask in place of a value. Rewrite it.")
            held = [draft.put(editing.approved(each)) for each in wanted if each.held and each.id not in masked]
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
            if any(entry.kind == "log" for entry in deleted):
                rescreen(connection)
            advance(connection)
        self._purge(True)
        return len(deleted)

    def _purge(self, erased: bool) -> None:
        self._db.purge(rewrite=erased)
        if erased:
            self._conversations.purge()


def _source_number(connection: Connection, source: str | Path) -> int:
    """The source with this name or path, or else the only one with this file name."""
    name = check_text(source_name(str(source)), "source's name", limits.CELL_CHARACTERS)
    known = {name: number for number, name in rows.source_names(connection).items() if name}
    alike = [each for each in known if Path(each).name == name]
    for each in (name, source_name(str(Path(source).resolve())), *(alike if len(alike) == 1 else ())):
        if each in known:
            return known[each]
    raise NotFoundError(f"There is no source {name}. `chatbot sources list` shows their names.")


def _saved(draft: Draft, verb: changes.Verb, entry: StoredEntry) -> StoredEntry:
    draft.save(verb, entry.id)
    return rows.require(draft.db, entry.id)[0]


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
