"""Ranking and answering metrics with their 95% intervals, in plain NumPy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from chatbot.records import Group

Z_95 = 1.959964
CONFIDENCE_BINS = 10


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    size: int


@dataclass(frozen=True)
class Lists:
    """Labelled candidate lists, laid end to end."""

    labels: np.ndarray  # bool, one a candidate
    sizes: np.ndarray  # int, one a list; none is 0

    @classmethod
    def of(cls, groups: Sequence[Group]) -> "Lists":
        sizes = np.array([len(group.labels) for group in groups])
        return cls(np.array([label for group in groups for label in group.labels]), sizes)

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    @property
    def owner(self) -> np.ndarray:
        """The list that each candidate belongs to."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @property
    def right(self) -> np.ndarray:
        return self.total(self.labels)

    @property
    def scorable(self) -> np.ndarray:
        """Lists with a right and a wrong reply. In any other, every order is as good as the next."""
        return (self.right > 0) & (self.right < self.sizes)

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.owner, values, len(self.sizes))

    def first(self, chosen: np.ndarray) -> np.ndarray:
        """Each list's first chosen candidate, as a place among all candidates; their number if it has none."""
        return np.minimum.reduceat(np.where(chosen, np.arange(len(chosen)), len(chosen)), self.starts)


class Point(NamedTuple):
    threshold: float
    coverage: float
    precision: float


class Bin(NamedTuple):
    confidence: float
    accuracy: float
    cases: int


def estimate(values: np.ndarray | Sequence[float]) -> Estimate | None:
    """The mean of values from 0 to 1, with Wilson's interval if they are all 0 or 1, else the normal one."""
    sample = np.asarray(values, dtype=float)
    count = len(sample)
    if not count:
        return None
    mean = float(sample.mean())
    if np.isin(sample, (0, 1)).all():
        pull = Z_95**2 / count
        centre = (mean + pull / 2) / (1 + pull)
        margin = Z_95 * math.sqrt((mean * (1 - mean) + pull / 4) / count) / (1 + pull)
    else:
        centre, margin = mean, Z_95 * float(sample.std(ddof=1)) / math.sqrt(count) if count > 1 else 1.0
    return Estimate(mean, min(max(centre - margin, 0.0), mean), max(min(centre + margin, 1.0), mean), count)


def ranked(lists: Lists, scores: np.ndarray) -> Lists:
    """The lists, best candidate first. A right reply loses every tie, and so does a score that is not a number."""
    scores = np.where(np.isnan(scores), np.where(lists.labels, -np.inf, np.inf), scores)
    return Lists(lists.labels[np.lexsort((lists.labels, -scores, lists.owner))], lists.sizes)


def first_right_rank(lists: Lists, scores: np.ndarray) -> np.ndarray:
    """The place of each list's best right reply, from 1; infinite where there is none."""
    order = ranked(lists, scores)
    return np.where(order.right > 0, order.first(order.labels) - order.starts + 1, np.inf)


def selection_metrics(lists: Lists, scores: np.ndarray) -> dict[str, np.ndarray]:
    """Each metric's value for every scorable list. Rn@k is named after the commonest list size n."""
    order, keep = ranked(lists, scores), lists.scorable
    right = lists.right[keep]
    place = np.arange(len(scores)) - lists.starts[lists.owner] + 1
    right_so_far = np.cumsum(order.labels) - (np.cumsum(lists.right) - lists.right)[lists.owner]
    best = first_right_rank(lists, scores)[keep]
    metrics = {"R2@1": scores[lists.first(lists.labels)[keep]] > scores[lists.first(~lists.labels)[keep]]}
    size = int(np.bincount(lists.sizes[keep], minlength=1).argmax())
    for cut in (1, 2, 5):
        if size > max(cut, 2):
            metrics[f"R{size}@{cut}"] = lists.total(order.labels & (place <= cut))[keep] / right
    metrics["MAP"] = lists.total(order.labels * right_so_far / place)[keep] / right
    return metrics | {"MRR": 1 / best, "P@1": best == 1}


def precision_by_coverage(confidence: np.ndarray, right: np.ndarray) -> list[Point]:
    """The result of answering from each confidence upwards, strictest first."""
    order = np.argsort(-confidence, kind="stable")
    falling, right_so_far = confidence[order], np.cumsum(right[order])
    ends = np.flatnonzero(np.diff(falling, append=-np.inf))  # no threshold can part equal confidences
    return [
        Point(float(falling[end]), (end + 1) / len(order), right_so_far[end].item() / (end + 1))
        for end in ends.tolist()
    ]


def reliability(confidence: np.ndarray, right: np.ndarray) -> list[Bin]:
    """Mean confidence and accuracy in each of ten equal ranges that has cases."""
    bins = np.minimum((confidence * CONFIDENCE_BINS).astype(int), CONFIDENCE_BINS - 1)
    members = [bins == number for number in np.unique(bins)]
    return [Bin(float(confidence[inside].mean()), float(right[inside].mean()), int(inside.sum())) for inside in members]


def calibration_error(bins: Sequence[Bin]) -> float:
    return sum(abs(one.confidence - one.accuracy) * one.cases for one in bins) / sum(one.cases for one in bins)
