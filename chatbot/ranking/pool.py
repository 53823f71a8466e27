"""A conversation as the stages see it, and the entries that recall found for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from chatbot.recall.cache import Cache
from chatbot.recall.messages import Message, sentences_of
from chatbot.recall.profiles import ASKED, context_vectors, find_subjects, meanings_of
from chatbot.records import Entry, Kind
from chatbot.text.bags import Bags
from chatbot.text.folding import is_chinese
from chatbot.text.segmenting import unclosed

_TRANSLATION_GAP = 0.25


@dataclass(frozen=True)
class Query:
    turns: tuple[str, ...]
    messages: list[Message]
    vectors: Tensor  # [5, width]: a profile's, with no reply

    @cached_property
    def subject(self) -> Bags:
        return find_subjects(self.messages, [range(len(self.messages))])

    @classmethod
    def of(cls, cache: Cache, turns: Sequence[str]) -> Self:
        messages = cache.messages(turns)
        vectors = context_vectors(cache.model, turns, sentences_of(cache.model, messages), [range(len(turns))])
        return cls(tuple(turns), messages, vectors[0].cpu())

    @classmethod
    def asking(cls, cache: Cache, question: str) -> Self:
        """One message, read as an FAQ's questions are. Only its meaning is needed, so the towers are not run."""
        turns = (unclosed(question),)
        messages, vectors = cache.messages(turns), torch.zeros(5, cache.model.width)
        vectors[ASKED] = meanings_of(cache.model, sentences_of(cache.model, messages))[0].cpu()
        return cls(turns, messages, vectors)


@dataclass(frozen=True)
class Pool:
    """Recalled entries in recall's order, with the evidence for each."""

    kind: Kind
    query: Query
    entries: list[Entry]
    recall: np.ndarray  # [entries]
    evidence: np.ndarray  # [entries, features]
    agreement: np.ndarray  # [ways, entries, entries]: how far two entries' replies say the same, from 0 to 1
    figures: np.ndarray | None = None  # logs only, from 0 to 1: whether the reply states a lasting figure
    subject: np.ndarray | None = None  # logs only: how far its conversation names what this one does


def table(columns: dict[str, np.ndarray | float], rows: int) -> np.ndarray:
    """[rows, columns]. The judge's weights depend on the columns' order."""
    evidence = np.empty((rows, len(columns)), np.float32)
    for number, column in enumerate(columns.values()):
        evidence[:, number] = column
    return evidence


def in_language(message: str, entries: Sequence[Entry], nearness: np.ndarray) -> np.ndarray:
    """Which entries to keep. A bilingual bot says the same thing twice, and should say it in the visitor's language."""
    chinese = is_chinese(message)
    foreign = np.array([is_chinese(each.reply) != chinese and is_chinese(each.question) != chinese for each in entries])
    return (
        ~foreign if nearness[~foreign].max(initial=-1) >= nearness.max() - _TRANSLATION_GAP else np.ones_like(foreign)
    )
