"""The HTTP API's routes for visitors. Their answers never carry other candidates or stored logs."""

import secrets
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from chatbot import people
from chatbot.errors import ChatbotError, UnavailableError
from chatbot.records import Action
from chatbot.store import exchanges
from chatbot.web.access import caller_of
from chatbot.web.rendering import as_html
from chatbot.web.site import Served, Site, site_of
from chatbot.web.turns import ask_for_person, converse

PageSize = Annotated[int, Query(ge=1, le=1000)]

router = APIRouter(prefix="/api", tags=["Visitors"])


class Question(BaseModel):
    text: str = Field(examples=["How long does delivery take?"])
    conversation: str | None = Field(
        None, pattern=r"^[\w:@-][\w.:@-]*$", description="Continues this conversation. Leave it out to start one."
    )


class Answer(BaseModel):
    action: Action
    text: str | None = Field(description="The stored reply when the action is answer, else null.")
    message: str = Field(description="What to show, in the visitor's language.")
    html: str = Field(description="The message, rendered and safe to insert.")
    matched: str | None = Field(description="The stored question that was answered, for an FAQ entry.")
    confidence: float = Field(description="The probability that the best candidate is right.")
    suggestions: list[str] = Field(description="The questions of a clarify. Send one back, or its number, to pick it.")
    contact: str | None = Field(description="The owner's contact text, after a handoff or a second decline in a row.")
    conversation: str
    turn: int = Field(description="The exchange's number in its conversation, from 1.")
    visitor: str | None = Field(description="A new token, if the request had none. Send it back as X-Visitor.")


class Feedback(BaseModel):
    conversation: str = Field(examples=["ID"])
    turn: int = Field(examples=[1])
    rating: Literal[1, 0, -1] = Field(description="1 is thumbs up, -1 thumbs down, 0 neither.", examples=[-1])


class Conversation(BaseModel):
    conversation: str
    title: str
    turns: int
    updated: datetime


class Exchange(BaseModel):
    turn: int
    question: str
    action: Action
    text: str | None
    message: str
    html: str
    matched: str | None
    suggestions: list[str]
    rating: int
    time: datetime

    @classmethod
    def of(cls, stored: exchanges.Exchange) -> "Exchange":
        return cls(
            turn=stored.number,
            question=stored.message,
            action=stored.action,
            text=stored.reply,
            message=stored.shown,
            html=as_html(stored.parts),
            matched=stored.matched,
            suggestions=list(stored.suggestions),
            rating=stored.feedback,
            time=stored.time,
        )


class HandoffRequest(BaseModel):
    conversation: str = Field(examples=["ID"])
    address: str = Field(description="Where a person can reach the visitor.", examples=["visitor@example.com"])


class Health(BaseModel):
    ready: bool
    revision: int = Field(description="Rises with every change to the entries, model or settings.")
    starter: bool = Field(description="True until a bot is built.")


def new_conversation() -> str:
    return secrets.token_hex(8)


@router.post("/reply")
async def reply(question: Question, request: Request) -> Answer:
    """Answer a message, and store the exchange in the visitor's conversation."""
    caller, conversation = caller_of(request), question.conversation or new_conversation()
    reply = await converse(request, question.text, conversation)
    contact = None
    if reply.action in ("handoff", "decline"):
        contact = await run_in_threadpool(_contact, site_of(request), conversation, caller.visitor, reply.turn or 0)
    return Answer(
        action=reply.action,
        text=reply.text,
        message=reply.message,
        html=as_html(exchanges.parts_of(reply)),
        matched=reply.matched,
        confidence=reply.confidence,
        suggestions=list(reply.suggestions),
        contact=contact,
        conversation=conversation,
        turn=reply.turn or 0,
        visitor=caller.issued,
    )


def _contact(site: Site, conversation: str, visitor: str, turn: int) -> str | None:
    return people.contact_after(site.bot().conversations.recent(conversation, visitor, 2, turn + 1), site.settings())


@router.post("/handoff", status_code=204)
async def handoff(wanted: HandoffRequest, request: Request) -> None:
    """Ask for a person. The request goes to the owner's review inbox and webhook, with the conversation."""
    await ask_for_person(request, wanted.conversation, wanted.address)


@router.post("/feedback", status_code=204)
def feedback(feedback: Feedback, bot: Served, request: Request) -> None:
    """Rate one of the visitor's replies. A thumbs-down goes to the owner's review inbox."""
    bot.conversations.rate(feedback.conversation, caller_of(request).visitor, feedback.turn, feedback.rating)


@router.get("/conversations")
def list_conversations(bot: Served, request: Request, limit: PageSize = 100, offset: int = 0) -> list[Conversation]:
    """List the visitor's conversations, the latest first."""
    return [
        Conversation(conversation=each.name, title=each.title, turns=each.exchanges, updated=each.updated)
        for each in bot.conversations.list(caller_of(request).visitor, limit, offset)
    ]


@router.get("/conversations/{conversation}")
def read_conversation(conversation: str, bot: Served, request: Request) -> list[Exchange]:
    """Read one of the visitor's conversations, oldest exchange first."""
    return list(map(Exchange.of, bot.conversations.read(conversation, caller_of(request).visitor)))


@router.delete("/conversations/{conversation}", status_code=204)
def delete_conversation(conversation: str, bot: Served, request: Request) -> None:
    """Erase one of the visitor's conversations."""
    bot.conversations.delete(conversation, caller_of(request).visitor)


@router.head("/health", include_in_schema=False)
@router.get("/health")
def health(request: Request) -> Health:
    """Say that the models are loaded and the database answers. Otherwise the status is 503."""
    site = site_of(request)
    try:
        return Health(ready=True, revision=site.bot().store.state().revision, starter=site.is_starter())
    except ChatbotError as error:
        raise UnavailableError(str(error)) from None
