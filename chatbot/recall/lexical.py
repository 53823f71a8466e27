"""An inverted index of hashed terms, and counts of how the stored text uses each term."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from chatbot.text.bags import Bags

_POSTINGS_READ = 30_000
_BYTE = 255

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

    def compact(self) -> tuple[np.ndarray, np.ndarray]:
        """For the disk: a byte for each count, and the few that need more."""
        return self.counts.clip(max=_BYTE).astype(np.uint8), self.counts[self.counts >= _BYTE]

    @classmethod
    def from_compact(cls, small: np.ndarray, large: np.ndarray) -> Self:
        counts = small.astype(np.int32)
        counts[small == _BYTE] = large
        return cls(counts)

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
    terms: np.ndarray  # distinct and sorted
    starts: np.ndarray  # [terms + 1]: where each one's rows lie
    rows: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, bags: Bags, rows: np.ndarray) -> Self:
        return cls._sorted(bags.terms, rows.astype(np.int32)[bags.rows], bags.weights.astype(np.float16))

    @classmethod
    def merged(cls, parts: "list[Postings]") -> Self:
        terms = np.concatenate([part.terms.repeat(np.diff(part.starts)) for part in parts])
        return cls._sorted(terms, *(np.concatenate([getattr(p, name) for p in parts]) for name in ("rows", "weights")))

    @classmethod
    def _sorted(cls, terms: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> Self:
        order = np.argsort(terms, kind="stable")
        terms = terms[order]
        starts = _runs(terms)
        return cls(terms[starts], np.append(starts, len(terms)).astype(np.int32), rows[order], weights[order])

    def _places(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each term's rows start, and how many it has."""
        places = self.terms.searchsorted(terms)
        known = self.terms.take(places, mode="clip") == terms if len(self.terms) else 0
        return self.starts[places], self.starts[places + known] - self.starts[places]

    def frequencies(self, terms: np.ndarray) -> np.ndarray:
        """How many rows have each term."""
        return self._places(terms)[1]

    def matches(self, query: Bags) -> tuple[np.ndarray, np.ndarray]:
        """Rows and their products with the query, a pair for each shared term.

        The rarest terms are read first, up to a budget, so the time does not grow with the index.
        """
        starts, sizes = self._places(query.terms)
        order = np.argsort(sizes, kind="stable")
        order = order[np.cumsum(sizes[order]) <= _POSTINGS_READ]
        sizes = sizes[order]
        places = np.repeat(starts[order] - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
        weights = torch.from_numpy(self.weights.take(places)).float().numpy()  # numpy is slow with float16
        return self.rows.take(places), weights * np.repeat(query.weights[order], sizes)


def sum_by_row(rows: np.ndarray, products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows and their totals, in a time that does not grow with the index."""
    if rows.max(initial=0) < 2 * len(rows):
        totals = np.bincount(rows, products)
        return (found := np.flatnonzero(totals > 0)), totals[found]
    # Sorting pairs as single integers is far quicker than `argsort`.
    pairs = np.empty(len(rows), [("product", "<f4"), ("row", "<i4")])
    pairs["product"], pairs["row"] = products, rows
    pairs.view("<i8").sort()
    starts = _runs(pairs["row"])
    return pairs["row"][starts], np.add.reduceat(pairs["product"], starts)


def _runs(values: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts."""
    first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return np.flatnonzero(first)
