"""Two models on the same groups: the paired difference, and the contexts on which they part."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from chatbot.evaluation.intervals import paired_difference
from chatbot.evaluation.results import Comparison, Disagreement, Figures
from chatbot.evaluation.selection import Benchmark, open_benchmark, score_benchmark, texts_with
from chatbot.metrics import first_right_rank, selection_metrics
from chatbot.records import Progress, no_progress


def compare_selection(path: Path, a: Path | None, b: Path | None, progress: Progress = no_progress) -> Comparison:
    """Compares the pipelines of two model folders. None stands for the shipped weights."""
    benchmark = open_benchmark(path, 0)
    selectors = [benchmark.selector(model) for model in (a, b)]  # both, before an hour goes into the first
    first, second = (score_benchmark(benchmark, *each, progress) for each in selectors)
    before, after = (selection_metrics(benchmark.lists, result.scores) for result in (first, second))
    difference: Figures = {name: paired_difference(before[name], after[name]) for name in before}
    rows = {"A": first.rows["pipeline"], "B": second.rows["pipeline"], "B - A": difference}
    scores = np.stack([first.scores, second.scores], 1)
    differing = sorted(_disagreements(benchmark, scores), key=lambda each: -max(each.ranks))
    provenance = replace(first.provenance, models=first.provenance.models + second.provenance.models)
    return Comparison(path.name, first.derived, first.groups, rows, differing, scores, provenance)


def _disagreements(benchmark: Benchmark, scores: np.ndarray) -> Iterator[Disagreement]:
    lists = benchmark.lists
    ranks = np.stack([first_right_rank(lists, column) for column in scores.T], 1)
    for number, (group, start, (a, b)) in enumerate(zip(benchmark.groups(), lists.starts, ranks, strict=True), 1):
        if (a == 1) != (b == 1):
            losing = scores[start : start + len(group.labels), int(a == 1)]
            given = group.candidates[np.where(group.labels, -np.inf, losing).argmax()]
            yield Disagreement(number, group.context, texts_with(group, True), given, (int(a), int(b)))
