"""Visitors' requests for a person: closing one on the Review page, and both verbs over HTTP."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel, Field
from starlette.responses import Response

from chatbot import people
from chatbot.web.api import Exchange
from chatbot.web.owner.forms import Number, OwnerRoute, Text, go
from chatbot.web.site import Served

router = APIRouter(route_class=OwnerRoute)
api = APIRouter(prefix="/api/handoffs", tags=["Owner"])


class WaitingHandoff(BaseModel):
    id: str
    address: str
    time: datetime
    delivered: bool = Field(description="Whether the webhook has taken it.")
    transcript: list[Exchange]


class Handled(BaseModel):
    address: str = Field(description="As it was listed. A request that has since changed is left open.", examples=[""])


@router.post("/review/handled")
def handled(bot: Served, handoff: Number = 0, address: Text = "") -> Response:
    bot.conversations.handoffs.mark_handled(handoff, address)
    return go("/review", done="handled")


@api.get("")
def list_handoffs(bot: Served) -> list[WaitingHandoff]:
    """List the first 100 requests for a person that wait, the oldest first."""
    return [
        WaitingHandoff(
            id=str(each.id),
            address=each.address,
            time=each.time,
            delivered=each.delivered,
            transcript=list(map(Exchange.of, people.transcript(bot.store, each))),
        )
        for each in bot.conversations.handoffs.waiting(100)
    ]


@api.post("/{id}/handled", status_code=204)
def mark_handled(id: int, handled: Handled, bot: Served) -> None:
    """Take a request out of Review."""
    bot.conversations.handoffs.mark_handled(id, handled.address)
