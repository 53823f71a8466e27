"""What a conversation is about: the names and numbers among its phrases, weighted by how recently they came up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from chatbot.recall.lexical import ECHOED, MARKED, REPLIED, USED, TermCounts
from chatbot.text.bags import Bags
from chatbot.text.phrases import CAPITAL, CHINESE, NUMBER, joined

FACT = 0.35  # how specific a phrase must be to count as a fact


@dataclass(frozen=True)
class Phrases:
    """The phrases of several texts or conversations, with what the stored logs say about each."""

    bags: Bags  # weighted by rarity
    ages: np.ndarray
    marks: np.ndarray
    unseen: np.ndarray  # no stored entry has it
    specific: np.ndarray  # from 0 to 1: how surely it is a name or a fact, rather than wording
    echoed: np.ndarray  # from 0 to 1: how often a reply that has it repeats it from the conversation

    @classmethod
    def of(cls, arrays: Sequence[np.ndarray], counted: TermCounts) -> Self:
        found, rows = joined(arrays)
        terms, marks = np.ascontiguousarray(found["term"]), np.ascontiguousarray(found["marks"])
        counts = counted.of(terms)
        rarity = counted.rarity(counts[USED])
        marked = (counts[MARKED] + (marks & (NUMBER | CAPITAL) > 0)) / (counts[USED] + 1)
        # Chinese has no capitals. There a name is a phrase that replies use, and the surer if askers use it too.
        replied = (counts[REPLIED] + np.where(found["age"] % 2, np.float32(0.5), np.float32(0.15))) / (
            counts[USED] + 0.5
        )
        shared = np.minimum(counts[USED] - counts[REPLIED] + counts[ECHOED], 1)
        unmarked = np.where(marks & CHINESE, np.float32(1), np.float32(0.3)) * np.minimum(1.8 * replied, 1)
        specific = np.maximum(marked, unmarked * (0.65 + 0.35 * shared)) * np.clip(3 * rarity - 0.65, 0, 1)
        echoed = (counts[ECHOED] + 0.3) / (counts[REPLIED] + 1)
        return cls(
            Bags(len(arrays), rows, terms, rarity), found["age"].copy(), marks, counts[USED] == 0, specific, echoed
        )

    def fading(self, rate: float) -> np.ndarray:
        """`rate` to the power of each phrase's age."""
        return (rate ** np.arange(256)).astype(np.float32)[self.ages]

    def topics(self) -> Bags:
        """The weights by which lexical recall compares conversations."""
        return self.bags.weighted((0.3 * self.bags.weights + self.specific) * self.fading(0.85)).unit()


def repeated(contexts: Sequence[np.ndarray], replies: Sequence[np.ndarray]) -> np.ndarray:
    """For each phrase of each reply, whether its context has it too."""
    asked, said = (rows << 32 | found["term"] for found, rows in map(joined, (contexts, replies)))
    return np.append(asked, -1)[np.searchsorted(asked, said)] == said


def count_phrases(counted: TermCounts, contexts: Sequence[np.ndarray], replies: Sequence[np.ndarray]) -> None:
    """Add logged entries to the counts."""
    context, reply = joined(contexts)[0], joined(replies)[0]
    counted.add(REPLIED, reply["term"])
    counted.add(ECHOED, reply["term"][repeated(contexts, replies)])
    for said in (context[context["age"] == 0], reply):
        counted.add(USED, said["term"])
        counted.add(MARKED, said["term"][said["marks"] & (NUMBER | CAPITAL) > 0])
    counted.counts[-1] += len(replies)
