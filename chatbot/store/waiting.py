"""The logged replies that wait for the owner, and the owner's decisions on many at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from chatbot.errors import ChatbotError, ConflictError
from chatbot.privacy.masks import has_mask
from chatbot.records import CLAIM, DISMISSED, FILLER, REWORDED
from chatbot.store import editing, rows
from chatbot.store.changes import Draft
from chatbot.store.database import Connection, Database
from chatbot.store.stored import StoredEntry

_COVERED = "(e.held = '' OR EXISTS (SELECT 1 FROM entries s WHERE s.id = e.stand_in AND s.held = ''))"
_UNDECIDED = f"e.kind = 'log' AND NOT {_COVERED} AND (e.dismissed = 0 OR e.stand_in > 0) AND e.held <> ?"


@dataclass
class Wording:
    """The waiting entries that have exactly the same reply."""

    text: str
    reason: str
    entries: list[int] = field(default_factory=list)  # their ids, ascending
    conversations: set[int] = field(default_factory=set)

    @property
    def id(self) -> int:
        return self.entries[0]


@dataclass(frozen=True)
class Coverage:
    """What the bot has for the logged turns."""

    turns: int
    answered: int  # by their own reply, or by one that stands in for it
    lookups: int  # the agent looked something up or acted, or asked the customer to wait
    dismissed: int

    @property
    def waiting(self) -> int:
        return self.turns - self.answered - self.lookups - self.dismissed

    @property
    def share(self) -> float:
        return self.answered / max(self.turns, 1)


class Waiting:
    def __init__(self, database: Database) -> None:
        self._db = database

    def wordings(self) -> list[Wording]:
        with self._db.snapshot() as connection:
            return _wordings(connection)

    def coverage(self) -> Coverage:
        sort = f"""CASE WHEN {_COVERED} THEN 'answered' WHEN e.held IN (?, ?) THEN 'lookups'
            WHEN e.held = ? THEN 'dismissed' ELSE 'waiting' END"""
        query = f"SELECT {sort}, count(*) FROM entries e WHERE e.kind = 'log' GROUP BY 1"
        counts: dict[str, int] = dict(self._db.read(query, CLAIM, FILLER, DISMISSED))
        return Coverage(sum(counts.values()), *(counts.get(name, 0) for name in ("answered", "lookups", "dismissed")))

    def approve(self, wordings: Sequence[int], reply: str) -> StoredEntry:
        """Give one reply wherever agents gave any of these wordings, and return an entry that has it.

        The reply is one of the wordings, or the owner's own. The other wordings stay unserved.
        """
        reply = editing.clean(reply, "answer")
        if has_mask(reply):
            raise ChatbotError("The reply has a mask in place of a value. Write the value in, or leave it out.")
        with self._db.write() as connection:
            draft = Draft(connection)
            members = _members(draft, wordings)
            served = [editing.approved(each) for each in members if each.reply == reply]
            served = served or [editing.authored(replace(members[0], reply=reply, wordings=(), edited=True))]
            for entry in members:
                draft.put(replace(entry, held=REWORDED, dismissed=True, stand_in=served[0].id))
            for entry in served:
                draft.put(entry)
            draft.save("release", served[0].id)
            return rows.require(connection, served[0].id)[0]

    def dismiss(self, wordings: Sequence[int]) -> int:
        """Never serve these wordings, and list them no more. It erases nothing, and gives the change's number."""
        with self._db.write() as connection:
            draft = Draft(connection)
            members = _members(draft, wordings)
            for entry in members:
                draft.put(replace(entry, held=CLAIM if entry.held == CLAIM else DISMISSED, dismissed=True, stand_in=0))
            draft.save("dismiss", members[0].id)
            return draft.revision


def _wordings(connection: Connection) -> list[Wording]:
    query = f"""SELECT e.id, e.reply, e.held, o.dialogue, o.repeats FROM entries e CROSS JOIN origins o
        WHERE o.entry = e.id AND o.source = e.source AND {_UNDECIDED} ORDER BY e.id"""
    found: dict[str, Wording] = {}
    for key, reply, held, dialogue, repeats in connection.stream(query, DISMISSED):
        wording = found.setdefault(reply, Wording(reply, held))
        wording.entries.append(key)
        wording.conversations.update([dialogue, *(other for other, _ in rows.unpack(repeats))])
    return list(found.values())


def _members(draft: Draft, wordings: Sequence[int]) -> list[StoredEntry]:
    if not wordings:
        raise ChatbotError("No wording was chosen. Choose at least one.")
    waiting = {wording.id: wording for wording in _wordings(draft.db)}
    if not waiting.keys() >= set(wordings):
        raise ConflictError("Some of these replies no longer wait, so nothing was changed. Look at the list again.")
    return draft.require(*(key for wording in wordings for key in waiting[wording].entries))
