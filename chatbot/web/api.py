"""The HTTP API's routes for visitors. Their answers never carry other candidates or stored logs."""

import secrets
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from chatbot.errors import ChatbotError, UnavailableError
from chatbot.web.access import caller_of
from chatbot.web.site import Served, reply_in_turn, site_of

PageSize = Annotated[int, Query(ge=1, le=1000)]

router = APIRouter(prefix="/api", tags=["Visitors"])


class Question(BaseModel):
    text: str = Field(examples=["How long does delivery take?"])
    conversation: str | None = Field(
        None, pattern=r"^[\w:@-][\w.:@-]*$", description="Continues this conversation. Leave it out to start one."
    )


class Answer(BaseModel):
    text: str | None = Field(description="The reply, or null when the bot declines.")
    message: str = Field(description="What to show: the reply, or the decline in the visitor's language.")
    confidence: float = Field(description="The probability that the best candidate is right.")
    suggestions: list[str] = Field(description="FAQ questions to offer with a decline.")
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
    text: str | None
    message: str
    rating: int
    time: datetime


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
    reply = await reply_in_turn(request, lambda bot: bot.reply(question.text, conversation, caller.visitor))
    return Answer(
        text=reply.text,
        message=reply.message,
        confidence=reply.confidence,
        suggestions=list(reply.suggestions),
        conversation=conversation,
        turn=reply.turn or 0,
        visitor=caller.issued,
    )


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
    return [
        Exchange(turn=x.number, question=x.message, text=x.reply, message=x.shown, rating=x.feedback, time=x.time)
        for x in bot.conversations.read(conversation, caller_of(request).visitor)
    ]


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
