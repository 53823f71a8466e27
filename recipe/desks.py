"""Help desks with labelled messages, and bots of many shapes made from them. `desks/README.md` has the format."""

import random
import re
import string
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from chatbot.records import Entry, digest

DESKS = Path(__file__).parent / "desks"
_JUDGE_SHARE = 3  # of every 10 desks are kept from the networks
_MISTYPED = 0.08

Sort = Literal["same", "close", "inside", "miss", "after", "mail", "made", "numbered"]


@dataclass(frozen=True)
class Message:
    text: str
    sort: Sort
    answer: str = ""  # the id of the entry that answers it, if one does
    after: str = ""  # the id of the entry that it follows


@dataclass
class Desk:
    language: str
    questions: dict[str, list[str]] = field(default_factory=dict)  # by id
    answers: dict[str, str] = field(default_factory=dict)  # none, for a desk of intents
    messages: list[Message] = field(default_factory=list)


@dataclass(frozen=True)
class Case:
    history: tuple[str, ...]
    reply: str  # empty if the bot has none
    sort: Sort
    chance: float = 1  # that the reply is what was meant


def read_desk(path: Path) -> Desk:
    desk, entry = Desk(path.parent.name[:2]), ""
    for line in filter(None, path.read_text(encoding="utf-8").splitlines()):
        head, _, rest = line.partition(": ")
        (sort, _, named), texts = head.partition(" "), rest.split(" | ")
        if sort == "#":
            entry = named
        elif sort == "Q":
            desk.questions[entry] = texts
        elif sort == "A":
            desk.answers[entry] = rest
        elif sort == "mail":
            desk.messages.append(Message(rest, "mail", named))
        elif sort == "then":
            desk.messages += [Message(text, "after", after=entry) for text in texts]
        else:
            desk.messages += [Message(text, sort, "" if sort == "miss" else entry, named) for text in texts]
    return desk


def intent_desk(language: str, faq: list[list[str]]) -> Desk:
    """From each answer's phrasings alone."""
    messages = [Message(text, "same", str(number)) for number, own in enumerate(faq) for text in own[1:]]
    return Desk(language, {str(number): own[:1] for number, own in enumerate(faq)}, {}, messages)


def written_desks(language: str, *, for_judge: bool) -> list[Desk]:
    paths = sorted((DESKS / language).glob("*.txt"))
    return [read_desk(path) for path in paths if (digest(path.stem) % 10 < _JUDGE_SHARE) == for_judge]


def contrast_desks(language: str) -> list[Desk]:
    """Dense in opposites and near twins, so they teach the networks and would mislead the judge."""
    return [read_desk(path) for path in sorted((DESKS / f"{language}-contrasts").glob("*.txt"))]


def written_acts(language: str) -> dict[str, list[str]]:
    acts: dict[str, list[str]] = {}
    for line in filter(None, (DESKS / f"acts-{language}.txt").read_text(encoding="utf-8").splitlines()):
        act, _, texts = line.partition(": ")
        acts.setdefault(act, []).extend(texts.split(" | "))
    return acts


def unmarked(text: str) -> str:
    return re.sub(r"\[\[|\]\]", "", text)


def mistyped(text: str, rng: random.Random) -> str:
    def slip(word: str) -> str:
        if len(word) < 4 or not (word.isascii() and word.isalpha()) or rng.random() < 0.5:
            return word
        at = rng.randrange(1, len(word) - 1)
        pair = rng.choice([word[at + 1], word[at + 1] + word[at], rng.choice(string.ascii_lowercase) + word[at + 1]])
        return word[:at] + pair + word[at + 2 :]

    return " ".join(map(slip, text.split(" ")))


def hurried(case: Case, rng: random.Random) -> Case:
    """Now and then, with typos in the last message."""
    *earlier, message = case.history
    return replace(case, history=(*earlier, mistyped(message, rng))) if rng.random() < _MISTYPED else case


def make_bot(
    desk: Desk, rng: random.Random, *, share: float = 1, phrasings: int = 0, opaque: bool = False, tied: float = 0
) -> tuple[list[Entry], list[Case]]:
    """A bot of a share of the desk's answers, and every message that it does not store, with its right reply.

    Up to `phrasings` of an answer's messages are stored as its questions, and a share `tied` of the follow-ups too.
    """
    kept = rng.sample(sorted(desk.questions), max(1, round(share * len(desk.questions))))
    opaque = opaque or not desk.answers
    replies = {entry: f"Answer {number}" if opaque else desk.answers[entry] for number, entry in enumerate(kept)}
    messages, entries = rng.sample(desk.messages, len(desk.messages)), []
    openers = {entry: [*questions] for entry, questions in desk.questions.items()}
    for each in messages:
        if each.sort in ("same", "close"):
            openers[each.answer].append(each.text)
    for entry, reply in replies.items():
        own = len(desk.questions[entry]) + rng.randint(phrasings // 2, phrasings)
        questions = openers[entry] if desk.answers or rng.random() < 0.5 else openers[entry][::-1]
        entries += [Entry((question,), reply) for question in questions[: min(own, max(1, len(questions) - 1))]]
    followed = {(each.after, each.answer): each for each in messages if {each.after, each.answer} <= replies.keys()}
    for each in followed.values():
        if rng.random() < tied:
            entries.append(Entry((desk.questions[each.after][0], replies[each.after], each.text), replies[each.answer]))

    def exchange(entry: str) -> tuple[str, str]:
        return rng.choice(openers[entry]), replies[entry]

    stored, cases = {entry.question for entry in entries}, []
    for each in messages:
        if each.text in stored or (each.after and each.after not in replies) or (opaque and each.sort == "inside"):
            continue
        # A third of the messages come after an exchange that has nothing to do with them.
        history = (*exchange(rng.choice(kept)),) * (rng.random() < 0.33) + (exchange(each.after) if each.after else ())
        cases.append(Case((*history, unmarked(each.text)), replies.get(each.answer, ""), each.sort))
    return entries, cases
