"""Finds the other copies of erased text: in earlier versions, later turns' contexts, tests and stored exchanges.

A reply or a question that some other entry still has is not a copy, and stays.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from chatbot.records import digest
from chatbot.store import questions as index
from chatbot.store import rows
from chatbot.store.changes import Draft, restored
from chatbot.store.database import Connection, Database
from chatbot.store.schema import BOT
from chatbot.store.screening import rescreen
from chatbot.store.state import advance
from chatbot.store.stored import OWNER, Question, StoredEntry

ERASED = "[deleted]"

_FEW = 20  # up to this many texts the database filters the rows; beyond, one pass here is quicker


def erase(
    draft: Draft,
    conversations: Database,
    erased: Sequence[StoredEntry],
    versions: Sequence[StoredEntry] = (),
    remember: bool = True,
) -> None:
    """Leave no copy of what these entries and versions said. Call it once their draft is stored.

    With `remember`, hashes keep the replies out of the contexts that later imports bring. The exchanges are committed
    first: after a crash between the two, the entries are still there to delete again.
    """
    db = draft.db
    ids = merged = {entry.id for entry in (*erased, *versions)}
    while merged := {key for (key,) in db.run_in("SELECT id FROM aliases WHERE entry IN ({})", merged)} - ids:
        ids = ids | merged
    earlier = db.run_in("SELECT snapshot FROM versions WHERE entry IN ({})", ids)
    states = [*erased, *(restored(snapshot, {}) for (snapshot,) in earlier)]
    replies = {text for entry in states for text in (entry.reply, *entry.wordings)}
    gone = replies - _still_given(db, replies)
    asked = {question for entry in states for question in entry.questions}
    remaining = [*index.asking(db, asked), *filter(None, map(draft.get, ids))]
    unasked = {q.text for q in asked} - {q.text for entry in remaining for q in entry.questions}

    removed = [entry for entry in erased if not draft.get(entry.id)]
    rewritten = {entry.reply: new.reply for entry in erased if (new := draft.get(entry.id))}
    _erase_in_contexts(db, removed, replies, {text: rewritten.get(text, ERASED) for text in gone})
    _erase_versions(db, ids, gone | unasked)
    db.run_in("DELETE FROM cases WHERE entry IN ({})", (entry.id for entry in removed))
    db.run_in("DELETE FROM cases WHERE follows IN ({})", (entry.id for entry in removed))
    if remember:
        logged = [entry for entry in erased if entry.kind == "log" and entry.reply in gone]
        db.insert("deletions", BOT.columns["deletions"], [(each.id, OWNER, 0, digest(each.reply)) for each in logged])
    # Marks the place, so that an undo meant for this does not take the change before it.
    db.run("INSERT INTO changes VALUES (?, ?, 'erase', NULL, '') ON CONFLICT DO NOTHING", draft.revision, draft.time)
    _erase_in_exchanges(conversations, gone, unasked)


def erase_source(draft: Draft, conversations: Database, source: int) -> int:
    """Erase all that only this source has, or once had, and give the number of entries that go. It ends all undo."""
    db = draft.db
    members = db.run("SELECT entry FROM origins WHERE kind IN ('faq', 'log') AND source = ?", source)
    removed = []
    for entry in draft.read(rows.fetch(db, (key for (key,) in members)).values()):
        if rest := entry.without_source(source):
            draft.put(rest)
        else:
            draft.drop(entry)
            removed.append(entry)
    draft.write()
    earlier = [restored(snapshot, {}) for (snapshot,) in db.stream("SELECT snapshot FROM versions")]
    theirs = [entry for entry in earlier if entry.origin_in(source)]
    erase(draft, conversations, removed, theirs, remember=False)
    db.run("DELETE FROM changes")
    db.run("DELETE FROM deletions WHERE entry IN (SELECT entry FROM deletions WHERE source = ?)", source)
    db.run("DELETE FROM sources WHERE id = ?", source)
    rescreen(db)
    advance(db)
    return len(removed)


def erase_rewritten(draft: Draft, conversations: Database) -> bool:
    """Erase the old text of the held replies, released or not, that a stored draft rewrote. Gives whether any was."""
    pairs = ((draft.stored.get(key), new) for key, new in draft.changed.items())
    private = [old for old, new in pairs if old and new and (old.held or old.released) and old.reply != new.reply]
    if private:
        erase(draft, conversations, private)
    return bool(private)


def _holding(column: str, texts: Collection[str]) -> tuple[str, list[str]]:
    """A condition that every row meets whose JSON list has one of the texts."""
    values = [rows.pack(text) for text in texts] if len(texts) <= _FEW else []
    return " OR ".join([f"replace({column}, ?, '') <> {column}"] * len(values)) or "1 = 1", values


def _still_given(connection: Connection, replies: set[str]) -> set[str]:
    found = connection.stream("SELECT reply, wordings FROM entries")
    return {text for reply, wordings in found for text in (reply, *rows.unpack(wordings)) if text in replies}


def _erase_in_contexts(
    connection: Connection, removed: Iterable[StoredEntry], replies: set[str], instead: dict[str, str]
) -> None:
    condition, values = _holding("context", replies)
    found = connection.stream(f"SELECT id, context FROM entries WHERE kind = 'log' AND ({condition})", *values)
    suspects = [entry_id for entry_id, context in found if not replies.isdisjoint(rows.unpack(context))]

    dialogues: dict[tuple[str, str], set[int]] = {}
    for entry in removed:
        dialogues.setdefault((entry.question, entry.reply), set()).add(entry.origins[0].dialogue)
    cleaned = {}
    for entry in rows.fetch(connection, suspects).values():
        turns = [instead.get(turn, turn) for turn in entry.context]
        for position, pair in enumerate(zip(entry.context, entry.context[1:], strict=False)):
            # The question goes only where it led to the deleted reply: "yes" elsewhere is someone else's word.
            if pair in dialogues and (pair[1] in instead or entry.origins[0].dialogue in dialogues[pair]):
                turns[position] = ERASED
        if tuple(turns) != entry.context:
            cleaned[entry.id] = replace(entry, history=tuple(turns[:-1]), questions=(Question(turns[-1]),))
    rows.write(connection, cleaned.values())
    index.reindex(connection, cleaned.keys())


def _erase_versions(connection: Connection, ids: set[int], texts: set[str]) -> None:
    """An edit that loses a version can no longer be undone. An import still can, but for that entry."""
    doomed = []
    for revision, entry_id, snapshot in connection.stream("SELECT revision, entry, snapshot FROM versions"):
        entry = restored(snapshot, {})
        held = (entry.reply, *entry.wordings, *entry.history, *(question.text for question in entry.questions))
        if entry_id in ids or not texts.isdisjoint(held):
            doomed.append((revision, entry_id))
    for place in doomed:
        connection.run("DELETE FROM versions WHERE revision = ? AND entry = ?", *place)
    connection.run_in("DELETE FROM changes WHERE verb <> 'import' AND revision IN ({})", {row[0] for row in doomed})
    connection.run_in("DELETE FROM changes WHERE entry IN ({})", ids)


def _erase_in_exchanges(conversations: Database, replies: set[str], questions: set[str]) -> None:
    """Texts become empty, and not ERASED, because an exchange must never grow: see `conversations.py`."""
    changes = []
    with conversations.snapshot() as chats:
        query = "SELECT reply, shown, matched, suggestions, conversation, number FROM exchanges WHERE message <> ''"
        for reply, shown, matched, suggestions, *place in chats.stream(query):
            offered = rows.unpack(suggestions)
            lost = [text for text in (matched, *offered) if text in questions] + [reply] * (reply in replies)
            if lost:
                shown = "" if shown and any(text in shown for text in lost) else shown
                kept = rows.pack([text for text in offered if text not in questions])
                changes.append((reply in replies, shown, None if matched in questions else matched, kept, *place))
    if changes:
        with conversations.write() as chats:
            for blank, *values in changes:
                chats.run(
                    f"""UPDATE exchanges SET reply = {"''" if blank else "reply"}, shown = ?, matched = ?,
                    suggestions = ? WHERE conversation = ? AND number = ? AND message <> ''""",
                    *values,
                )
