"""The owner's changes to entries, each made in a `Draft`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from chatbot import limits
from chatbot.errors import ChatbotError, ConflictError, LimitError
from chatbot.privacy.masks import has_mask
from chatbot.records import MASK, digest
from chatbot.store import questions as index
from chatbot.store import rows
from chatbot.store.changes import Draft
from chatbot.store.checks import check_text
from chatbot.store.stored import OWNER, Origin, Question, StoredEntry

Asked = str | Question


def clean(text: str, what: str) -> str:
    return check_text(text, what, limits.CELL_CHARACTERS).strip()


def clean_all(texts: Sequence[str], what: str) -> tuple[str, ...]:
    if isinstance(texts, str):
        raise ChatbotError(f"Give a list with each {what}, not one string.")
    return tuple(clean(text, what) for text in texts)


def clean_category(category: str) -> str:
    return check_text(category, "category", limits.CELL_CHARACTERS, blank=True).strip()


def as_questions(draft: Draft, given: Sequence[Asked], known: Sequence[Question] = ()) -> tuple[Question, ...]:
    """Checked and without repeats. One that is `known` stays as it is, tie included; the others are the owner's."""
    if isinstance(given, str):
        raise ChatbotError("Give a list of questions, not one string.")
    by_text = {question.text: question for question in reversed(known)}
    same = {question: question for question in known}
    found: dict[Question, None] = {}
    for each in given:
        text = clean(each.text if isinstance(each, Question) else each, "question")
        question = same.get(Question(text, each.follows)) if isinstance(each, Question) else by_text.get(text)
        if question is None:
            follows = each.follows if isinstance(each, Question) else 0
            if follows and not draft.get(follows):
                follows = draft.require(follows)[0].id
            question = Question(text, follows, draft.revision)
        found.setdefault(question)
    if not found:
        raise ChatbotError("An entry needs a question. Give one, or delete the entry.")
    return tuple(found)


def check_current(entry: StoredEntry, revision: int | None) -> None:
    if revision is not None and revision != entry.revision:
        raise ConflictError("The entry has changed since you opened it, so nothing was saved. Look at it again.")


def add(draft: Draft, entry: StoredEntry) -> StoredEntry:
    """Store an entry of the owner's. One that has the same reply to one of its questions takes it in instead."""
    if entry.kind == "log":
        if len(entry.history) >= limits.CONTEXT_TURNS:
            raise LimitError(f"An entry keeps {limits.CONTEXT_TURNS} turns at most. Leave out the oldest.")
        if len(entry.questions) > 1 or entry.questions[0].follows:
            raise ChatbotError("An entry with earlier turns has one question, and follows no other entry.")
        same = draft.db.run("SELECT id FROM entries WHERE digest = ?", digest("log", *entry.context, entry.reply))
        twins = draft.require(*(entry_id for (entry_id,) in same))
    else:
        twins = [each for each in draft.read(index.asking(draft.db, entry.questions)) if each.reply == entry.reply]
    if twins:
        details = {name: value for name in ("wordings", "markdown", "category") if (value := getattr(entry, name))}
        return attach(draft, replace(authored(twins[0]), **details), entry.questions)
    wanted = entry.id or digest(entry.kind, *entry.context, entry.reply)
    new = replace(entry, id=draft.new_id(wanted), origins=(draft.owners_origin(entry.kind),), edited=True)
    return _claim(draft, new if new.held else authored(new), new.questions)


def authored(entry: StoredEntry) -> StoredEntry:
    """The entry with its reply taken as the owner's own words, which are served unless a mask is left in them."""
    logged = entry.kind == "log"
    held = MASK if logged and has_mask(entry.reply) else ""
    return replace(entry, held=held, authored=logged, dismissed=False, stand_in=0)


def approved(entry: StoredEntry) -> StoredEntry:
    return replace(entry, held="", released=True, dismissed=False, stand_in=0)


def revise(draft: Draft, old: StoredEntry, new: StoredEntry) -> StoredEntry:
    """Store an entry as the owner now wants it. Rewriting a held reply releases it."""
    if new == old:
        return old
    if new.kind == "log" and (len(new.questions) > 1 or new.questions[0].follows):
        raise ChatbotError("A reply from a log has one question. Add an FAQ entry for the others.")
    if new.reply != old.reply:
        new = replace(authored(new), released=False)
    known = set(old.questions)
    # An entry that answers nothing would swallow its correction.
    idle = new.reply != old.reply and known <= set(old.unserved)
    return _claim(draft, replace(new, edited=True), [each for each in new.questions if idle or each not in known])


def reworded(entry: StoredEntry, reply: str | None, wordings: Sequence[str] | None = None) -> StoredEntry:
    """The old reply's other wordings go with it: left in place, they would still be served."""
    text = entry.reply if reply is None else clean(reply, "answer")
    kept = entry.wordings if text == entry.reply else ()
    return replace(entry, reply=text, wordings=kept if wordings is None else clean_all(wordings, "wording"))


def teach(
    draft: Draft, asked: Sequence[Question], reply: str | None, entry_id: int | None, revision: int | None
) -> StoredEntry:
    if entry_id is None:
        return add(draft, StoredEntry(0, "faq", tuple(asked), clean(reply or "", "answer")))
    [entry] = draft.require(entry_id)
    check_current(entry, revision)
    entry = revise(draft, entry, reworded(entry, reply))
    if entry.held:
        raise ChatbotError("That reply is held for review. Release it first.")
    if entry.kind == "log":
        return add(draft, StoredEntry(0, "faq", tuple(asked), entry.reply))
    return attach(draft, entry, asked)


def attach(draft: Draft, entry: StoredEntry, asked: Sequence[Question]) -> StoredEntry:
    known = {question.topic for question in entry.questions}
    more = tuple(question for question in asked if question.topic not in known)
    if more and entry.kind == "log":
        raise ChatbotError("A reply from a log has one question. Add an FAQ entry for the others.")
    return _claim(draft, replace(entry, questions=entry.questions + more, edited=True), asked)


def _claim(draft: Draft, entry: StoredEntry, asked: Sequence[Question]) -> StoredEntry:
    """Make this entry the one that answers these questions. Another entry loses them, unless it has no others."""
    if entry.kind == "log" or not asked:
        return draft.put(entry)
    topics = {question.topic for question in asked}
    rivals = [other for other in draft.read(index.asking(draft.db, asked)) if other.id != entry.id]
    for other in rivals:
        kept = tuple(question for question in other.questions if question.topic not in topics)
        if kept and kept != other.questions:
            draft.put(replace(other, questions=kept, edited=True))
    claimed = (
        replace(q, claimed=draft.revision) if q.topic in topics and (rivals or not q.claimed) else q
        for q in entry.questions
    )
    return draft.put(replace(entry, questions=tuple(claimed)))


def merge(draft: Draft, entry: StoredEntry, others: Sequence[StoredEntry]) -> StoredEntry:
    """`entry` keeps its id and its answer, and gains the others' questions, follow-ups and rows in their files."""
    if not others:
        raise ChatbotError("Merging takes two or more entries. Choose another as well.")
    _only_faq([entry, *others], "merged")
    for other in others:
        for origin in other.origins:
            if origin.source != OWNER:
                own = entry.origin_in(origin.source) or origin
                entry = entry.with_origin(replace(own, said={**origin.said, **own.said}))
        known = {question.topic for question in entry.questions}
        more = tuple(question for question in other.questions if question.topic not in known)
        entry = replace(entry, questions=entry.questions + more, category=entry.category or other.category)
        draft.drop(other)
        draft.aliases[other.id] = entry.id
    draft.put(replace(entry, edited=True))
    gone = {other.id for other in others}
    tied = draft.read(rows.fetch(draft.db, index.followers(draft.db, gone) | {entry.id}).values())
    for follower in tied:
        retied = (replace(q, follows=entry.id) if q.follows in gone else q for q in follower.questions)
        draft.put(replace(follower, questions=tuple(dict.fromkeys(retied))))
    return entry


def split(draft: Draft, entry: StoredEntry, leaving: Sequence[Question], reply: str | None) -> StoredEntry:
    """Move some questions, with their rows in the files, to a new entry, and give that."""
    _only_faq([entry], "split")
    if strangers := [question for question in leaving if question not in entry.questions]:
        raise ChatbotError(f"The entry has no question {strangers[0].text[:80]!r}. Name those that it has.")
    staying = tuple(question for question in entry.questions if question not in leaving)
    if not staying:
        raise ChatbotError("At least one question must stay in the entry. Choose fewer.")
    keys = {question.key for question in leaving}

    def part(origin: Origin, left: bool) -> Origin:
        return replace(origin, said={key: answer for key, answer in origin.said.items() if (key in keys) == left})

    origins = tuple(each for origin in entry.origins if (each := part(origin, True)).said)
    remaining = tuple(each for origin in entry.origins if (each := part(origin, False)).said or not origin.said)
    draft.put(replace(entry, questions=staying, origins=remaining or (draft.owners_origin("faq"),), edited=True))
    new = replace(entry, questions=tuple(leaving), origins=origins or (draft.owners_origin("faq"),), edited=True)
    new = reworded(new, reply)
    return draft.put(replace(new, id=draft.new_id(digest("faq", new.question, new.reply))))


def _only_faq(entries: Iterable[StoredEntry], done: str) -> None:
    if any(entry.kind != "faq" or entry.held for entry in entries):
        raise ChatbotError(f"Only served FAQ entries can be {done}, and one of these is held or comes from a log.")
