"""The index of FAQ questions: which entry answers each, and the flat rows that the ranker reads."""

from collections.abc import Collection, Iterable, Mapping

from chatbot import limits
from chatbot.records import Entry
from chatbot.store import rows
from chatbot.store.checks import check_text
from chatbot.store.database import Connection
from chatbot.store.schema import BOT
from chatbot.store.stored import Question, StoredEntry, precedence

Asked = tuple[StoredEntry, Question]


def with_followed(connection: Connection, entries: Mapping[int, StoredEntry]) -> dict[int, StoredEntry]:
    wanted = {question.follows for entry in entries.values() for question in entry.questions} - entries.keys() - {0}
    return {**entries, **rows.fetch(connection, wanted)}


def servable(entry: StoredEntry, question: Question, entries: Mapping[int, StoredEntry]) -> bool:
    followed = entries.get(question.follows)
    return not entry.held and (not question.follows or bool(followed and not followed.held))


def winner(rivals: Iterable[Asked]) -> StoredEntry:
    return max(rivals, key=lambda asked: precedence(*asked))[0]


def flat_rows(connection: Connection, entries: Iterable[StoredEntry], waiting: bool) -> list[Entry]:
    """The served rows of these entries, which `rows.described` gave, and with `waiting` all the logged ones."""
    chosen = {entry.id: entry for entry in entries if not entry.held or (waiting and entry.kind == "log")}
    known = with_followed(connection, chosen)
    return [
        entry.as_row(question, known.get(question.follows))
        for entry in chosen.values()
        for question in entry.questions
        if question not in entry.unserved
    ]


def by_digest(connection: Connection, digests: Collection[int]) -> dict[int, Entry]:
    found = rows.logged(connection, digests)
    query = "SELECT digest, entry, number FROM questions WHERE served = 1 AND digest IN ({})"
    asked = connection.run_in(query, set(digests) - found.keys())
    entries = with_followed(connection, rows.fetch(connection, (row[1] for row in asked)))
    questions = ((key, entries[entry_id], entries[entry_id].questions[number]) for key, entry_id, number in asked)
    return found | {key: entry.as_row(question, entries.get(question.follows)) for key, entry, question in questions}


def asking(connection: Connection, questions: Iterable[Question]) -> list[StoredEntry]:
    """The entries that have any of these questions."""
    topics = {each.topic for each in questions if check_text(each.text, "question", limits.CELL_CHARACTERS, blank=True)}
    found = connection.run_in("SELECT entry FROM questions WHERE topic IN ({})", topics)
    return rows.described(connection, sorted({entry_id for (entry_id,) in found}))


def followers(connection: Connection, ids: Collection[int]) -> set[int]:
    tied = connection.run("SELECT entry, follows FROM questions WHERE follows > 0")
    return {entry_id for entry_id, follows in tied if follows in ids}


def reindex(connection: Connection, ids: Collection[int]) -> None:
    """Call it once these entries are written or removed. A follow-up's digest covers the entry that it follows."""
    touched = sorted({*ids, *followers(connection, ids)})
    topics = {
        each for (each,) in connection.run_in("DELETE FROM questions WHERE entry IN ({}) RETURNING topic", touched)
    }
    faq = connection.run_in("SELECT id FROM entries WHERE kind = 'faq' AND id IN ({})", touched)
    entries = rows.fetch(connection, (entry_id for (entry_id,) in faq))
    known = with_followed(connection, entries)
    indexed = [
        (
            entry.id,
            number,
            entry.as_row(q, known.get(q.follows)).digest,
            q.topic,
            q.follows,
            int(servable(entry, q, known)),
        )
        for entry in entries.values()
        for number, q in enumerate(entry.questions)
    ]
    connection.insert("questions", BOT.columns["questions"], indexed)
    _settle(connection, {row[3] for row in indexed}, topics)


def _settle(connection: Connection, joined: set[int], left: set[int]) -> None:
    """Serve one entry for each topic that an entry has joined or left."""
    places: dict[int, list[tuple[int, int, int]]] = {}
    query = "SELECT topic, entry, number, served FROM questions WHERE topic IN ({})"
    for topic, entry_id, number, served in connection.run_in(query, joined | left):
        places.setdefault(topic, []).append((entry_id, number, served))
    contested = [found for found in places.values() if len(found) > 1 or not found[0][2]]
    entries = with_followed(connection, rows.fetch(connection, (place[0] for found in contested for place in found)))
    for found in contested:
        rivals = [(entries[entry_id], entries[entry_id].questions[number]) for entry_id, number, _ in found]
        best = winner(rivals)
        for (entry, question), (_, number, served) in zip(rivals, found, strict=True):
            if (serve := int(entry is best and servable(entry, question, entries))) != served:
                connection.run(
                    "UPDATE questions SET served = ? WHERE entry = ? AND number = ?", serve, entry.id, number
                )
