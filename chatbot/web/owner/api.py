"""The HTTP API's routes for the owner: suggestions for a human agent, and entries."""

from typing import Self

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field

from chatbot import limits, records
from chatbot.records import Kind
from chatbot.web.api import PageSize
from chatbot.web.site import Served, reply_in_turn

router = APIRouter(prefix="/api", tags=["Owner"])


class Entry(BaseModel):
    id: str = Field(description="Digits. It is a string because JavaScript would round the number.")
    kind: Kind
    history: list[str] = Field(description="The turns before the question, oldest first.")
    question: str
    reply: str
    source: str
    row: int
    held: str = Field(description="Why the entry waits for review. Empty when it is served.")
    edited: bool

    @classmethod
    def of(cls, entry: records.Entry) -> Self:
        same = {name: getattr(entry, name) for name in cls.model_fields.keys() - {"id", "history"}}
        return cls(id=str(entry.id), history=list(entry.context[:-1]), **same)


class NewEntry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    question: str = Field(examples=["When do you close?"])
    reply: str = Field(examples=["At 6pm."])
    history: list[str] = Field([], description="The turns before the question. With any, it is a log entry.")


class EntryChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    question: str | None = None
    reply: str | None = Field(None, examples=["At 7pm."])
    everywhere: bool = Field(False, description="Give the new reply to the other questions that had the old one.")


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
    return [
        Suggestion(text=candidate.text, confidence=candidate.confidence, entry=Entry.of(candidate.entry))
        for candidate in reply.candidates[: wanted.k]
    ]


@router.get("/entries")
def search_entries(
    bot: Served, q: str = "", kind: Kind | None = None, held: bool | None = None, limit: PageSize = 50, offset: int = 0
) -> list[Entry]:
    """List entries, or those whose text holds every word of q."""
    return [Entry.of(entry) for entry in bot.entries.search(q, limit, offset, kind=kind, held=held)]


@router.post("/entries", status_code=201)
def add_entry(entry: NewEntry, bot: Served) -> Entry:
    """Add an entry. Like every change, it counts from the next reply."""
    return Entry.of(bot.entries.add(entry.question, entry.reply, entry.history))


@router.get("/entries/{id}")
def get_entry(id: int, bot: Served) -> Entry:
    """Read an entry."""
    return Entry.of(bot.entries.get(id))


@router.patch("/entries/{id}")
def edit_entry(id: int, change: EntryChange, bot: Served) -> Entry:
    """Change an entry's question or reply. The change survives importing its file again."""
    return Entry.of(bot.entries.edit(id, change.question, change.reply, everywhere=change.everywhere))


@router.delete("/entries/{id}", status_code=204)
def delete_entry(id: int, bot: Served) -> None:
    """Erase an entry, from the caches too."""
    bot.entries.delete(id)
    bot.refresh()
