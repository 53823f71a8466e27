"""The review inbox."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.responses import Response

from chatbot import people, review
from chatbot.bot import Bot
from chatbot.errors import NotFoundError
from chatbot.records import Reply
from chatbot.store.grouping import leans_on_context
from chatbot.store.stored import StoredEntry
from chatbot.web.owner.forms import Flag, Number, OwnerRoute, Revision, Text, Texts, go, show
from chatbot.web.site import Served

PAGE = 20
OFFERS = 5  # stored entries offered for each question, since the right one is often there already

router = APIRouter(prefix="/review", route_class=OwnerRoute)

Offset = Annotated[int, Query(ge=0)]


@dataclass(frozen=True)
class Lesson:
    """An item, with the entries that teaching it could change."""

    item: review.Unanswered | review.Disliked
    earlier: list[str]
    after: StoredEntry | None
    answered: StoredEntry | None  # the entry that gave the disliked reply
    at_fault: bool
    likeliest: list[StoredEntry]

    @property
    def leans(self) -> bool:
        return bool(self.earlier) and leans_on_context(self.item.question)


def _lesson(bot: Bot, item: review.Unanswered | review.Disliked, earlier: list[str], reply: Reply) -> Lesson:
    disliked = item.exchanges[0]
    offered = [each.entry.id for each in reply.candidates if each.text != disliked.reply][:OFFERS]
    found = bot.entries.find([item.after, disliked.entry or 0, *offered])
    wrong = review.at_fault(bot, item)
    likeliest = [found[key] for key in offered if key in found]
    return Lesson(item, earlier, found.get(item.after), wrong or found.get(disliked.entry or 0), bool(wrong), likeliest)


@router.get("")
def inbox(request: Request, bot: Served, offset: Offset = 0) -> Response:
    items = review.inbox(bot).items
    shown = items[offset : offset + PAGE]
    earlier = [review.history_of(bot, item) for item in shown]
    replies = bot.answer_all([*turns, item.question] for item, turns in zip(shown, earlier, strict=True))
    lessons = [_lesson(bot, *each) for each in zip(shown, earlier, replies, strict=True)]
    handoffs = [] if offset else bot.conversations.handoffs.waiting()
    return show(
        *(request, "review", "review.html"),
        handoffs=handoffs,
        transcripts=[(each, people.transcript(bot.store, each)) for each in handoffs[:PAGE]],
        lessons=lessons,
        waiting=len(items),
        coverage=bot.store.waiting.coverage(),
        offset=offset,
        size=PAGE,
    )


@router.post("/teach")
def teach(
    bot: Served,
    wordings: Texts,
    key: Text = "",
    question: Text = "",
    answer: Text = "",
    follow_up: Flag = False,
    correct: Number = 0,
    revision: Revision = None,
    attach: Number = 0,
    offset: Offset = 0,
) -> Response:
    item = review.inbox(bot).find(key)
    # With no entry to follow, the page offers no choice, and `teach` refuses a question that cannot stand alone.
    tied = follow_up if bot.entries.find([item.after]) else None
    taught = review.teach(
        *(bot, item, None if attach else answer, [question, *wordings]),
        entry=attach or correct,
        follow_up=tied,
        revision=None if attach else revision,
    )
    entry = taught.entry
    return go(
        "/review",
        done="taught",
        answered=len(taught.answered),
        entry=entry.id,
        change=entry.revision,
        offset=offset or "",
    )


@router.post("/split")
def split(bot: Served, wordings: Texts, key: Text = "", offset: Offset = 0) -> Response:
    item = review.inbox(bot).find(key)
    if not isinstance(item, review.Unanswered):
        raise NotFoundError("That item is not a group of questions.")
    review.split(bot, item, wordings)
    return go("/review", done="split", offset=offset or "")


@router.post("/dismiss")
def dismiss(bot: Served, key: Text = "", offset: Offset = 0) -> Response:
    review.dismiss(bot, review.inbox(bot).find(key))
    return go("/review", done="dismissed", offset=offset or "")
