"""The owner's inbox: what the bot could not answer, answered badly, or holds back.

This is the only road from a visitor's words into the entries, and it carries only the questions that the owner names.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from chatbot import limits
from chatbot.errors import ChatbotError, NotFoundError
from chatbot.records import Entry, digest
from chatbot.store.conversations import Exchange
from chatbot.store.rows import topic

if TYPE_CHECKING:
    from chatbot.bot import Bot

SAME_MEANING = 0.75  # the cosine from which two questions count as one


@dataclass(frozen=True)
class Unanswered:
    """Declined messages that mean the same."""

    questions: tuple[str, ...]  # the distinct wordings, the most asked first
    exchanges: tuple[Exchange, ...]

    @property
    def question(self) -> str:
        return self.questions[0]

    @property
    def count(self) -> int:
        return len(self.exchanges)

    @property
    def key(self) -> str:
        return f"unanswered-{topic(self.question)}"


@dataclass(frozen=True)
class Disliked:
    """One reply to one question that got a thumbs-down."""

    question: str
    reply: str
    exchanges: tuple[Exchange, ...]  # the latest first

    @property
    def count(self) -> int:
        return len(self.exchanges)

    @property
    def key(self) -> str:
        return f"disliked-{digest(self.question, self.reply)}"


@dataclass(frozen=True)
class Held:
    """A reply from a log that may carry one customer's details."""

    entry: Entry

    @property
    def question(self) -> str:
        return self.entry.question

    @property
    def reply(self) -> str:
        return self.entry.reply

    @property
    def key(self) -> str:
        return f"held-{self.entry.id}"


Item = Unanswered | Disliked | Held


@dataclass(frozen=True)
class Inbox:
    unanswered: tuple[Unanswered, ...]  # the most asked first
    disliked: tuple[Disliked, ...]
    held: tuple[Held, ...]

    @property
    def items(self) -> tuple[Item, ...]:
        return self.disliked + self.unanswered + self.held

    def find(self, key: str) -> Item:
        for item in self.items:
            if item.key == key:
                return item
        raise NotFoundError("That item is no longer in the inbox. Load the inbox again.")


def inbox(bot: Bot) -> Inbox:
    """Covers the latest `limits.INBOX_ITEMS` of each sort. Older ones appear as those are dealt with."""
    complaints: dict[tuple[int, str], list[Exchange]] = {}
    for exchange in bot.conversations.to_review(declined=False, limit=limits.INBOX_ITEMS):
        complaints.setdefault((topic(exchange.message), exchange.shown), []).append(exchange)
    disliked = [Disliked(same[0].message, same[0].shown, tuple(same)) for same in complaints.values()]
    return Inbox(
        _by_meaning(bot, bot.conversations.to_review(declined=True, limit=limits.INBOX_ITEMS)),
        tuple(sorted(disliked, key=lambda item: -item.count)),
        tuple(map(Held, bot.entries.held(limits.INBOX_ITEMS))),
    )


def teach(bot: Bot, item: Item, answer: str, questions: Sequence[str] = (), *, everywhere: bool = False) -> list[Entry]:
    """Give an item its right answer, take it out of the inbox, and return the entries that now hold the answer.

    `questions` are the wordings to store, by default `item.question` alone: stored FAQ questions are offered to other
    visitors, so none goes in unseen. With `everywhere`, a disliked reply is replaced for every question that has it.
    A held reply is released, as it is or rewritten.
    """
    if isinstance(questions, str):
        questions = [questions]
    if isinstance(item, Held):
        entry = bot.entries.edit(item.entry.id, questions[0] if questions else None, answer)
        bot.entries.release([entry.id])
        return [bot.entries.get(entry.id)]
    wrong: list[Entry] = []
    if isinstance(item, Disliked):
        if answer.strip() == item.reply:
            raise ChatbotError("That is the reply that got the thumbs-down. Write another, or dismiss the item.")
        wrong = _wrong_entries(bot, item, everywhere)
    taught = bot.entries.answer(questions or [item.question], answer, [entry.id for entry in wrong])
    bot.conversations.mark_reviewed(item.exchanges)
    return taught


def dismiss(bot: Bot, item: Item) -> None:
    """Take an item out of the inbox and teach nothing. A held reply is erased."""
    if isinstance(item, Held):
        bot.entries.delete(item.entry.id)
        bot.refresh()
    else:
        bot.conversations.mark_reviewed(item.exchanges)


def _by_meaning(bot: Bot, exchanges: Iterable[Exchange]) -> tuple[Unanswered, ...]:
    """Each group forms around its most asked wording, so a chain of near neighbours cannot join two topics."""
    by_wording: dict[int, list[Exchange]] = {}
    for exchange in exchanges:
        by_wording.setdefault(topic(exchange.message), []).append(exchange)
    if not by_wording:
        return ()
    wordings = sorted(by_wording.values(), key=len, reverse=True)
    vectors = bot.encode([same[0].message for same in wordings])
    free = np.ones(len(wordings), dtype=bool)
    groups = []
    for leader in range(len(wordings)):
        if free[leader]:
            free[leader] = False
            near = np.flatnonzero(free & (vectors @ vectors[leader] >= SAME_MEANING))
            free[near] = False
            members = [wordings[number] for number in (leader, *near)]
            asked = tuple(exchange for same in members for exchange in same)
            groups.append(Unanswered(tuple(same[0].message for same in members), asked))
    return tuple(sorted(groups, key=lambda group: -group.count))


def _wrong_entries(bot: Bot, item: Disliked, everywhere: bool) -> list[Entry]:
    """The entries whose reply is itself wrong, as opposed to right for a question that was not the one asked."""
    giving = bot.entries.giving(item.reply)
    if everywhere:
        return giving
    # A log entry with earlier turns may be right after those turns.
    standalone = [entry for entry in giving if len(entry.context) == 1]
    if all(topic(entry.question) != topic(item.question) for entry in standalone):
        return []
    # The match was exact, so the answer was at fault. Left as they are, its other wordings would catch rephrasings.
    asked, *stored = bot.encode([item.question, *(entry.question for entry in standalone)])
    return [entry for entry, vector in zip(standalone, stored, strict=True) if vector @ asked >= SAME_MEANING]
