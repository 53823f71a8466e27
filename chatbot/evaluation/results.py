"""What an evaluation returns."""

from dataclasses import dataclass

import numpy as np

from chatbot.evaluation.suite import Outcome
from chatbot.metrics import Bin, Estimate, Point

WORST_MISTAKES = 20

Figures = dict[str, Estimate | None]  # None where there is nothing to take a share of


@dataclass(frozen=True)
class Mistake:
    place: str  # "group 12" or "line 40"
    context: tuple[str, ...]
    given: str
    expected: tuple[str, ...]  # empty when the bot should have declined
    severity: float
    detail: str


@dataclass(frozen=True)
class GroupCounts:
    read: int
    scored: int
    without_right: int
    without_wrong: int
    several_right: int
    repeating_right: int  # scored groups in which a wrong candidate has a right one's text


@dataclass(frozen=True)
class IndexRecall:
    replies: int
    contexts: int
    rows: dict[str, Figures]  # before and after reranking


@dataclass(frozen=True)
class SelectionResult:
    name: str
    derived: bool  # the candidates were drawn from a log, not read from a benchmark file
    groups: GroupCounts
    rows: dict[str, Figures]  # by method
    recall: IndexRecall | None
    mistakes: list[Mistake]
    scores: np.ndarray  # the pipeline's, one a candidate, in the file's order


@dataclass(frozen=True)
class BotResult:
    name: str
    cases: int
    threshold: float
    figures: Figures
    calibration_error: float
    curve: list[Point]
    bins: list[Bin]
    notes: list[str]
    mistakes: list[Mistake]
    scores: np.ndarray  # the confidence, one a case, in the file's order
    failures: list[Outcome]

    @property
    def wrong(self) -> list[Outcome]:
        return [each for each in self.failures if each.reply is not None]

    @property
    def declined(self) -> list[Outcome]:
        return [each for each in self.failures if each.reply is None]


Result = SelectionResult | BotResult
