"""Replies for clients that keep the history themselves, as OpenAI's do, stored so that the owner sees them too."""

import secrets
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace

from chatbot.bot import Bot
from chatbot.errors import NotFoundError
from chatbot.records import Reply, digest

VISITOR = "openai-"  # and the conversation's name. No caller over HTTP has such an id, so only the owner reads them
_continuing = threading.Lock()  # or two replies side by side could both continue from one exchange


@dataclass(frozen=True)
class Place:
    """A stored exchange."""

    conversation: str
    turn: int


def relay(bot: Bot, history: Sequence[str], after: Place | None = None) -> tuple[Reply, Place]:
    """Answer the last turn and store that exchange.

    It continues the conversation that ends at `after`, or else one that ends with the same earlier turns. Two clients
    whose histories are equal may swap conversations, which changes neither transcript.
    """
    whole = [*earlier_turns(bot, after), *history]
    reply = bot.answer(whole)
    with _continuing:
        if after:
            latest = bot.conversations.recent(after.conversation, VISITOR + after.conversation, 1)
            name = after.conversation if latest and latest[0].number == after.turn else None
        else:
            name = bot.conversations.ending_in(_tail(whole[:-1])) if whole[:-1] else None
        name = name or secrets.token_hex(12)
        turn = bot.conversations.append(name, VISITOR + name, whole[-1], reply, _tail([*whole, reply.message]))
    return replace(reply, turn=turn), Place(name, turn)


def earlier_turns(bot: Bot, after: Place | None) -> list[str]:
    turns = bot.history(after.conversation, VISITOR + after.conversation, after.turn + 1) if after else []
    if after and not turns:
        raise NotFoundError("The previous response is no longer stored. Send the whole conversation as input.")
    return turns


def _tail(turns: Sequence[str]) -> int:
    return digest(*(turn.strip() for turn in turns))
