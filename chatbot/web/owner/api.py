"""The HTTP API's routes for the owner: suggestions for a human agent, and entries."""

from datetime import datetime
from typing import Annotated, Self

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from chatbot import limits
from chatbot.records import Kind
from chatbot.store import stored
from chatbot.store.changes import Verb
from chatbot.web.api import PageSize
from chatbot.web.site import Served, reply_in_turn, site_of

router = APIRouter(prefix="/api", tags=["Owner"])


Id = Annotated[str, Field(pattern="^[0-9]{1,19}$", description="Digits. JavaScript would round the number.")]
_REVISION = "The entry's revision as you read it. If the entry has changed since, the call gets 409."


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str
    follows: Id | None = Field(None, description="The entry after which alone this question is answered.")

    @classmethod
    def of(cls, question: stored.Question) -> Self:
        return cls(text=question.text, follows=str(question.follows) if question.follows else None)


Questions = list[str | Question]


def _asked(questions: Questions) -> list[str | stored.Question]:
    return [q if isinstance(q, str) else stored.Question(q.text, int(q.follows or 0)) for q in questions]


class Entry(BaseModel):
    id: Id
    kind: Kind
    history: list[str] = Field(description="The turns before a logged question, oldest first.")
    question: str = Field(description="The first of questions; in a suggestion, the one that matched.")
    questions: list[Question]
    unserved: list[Question] = Field(description="Those that another entry answers, or that follow a deleted one.")
    reply: str
    wordings: list[str] = Field(description="Other wordings of the reply.")
    markdown: bool
    category: str
    source: str
    row: int
    held: str = Field(description="Why the entry waits for review. Empty when it is served.")
    edited: bool
    revision: int

    @classmethod
    def of(cls, entry: stored.StoredEntry) -> Self:
        values = {name: getattr(entry, name) for name in cls.model_fields}
        asked = {name: list(map(Question.of, values[name])) for name in ("questions", "unserved")}
        return cls.model_validate(values | asked | {"id": str(entry.id)})


class NewEntry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    question: str | Question = Field(examples=["When do you close?"])
    reply: str = Field(examples=["At 6pm."])
    questions: Questions = Field([], description="More questions with this answer.")
    wordings: list[str] = []
    markdown: bool = False
    category: str = ""
    history: list[str] = Field([], description="The turns before the question. With any, it is a log entry.")


class EntryChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    question: str | None = Field(None, description="Replaces the first question.")
    questions: Questions | None = Field(None, description="Replaces them all.")
    reply: str | None = Field(None, examples=["At 7pm."])
    wordings: list[str] | None = None
    markdown: bool | None = None
    category: str | None = None
    everywhere: bool = Field(False, description="Give the new reply to the other entries that had the old one.")
    revision: int | None = Field(None, description=_REVISION)


class Merge(BaseModel):
    model_config = ConfigDict(extra="forbid")

    others: list[Id] = Field(description="The entries that give up their questions and go.", examples=[["123"]])
    revision: int | None = Field(None, description=_REVISION)


class Split(BaseModel):
    model_config = ConfigDict(extra="forbid")

    questions: Questions = Field(description="Those that move to the new entry.", examples=[["When do you close?"]])
    reply: str | None = Field(None, description="The new entry's. By default it is the same.")
    revision: int | None = Field(None, description=_REVISION)


class Version(BaseModel):
    until: datetime
    entry: Entry


class Change(BaseModel):
    revision: int
    time: datetime
    verb: Verb
    subject: str = Field(description="The entry's first question, or the files imported.")


class SuggestionRequest(BaseModel):
    history: list[str] = Field(
        min_length=1,
        max_length=limits.HISTORY_MESSAGES,
        description="Alternating turns, oldest first. The last is the customer's.",
        examples=[["How long does delivery take?"]],
    )
    k: int = Field(5, ge=1, description="At most this many. There are never more than the bot reranks.", examples=[3])


class Suggestion(BaseModel):
    text: str
    confidence: float
    entry: Entry


@router.post("/suggestions")
async def suggestions(wanted: SuggestionRequest, request: Request) -> list[Suggestion]:
    """Give the best replies for a human agent to choose from, whatever the threshold. Nothing is stored."""
    reply = await reply_in_turn(request, lambda bot: bot.answer(wanted.history))
    best = reply.candidates[: wanted.k]
    entries = await run_in_threadpool(lambda: site_of(request).bot().entries.find(each.entry.id for each in best))
    return [
        Suggestion(
            text=each.text,
            confidence=each.confidence,
            entry=Entry.of(entries[each.entry.id]).model_copy(update={"question": each.entry.question}),
        )
        for each in best
        if each.entry.id in entries
    ]


@router.get("/entries")
def search_entries(
    bot: Served,
    q: str = "",
    kind: Kind | None = None,
    held: bool | None = None,
    category: str | None = None,
    limit: PageSize = 50,
    offset: int = 0,
) -> list[Entry]:
    """List entries, or those whose text holds every word of q."""
    return [Entry.of(entry) for entry in bot.entries.search(q, limit, offset, kind=kind, held=held, category=category)]


@router.post("/entries", status_code=201)
def add_entry(entry: NewEntry, bot: Served) -> Entry:
    """Add an entry. Like every change, it counts from the next reply."""
    first, *others = _asked([entry.question, *entry.questions])
    details = entry.model_dump(exclude={"question", "questions"})
    return Entry.of(bot.entries.add(first, questions=others, **details))


@router.get("/entries/{id}")
def get_entry(id: int, bot: Served) -> Entry:
    """Read an entry."""
    return Entry.of(bot.entries.get(id))


@router.patch("/entries/{id}")
def edit_entry(id: int, change: EntryChange, bot: Served) -> Entry:
    """Change an entry. The change survives importing its file again."""
    held = bot.entries.get(id)
    questions = None if change.questions is None else _asked(change.questions)
    entry = bot.entries.edit(id, questions=questions, **change.model_dump(exclude={"questions"}))
    if held.held or held.released:
        bot.refresh()
    return Entry.of(entry)


@router.delete("/entries/{id}", status_code=204)
def delete_entry(id: int, bot: Served) -> None:
    """Erase an entry with all its questions and its history, from the caches too."""
    bot.entries.delete(id)
    bot.refresh()


@router.post("/entries/{id}/merge")
def merge_entries(id: int, merge: Merge, bot: Served) -> Entry:
    """Give an entry the questions of others. It keeps its own reply."""
    return Entry.of(bot.entries.merge(id, *map(int, merge.others), revision=merge.revision))


@router.post("/entries/{id}/split", status_code=201)
def split_entry(id: int, split: Split, bot: Served) -> Entry:
    """Move some of an entry's questions to a new entry, and give that."""
    return Entry.of(bot.entries.split(id, _asked(split.questions), split.reply, revision=split.revision))


@router.get("/entries/{id}/versions")
def entry_versions(id: int, bot: Served) -> list[Version]:
    """List an entry's earlier wordings, the latest first."""
    return [Version(until=each.until, entry=Entry.of(each.entry)) for each in bot.entries.versions(id)]


@router.get("/changes")
def list_changes(bot: Served) -> list[Change]:
    """List the imports and edits that can be undone, the latest first."""
    return [Change.model_validate(each, from_attributes=True) for each in bot.entries.changes()]


@router.post("/changes/{revision}/undo", status_code=204)
def undo_change(revision: int, bot: Served) -> None:
    """Undo an import or an edit."""
    bot.entries.undo(revision)
