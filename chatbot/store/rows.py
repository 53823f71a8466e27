"""Entries as database rows.

`entries` holds each entry's text. `origins` says where each source has it, and is narrow, so a line inserted at the
top of a large file rewrites no text. `questions` holds no text either: it finds FAQ entries by digest and by topic.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from chatbot.errors import NotFoundError
from chatbot.records import Entry, Kind, digest
from chatbot.store.checks import check_number
from chatbot.store.database import Connection, Row
from chatbot.store.schema import BOT
from chatbot.store.stored import Origin, Question, StoredEntry

ENTRY_COLUMNS, ORIGIN_COLUMNS = BOT.columns["entries"], BOT.columns["origins"]
_ENTRIES = f"SELECT {', '.join(ENTRY_COLUMNS)} FROM entries"
ORIGINS = f"SELECT {', '.join(ORIGIN_COLUMNS)} FROM origins"

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_DECODER = json.JSONDecoder()


def pack(value: object) -> str:
    return _ENCODER.encode(value) if value else ""


def unpack(packed: str) -> tuple[Any, ...]:
    return tuple(_DECODER.raw_decode(packed)[0]) if packed else ()


def entry_row(entry: StoredEntry) -> Row:
    logged = entry.kind == "log"
    texts = entry.context if logged else [question.text for question in entry.questions]
    ties = [(question.follows, question.claimed, question.filed) for question in entry.questions]
    return (
        *(entry.id, digest("log", *texts, entry.reply) if logged else 0, entry.kind, entry.origins[0].source),
        *(entry.held, int(entry.edited), int(entry.released), entry.reply, pack(texts)),
        *(pack(any(map(any, ties)) and ties), pack(entry.wordings), int(entry.markdown), entry.category),
        *(int(entry.dismissed), entry.created, entry.revision, entry.changed, int(entry.authored), entry.stand_in),
    )


def origin_rows(entry: StoredEntry) -> list[Row]:
    return [origin_row(entry.id, entry.kind, origin) for origin in entry.origins]


def origin_row(entry_id: int, kind: Kind, o: Origin) -> Row:
    said, repeats = pack([*o.said.items()]), pack(o.repeats)
    return entry_id, o.source, kind, o.place, o.line, o.dialogue, o.customer, o.category, said, repeats


def as_origin(row: Row, name: str) -> Origin:
    _, source, _, place, line, dialogue, customer, category, said, repeats = row
    others = tuple(map(tuple, unpack(repeats)))
    return Origin(source, name, place, line, dialogue, customer, category, dict(unpack(said)), others)


def as_entry(row: Row, origins: Iterable[Row], names: dict[int, str]) -> StoredEntry:
    entry_id, _, kind, home, held, edited, released, reply, context, ties, wordings, markdown, category = row[:13]
    dismissed, created, revision, changed, authored, stand_in = row[13:]
    texts = unpack(context)
    history, asked = (texts[:-1], texts[-1:]) if kind == "log" else ((), texts)
    questions = tuple(Question(text, *tie) for text, tie in zip(asked, unpack(ties) or [()] * len(asked), strict=True))
    found = [as_origin(origin, names.get(origin[1], "")) for origin in origins]
    found.sort(key=lambda origin: (origin.source != home, origin.source))
    return StoredEntry(
        *(entry_id, kind, questions, reply, tuple(found), history, unpack(wordings), bool(markdown), category),
        *(held, bool(edited), bool(released), bool(dismissed), created, revision, changed, bool(authored), stand_in),
    )


def source_names(connection: Connection) -> dict[int, str]:
    return dict(connection.run("SELECT id, name FROM sources"))


def fetch(connection: Connection, ids: Iterable[int]) -> dict[int, StoredEntry]:
    wanted = sorted(set(ids))
    entries = connection.run_in(_ENTRIES + " WHERE id IN ({})", wanted)
    return _joined(connection, entries, connection.run_in(ORIGINS + " WHERE entry IN ({})", wanted))


def logged(connection: Connection, digests: Iterable[int]) -> dict[int, Entry]:
    """Logged entries as the ranker reads them, by digest. Every reply waits for this, so it is one query."""
    query = """SELECT e.digest, e.context, e.reply, s.name, o.line, o.dialogue, e.held, e.id, e.edited, e.wordings,
            e.markdown, e.category, (SELECT reply FROM entries WHERE id = e.stand_in AND held = '')
        FROM entries e CROSS JOIN origins o CROSS JOIN sources s
        WHERE o.entry = e.id AND o.source = e.source AND s.id = e.source AND e.kind = 'log' AND e.digest IN ({})"""
    return {row[0]: _as_logged(row) for row in connection.run_in(query, digests)}


def _as_logged(row: Row) -> Entry:
    _, context, reply, source, line, dialogue, held, entry_id, edited, wordings, markdown, category, stand_in = row
    return Entry(
        *(unpack(context), reply, "log", source, line, dialogue, held, entry_id, bool(edited), unpack(wordings)),
        *(bool(markdown), category),
        stand_in=stand_in or "",
    )


def fetch_faq(connection: Connection) -> dict[int, StoredEntry]:
    origins = connection.run(ORIGINS + " WHERE kind = 'faq'")
    return _joined(connection, connection.run_in(_ENTRIES + " WHERE id IN ({})", {row[0] for row in origins}), origins)


def _joined(connection: Connection, entries: list[Row], origins: list[Row]) -> dict[int, StoredEntry]:
    names = source_names(connection) if entries else {}
    by_entry: dict[int, list[Row]] = {}
    for origin in origins:
        by_entry.setdefault(origin[0], []).append(origin)
    return {row[0]: as_entry(row, by_entry[row[0]], names) for row in entries}


def described(connection: Connection, ids: Sequence[int]) -> list[StoredEntry]:
    """These entries in order, with `unserved` filled in."""
    found = fetch(connection, ids)
    idle: dict[int, list[Question]] = {}
    query = "SELECT entry, number FROM questions WHERE served = 0 AND entry IN ({}) ORDER BY number"
    for entry_id, number in connection.run_in(query, found):
        idle.setdefault(entry_id, []).append(found[entry_id].questions[number])
    return [replace(found[each], unserved=tuple(idle[each])) if each in idle else found[each] for each in ids]


def current_ids(connection: Connection, ids: Iterable[int]) -> dict[int, int]:
    """The id that each of these has now: an entry that was merged into another lives on in it."""
    wanted = {each for each in ids if 0 < each < 2**63}
    found: dict[int, int] = dict(connection.run_in("SELECT id, id FROM entries WHERE id IN ({})", wanted))
    merged: dict[int, int] = dict(
        connection.run_in("SELECT id, entry FROM aliases WHERE id IN ({})", wanted - found.keys())
    )
    onward = current_ids(connection, merged.values()) if merged else {}
    return found | {key: onward[later] for key, later in merged.items() if later in onward}


def require(connection: Connection, *ids: int) -> list[StoredEntry]:
    current = current_ids(connection, (check_number(entry_id, "entry id") for entry_id in ids))
    if missing := set(ids) - current.keys():
        raise NotFoundError(f"There is no entry {min(missing)}. It may have been deleted. Search the entries again.")
    return described(connection, list(dict.fromkeys(current[each] for each in ids)))


def remove(connection: Connection, ids: Iterable[int]) -> None:
    ordered = sorted(ids)
    connection.run_in("DELETE FROM origins WHERE entry IN ({})", ordered)
    connection.run_in("DELETE FROM entries WHERE id IN ({})", ordered)


def write(connection: Connection, entries: Iterable[StoredEntry]) -> None:
    """In key order, a large import appends to the tables instead of scattering."""
    ordered = sorted(entries, key=lambda entry: entry.id)
    remove(connection, (entry.id for entry in ordered))
    connection.insert("entries", ENTRY_COLUMNS, map(entry_row, ordered))
    connection.insert("origins", ORIGIN_COLUMNS, (row for entry in ordered for row in origin_rows(entry)))
