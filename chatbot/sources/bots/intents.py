"""What other bots have in common: intents, some of which are understood only in a context."""

from collections.abc import Sequence
from dataclasses import dataclass

from chatbot import limits
from chatbot.errors import LimitError
from chatbot.sources.dialogues import Collector


@dataclass(frozen=True)
class Intent:
    name: str
    questions: Sequence[str]
    wordings: Sequence[str]
    row: int
    sets: frozenset[str] = frozenset()  # the contexts that hold after its reply
    needs: frozenset[str] = frozenset()  # it follows the intents that set any of these
    markdown: bool = False
    category: str = ""
    group: str = ""  # shared with another record of the same entry; its name if not given


def cannot_carry(collector: Collector, what: str, name: str) -> None:
    collector.mention(f"Not carried over ({what})", name)


def in_sequence(messages: Sequence[Sequence[str]]) -> list[str]:
    """The wordings of a reply that is sent as several messages, each of which has its own alternatives."""
    most = max(map(len, messages), default=0)
    return ["\n\n".join(texts[at % len(texts)] for texts in messages) for at in range(most)]


def add_intents(collector: Collector, intents: Sequence[Intent]) -> None:
    usable = []
    openers: dict[str, list[tuple[str, str]]] = {}
    for intent in intents:
        questions, wordings = (
            collector.tidied(intent.questions, intent.row),
            collector.tidied(intent.wordings, intent.row),
        )
        if not questions or not wordings:
            cannot_carry(collector, "no text response" if questions else "no example questions", intent.name)
            continue
        usable.append(intent)
        for context in intent.sets:
            openers.setdefault(context, []).append((questions[0], wordings[0]))
    budget = limits.FOLLOW_UP_ENTRIES
    for intent in usable:
        found = [pair for context in sorted(intent.needs) for pair in openers.get(context, ())]
        budget -= len(found) * len(intent.questions)
        if budget < 0:
            raise LimitError(
                f"{collector.path} gives more than the limit of {limits.FOLLOW_UP_ENTRIES:,} follow-up questions. "
                "Remove the contexts that most intents share."
            )
        if intent.needs and not found:
            cannot_carry(collector, "follows nothing that was imported", intent.name)
            continue
        group = intent.group or collector.group(intent.name)
        for after in dict.fromkeys(found) or [()]:
            collector.add_answer(
                intent.questions, intent.wordings, intent.row, intent.markdown, intent.category, group, after
            )
