"""The owner's changes to single entries, each within a caller's transaction."""

import secrets
from dataclasses import replace

from chatbot.errors import NotFoundError
from chatbot.records import Entry
from chatbot.store import rows
from chatbot.store.checks import check_number
from chatbot.store.database import Connection
from chatbot.store.schema import BOT


def require(connection: Connection, *ids: int) -> list[Entry]:
    found = rows.fetch(connection, {check_number(entry_id, "entry id") for entry_id in ids})
    if missing := set(ids) - {entry.id for entry in found}:
        raise NotFoundError(f"There is no entry {min(missing)}. List the entries to see their ids.")
    return found


def add(connection: Connection, entry: Entry) -> int:
    if twins := connection.run("SELECT id FROM entries WHERE digest = ?", entry.digest):
        entry_id = int(twins[0][0])
    else:
        taken = connection.run("SELECT 1 FROM entries WHERE id = ?", entry.digest)  # by an entry since edited
        entry_id = secrets.randbits(63) if taken else entry.digest
        connection.run("DELETE FROM deletions WHERE entry = ?", entry_id)
        row = entry_id, entry.digest, entry.kind, rows.OWNER, "", 0, 0, None, entry.reply, rows.pack(entry.context)
        connection.insert("entries", BOT.columns["entries"], [row])
        rows.give_to_owner(connection, entry_id, entry.kind)
    _claim(connection, entry_id, entry, "")
    return entry_id


def edit(connection: Connection, entry: Entry, question: str | None, reply: str | None) -> int:
    edited = replace(entry, context=(*entry.context[:-1], question or entry.question), reply=reply or entry.reply)
    if edited == entry:
        return entry.id
    entry_id = rows.rewrite(connection, edited)
    if entry_id != entry.id:
        _claim(connection, entry_id, edited, "")
    else:  # a reply that the owner rewrote has been reviewed
        _claim(connection, entry_id, entry, entry.held if edited.reply == entry.reply else "")
    return entry_id


def _claim(connection: Connection, entry_id: int, original: Entry, held: str) -> None:
    """Protect an entry from imports. Its topic stays that of the question which the file has."""
    connection.run(
        "UPDATE entries SET edited = 1, held = ?, topic = coalesce(topic, ?) WHERE id = ?",
        held,
        rows.topic_of(original),
        entry_id,
    )
