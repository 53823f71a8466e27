"""The review inbox."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request
from starlette.responses import Response

from chatbot import review
from chatbot.errors import ChatbotError
from chatbot.web.owner.forms import Flag, Ids, Text, go, show
from chatbot.web.site import Served

PAGE = 20
OFFERS = 5  # stored answers offered for each question, since the right one is often there already

router = APIRouter(prefix="/review")


@router.get("")
def inbox(request: Request, bot: Served, offset: Annotated[int, Query(ge=0)] = 0) -> Response:
    items = review.inbox(bot)
    shown = items.disliked[offset : offset + PAGE] + items.unanswered[offset : offset + PAGE]
    latest = {item.key: item.exchanges[0] for item in shown}
    earlier = {key: bot.history(each.conversation, each.visitor, each.number) for key, each in latest.items()}
    replies = bot.answer_all([*earlier[item.key], item.question] for item in shown)
    offers = {item.key: reply.candidates[:OFFERS] for item, reply in zip(shown, replies, strict=True)}
    held = bot.entries.counts().held
    return show(
        request,
        "review",
        "review.html",
        inbox=items,
        earlier=earlier,
        offers=offers,
        held=held,
        offset=offset,
        size=PAGE,
    )


@router.post("/teach")
def teach(
    bot: Served,
    wordings: Annotated[list[str], Form(default_factory=list)],
    key: Text = "",
    question: Text = "",
    answer: Text = "",
    everywhere: Flag = False,
) -> Response:
    review.teach(bot, review.inbox(bot).find(key), answer, [question, *wordings], everywhere=everywhere)
    return go("/review", done="saved")


@router.post("/dismiss")
def dismiss(bot: Served, key: Text = "") -> Response:
    review.dismiss(bot, review.inbox(bot).find(key))
    return go("/review", done="dismissed")


@router.post("/release")
def release(bot: Served, ids: Ids, everything: Flag = False) -> Response:
    bot.entries.release(None if everything else _some(ids))
    return go("/review", done="released")


@router.post("/delete")
def delete(bot: Served, ids: Ids) -> Response:
    bot.entries.delete(*_some(ids))
    bot.refresh()
    return go("/review", done="deleted")


def _some(ids: list[int]) -> list[int]:
    if not ids:
        raise ChatbotError("No reply was ticked. Tick some first.")
    return ids
