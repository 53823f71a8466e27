"""Entries as database rows.

`entries` holds each distinct entry once. `origins` says where each source has it; the origin in the entry's own
`source` is the one shown. Origins are narrow, so a line inserted at the top of a large file rewrites no text.
"""

import json
import unicodedata
from collections.abc import Iterable, Sequence

from chatbot.records import Entry, Kind, digest
from chatbot.store.database import Connection, Row
from chatbot.store.schema import BOT

OWNER = 0  # the source of entries that no file has

_FIELDS = "e.context, e.reply, e.kind, s.name, o.line, o.dialogue, e.held, e.id, e.edited, e.digest, o.source, o.place"
_JOINED = "o.entry = e.id AND o.source = e.source AND s.id = e.source"
# CROSS JOIN fixes the table that SQLite starts from. Both queries end in a WHERE clause for callers to extend.
FROM_ENTRIES = f"SELECT {_FIELDS} FROM entries e CROSS JOIN origins o CROSS JOIN sources s WHERE {_JOINED}"
FROM_ORIGINS = f"SELECT {_FIELDS} FROM origins o CROSS JOIN entries e CROSS JOIN sources s WHERE {_JOINED}"
DIGEST = 9  # its column in those queries; the last two are the entry's place in the listing

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_DECODER = json.JSONDecoder()


def pack(turns: str | Sequence[str]) -> str:
    return _ENCODER.encode(turns)


def unpack(context: str) -> tuple[str, ...]:
    return tuple(_DECODER.raw_decode(context)[0])


def as_entry(row: Row) -> Entry:
    context, reply, kind, source, line, dialogue, held, entry_id, edited = row[:DIGEST]
    return Entry(unpack(context), reply, kind, source, line, dialogue, held, entry_id, bool(edited))


def fetch(connection: Connection, ids: Iterable[int]) -> list[Entry]:
    return [as_entry(row) for row in connection.run_in(FROM_ENTRIES + " AND e.id IN ({})", ids)]


def topic(question: str) -> int:
    """Identifies an FAQ question whatever its case, spacing and final punctuation.

    It is stored, so it cannot depend on a conversion table that may change, as the models' folding does.
    """
    return digest(" ".join(unicodedata.normalize("NFKC", question).casefold().split()).rstrip("?!.。 "))


def topic_of(entry: Entry) -> int | None:
    return topic(entry.question) if entry.kind == "faq" else None


def give_to_owner(connection: Connection, entry_id: int, kind: Kind) -> None:
    [(last,)] = connection.run("SELECT max(place) FROM origins WHERE kind = ? AND source = ?", kind, OWNER)
    connection.insert("origins", BOT.columns["origins"], [(entry_id, OWNER, kind, (last or 0) + 1, 0, 0)])
    connection.run("UPDATE entries SET source = ? WHERE id = ?", OWNER, entry_id)


def remove(connection: Connection, ids: Sequence[int]) -> None:
    connection.run_in("DELETE FROM origins WHERE entry IN ({})", ids)
    connection.run_in("DELETE FROM entries WHERE id IN ({})", ids)


def bury(connection: Connection, entries: Sequence[Entry]) -> None:
    """Remove entries, and keep the hashes by which a later import knows to leave them out."""
    for entry in entries:
        connection.run(
            "INSERT INTO deletions SELECT id, source, coalesce(topic, ?) FROM entries WHERE id = ?",
            topic_of(entry),
            entry.id,
        )
    remove(connection, [entry.id for entry in entries])


def rewrite(connection: Connection, entry: Entry) -> int:
    """Store an entry's new text and give the id that now has it: another's, if that was already identical."""
    twins = connection.run("SELECT id FROM entries WHERE digest = ? AND id <> ?", entry.digest, entry.id)
    if twins:
        bury(connection, fetch(connection, [entry.id]))
        return int(twins[0][0])
    connection.run(
        "UPDATE entries SET digest = ?, reply = ?, context = ? WHERE id = ?",
        entry.digest,
        entry.reply,
        pack(entry.context),
        entry.id,
    )
    return entry.id
