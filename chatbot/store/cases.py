"""The bot's tests: each question that the owner taught, and those of the owner's sheets."""

from collections.abc import Iterable
from dataclasses import dataclass

from chatbot import limits
from chatbot.errors import NotFoundError
from chatbot.records import digest
from chatbot.store import rows
from chatbot.store.checks import check_number, check_text
from chatbot.store.database import Connection, Database
from chatbot.store.schema import BOT
from chatbot.store.state import now
from chatbot.store.stored import topic


@dataclass(frozen=True, slots=True)
class Case:
    """A taught case names its entry, so it expects whatever that entry says now."""

    history: tuple[str, ...]  # ends with the question
    accept: tuple[str, ...] = ()  # empty, with no `entry`, when the bot should not answer
    partial: bool = False  # a reply need only hold an accepted text
    line: int = 0  # in its file
    entry: int = 0  # the id of the entry that should answer
    follows: int = 0  # the id of the entry after which it is asked

    @property
    def question(self) -> str:
        return self.history[-1]

    @property
    def id(self) -> int:
        """A later case for the same question takes an earlier one's place."""
        return digest(*(() if self.follows else self.history[:-1]), str(topic(self.question)), str(self.follows))


class Cases:
    def __init__(self, database: Database) -> None:
        self._db = database

    def all(self) -> list[Case]:
        """Oldest first, with the present replies of the entries that they name."""
        with self._db.snapshot() as connection:
            query = "SELECT history, accept, partial, line, entry, follows FROM cases ORDER BY time, line, id"
            found = connection.run(query)
            current = rows.current_ids(connection, (key for row in found for key in row[4:]))
            entries = rows.fetch(connection, current.values())
        cases = []
        for history, accept, partial, line, entry_id, follows in found:
            entry, followed = (entries.get(current.get(key, 0)) for key in (entry_id, follows))
            before = (followed.question, followed.reply) if followed else ()
            accepted = (entry.reply, *entry.wordings) if entry else rows.unpack(accept)
            key = entry.id if entry else entry_id
            cases.append(Case((*before, *rows.unpack(history)), accepted, bool(partial), line, key, follows))
        return cases

    def add(self, cases: Iterable[Case]) -> int:
        with self._db.write() as connection:
            return keep(connection, cases, 0)

    def delete(self, *ids: int) -> int:
        with self._db.write() as connection:
            wanted = {check_number(key, "test's id") for key in ids}
            deleted = {key for (key,) in connection.run_in("DELETE FROM cases WHERE id IN ({}) RETURNING id", wanted)}
            if wanted - deleted:
                raise NotFoundError(f"There is no test {min(wanted - deleted)}. It may have been deleted already.")
        self._db.purge(rewrite=True)
        return len(deleted)


def keep(connection: Connection, cases: Iterable[Case], revision: int) -> int:
    """Store cases. They go again if the change with this revision is undone."""
    latest, time = {case.id: case for case in cases}, now()
    for case in latest.values():
        check_text(case.question, "question", limits.MESSAGE_CHARACTERS)
        for text in (*case.history, *case.accept):
            check_text(text, "test's text", limits.CELL_CHARACTERS, blank=True)
    connection.run_in("DELETE FROM cases WHERE id IN ({})", latest)
    stored = (
        (key, time, revision, c.line, c.entry, c.follows, int(c.partial), rows.pack(c.history), rows.pack(c.accept))
        for key, c in latest.items()
    )
    connection.insert("cases", BOT.columns["cases"], stored)
    return len(latest)
