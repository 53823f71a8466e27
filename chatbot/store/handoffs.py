"""Visitors' requests for a person, and how far each is on its way to the owner's webhook."""

from dataclasses import dataclass
from datetime import datetime

from chatbot import limits
from chatbot.errors import ChatbotError, NotFoundError
from chatbot.records import digest
from chatbot.store.checks import check_number, check_text
from chatbot.store.database import Database, Row
from chatbot.store.state import as_datetime, conversation_key, now

_HANDOFFS = """
    SELECT c.id, c.name, c.visitor, h.number, h.time, h.address, h.delivered, h.attempts
    FROM handoffs h JOIN conversations c ON c.id = h.conversation WHERE h.handled = 0"""
_FIRST_PAUSE, _LONGEST_PAUSE = 15, 3600  # seconds between tries. The first outlasts a try, so no two overlap


@dataclass(frozen=True, slots=True)
class Handoff:
    id: int  # a conversation has one request at a time, and this is the conversation's id
    conversation: str
    visitor: str
    number: int  # of the exchange after which it was made
    time: datetime
    address: str
    delivered: bool
    attempts: int


class Handoffs:
    def __init__(self, database: Database) -> None:
        self._db = database

    def request(self, conversation: str, visitor: str, address: str) -> None:
        """Leave an address at which a person can answer. It replaces the conversation's earlier request."""
        address = " ".join(check_text(address, "address", limits.NAME_CHARACTERS).split())
        if len(address) < 3:
            raise ChatbotError("That address is too short. Give an email address or a phone number.")
        key = conversation_key(conversation, visitor)
        with self._db.write(digest(*key)) as connection:
            found = connection.run("SELECT id, exchanges FROM conversations WHERE visitor = ? AND name = ?", *key)
            if not found:
                raise NotFoundError(f"There is no conversation {conversation!r}. Send a message first.")
            [(known, number)] = found
            earlier = connection.run("SELECT number, address, handled FROM handoffs WHERE conversation = ?", known)
            if earlier != [(number, address, 0)]:  # or else it is the same request, sent again
                connection.run("DELETE FROM handoffs WHERE conversation = ?", known)
                connection.run("INSERT INTO handoffs VALUES (?, ?, ?, ?, 0, 0, 0, 0)", known, number, now(), address)

    def of(self, conversation: str, visitor: str) -> Handoff | None:
        """The conversation's request, while it waits."""
        found = self._db.read(f"{_HANDOFFS} AND c.visitor = ? AND c.name = ?", *conversation_key(conversation, visitor))
        return _handoff(found[0]) if found else None

    def waiting(self, limit: int = limits.INBOX_ITEMS) -> list[Handoff]:
        """The requests that the owner has not dealt with, the oldest first."""
        return list(map(_handoff, self._db.read(f"{_HANDOFFS} ORDER BY h.time LIMIT ?", check_number(limit, "limit"))))

    def mark_handled(self, handoff: int, address: str) -> None:
        """`address` is the one that the owner saw, so that a visitor's correction is not closed unseen."""
        with self._db.write() as connection:
            found = connection.run(
                "UPDATE handoffs SET handled = 1 WHERE conversation = ? AND address = ? RETURNING 1",
                *(check_number(handoff, "request's id"), check_text(address, "address", limits.NAME_CHARACTERS)),
            )
        if not found:
            raise NotFoundError("The visitor has changed or deleted that request. Look at the list again.")

    def claim(self) -> Handoff | None:
        """Take a request that is due at the webhook. Its next try is booked first, in case this process dies."""
        due = f"{_HANDOFFS} AND h.delivered = 0 AND h.attempts < ? AND h.due <= ? ORDER BY h.due, h.time LIMIT 1"
        if not self._db.read(due, limits.WEBHOOK_ATTEMPTS, now()):
            return None
        with self._db.write() as connection:
            for handoff in map(_handoff, connection.run(due, limits.WEBHOOK_ATTEMPTS, now())):
                again = now() + min(_FIRST_PAUSE * 2**handoff.attempts, _LONGEST_PAUSE) * 10**6
                connection.run(
                    "UPDATE handoffs SET attempts = attempts + 1, due = ? WHERE conversation = ?", again, handoff.id
                )
                return handoff
        return None

    def mark_delivered(self, handoff: Handoff) -> None:
        with self._db.write() as connection:
            connection.run(
                "UPDATE handoffs SET delivered = 1 WHERE conversation = ? AND number = ? AND address = ?",
                *(handoff.id, handoff.number, handoff.address),
            )


def _handoff(row: Row) -> Handoff:
    known, name, visitor, number, time, address, delivered, attempts = row
    return Handoff(known, name, visitor, number, as_datetime(time), address, bool(delivered), attempts)
