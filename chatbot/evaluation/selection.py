"""Response selection: how well each stage orders a file's candidates."""

import heapq
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from chatbot import limits
from chatbot.errors import ChatbotError
from chatbot.evaluation.provenance import hashes, identity, provenance_of
from chatbot.evaluation.results import WORST_MISTAKES, GroupCounts, Mistake, SelectionResult
from chatbot.evaluation.whole_index import index_recall
from chatbot.groups import derive_groups
from chatbot.metrics import Lists, estimate, first_right_rank, selection_metrics
from chatbot.ranking.selection import Selector
from chatbot.records import Group, Progress, Source, no_progress
from chatbot.sources.benchmarks import benchmark_files, is_benchmark, read_groups
from chatbot.sources.options import ReadOptions
from chatbot.sources.reading import read_source

CHUNK = 128  # groups scored at a time
RANDOM_ORDERS = 20


@dataclass
class _Survey:
    """What one quick pass finds, so that a fault on the last line shows before an hour of scoring."""

    labels: list[bool] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    replies: dict[str, None] = field(default_factory=dict)
    sample: list[Group] = field(default_factory=list)
    repeating: int = 0


@dataclass(frozen=True)
class Benchmark:
    """A checked file, whose groups can be streamed any number of times."""

    path: Path
    source: Source | None  # a log, for which candidates are drawn
    lists: Lists
    survey: _Survey

    def groups(self) -> Iterator[Group]:
        return _groups(self.path, self.source)

    def selector(self, model: Path | Selector | None) -> tuple[Selector, str]:
        """The model, and its name in a report."""
        if isinstance(model, Selector):
            return model, "in memory"
        replies = list(self.survey.replies)
        return Selector.load(model, replies[:: len(replies) // 1000 + 1]), str(model or "shipped")


def evaluate_selection(
    path: Path,
    model: Path | Selector | None = None,
    recall_contexts: int = limits.RECALL_CONTEXTS,
    progress: Progress = no_progress,
) -> SelectionResult:
    """Scores a benchmark file, or a log with candidates drawn for it. With no `model`, the shipped weights are used."""
    benchmark = open_benchmark(path, recall_contexts)
    return score_benchmark(benchmark, *benchmark.selector(model), progress)


def open_benchmark(path: Path, recall_contexts: int) -> Benchmark:
    source = None if is_benchmark(path) else read_source(path, ReadOptions())
    if source and not next(derive_groups(source.entries), None):
        raise ChatbotError(f"{source.name} has only one distinct reply, so there is nothing to rank. Add others.")
    survey = _survey(_groups(path, source), path, recall_contexts)
    lists = Lists(np.array(survey.labels, bool), np.array(survey.sizes, int))
    if not lists.scorable.any():
        raise ChatbotError(
            f"{path} has no context with both a right and a wrong reply. Evaluate a validation or test file."
        )
    return Benchmark(path, source, lists, survey)


def score_benchmark(benchmark: Benchmark, selector: Selector, name: str, progress: Progress) -> SelectionResult:
    path, lists, survey = benchmark.path, benchmark.lists, benchmark.survey
    derived = benchmark.source is not None
    provenance = provenance_of([identity(selector.model, name)], hashes([path] if derived else benchmark_files(path)))
    scores, mistakes = _score(selector, benchmark.groups(), len(survey.sizes), progress)
    measured = {"random": _chance(lists)} | {method: selection_metrics(lists, flat) for method, flat in scores.items()}
    rows = {method: {name: estimate(values) for name, values in own.items()} for method, own in measured.items()}
    counts = GroupCounts(
        read=len(survey.sizes),
        scored=int(lists.scorable.sum()),
        without_right=int((lists.right == 0).sum()),
        without_wrong=int((lists.right == lists.sizes).sum()),
        several_right=int((lists.scorable & (lists.right > 1)).sum()),
        repeating_right=survey.repeating,
    )
    recall = index_recall(selector, survey.sample, list(survey.replies), progress) if survey.sample else None
    return SelectionResult(path.name, derived, counts, rows, recall, mistakes, scores["pipeline"], provenance)


def _groups(path: Path, source: Source | None) -> Iterator[Group]:
    return derive_groups(source.entries) if source else read_groups(path)


def _survey(groups: Iterator[Group], path: Path, sample_size: int) -> _Survey:
    survey, rng, scorable = _Survey(), random.Random(0), 0
    for number, group in enumerate(groups, 1):
        if not group.context or not group.candidates:
            raise ChatbotError(f"{path}, group {number}: no context or no candidates. Correct or remove it.")
        survey.labels += group.labels
        survey.sizes.append(len(group.labels))
        survey.replies.update(dict.fromkeys(group.candidates))
        right, wrong = texts_with(group, True), texts_with(group, False)
        if right and wrong:
            survey.repeating += not set(right).isdisjoint(wrong)
            scorable += 1
            if len(survey.sample) < sample_size:
                survey.sample.append(group)
            elif (slot := rng.randrange(scorable)) < sample_size:
                survey.sample[slot] = group
    return survey


def _chance(lists: Lists) -> dict[str, np.ndarray]:
    """Each group's mean over several random orders, since one order can be lucky by several points."""
    rng = np.random.default_rng(0)
    draws = [selection_metrics(lists, rng.random(len(lists.labels))) for _ in range(RANDOM_ORDERS)]
    return {name: np.mean([draw[name] for draw in draws], axis=0) for name in draws[0]}


def _score(
    selector: Selector, groups: Iterator[Group], total: int, progress: Progress
) -> tuple[dict[str, np.ndarray], list[Mistake]]:
    parts: dict[str, list[np.ndarray]] = defaultdict(list)
    worst: list[Mistake] = []
    done = 0
    while chunk := list(islice(groups, CHUNK)):
        scored = selector.score(chunk)
        lengths = np.array([len(text) for group in chunk for text in group.candidates], float)
        for method, scores in {
            "length": lengths,
            "lexical": scored.lexical,
            **({"association": scored.association} if selector.model.association else {}),
            **({"style": scored.style} if selector.model.style else {}),
            "InferSent": scored.infersent,
            "IMN": scored.imn,
            **({"cross-encoder": scored.cross_encoder} if selector.model.cross_encoder else {}),
            "pipeline": scored.pipeline,
        }.items():
            parts[method].append(scores)
        found = [*worst, *_mistakes(chunk, scored.pipeline, done)]
        worst = heapq.nlargest(WORST_MISTAKES, found, key=lambda mistake: mistake.severity)
        done += len(chunk)
        progress("Scoring", done, total)
    return {method: np.concatenate(scores) for method, scores in parts.items()}, worst


def _mistakes(groups: Sequence[Group], scores: np.ndarray, before: int) -> Iterator[Mistake]:
    """The groups in which a wrong reply came first. The worst are those in which it won by most."""
    lists = Lists.of(groups)
    labels, ranks, starts = lists.labels, first_right_rank(lists, scores), lists.starts
    for number in np.flatnonzero(lists.scorable & (ranks > 1)).tolist():
        group, own = groups[number], slice(starts[number], starts[number] + lists.sizes[number])
        winner = int(np.where(labels[own], -np.inf, scores[own]).argmax())
        margin = float(scores[own][winner] - scores[own][labels[own]].max())
        detail = f"right reply ranked {ranks[number]:.0f} of {len(group.labels)}, {margin:.2f} behind"
        place = f"group {before + number + 1}"
        yield Mistake(place, group.context, group.candidates[winner], texts_with(group, True), margin, detail)


def texts_with(group: Group, label: bool) -> tuple[str, ...]:
    return tuple(text for text, own in zip(group.candidates, group.labels, strict=True) if own == label)
