"""The steps of migrations that SQL alone cannot take."""

from dataclasses import replace

from chatbot.records import Entry, digest
from chatbot.store import questions, rows
from chatbot.store.database import Connection, Row
from chatbot.store.grouping import group_rows
from chatbot.store.schema import BOT
from chatbot.store.screening import rescreen
from chatbot.store.state import now
from chatbot.store.stored import Origin, Question, StoredEntry, answer_hash, topic


def join_phrasings(connection: Connection) -> None:
    """Format 1 kept each FAQ question as an entry. Join them as an import would; every old id finds the whole."""
    query = """SELECT e.id, e.digest, e.source, e.held, e.edited, e.released, e.topic, e.reply, e.context, o.line
        FROM origins o JOIN entries e ON e.id = o.entry AND e.source = o.source WHERE o.kind = 'faq'
        ORDER BY o.source, o.place"""
    old = {row[0]: row for row in connection.run(query)}
    places: dict[int, list[Row]] = {}
    for key, *place in connection.run(
        "SELECT entry, source, place, line FROM origins WHERE kind = 'faq' ORDER BY source"
    ):
        places.setdefault(key, []).append(tuple(place))
    by_source: dict[int, list[Entry]] = {}
    for key, _, source, held, _, _, _, reply, context, line in old.values():
        row = Entry(rows.unpack(context), reply, row=line, held=held, id=key)
        if len(row.context) == 1:
            by_source.setdefault(source, []).append(row)
        else:  # only an export that was edited by hand could give an FAQ entry earlier turns
            connection.run(
                "UPDATE entries SET kind = 'log', digest = ? WHERE id = ?", digest("log", *row.context, reply), key
            )
            connection.run("UPDATE origins SET kind = 'log' WHERE entry = ?", key)

    entries: list[StoredEntry] = []
    aliases, time = [], now()
    for source, flat in by_source.items():
        for group in group_rows(flat):
            first = group[0]
            asked: list[Question] = []
            said: dict[int, dict[int, int]] = {source: {}}
            origins: dict[int, Origin] = {}
            for row in group:
                _, present, _, _, edited, _, filed, *_ = old[row.id]
                asked.append(Question(row.question, claimed=edited))
                for number, place, line in places[row.id]:
                    origins.setdefault(number, Origin(number, place=place, line=line))
                    # The file's answer to an edited row was never stored, but the id is a hash of that whole row.
                    answer = answer_hash(row) if present == row.id else row.id
                    if number:
                        said.setdefault(number, {})[filed or topic(row.question)] = answer
            homes = tuple(replace(origins[number], said=answers) for number, answers in said.items())
            edited, released = (any(old[row.id][column] for row in group) for column in (4, 5))
            entry = StoredEntry(first.id, "faq", tuple(asked), first.reply, homes, held=first.held)
            entries.append(replace(entry, edited=edited, released=released, changed=time - len(entries)))
            aliases += [(row.id, first.id) for row in group[1:]]
    rows.remove(connection, (key for key, _ in aliases))
    rows.write(connection, entries)
    connection.insert("aliases", BOT.columns["aliases"], aliases)
    questions.reindex(connection, {entry.id for entry in entries})


def screen_logs(connection: Connection) -> None:
    """Format 1 served every reply in which it saw no private detail. Only a source's layout tells what it was."""
    for number, layout in connection.run("SELECT id, layout FROM sources"):
        public = layout.startswith("ChatterBot corpus") or layout.endswith("; right replies only")
        small_talk = public or layout == "conversations between equals"
        connection.run(
            "UPDATE sources SET trusted = ?, small_talk = ? WHERE id = ?", int(public), int(small_talk), number
        )
    connection.run("UPDATE entries SET authored = 1 WHERE kind = 'log' AND edited = 1 AND held = ''")
    rescreen(connection)


def move_settings(connection: Connection) -> None:
    names = ("threshold", "decline_en", "decline_zh")
    [values] = connection.run(f"SELECT {', '.join(names)} FROM state")
    chosen = [(name, rows.pack([value])) for name, value in zip(names, values, strict=True) if value not in (None, "")]
    connection.insert("settings", BOT.columns["settings"], chosen)
