"""What a visitor's request may store, and the limits on it."""

import asyncio
from collections.abc import Sequence

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from chatbot import limits, relaying
from chatbot.bot import Bot
from chatbot.errors import LimitError
from chatbot.records import Reply
from chatbot.store.exchanges import size_of
from chatbot.web.access import caller_of
from chatbot.web.pages import language_of, translate
from chatbot.web.refusals import RefusedError
from chatbot.web.site import reply_in_turn, site_of
from chatbot.web.throttle import address_of, throttle_of


class RepeatedError(Exception):
    """The message is stored already: its reply was lost on the way, and the client has sent it again."""


async def converse(request: Request, text: str, conversation: str, seen: int | None = None) -> Reply:
    """Answer in the visitor's conversation. `seen` is the last exchange that the client knows of."""
    caller, language = caller_of(request), language_of(request)

    def ask(bot: Bot) -> Reply:
        if seen is not None:
            for latest in bot.conversations.recent(conversation, caller.visitor, 1):
                if latest.number > seen and latest.message == text:
                    raise RepeatedError
        if not caller.owner and bot.conversations.size(caller.visitor) >= limits.VISITOR_BYTES:
            raise LimitError(translate(language, "Your conversations have reached their size limit. Delete some."))
        return bot.reply(text, conversation, caller.visitor)

    if not _may_store(request):
        message = translate(language, "Your network has sent all the messages allowed for today. Try again later.")
        raise RefusedError(429, message, retry_after=600)
    # A message that is sent again must wait for the first, to find it stored.
    async with site_of(request).turns.setdefault((conversation, caller.visitor), asyncio.Lock()):
        reply = await reply_in_turn(request, ask)
    throttle_of(request).storage.spend(address_of(request), size_of(text, reply))
    return reply


async def relay(
    request: Request, history: Sequence[str], after: relaying.Place | None = None
) -> tuple[Reply, relaying.Place | None]:
    """Answer a client that keeps its own history. Past its address's allowance, it is answered but not stored."""
    if not _may_store(request):
        return await reply_in_turn(
            request, lambda bot: bot.answer([*relaying.earlier_turns(bot, after), *history])
        ), None
    reply, place = await reply_in_turn(request, lambda bot: relaying.relay(bot, history, after))
    throttle_of(request).storage.spend(address_of(request), size_of(history[-1], reply))
    return reply, place


async def ask_for_person(request: Request, conversation: str, address: str) -> None:
    allowance, visitor = throttle_of(request).handoffs, caller_of(request).visitor
    if allowance.left(address_of(request)) < 1:
        message = translate(language_of(request), "Your network has asked for a person too often. Try again later.")
        raise RefusedError(429, message, retry_after=120)
    await run_in_threadpool(
        lambda: site_of(request).bot().conversations.handoffs.request(conversation, visitor, address)
    )
    allowance.spend(address_of(request))


def _may_store(request: Request) -> bool:
    return caller_of(request).owner or throttle_of(request).storage.left(address_of(request)) > 0
