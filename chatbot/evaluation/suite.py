"""Asks a bot some cases, such as its own tests, and says which it gets wrong."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from chatbot import limits
from chatbot.bot import Bot
from chatbot.groups import compared
from chatbot.records import Progress, no_progress
from chatbot.store.cases import Case


@dataclass(frozen=True)
class Outcome:
    case: Case
    reply: str | None  # None when the bot did not answer
    entry: int  # the id of the entry that answered, or came closest; 0 if none did
    closest: str  # that entry's reply
    confidence: float

    @property
    def answerable(self) -> bool:
        return bool(self.case.accept or self.case.entry)

    @property
    def passed(self) -> bool:
        return not self.answerable if self.reply is None else accepts(self.case, self.reply)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())


def accepts(case: Case, reply: str) -> bool:
    """A part must not begin or end inside a word or a number: "5 days" is not in "15 days"."""
    if compared(reply) in map(compared, case.accept):
        return True
    parts = (re.escape(_plain(part).rstrip(".。") or part) for part in case.accept if case.partial)
    edge = r"(?:(?<![a-z0-9])|(?![a-z0-9]))"
    return any(re.search(edge + part + edge, _plain(reply)) for part in parts)


def run_cases(bot: Bot, cases: Sequence[Case], progress: Progress = no_progress) -> list[Outcome]:
    """Stores nothing."""
    outcomes = []
    for case, reply in zip(cases, bot.answer_all([case.history for case in cases]), strict=True):
        giving = [each for each in reply.candidates if each.text == reply.text] or reply.candidates
        entry, closest = (giving[0].entry.id, giving[0].text) if giving else (0, "")
        outcomes.append(Outcome(case, reply.text, entry, closest, reply.confidence))
        progress("Asking", len(outcomes), len(cases))
    return outcomes


def expected_entry(bot: Bot, case: Case) -> int:
    """The id of the entry that has the answer which a case expects, or 0 if none or several do."""
    if case.entry or not case.accept:
        return case.entry if case.accept else 0
    words = case.accept[0].rstrip(".。")[: limits.NAME_CHARACTERS]
    found = [entry.id for entry in bot.entries.search(words, kind="faq", held=False) if accepts(case, entry.reply)]
    return found[0] if len(found) == 1 else 0
