"""The searchable form of one kind of entry: a FAISS index and an inverted index over the same rows."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from chatbot.files import replacing
from chatbot.models.lexicon import lexicon
from chatbot.recall.dense import DenseIndex, list_count, sample_size
from chatbot.recall.features import ASKED, CONTEXT, REPLY, Features, bags_of, reply_terms, unit_vectors, vectors_of
from chatbot.recall.lexical import WHOLE, Postings, TermCounts, rarity, sum_by_row
from chatbot.recall.topics import VIEWS, Phrases, count_phrases
from chatbot.records import Kind, Progress, chunks
from chatbot.text.bags import Bags
from chatbot.text.phrases import joined

log = logging.getLogger(__name__)

Lookup = Callable[[Sequence[int]], list[Features]]  # by digest

_GONE = -1
_CHUNK = 2_000
_INDEXED_TOPICS, _INDEXED_SUBJECTS = 32, 12  # terms of a logged entry, which bound the size of the index
LAST_TURN_WEIGHT = 0.55  # beside the towers' vectors; chosen on the development logs


def log_keys(vectors: Tensor) -> np.ndarray:
    """A logged entry is found by its last turn, the turns before that, and its reply. A query has no reply."""
    each = vectors.numpy()
    return np.concatenate([LAST_TURN_WEIGHT * each[:, ASKED], each[:, CONTEXT] + each[:, REPLY]], 1)


def _keys(kind: Kind, features: Sequence[Features]) -> np.ndarray:
    """An FAQ entry is found by its question or by its answer."""
    if kind == "log":
        return log_keys(vectors_of(features))
    own = (unit_vectors(each.vectors) for each in features)
    return torch.stack([torch.cat([each[0], normalize(each[1:].sum(0), dim=0)]) for each in own]).numpy()


def _faq_terms(features: Sequence[Features]) -> Bags:
    found, parts = joined([part for each in features for part in (each.context, each.reply)])
    words = Bags.count(len(features), parts // 2, found["term"])
    return words.weighted(lexicon().rarity(words.terms)).unit() + bags_of(features).unit()


def _log_terms(features: Sequence[Features], counts: TermCounts) -> tuple[Bags, np.ndarray]:
    """What each entry is indexed under, and the sizes of its context's phrases."""
    apart = Phrases.of([part for each in features for part in (each.context, each.reply)], counts)
    whole = replace(apart, bags=replace(apart.bags, size=len(features), rows=apart.bags.rows // 2))
    return whole.topics().heaviest(_INDEXED_TOPICS) + bags_of(features).heaviest(_INDEXED_SUBJECTS), apart.sizes()[::2]


@dataclass
class Index:
    kind: Kind
    digests: np.ndarray  # of each row; _GONE once deleted
    counts: TermCounts  # of a log's phrases
    sizes: np.ndarray  # [rows, VIEWS]: of a logged context's phrases
    dense: DenseIndex
    postings: list[Postings]  # those of the first rows, then those of rows added since
    built: int  # how many rows it was made for

    @classmethod
    def build(cls, kind: Kind, digests: np.ndarray, lookup: Lookup, progress: Progress) -> Self:
        """`digests` is sorted, which is a random order, so its start is a fair sample."""
        first = digests[: sample_size(kind, len(digests))].tolist()
        sample = np.concatenate([_keys(kind, lookup(each)) for each in chunks(first, _CHUNK)])
        counts = TermCounts.empty(len(digests) if kind == "log" else 0)
        sizes, dense = np.zeros((0, len(VIEWS)), np.float32), DenseIndex.create(kind, sample, len(digests))
        index = cls(kind, digests[:0], counts, sizes, dense, [], len(digests))
        index._add(digests, lookup, progress)
        return index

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
            and bool(list_count(self.kind, self.built)) == bool(list_count(self.kind, len(digests)))
        )

    def update(self, digests: np.ndarray, lookup: Lookup, progress: Progress) -> None:
        live = np.flatnonzero(self.digests != _GONE)
        gone = live[~np.isin(self.digests[live], digests, assume_unique=True)]
        new = digests[~np.isin(digests, self.digests[live], assume_unique=True)]
        if len(gone):
            self.dense.remove(gone)
            self.digests[gone] = _GONE
        if len(new):
            self._add(new, lookup, progress)

    def lexical_search(self, query: Bags, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and scores, best first."""
        matches = [each.matches(query) for each in self.postings]
        rows, scores = sum_by_row(*map(np.concatenate, zip(*matches, strict=True)))
        scores *= self.digests[rows] != _GONE
        least = np.partition(scores, -count)[-count] if len(scores) > count > 0 else 0
        best = np.flatnonzero((scores >= least) & (scores > 0))
        best = best[np.argsort(-scores[best], kind="stable")[:count]]
        return rows[best].astype(np.int64), scores[best]

    def frequencies(self, terms: np.ndarray) -> np.ndarray:
        """How many entries were indexed under each term."""
        return np.sum([each.frequencies(terms) for each in self.postings], 0)

    def rarity(self, terms: np.ndarray) -> np.ndarray:
        return rarity(self.frequencies(terms), len(self.digests) + 1)

    def _add(self, digests: np.ndarray, lookup: Lookup, progress: Progress) -> None:
        rows = len(self.digests) + np.arange(len(digests))
        parts = [slice(start, start + _CHUNK) for start in range(0, len(digests), _CHUNK)]
        # Two passes: a log's terms are weighted by counts over all the entries.
        for number, part in enumerate(parts):
            features = lookup(digests[part].tolist())
            self.dense.add(rows[part], _keys(self.kind, features))
            if self.kind == "log":
                count_phrases(self.counts, [each.context for each in features], [each.reply for each in features])
                self.counts.add(WHOLE, reply_terms(features))
            progress("Indexing", number + 1, 2 * len(parts))
        added, sizes = [], [self.sizes]
        for number, part in enumerate(parts):
            features = lookup(digests[part].tolist())
            if self.kind == "log":
                terms, of_contexts = _log_terms(features, self.counts)
                sizes.append(of_contexts)
            else:
                terms = _faq_terms(features)
            added.append(Postings.of(terms, rows[part]))
            progress("Indexing", len(parts) + number + 1, 2 * len(parts))
        self.sizes = np.concatenate(sizes)
        self.postings = [*self.postings[:1], Postings.merged(self.postings[1:] + added)]
        self.digests = np.concatenate([self.digests, digests])

    def save(self, path: Path) -> None:
        """Failing to write a cache is no error."""
        arrays = [np.array([self.built, len(self.postings)]), self.digests, self.sizes, *self.counts.compact()]
        arrays += [getattr(each, field.name) for each in self.postings for field in fields(Postings)]
        try:
            with replacing(path) as file:
                for array in arrays:
                    np.save(file, array)
                self.dense.write(file)
        except (OSError, RuntimeError) as error:
            log.warning("Cannot write the cache %s (%s). It will be computed again when next needed.", path, error)

    @classmethod
    def load(cls, kind: Kind, path: Path) -> Self | None:
        """None when the file is missing or cut short."""
        try:
            with path.open("rb") as file:
                (built, parts), digests, sizes, small, large = (np.load(file) for _ in range(5))
                counts = TermCounts.from_compact(small, large)
                postings = [Postings(*(np.load(file) for _ in fields(Postings))) for _ in range(parts)]
                return cls(kind, digests, counts, sizes, DenseIndex.read(file), postings, int(built))
        except (OSError, EOFError, ValueError, RuntimeError):
            return None
