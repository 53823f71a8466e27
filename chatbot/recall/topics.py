"""What a conversation is about: the names and numbers among its phrases, weighted by how recently they came up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from chatbot.recall.lexical import ECHOED, MARKED, REPLIED, USED, TermCounts
from chatbot.text.bags import Bags
from chatbot.text.phrases import AGES, CAPITAL, CHINESE, NUMBER, ages_of, joined, marks_of, terms_of

FACT = 0.35  # how specific a phrase must be to count as a fact
# The ways in which two conversations' phrases are compared, and what a phrase keeps of its weight with each turn.
VIEWS = {"message": 0.0, "words": 0.75, "recent names": 0.65, "names": 0.92}
_FADING = (np.array([*VIEWS.values()])[:, None] ** np.arange(AGES)).astype(np.float32)
_TOPIC_FADING = (0.85 ** np.arange(AGES)).astype(np.float32)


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
        return cls.of_joined(*joined(arrays), len(arrays), counted)

    @classmethod
    def of_joined(cls, found: np.ndarray, rows: np.ndarray, size: int, counted: TermCounts) -> Self:
        terms, marks, ages = terms_of(found), marks_of(found), ages_of(found)
        counts = counted.of(terms)
        rarity = counted.rarity(counts[USED])
        marked = (counts[MARKED] + (marks & (NUMBER | CAPITAL) > 0)) / (counts[USED] + 1)
        # Chinese has no capitals. There a name is a phrase that replies use, and the surer if askers use it too.
        replied = (counts[REPLIED] + np.where(ages % 2, np.float32(0.5), np.float32(0.15))) / (counts[USED] + 0.5)
        shared = np.minimum(counts[USED] - counts[REPLIED] + counts[ECHOED], 1)
        unmarked = np.where(marks & CHINESE, np.float32(1), np.float32(0.3)) * np.minimum(1.8 * replied, 1)
        specific = np.maximum(marked, unmarked * (0.65 + 0.35 * shared)) * np.clip(3 * rarity - 0.65, 0, 1)
        echoed = (counts[ECHOED] + 0.3) / (counts[REPLIED] + 1)
        return cls(Bags(size, rows, terms, rarity), ages, marks, counts[USED] == 0, specific, echoed)

    def views(self) -> np.ndarray:
        """[VIEWS, phrases]: the weight of each."""
        names = self.specific * np.where(self.marks & NUMBER, np.float32(0.5), 1)
        return np.array([self.bags.weights, self.bags.weights, names, names]) * _FADING.take(self.ages, 1)

    def sizes(self) -> np.ndarray:
        """[conversations, VIEWS]: the sum of the squared weights."""
        return np.array([self.bags.totals(each**2) for each in self.views()], np.float32).T

    def topics(self) -> Bags:
        """The weights by which lexical recall compares conversations."""
        return self.bags.weighted((0.3 * self.bags.weights + self.specific) * _TOPIC_FADING[self.ages]).unit()


def repeated(contexts: Sequence[np.ndarray], replies: Sequence[np.ndarray]) -> np.ndarray:
    """For each phrase of each reply, whether its context has it too."""
    asked, said = (rows << 32 | terms_of(found) for found, rows in map(joined, (contexts, replies)))
    return np.append(asked, -1)[np.searchsorted(asked, said)] == said


def count_phrases(counted: TermCounts, contexts: Sequence[np.ndarray], replies: Sequence[np.ndarray]) -> None:
    """Add logged entries to the counts."""
    context, reply = joined(contexts)[0], joined(replies)[0]
    counted.add(REPLIED, terms_of(reply))
    counted.add(ECHOED, terms_of(reply[repeated(contexts, replies)]))
    for said in (context[ages_of(context) == 0], reply):
        counted.add(USED, terms_of(said))
        counted.add(MARKED, terms_of(said[marks_of(said) & (NUMBER | CAPITAL) > 0]))
    counted.counts[-1] += len(replies)
