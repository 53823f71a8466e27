"""Groups of logged replies that wait: approve, rewrite or dismiss each at once."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.responses import Response

from chatbot import waiting
from chatbot.records import RARE
from chatbot.web.owner.forms import Ids, OwnerRoute, Text, go, show
from chatbot.web.site import Served

PAGE = 10
WORDINGS = 200  # of one group, that are shown and settled together; a form holds only so many fields

router = APIRouter(prefix="/waiting", route_class=OwnerRoute)

Count = Annotated[int, Query(ge=0, lt=2**31)]


@router.get("")
def groups(request: Request, bot: Served, lookups: bool = False, offset: Count = 0, gained: Count = 0) -> Response:
    found = waiting.groups(bot, lookups)[offset:]
    return show(
        *(request, "review", "waiting.html"),
        groups=[(group, waiting.sample_questions(bot, group)) for group in found[:PAGE]],
        more=len(found) > PAGE,
        coverage=bot.store.waiting.coverage(),
        gained=gained,
        lookups=lookups,
        offset=offset,
        size=PAGE,
        most=WORDINGS,
        rare=RARE,
    )


@router.post("/approve")
def approve(bot: Served, ids: Ids, reply: Text = "", lookups: bool = False, offset: Count = 0) -> Response:
    before = bot.store.waiting.coverage().answered
    entry = bot.store.waiting.approve(ids, reply)
    gained = max(bot.store.waiting.coverage().answered - before, 0)
    return go("/waiting", lookups=int(lookups), offset=offset, done="saved", change=entry.revision, gained=gained)


@router.post("/dismiss")
def dismiss(bot: Served, ids: Ids, lookups: bool = False, offset: Count = 0) -> Response:
    return go("/waiting", lookups=int(lookups), offset=offset, done="dismissed", change=bot.store.waiting.dismiss(ids))
