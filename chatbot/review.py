"""The owner's inbox: what the bot could not answer or answered badly, and teaching it better."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from chatbot import limits
from chatbot.errors import ChatbotError, NotFoundError
from chatbot.records import digest, numbered
from chatbot.store.exchanges import Exchange
from chatbot.store.grouping import leans_on_context, subject_words
from chatbot.store.stored import Question, StoredEntry, topic
from chatbot.text.folding import is_chinese

if TYPE_CHECKING:
    from chatbot.bot import Bot

# The mean likeness to a group's questions from which another joins it. These three were chosen on the recipe's FAQs and
# two other sets of rewordings, at the point below which unrelated pairs grow faster than related ones.
SAME_MEANING = 0.5
_CHINESE_OFFSET, _SHARED_CHARACTERS = 0.2, 0.35
WRONG_ANSWER_COST = 2  # as a multiple of no answer
RECHECKED = 40  # waiting questions, the nearest in meaning, that are asked again after teaching
_LOOK_BACK = 4  # exchanges


@dataclass(frozen=True)
class Asked:
    """Messages that wait for the owner, and that one answer would serve."""

    questions: tuple[str, ...]  # the distinct wordings, the most asked first
    exchanges: tuple[Exchange, ...]  # those of the first wording first, the latest first
    thread: int  # a hash of what had been talked about, where that may matter; otherwise 0
    after: int  # the id of the entry that had just answered, if one had

    @property
    def question(self) -> str:
        return self.questions[0]

    @property
    def count(self) -> int:
        return len(self.exchanges)

    @property
    def askers(self) -> int:
        """One visitor who repeats a question counts once."""
        return len({exchange.visitor or exchange.conversation for exchange in self.exchanges})

    @property
    def follows(self) -> int:
        """`after`, if the question seems to make sense only there."""
        return self.after if leans_on_context(self.question) else 0


@dataclass(frozen=True)
class Unanswered(Asked):
    """Messages that mean the same, and got no answer."""

    @property
    def key(self) -> str:
        return f"unanswered-{digest(str(self.thread), str(topic(self.question)))}"

    @property
    def weight(self) -> int:
        return self.askers


@dataclass(frozen=True)
class Disliked(Asked):
    """One reply to one question, in one topic, that got a thumbs-down."""

    @property
    def reply(self) -> str:
        return self.exchanges[0].shown

    @property
    def entry(self) -> int | None:
        return self.exchanges[0].entry

    @property
    def key(self) -> str:
        return f"disliked-{digest(str(self.thread), str(topic(self.question)), self.reply)}"

    @property
    def weight(self) -> int:
        return WRONG_ANSWER_COST * self.askers


Item = Unanswered | Disliked


@dataclass(frozen=True)
class Inbox:
    unanswered: tuple[Unanswered, ...]
    disliked: tuple[Disliked, ...]

    @property
    def items(self) -> tuple[Item, ...]:
        """First what would help the most visitors."""
        both: list[Item] = [*self.disliked, *self.unanswered]
        return tuple(sorted(both, key=lambda item: -item.weight))

    def find(self, key: str) -> Item:
        """A group is also found by the key that it had while another of its wordings led it."""
        for item in self.items:
            led = (
                [Unanswered((q,), (), item.thread, 0).key for q in item.questions]
                if isinstance(item, Unanswered)
                else []
            )
            if key == item.key or key in led:
                return item
        raise NotFoundError("That item is no longer in the inbox: someone has dealt with it, or its chat was deleted.")


@dataclass(frozen=True)
class Taught:
    entry: StoredEntry
    answered: tuple[str, ...] = ()  # other waiting questions that it now answers. They have left the inbox


def inbox(bot: Bot) -> Inbox:
    """Covers the latest `limits.INBOX_ITEMS` of each sort. Older ones appear as those are dealt with."""
    complaints = [Disliked(*each) for each in _by_wording(bot, declined=False)]
    return Inbox(
        tuple(
            sorted(_by_meaning(bot, [Asked(*each) for each in _by_wording(bot, True)]), key=lambda item: -item.weight)
        ),
        tuple(sorted(complaints, key=lambda item: -item.weight)),
    )


def at_fault(bot: Bot, item: Asked) -> StoredEntry | None:
    """The entry that gave a disliked reply to a question of its own. Any other was only the wrong one to pick."""
    if not isinstance(item, Disliked):
        return None
    asked = Question(item.question, item.follows)
    return next((entry for entry in bot.entries.asking(asked) if item.reply in (entry.reply, *entry.wordings)), None)


def teach(
    bot: Bot,
    item: Item,
    answer: str | None = None,
    questions: Sequence[str] = (),
    *,
    entry: int | None = None,
    follow_up: bool | None = None,
    revision: int | None = None,
) -> Taught:
    """Give an item its right answer, keep it as a test, and take it out of the inbox.

    This is the only road from a visitor's words into the entries. Stored questions are offered to other visitors, so it
    carries only `questions`, by default `item.question` alone. They go to `entry`, whose reply becomes `answer` if that
    is given; or with `entry=0` to a new one. By default the entry `at_fault` is corrected, if there is one.
    A `follow_up` is answered only after the entry that came before it; by default the question's wording decides.
    """
    questions = [questions] if isinstance(questions, str) else questions
    questions = questions or [item.question]
    if follow_up is None:
        follow_up = bool(item.thread) and leans_on_context(questions[0])
    if follow_up and not bot.entries.find([item.after]):
        raise ChatbotError(
            "This question relies on earlier turns, and no stored entry answered the one before it. "
            "Reword it to stand alone."
        )
    if entry is None and (wrong := at_fault(bot, item)) and follow_up == bool(item.follows):
        entry = wrong.id
    if isinstance(item, Disliked) and (answer or (bot.entries.get(entry).reply if entry else "")).strip() == item.reply:
        raise ChatbotError("That is the reply that got the thumbs-down. Give another, or dismiss the item.")
    asked = [Question(text, item.after if follow_up else 0) for text in questions]
    private = entry and bot.entries.get(entry).released
    taught = bot.entries.teach(asked, answer, entry or None, revision)
    if private:
        bot.refresh()
    dealt_with = {topic(text) for text in (item.question, *questions)}
    bot.conversations.mark_reviewed(each for each in item.exchanges if topic(each.message) in dealt_with)
    return Taught(taught, _clear_answered(bot, taught, questions[0]))


def split(bot: Bot, item: Unanswered, questions: Sequence[str]) -> None:
    """Take some wordings out of a group, to form another."""
    leaving, present = set(map(topic, questions)), set(map(topic, item.questions))
    if not leaving or not leaving < present:
        raise ChatbotError("Choose some of the group's wordings to split off, but not all of them.")
    bot.conversations.separate(leaving)


def dismiss(bot: Bot, item: Item) -> None:
    """Take an item out of the inbox and teach nothing."""
    bot.conversations.mark_reviewed(item.exchanges)


def history_of(bot: Bot, item: Asked) -> list[str]:
    """The turns before an item's question, the last time that it was asked."""
    latest = item.exchanges[0]
    return bot.history(latest.conversation, latest.visitor, latest.number)


def _by_wording(bot: Bot, declined: bool) -> list[tuple[tuple[str], tuple[Exchange, ...], int, int]]:
    """The fields of `Asked` for each wording in each topic, the most asked first."""
    same: dict[tuple[int, int, str], list[tuple[Exchange, int]]] = {}
    for exchange in bot.conversations.to_review(declined, limits.INBOX_ITEMS):
        thread, after = _topic_before(bot, exchange)
        # Any wording may have been meant in its topic. It is safe to overlook that only where no harm follows.
        own_question = exchange.matched is not None and topic(exchange.matched) == topic(exchange.message)
        if (declined or own_question) and not leans_on_context(exchange.message):
            thread = 0
        key = thread, topic(exchange.message), "" if declined else exchange.shown
        same.setdefault(key, []).append((exchange, after))
    found = [((each[0][0].message,), tuple(pair[0] for pair in each), key[0], each[0][1]) for key, each in same.items()]
    return sorted(found, key=lambda fields: -len(fields[1]))


def _topic_before(bot: Bot, exchange: Exchange) -> tuple[int, int]:
    """`Asked.thread` and `Asked.after`. A topic reaches back to the last message that stood alone."""
    if exchange.number == 1:
        return 0, 0
    recent = bot.conversations.recent(exchange.conversation, exchange.visitor, _LOOK_BACK, exchange.number)
    again = topic(exchange.message)
    earlier = [each for each in reversed(recent) if each.action != "courtesy" and topic(each.message) != again]
    marks = []
    for each in earlier:
        marks.append(str(each.entry or topic(each.message)))
        if not leans_on_context(each.message):
            break
    return (digest(*marks), earlier[0].entry or 0) if earlier else (0, 0)


def _by_meaning(bot: Bot, wordings: list[Asked]) -> list[Unanswered]:
    """A wording joins the group that it is nearest on average, so a chain of near neighbours cannot join two topics."""
    if not wordings:
        return []
    likeness, separations = _likeness(bot, [each.question for each in wordings]), bot.conversations.separations()
    groups: list[list[Asked]] = []
    sums, sizes = np.zeros_like(likeness), np.zeros(len(wordings))  # of each group
    open_to: dict[tuple[int, int], list[int]] = {}
    for at, wording in enumerate(wordings):
        numbers = open_to.setdefault((wording.thread, separations.get(topic(wording.question), 0)), [])
        nearness = sums[numbers, at] / sizes[numbers]
        if numbers and nearness.max() >= SAME_MEANING:
            number = numbers[int(nearness.argmax())]
        else:
            numbers.append(number := len(groups))
            groups.append([])
        groups[number].append(wording)
        sums[number] += likeness[at]
        sizes[number] += 1
    return [
        Unanswered(
            tuple(each.question for each in group),
            tuple(exchange for each in group for exchange in each.exchanges),
            group[0].thread,
            group[0].after,
        )
        for group in groups
    ]


def _likeness(bot: Bot, questions: list[str]) -> np.ndarray:
    """Cosines [questions, questions]. Unrelated Chinese questions lie closer, so shared rare characters count too."""
    vectors = bot.encode(questions)
    likeness = vectors @ vectors.T
    if chinese := [at for at, question in enumerate(questions) if is_chinese(question)]:
        words = [subject_words(questions[at][:100]) for at in chinese]
        columns = numbered(word for each in words for word in each)
        counts = np.zeros((len(words), len(columns)), np.float32)
        for row, each in enumerate(words):
            counts[row, [columns[word] for word in each]] = 1
        counts *= np.log1p((len(words) + 20) / counts.sum(0))
        counts /= np.linalg.norm(counts, axis=1, keepdims=True).clip(1e-9)
        likeness[np.ix_(chinese, chinese)] += _SHARED_CHARACTERS * counts @ counts.T - _CHINESE_OFFSET
    return likeness


def _clear_answered(bot: Bot, entry: StoredEntry, question: str) -> tuple[str, ...]:
    waiting = [Asked(*each) for declined in (True, False) for each in _by_wording(bot, declined)]
    waiting = [each for each in waiting if each.exchanges[0].reply != entry.reply]
    if not waiting:
        return ()
    vectors = bot.encode([question, *(each.question for each in waiting)])
    nearest = [waiting[at] for at in np.argsort(-vectors[1:] @ vectors[0], kind="stable")[:RECHECKED]]
    replies = bot.answer_all([*history_of(bot, each), each.question] for each in nearest)
    answered = [each for each, reply in zip(nearest, replies, strict=True) if reply.text == entry.reply]
    bot.conversations.mark_reviewed(exchange for each in answered for exchange in each.exchanges)
    return tuple(each.question for each in answered)
