"""The searchable form of one kind of entry: a FAISS index and an inverted index over the same rows."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

from chatbot.models.model import Model
from chatbot.recall.dense import DenseIndex, list_count, sample_size
from chatbot.recall.lexical import USED, Postings, Usage
from chatbot.recall.profiles import ASKED, CONTEXT, REPLY, Profile, subjects_of, vectors_of
from chatbot.recall.topics import Phrases, count_phrases
from chatbot.records import Kind, Progress, chunks
from chatbot.text.bags import Bags
from chatbot.text.phrases import joined
from chatbot.text.spelling import spellings

log = logging.getLogger(__name__)

_GONE = -1
_CHUNK = 2_000
_INDEXED_TOPICS, _INDEXED_SUBJECTS = 32, 12  # terms an entry


@dataclass(frozen=True)
class Supply:
    """How a shelf reads entries, by digest."""

    model: Model
    profiles: Callable[[Sequence[int]], list[Profile]]
    questions: Callable[[Sequence[int]], list[str]]


def dense_keys(kind: Kind, vectors: Tensor) -> np.ndarray:
    """An FAQ entry is found by its question. A logged one also by the turns before that, and by its reply.

    A query is a profile with no reply.
    """
    if kind == "faq":
        return vectors[:, ASKED].contiguous().numpy()
    return torch.cat([0.55 * vectors[:, ASKED], vectors[:, CONTEXT] + vectors[:, REPLY]], 1).numpy()


def weigh_spellings(model: Model, usage: Usage, bags: Bags) -> Bags:
    """A term counts by its rarity in this FAQ and in general, since a short FAQ cannot tell what is common."""
    return bags.weighted((0.15 + usage.rarity(usage.of(bags.terms)[USED])) * (0.25 + model.rarity(bags))).unit()


@dataclass
class Shelf:
    kind: Kind
    digests: np.ndarray  # of each row; _GONE once deleted
    usage: Usage
    dense: DenseIndex
    postings: list[Postings]  # those of the first rows, then those of rows added since
    built: int  # how many rows it was made for

    @classmethod
    def build(cls, kind: Kind, digests: np.ndarray, supply: Supply, progress: Progress) -> Self:
        """`digests` is sorted, which is a random order, so its start is a fair sample."""
        first = digests[: sample_size(len(digests))].tolist()
        sample = np.concatenate([dense_keys(kind, vectors_of(supply.profiles(each))) for each in chunks(first, _CHUNK)])
        dense = DenseIndex.create(sample, len(digests))
        shelf = cls(kind, digests[:0], Usage.empty(len(digests)), dense, [], len(digests))
        shelf._add(digests, supply, progress)
        return shelf

    @property
    def live(self) -> np.ndarray:
        return self.digests[self.digests != _GONE]

    def distance(self, digests: np.ndarray) -> int:
        """How many entries would have to be added or deleted."""
        return len(np.setxor1d(self.live, digests, assume_unique=True))

    def can_reach(self, digests: np.ndarray) -> bool:
        """Whether changing it in place is as good as building it anew. A small one is quick to build."""
        churn = len(self.digests) - self.built + int((self.digests == _GONE).sum()) + self.distance(digests)
        return (
            self.built > 2_000
            and churn < self.built / 4
            and bool(list_count(self.built)) == bool(list_count(len(digests)))
        )

    def update(self, digests: np.ndarray, supply: Supply, progress: Progress) -> None:
        live = np.flatnonzero(self.digests != _GONE)
        gone = live[~np.isin(self.digests[live], digests, assume_unique=True)]
        new = digests[~np.isin(digests, self.digests[live], assume_unique=True)]
        if len(gone):
            self.dense.remove(gone)
            self.digests[gone] = _GONE
        if len(new):
            self._add(new, supply, progress)

    def lexical_search(self, query: Bags, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and scores, best first."""
        found, products = (
            np.concatenate(each) for each in zip(*(p.matches(query) for p in self.postings), strict=True)
        )
        rows, places = np.unique(found, return_inverse=True)
        scores = np.bincount(places, products, len(rows)) * (self.digests[rows] != _GONE)
        best = np.argsort(-scores, kind="stable")[: min(count, int((scores > 0).sum()))]
        return rows[best].astype(np.int64), scores[best]

    def _add(self, digests: np.ndarray, supply: Supply, progress: Progress) -> None:
        rows = len(self.digests) + np.arange(len(digests))
        parts = [slice(start, start + _CHUNK) for start in range(0, len(digests), _CHUNK)]
        # Two passes: terms are weighted by counts over all the entries.
        for number, part in enumerate(parts):
            profiles = supply.profiles(digests[part].tolist())
            self.dense.add(rows[part], dense_keys(self.kind, vectors_of(profiles)))
            if self.kind == "faq":
                self.usage.add(USED, spellings(supply.questions(digests[part].tolist())).terms)
                self.usage.counts[-1] += len(profiles)
            else:
                count_phrases(self.usage, [each.context for each in profiles], [each.reply for each in profiles])
            progress("Indexing", number + 1, 2 * len(parts))
        added = []
        for number, part in enumerate(parts):
            added.append(Postings.of(self._terms(digests[part].tolist(), supply), rows[part]))
            progress("Indexing", len(parts) + number + 1, 2 * len(parts))
        self.postings = [*self.postings[:1], Postings.merged(self.postings[1:] + added)]
        self.digests = np.concatenate([self.digests, digests])

    def _terms(self, digests: list[int], supply: Supply) -> Bags:
        if self.kind == "faq":
            return weigh_spellings(supply.model, self.usage, spellings(supply.questions(digests)))
        profiles = supply.profiles(digests)
        both = Phrases.of([joined([profile.context, profile.reply])[0] for profile in profiles], self.usage)
        return both.topics().heaviest(_INDEXED_TOPICS) + subjects_of(profiles).heaviest(_INDEXED_SUBJECTS)

    def save(self, path: Path) -> None:
        """One file, replaced atomically. Failing to write a cache is no error."""
        staged = path.with_name(f"{path.name}.{os.getpid()}.partial")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with staged.open("wb") as file:
                lists = [array for each in self.postings for array in (each.terms, each.rows, each.weights)]
                for array in (np.array([self.built, len(self.postings)]), self.digests, self.usage.counts, *lists):
                    np.save(file, array)
                self.dense.write(file)
                file.flush()
                os.fsync(file.fileno())
            staged.replace(path)
        except (OSError, RuntimeError) as error:
            log.warning("Cannot write the cache %s (%s). It will be computed again when next needed.", path, error)
            with suppress(OSError):
                staged.unlink()

    @classmethod
    def load(cls, kind: Kind, path: Path) -> Self | None:
        """None when the file is missing or cut short."""
        try:
            with path.open("rb") as file:
                (built, parts), digests, counts = (np.load(file) for _ in range(3))
                postings = [Postings(*(np.load(file) for _ in range(3))) for _ in range(parts)]
                return cls(kind, digests, Usage(counts), DenseIndex.read(file), postings, int(built))
        except (OSError, EOFError, ValueError, RuntimeError):
            return None
