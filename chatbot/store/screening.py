"""Keeps each logged entry's status in step with the policy.

A status follows from all the logs together, their sources' trust and the owner's decisions. So it is derived again
after any change to those, and is no part of an entry's history.
"""

from collections.abc import Container, Iterable, Mapping, Sequence

from chatbot.privacy.policy import Logged, Standing, Status, screen
from chatbot.records import Entry
from chatbot.store import questions, rows
from chatbot.store.database import Connection
from chatbot.store.stored import Origin, StoredEntry

_ENTRIES = "SELECT id, reply, held, stand_in, released + authored, dismissed FROM entries WHERE kind = 'log'"
_ORIGINS = "SELECT entry, source, dialogue, customer, repeats FROM origins WHERE kind = 'log'"


def _standing(approved: int, dismissed: int, stand_in: int) -> Standing:
    return ("replaced" if stand_in else "dismissed") if dismissed else "approved" if approved else ""


class Screening:
    """The logged entries, as stored or as an import will leave them. It writes nothing until `write`."""

    def __init__(self, connection: Connection) -> None:
        self._db = connection
        self.stored: dict[int, Status] = {}
        self.statuses: dict[int, Status] = {}
        self._replies: dict[int, tuple[str, Standing]] = {}
        self._contexts: dict[int, Sequence[str]] = {}  # those not stored yet
        self._customers: dict[int, dict[int, tuple[int, ...]]] = {}  # source -> entry -> who was given it
        for key, reply, held, stand_in, approved, dismissed in connection.stream(_ENTRIES):
            self.stored[key] = Status(held, stand_in)
            self._replies[key] = reply, _standing(approved, dismissed, stand_in)
        for key, source, dialogue, customer, repeats in connection.stream(_ORIGINS):
            self._customers.setdefault(source, {})[key] = _heard_by(dialogue, customer, rows.unpack(repeats))

    def put(self, key: int, entry: StoredEntry | None) -> None:
        if entry is None or entry.kind != "log":
            self._replies.pop(key, None)
        else:
            standing = _standing(entry.released or entry.authored, entry.dismissed, entry.stand_in)
            self._replies[key], self._contexts[key] = (entry.reply, standing), entry.context

    def add(self, key: int, row: Entry, standing: Standing) -> None:
        self._replies[key], self._contexts[key] = (row.reply, standing), row.context

    def replace_source(self, source: int, origins: Iterable[tuple[int, Origin]]) -> None:
        self._customers[source] = {key: _heard_by(each.dialogue, each.customer, each.repeats) for key, each in origins}

    def run(self, trusted: Container[int]) -> None:
        vouched = {key for source, members in self._customers.items() if source in trusted for key in members}
        # Overlapping exports repeat a conversation as it grows, so only one source speaks for an entry.
        customers: dict[int, tuple[int, ...]] = {}
        for _, members in sorted(self._customers.items()):
            customers |= {key: found for key, found in members.items() if len(found) > len(customers.get(key, ()))}
        logged = (
            Logged(key, reply, customers.get(key, ()), standing or ("trusted" if key in vouched else ""))
            for key, (reply, standing) in self._replies.items()
        )
        self.statuses = screen(logged, self._read_contexts)

    def _read_contexts(self, ids: list[int]) -> Mapping[int, Sequence[str]]:
        found = self._db.run_in("SELECT id, context FROM entries WHERE id IN ({})", sorted(self.stored.keys() & ids))
        return {key: rows.unpack(context) for key, context in found} | self._contexts

    @property
    def changed(self) -> list[int]:
        """The stored entries whose status is now another."""
        return [key for key, status in self.statuses.items() if self.stored.get(key, status) != status]

    def write(self, connection: Connection, also: Iterable[int] = ()) -> None:
        """Store the changed statuses, and those of entries that were written since they were read."""
        ids = {*self.changed, *(self.statuses.keys() & also)}
        having: dict[Status, list[int]] = {}
        for key in sorted(ids):
            having.setdefault(self.statuses[key], []).append(key)
        for status, keys in having.items():
            connection.run_in("UPDATE entries SET held = ?, stand_in = ? WHERE id IN ({})", keys, *status)
        questions.reindex(connection, questions.followers(connection, ids))


def _heard_by(dialogue: int, customer: int, repeats: Iterable[Sequence[int]]) -> tuple[int, ...]:
    return (*{customer or dialogue, *(who or where for where, who in repeats)},)


def trusted_sources(connection: Connection) -> set[int]:
    return {number for (number,) in connection.run("SELECT id FROM sources WHERE trusted = 1")}


def rescreen(connection: Connection) -> None:
    """Apply the policy to the store as it stands. The caller advances the revision."""
    screening = Screening(connection)
    screening.run(trusted_sources(connection))
    screening.write(connection)
