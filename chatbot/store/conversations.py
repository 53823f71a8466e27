"""Visitors' conversations and feedback. Every call about one conversation names its visitor too.

When SQLite moves a row to another page, it can leave a copy that `secure_delete` never reaches. Rewriting the file
would stop all chat each time a visitor deletes a conversation, so exchanges are kept from moving instead: they are only
appended, an update never lengthens one (0 and 1 take no bytes), and deleting blanks them where they are.
"""

import builtins
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from chatbot import limits
from chatbot.errors import ChatbotError, NotFoundError
from chatbot.records import Reply, digest
from chatbot.store import activity
from chatbot.store.activity import Day, Use
from chatbot.store.checks import check_number, check_text
from chatbot.store.database import Database, Row
from chatbot.store.erasing import ERASED
from chatbot.store.exchanges import Exchange, formats_of, giving_entry, size_of
from chatbot.store.handoffs import Handoffs
from chatbot.store.rows import pack, unpack
from chatbot.store.state import DAY, as_datetime, check_visitor, conversation_key, now

_BATCH = 500
_UNANSWERED = ("decline", "clarify")  # these wait for the owner's review
_EXCHANGES = """
    SELECT x.number, x.message, x.reply, x.shown, x.confidence, x.entry, x.up - x.down, x.time,
        c.name, c.visitor, x.action, x.matched, x.suggestions, x.markdown
    FROM conversations c JOIN exchanges x ON x.conversation = c.id"""
_ONE = "(SELECT id FROM conversations WHERE visitor = ? AND name = ?)"


@dataclass(frozen=True, slots=True)
class Conversation:
    name: str
    visitor: str
    title: str  # the start of the first message
    exchanges: int
    updated: datetime


class Conversations:
    def __init__(self, database: Database) -> None:
        self._db = database
        self.handoffs = Handoffs(database)

    def append(self, conversation: str, visitor: str, message: str, reply: Reply, tail: int = 0) -> int:
        """Store an exchange, durably, and give its number. An unanswered message waits for the owner's review.

        Until the next exchange, `ending_in` finds the conversation by `tail`.
        """
        key = conversation_key(conversation, visitor)
        check_text(message, "message", limits.MESSAGE_CHARACTERS)
        action = "decline" if reply.text is None and reply.action == "answer" else reply.action
        entry = giving_entry(reply)
        with self._db.write(digest(*key)) as connection:
            time = now()
            [(conversation_id, number)] = connection.run(
                """INSERT INTO conversations (id, visitor, name, updated, exchanges, size, tail)
                VALUES (?, ?, ?, ?, 1, ?, ?) ON CONFLICT (visitor, name) DO UPDATE SET updated = excluded.updated,
                    exchanges = conversations.exchanges + 1, size = conversations.size + excluded.size,
                    tail = excluded.tail
                RETURNING id, exchanges""",
                *(secrets.randbits(63), *key, time, size_of(message, reply), tail),
            )
            connection.run(
                """INSERT INTO exchanges (conversation, number, time, confidence, entry, up, down, review,
                    message, reply, shown, action, matched, suggestions, markdown)
                VALUES (?, ?, ?, ?, ?, 0, 0, ?, ?, ?, ?, ?, ?, ?, ?)""",
                *(conversation_id, number, time, float(reply.confidence), entry and entry.id),
                *(int(action in _UNANSWERED), message, reply.text),
                *(None if reply.message == reply.text else reply.message, action, reply.matched),
                *(pack(reply.suggestions), formats_of(reply)),
            )
        return int(number)

    def size(self, visitor: str) -> int:
        """The bytes that count against a visitor's limit."""
        query = "SELECT coalesce(sum(size), 0) FROM conversations WHERE visitor = ?"
        return int(self._db.read(query, check_visitor(visitor))[0][0])

    def ending_in(self, tail: int) -> str | None:
        """The name of the latest conversation with this `tail`."""
        query = "SELECT name FROM conversations WHERE tail = ? AND tail > 0 ORDER BY updated DESC LIMIT 1"
        return next((name for (name,) in self._db.read(query, tail)), None)

    def recent(self, conversation: str, visitor: str, limit: int, before: int | None = None) -> list[Exchange]:
        """The last `limit` exchanges, or the last with a number below `before`, oldest first."""
        found = self._db.read(
            f"{_EXCHANGES} WHERE x.conversation = {_ONE} AND x.number < ? ORDER BY x.number DESC LIMIT ?",
            *conversation_key(conversation, visitor),
            2**62 if before is None else check_number(before, "exchange number"),
            check_number(limit, "limit"),
        )
        return [_exchange(row) for row in reversed(found)]

    def read(self, conversation: str, visitor: str = "") -> list[Exchange]:
        """A whole conversation, oldest first."""
        exchanges = self.recent(conversation, visitor, 2**62)
        if not exchanges:
            raise _missing(conversation)
        return exchanges

    def transcripts(self) -> Iterator[list[str]]:
        """Every conversation as alternating visitor and bot turns. Declines are left out: no person wrote them."""
        last = -1
        while page := self._db.read("SELECT id FROM conversations WHERE id > ? ORDER BY id LIMIT ?", last, _BATCH):
            for (last,) in page:
                query = "SELECT message, reply FROM exchanges WHERE conversation = ? ORDER BY number"
                answered = [pair for pair in self._db.read(query, last) if pair[1]]
                if answered:
                    yield [turn for pair in answered for turn in pair]

    def rate(self, conversation: str, visitor: str, number: int, feedback: int) -> None:
        """Record thumbs up (1), thumbs down (-1) or neither (0). Thumbs down asks for the owner's review."""
        if feedback not in (-1, 0, 1):
            raise ChatbotError("Feedback must be 1 (thumbs up), -1 (thumbs down) or 0.")
        key = conversation_key(conversation, visitor)
        with self._db.write(digest(*key)) as connection:
            found = connection.run(
                f"""UPDATE exchanges SET up = ?, down = ?,
                    review = CASE WHEN action IN {_UNANSWERED} OR up - down = ? THEN review ELSE ? END
                WHERE conversation = {_ONE} AND number = ? RETURNING 1""",
                *(int(feedback > 0), int(feedback < 0), int(feedback), int(feedback < 0)),
                *(*key, check_number(number, "exchange number")),
            )
        if not found:
            raise NotFoundError(f"Conversation {conversation!r} has no exchange {number}.")

    def delete(self, conversation: str, visitor: str = "") -> None:
        """Erase a conversation's text, and take it out of the review inbox. It still counts in `activity`."""
        key = conversation_key(conversation, visitor)
        with self._db.write(digest(*key)) as connection:
            blank = "message = '', reply = substr(reply, 1, 0), shown = NULL, matched = NULL, suggestions = ''"
            connection.run(f"UPDATE exchanges SET {blank}, entry = NULL, review = 0 WHERE conversation = {_ONE}", *key)
            connection.run(f"DELETE FROM handoffs WHERE conversation = {_ONE}", *key)
            deleted = connection.run("DELETE FROM conversations WHERE visitor = ? AND name = ? RETURNING 1", *key)
        if not deleted:
            raise _missing(conversation)
        self._db.purge()

    def expire(self, days: float) -> int:
        """Remove the conversations with no message in the last `days` days, and give their number.

        This rewrites SQLite's file, and chat turns wait for it.
        """
        if not 0 <= days < 100_000:
            raise ChatbotError(f"The age must be from 0 to 99,999 days, not {days}.")
        return self._expire(days, "")

    def apply_retention(self, days: int | None) -> int:
        """`expire` by the owner's setting. It spares `exempt` conversations, and those that wait for a person."""
        spared = "AND kept = 0 AND id NOT IN (SELECT conversation FROM handoffs WHERE handled = 0)"
        return 0 if days == 0 else self._expire(days or limits.RETENTION_DAYS, spared)

    def exempt(self) -> int:
        """How many conversations were stored before there was a retention, and so are not subject to it."""
        return int(self._db.read("SELECT count(*) FROM conversations WHERE kept = 1")[0][0])

    def end_exemption(self) -> None:
        with self._db.write() as connection:
            connection.run("UPDATE conversations SET kept = 0 WHERE kept = 1")

    def _expire(self, days: float, only: str) -> int:
        cutoff = now() - round(days * DAY)
        with self._db.write() as connection:
            expired = connection.run(f"DELETE FROM conversations WHERE updated < ? {only} RETURNING 1", cutoff)
            connection.run("DELETE FROM handoffs WHERE conversation NOT IN (SELECT id FROM conversations)")
            removed = connection.run(
                """DELETE FROM exchanges WHERE (time < ? OR message <> '') AND
                NOT EXISTS (SELECT 1 FROM conversations c WHERE c.id = exchanges.conversation) RETURNING 1""",
                cutoff,
            )
        if removed:
            self._db.purge(rewrite=True)
        return len(expired)

    def to_review(self, declined: bool, limit: int) -> list[Exchange]:
        """The unanswered, or else the thumbs-down, exchanges that the owner has not dealt with, newest first."""
        query = f"{_EXCHANGES} WHERE x.review = 1 AND x.action {'' if declined else 'NOT'} IN {_UNANSWERED}"
        found = self._db.read(query + " ORDER BY x.time DESC LIMIT ?", check_number(limit, "limit"))
        return [_exchange(row) for row in found]

    def mark_reviewed(self, exchanges: Iterable[Exchange]) -> None:
        with self._db.write() as connection:
            for exchange in exchanges:
                connection.run(
                    f"UPDATE exchanges SET review = 0 WHERE conversation = {_ONE} AND number = ?",
                    *(exchange.visitor, exchange.conversation, exchange.number),
                )

    def separate(self, topics: Iterable[int]) -> None:
        """From now on, group the questions with these topics only with each other."""
        wanted, batch = set(topics), secrets.randbits(62) + 1
        with self._db.write() as connection:
            connection.run_in("DELETE FROM separations WHERE topic IN ({})", wanted)
            connection.insert("separations", ("topic", "batch"), ((topic, batch) for topic in wanted))

    def separations(self) -> dict[int, int]:
        return dict(self._db.read("SELECT topic, batch FROM separations"))

    def activity(self, days: int = 30) -> list[Day]:
        """The last `days` days on which something was asked, oldest first."""
        return activity.by_day(self._db, days)

    def entries_most(self, most: Literal["used", "disliked"], days: int = 30, limit: int = 10) -> list[Use]:
        return activity.by_entry(self._db, days, most, limit)

    def list(self, visitor: str | None = "", limit: int = 100, offset: int = 0) -> builtins.list[Conversation]:
        """A visitor's conversations, or with None everyone's, the latest first."""
        values = [] if visitor is None else [check_visitor(visitor)]
        found = self._db.read(
            f"""SELECT c.name, c.visitor, substr(x.message, 1, 80), c.exchanges, c.updated
            FROM conversations c JOIN exchanges x ON x.conversation = c.id AND x.number = 1
            {"WHERE c.visitor = ?" if values else ""} ORDER BY c.updated DESC LIMIT ? OFFSET ?""",
            *(*values, check_number(limit, "limit"), check_number(offset, "offset")),
        )
        return [Conversation(name, who, title, count, as_datetime(time)) for name, who, title, count, time in found]


def _exchange(row: Row) -> Exchange:
    number, message, reply, shown, confidence, entry, feedback, time, *rest = row
    name, visitor, action, matched, offered, formats = rest
    reply = ERASED if reply == "" else reply
    return Exchange(
        *(number, message, reply, shown or reply or ERASED, confidence, entry, feedback, as_datetime(time)),
        *(name, visitor, action, matched, unpack(offered), formats),
    )


def _missing(conversation: str) -> NotFoundError:
    return NotFoundError(f"There is no conversation {conversation!r}. List the conversations to see their ids.")
