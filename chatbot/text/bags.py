"""Weighted bags of hashed terms, many at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

_SIEVE = 1 << 14


@dataclass(frozen=True)
class Bags:
    """A sparse matrix with one row a text, sorted by row."""

    size: int
    rows: np.ndarray
    terms: np.ndarray  # uint32 hashes
    weights: np.ndarray  # float32

    @classmethod
    def count(cls, size: int, rows: np.ndarray, terms: np.ndarray) -> Self:
        """Bags of the given occurrences, with 1 + log(count) as the weight."""
        keys, counts = np.unique(rows.astype(np.int64) << 32 | terms, return_counts=True)
        return cls(size, keys >> 32, keys.astype(np.uint32), 1 + np.log(counts, dtype=np.float32))

    @classmethod
    def of(cls, bags: Sequence[tuple[np.ndarray, np.ndarray]]) -> Self:
        """From each bag's terms and weights."""
        terms, weights = map(np.concatenate, zip(*bags, strict=True))
        rows = np.repeat(np.arange(len(bags)), [len(each) for each, _ in bags])
        return cls(len(bags), rows, terms, weights.astype(np.float32, copy=False))

    def split(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each bag's terms and weights."""
        bounds = self.rows.searchsorted(np.arange(self.size + 1)).tolist()
        return [(self.terms[own], self.weights[own]) for own in map(slice, bounds, bounds[1:])]

    def __add__(self, other: "Bags") -> "Bags":
        """Each bag with the other's terms too."""
        rows = np.append(self.rows, other.rows)
        order = np.argsort(rows, kind="stable")
        terms, weights = np.append(self.terms, other.terms), np.append(self.weights, other.weights)
        return Bags(self.size, rows[order], terms[order], weights[order])

    def weighted(self, factors: np.ndarray) -> "Bags":
        return Bags(self.size, self.rows, self.terms, self.weights * factors.astype(np.float32))

    def totals(self, values: np.ndarray) -> np.ndarray:
        """The sum in each bag of a value given for every term."""
        return np.bincount(self.rows, values, self.size)

    def unit(self) -> "Bags":
        return self.weighted(1 / np.maximum(np.sqrt(self.totals(self.weights**2)), 1e-9)[self.rows])

    def heaviest(self, count: int) -> "Bags":
        """At most `count` terms of each bag. Weights must lie from 0 to 1."""
        order = np.argsort(self.rows - self.weights.astype(np.float64) / 2)
        places = np.arange(len(order)) - np.searchsorted(self.rows, np.arange(self.size))[self.rows]
        kept = np.sort(order[places < count])
        return Bags(self.size, self.rows[kept], self.terms[kept], self.weights[kept])

    def dense(self, columns: np.ndarray | None = None) -> np.ndarray:
        """[bags, the terms that occur in any of them]. `columns` numbers the terms, if the caller has done so."""
        columns = np.unique(self.terms, return_inverse=True)[1] if columns is None else columns
        matrix = np.zeros((self.size, columns.max(initial=-1) + 1), np.float32)
        matrix[self.rows, columns] = self.weights
        return matrix


def find(keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of the wanted hashes are among the sorted keys, and where."""
    if len(wanted) > len(keys):  # a sieve spares most of them the search
        sieve = np.zeros(_SIEVE, bool)
        sieve[keys & _SIEVE - 1] = True
        likely = np.flatnonzero(sieve.take(wanted & _SIEVE - 1))
    else:
        likely = np.arange(len(wanted))
    places = keys.searchsorted(wanted[likely])
    found = keys.take(places, mode="clip") == wanted[likely]
    return likely[found], places[found]
