"""How like a message an FAQ's recalled questions are, and each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from chatbot.recall.features import Features, unit_vectors
from chatbot.recall.retriever import Retriever
from chatbot.text.bags import Bags
from chatbot.text.spelling import spellings

# All of these were chosen on the development FAQs.
SPELLING_SHARE = {"en": 0.25, "zh": 0.4}  # of two questions' likeness; in Chinese a character is nearly a word
READER_SHARE, SPELLING_SHARE_WITH_READER = 0.7, 0.17
KERNEL_POWER, RIDGE = 3, 0.1
_DECIDED = 1.3  # times the votes of the next answer. With such a lead, the second reader changes nothing for the better
_PRIOR_ENTRIES = 3  # the mean of a very small FAQ is shrunk, as if it had this many more


def spelling_likeness(retriever: Retriever, message: str, features: Sequence[Features]) -> Tensor:
    grams = Bags.of([*spellings([message]).split(), *((each.terms, each.weights) for each in features)])
    # A term counts by its rarity in this FAQ and in general, since a short FAQ cannot tell what is common.
    distinct, columns = np.unique(grams.terms, return_inverse=True)
    weights = (0.15 + retriever.indexes["faq"].rarity(distinct))[columns] * (0.25 + retriever.model.rarity(grams))
    terms = torch.from_numpy(grams.weighted(weights).unit().dense(columns))
    return terms @ terms.T


@dataclass(frozen=True)
class Likeness:
    """Cosines among the message, which is row 0, and the stored questions."""

    meaning: Tensor
    spelling: Tensor
    spelling_share: float
    member: np.ndarray  # [answers, questions]: which belong together

    @classmethod
    def of(cls, meanings: Tensor, spelling: Tensor, member: np.ndarray, language: str) -> Self:
        return cls(meanings @ meanings.T, spelling, SPELLING_SHARE[language], member)

    def with_readings(self, readings: Sequence[np.ndarray]) -> Self:
        """With the second reader's vector of each row."""
        vectors = unit_vectors(np.array(readings))
        meaning = self.meaning.lerp(vectors @ vectors.T, READER_SHARE)
        return replace(self, meaning=meaning, spelling_share=SPELLING_SHARE_WITH_READER)

    @cached_property
    def blend(self) -> np.ndarray:
        return self.meaning.lerp(self.spelling, self.spelling_share).clamp(min=0).numpy()

    @cached_property
    def nearest(self) -> np.ndarray:
        """Each answer's question that is most like the message."""
        return np.where(self.member, self.blend[0, 1:], -1).argmax(1)

    @cached_property
    def votes(self) -> np.ndarray:
        """Kernel ridge regression from the questions to their answers. Solved for each message, it needs no refit."""
        kernel = torch.from_numpy(self.blend**KERNEL_POWER)
        votes = torch.linalg.solve(kernel[1:, 1:] + RIDGE * torch.eye(len(kernel) - 1), kernel[1:, 0]).numpy()
        return np.sqrt((self.member * votes).sum(1).clip(0) + 0.01)

    @property
    def is_undecided(self) -> bool:
        return bool((_DECIDED * self.votes > self.votes.max()).sum() > 1)

    def evidence(self) -> dict[str, np.ndarray]:
        blend, member = self.blend, self.member
        # In an FAQ on one narrow subject everything is alike. What tells is the likeness left without their mean.
        centring = torch.eye(len(blend))
        centring[:, 1:] -= 1 / (len(blend) + _PRIOR_ENTRIES)
        centred = (centring @ torch.from_numpy(blend) @ centring.T).numpy()
        beyond = centred[0, 1:] / np.sqrt(np.maximum(centred[0, 0] * centred.diagonal()[1:], 1e-6))
        best = blend[0, 1 + self.nearest]
        rest = blend[0, 1:][~member[best.argmax()]]  # without the nearest answer's questions
        return {
            "recall": best,
            "likeness beyond the usual": (member * beyond).max(1),
            "likeness of the rest": rest.sum() / (len(rest) + _PRIOR_ENTRIES),
            "votes": self.votes,
            "same meaning": (member * self.meaning.numpy()[0, 1:]).max(1),
            "same spelling": (member * self.spelling.numpy()[0, 1:]).max(1),
            "phrasings an answer": np.log(member.sum(1).mean()),
            "answers": np.log(len(member)),
        }
