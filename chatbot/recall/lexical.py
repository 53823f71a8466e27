"""An inverted index of hashed terms, and counts of how the stored text uses each term."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from chatbot.text.bags import Bags

_POSTINGS_READ = 30_000

# Columns of `TermCounts.counts`: entries with the term in their last turn or reply, in their reply,
# in both their context and their reply, written there as a name or number, and with the term as their whole reply.
USED, REPLIED, ECHOED, MARKED, WHOLE = range(5)


def rarity(counts: np.ndarray, total: int) -> np.ndarray:
    """Inverse document frequency, scaled to run from 0 (in every text) to 1 (in none)."""
    return np.maximum(1 - np.log1p(counts, dtype=np.float32) / np.float32(np.log1p(total)), 0)


@dataclass
class TermCounts:
    counts: np.ndarray  # [buckets + 1, 5]; the last row counts the entries

    @classmethod
    def empty(cls, entries: int) -> Self:
        return cls(np.zeros((2 ** int(np.clip(np.log2(entries + 1) + 6, 15, 21)) + 1, 5), np.int32))

    @property
    def entries(self) -> int:
        return int(self.counts[-1, USED])

    def add(self, column: int, terms: np.ndarray) -> None:
        buckets, counts = np.unique(terms & np.uint32(len(self.counts) - 2), return_counts=True)
        self.counts[buckets, column] += counts.astype(np.int32)

    def of(self, terms: np.ndarray) -> np.ndarray:
        """[5, terms]"""
        return self.counts.take(terms & np.uint32(len(self.counts) - 2), 0).T.astype(np.float32, order="C")

    def rarity(self, counts: np.ndarray) -> np.ndarray:
        return rarity(counts, self.entries + 1)


@dataclass(frozen=True)
class Postings:
    """Sorted by term."""

    terms: np.ndarray
    rows: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, bags: Bags, rows: np.ndarray) -> Self:
        """Unsorted: pass it through `merged`."""
        return cls(bags.terms, rows.astype(np.int32)[bags.rows], bags.weights.astype(np.float16))

    @classmethod
    def merged(cls, parts: "list[Postings]") -> Self:
        terms = np.concatenate([part.terms for part in parts])
        order = np.argsort(terms, kind="stable")
        rows, weights = (np.concatenate([getattr(part, name) for part in parts])[order] for name in ("rows", "weights"))
        return cls(terms[order], rows, weights)

    def frequencies(self, terms: np.ndarray) -> np.ndarray:
        """How many rows have each term."""
        return self.terms.searchsorted(terms, "right") - self.terms.searchsorted(terms)

    def matches(self, query: Bags) -> tuple[np.ndarray, np.ndarray]:
        """Rows and their products with the query, a pair for each shared term.

        The rarest terms are read first, up to a budget, so the time does not grow with the index.
        """
        starts, ends = self.terms.searchsorted(query.terms), self.terms.searchsorted(query.terms, "right")
        order = np.argsort(ends - starts, kind="stable")
        order = order[np.cumsum((ends - starts)[order]) <= _POSTINGS_READ]
        sizes = (ends - starts)[order]
        places = np.repeat(starts[order] - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
        return self.rows[places], self.weights[places] * np.repeat(query.weights[order], sizes)
