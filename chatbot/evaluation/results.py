"""What an evaluation returns."""

from dataclasses import dataclass

import numpy as np

from chatbot.evaluation.provenance import Provenance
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
    provenance: Provenance


@dataclass(frozen=True)
class Disagreement:
    """A group in which only one of two models puts a right reply first."""

    group: int  # from 1
    context: tuple[str, ...]
    expected: tuple[str, ...]
    given: str  # what the other model put first
    ranks: tuple[int, int]  # of the best right reply, by A and by B

    @property
    def winner(self) -> str:
        return "A" if self.ranks[0] == 1 else "B"


@dataclass(frozen=True)
class Comparison:
    name: str
    derived: bool
    groups: GroupCounts
    rows: dict[str, Figures]  # each model's pipeline, then the paired difference
    disagreements: list[Disagreement]  # the widest first
    scores: np.ndarray  # [candidates, 2]
    provenance: Provenance

    def won_by(self, model: str) -> list[Disagreement]:
        return [each for each in self.disagreements if each.winner == model]


@dataclass(frozen=True)
class Published:
    score: float
    examples: int


@dataclass(frozen=True)
class TaskScore:
    test: Estimate
    validation: float | None  # None where nothing is fitted


@dataclass(frozen=True)
class TaskResult:
    name: str
    metric: str
    scores: dict[str, TaskScore]  # "words" and "model", or "A" and "B"
    difference: Estimate  # the second less the first, paired
    published: Published | None
    data: dict[str, str]  # each file's SHA-256


@dataclass(frozen=True)
class TransferResult:
    name: str
    tasks: list[TaskResult]
    widths: dict[str, int]  # of the vectors, keyed as each task's scores are
    provenance: Provenance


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
    provenance: Provenance

    @property
    def steps(self) -> list[Point]:
        """The curve at round thresholds, for as long as any case is answered."""
        steps = []
        for threshold in (tenth / 10 for tenth in range(10)):
            if answered := [point for point in self.curve if point.threshold >= threshold]:
                steps.append(answered[-1]._replace(threshold=threshold))
        return steps

    @property
    def wrong(self) -> list[Outcome]:
        return [each for each in self.failures if each.reply is not None]

    @property
    def declined(self) -> list[Outcome]:
        return [each for each in self.failures if each.reply is None]


Result = SelectionResult | Comparison | TransferResult | BotResult
