"""Finds the other copies of a deleted entry's text: in later turns' contexts and in stored exchanges.

A reply that some other entry still gives is not a copy, and stays.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from chatbot.records import Entry
from chatbot.store import rows
from chatbot.store.database import Connection, Database, marks

ERASED = "[deleted]"

_FEW = 20  # up to this many texts the database filters the rows; beyond, one pass here is quicker


def erase_copies(connection: Connection, conversations: Database, deleted: Sequence[Entry]) -> None:
    """Call it in the transaction that removed `deleted`.

    The exchanges are committed first. After a crash between the two, the entries are still there to delete again.
    """
    replies = {entry.reply for entry in deleted}
    condition, values = _reply_among(replies)
    given = connection.stream(f"SELECT reply FROM entries WHERE {condition}", *values)
    gone = replies - {reply for (reply,) in given if reply in replies}
    _erase_in_contexts(connection, deleted, replies, gone)
    if gone:
        with conversations.write() as chats:
            condition, values = _reply_among(gone)
            found = chats.stream(f"SELECT conversation, number, reply FROM exchanges WHERE {condition}", *values)
            for conversation, number in [row[:2] for row in found if row[2] in gone]:
                # Empty, and not ERASED, because an exchange must never grow: see `conversations.py`.
                chats.run("UPDATE exchanges SET reply = '' WHERE conversation = ? AND number = ?", conversation, number)


def _reply_among(texts: Collection[str]) -> tuple[str, list[str]]:
    return (f"reply IN ({marks(texts)})", list(texts)) if 0 < len(texts) <= _FEW else ("1 = 1", [])


def _erase_in_contexts(connection: Connection, deleted: Sequence[Entry], replies: set[str], gone: set[str]) -> None:
    values = [rows.pack(reply) for reply in replies] if len(replies) <= _FEW else []
    condition = " OR ".join(["replace(context, ?, '') <> context"] * len(values)) or "1 = 1"
    found = connection.stream(f"SELECT id, context FROM entries WHERE kind = 'log' AND ({condition})", *values)
    suspects = [entry_id for entry_id, context in found if not replies.isdisjoint(rows.unpack(context))]

    dialogues: dict[tuple[str, str], set[int]] = {}
    for entry in deleted:
        dialogues.setdefault((entry.question, entry.reply), set()).add(entry.dialogue)
    for entry in rows.fetch(connection, suspects):
        turns = [ERASED if turn in gone else turn for turn in entry.context]
        for position, pair in enumerate(zip(entry.context, entry.context[1:], strict=False)):
            # The question goes only where it led to the deleted reply: "yes" elsewhere is someone else's word.
            if pair in dialogues and (pair[1] in gone or entry.dialogue in dialogues[pair]):
                turns[position] = ERASED
        if tuple(turns) != entry.context:
            rows.rewrite(connection, replace(entry, context=tuple(turns)))
