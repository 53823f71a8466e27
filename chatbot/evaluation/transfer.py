"""InferSent's transfer tasks: how much a model's frozen sentence vectors know about other tasks."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from chatbot.errors import ChatbotError
from chatbot.evaluation.intervals import bootstrapped, paired_difference
from chatbot.evaluation.probes import Predictions, pearson, predict
from chatbot.evaluation.provenance import hashes, identity, provenance_of
from chatbot.evaluation.results import Published, TaskResult, TaskScore, TransferResult
from chatbot.metrics import Estimate, estimate
from chatbot.models.config import SHIPPED
from chatbot.models.model import Model, shipped_name
from chatbot.models.words import TokenBatch
from chatbot.records import Progress, chunks, no_progress, numbered
from chatbot.sources.senteval import read_senteval
from chatbot.sources.transfer import Task, is_task_file, read_task_file

log = logging.getLogger(__name__)

# Conneau et al. (2017), BiLSTM-max trained on SNLI and MultiNLI, with the number of test examples.
PUBLISHED = {
    "mr": Published(0.811, 10_662),
    "cr": Published(0.863, 3_775),
    "subj": Published(0.924, 10_000),
    "mpqa": Published(0.902, 10_606),
    "sst": Published(0.846, 1_821),
    "trec": Published(0.882, 500),
    "mrpc": Published(0.762, 1_725),
    "sick-r": Published(0.884, 4_927),
    "sick-e": Published(0.863, 4_927),
    "sts14": Published(0.70, 3_750),
}
_BATCH = 256


class _Encoder(NamedTuple):
    model: Model
    bare: bool  # the mean of the word model's states, with no trained network

    def __call__(self, words: TokenBatch) -> np.ndarray:
        return (words.spans.pool(words.states, "mean") if self.bare else self.model.infersent(words)).numpy()


def evaluate_transfer(
    path: Path, models: Sequence[Path | None] = (None,), progress: Progress = no_progress
) -> TransferResult:
    """Scores one model beside its bare word model, or two side by side. None stands for the shipped weights."""
    tasks = read_tasks(path)
    shipped = shipped_name([each.texts[0] for task in tasks for each in task.examples[::10]])
    loaded = [Model.load(model or SHIPPED / shipped) for model in models]
    if len(loaded) == 1:
        encoders = {"words": _Encoder(loaded[0], True), "model": _Encoder(loaded[0], False)}
    else:
        encoders = {name: _Encoder(model, False) for name, model in zip("AB", loaded, strict=True)}
    data = hashes([file for task in tasks for file in task.files])
    results: list[TaskResult] = []
    number: dict[str, int] = {}
    for task in tasks:
        if (own := numbered(text for each in task.examples for text in each.texts)) != number:  # SICK comes twice
            number, vectors = own, _encode(list(encoders.values()), list(own), f"Encoding {task.name}", progress)
        rows = np.array([[number[text] for text in each.texts] for each in task.examples])
        predictions: dict[str, Predictions] = {}
        for name, table in zip(encoders, vectors, strict=True):
            progress(f"Fitting {task.name}", len(predictions), len(encoders))
            predictions[name] = predict(task, [table[column] for column in rows.T])
        progress(f"Fitting {task.name}", len(encoders), len(encoders))
        results.append(_result(task, predictions))
    widths = {name: table.shape[1] for name, table in zip(encoders, vectors, strict=True)}
    identities = [identity(model, str(folder or "shipped")) for model, folder in zip(loaded, models, strict=True)]
    return TransferResult(path.resolve().name, results, widths, provenance_of(identities, data))


def read_tasks(path: Path) -> list[Task]:
    """The paper's tasks come first, in its order."""
    files = sorted(filter(is_task_file, path.iterdir())) if path.is_dir() else [path]
    tasks = list(map(read_task_file, files)) or read_senteval(path)
    if not tasks:
        raise ChatbotError(
            f"{path} holds no transfer tasks. Name a folder of JSON lines with split, texts and label, "
            "SentEval's data folder, or one benchmark file."
        )
    for other in sorted(set(path.glob("*.jsonl*")) - set(files)):
        log.warning("%s is left out: its first line has no texts, split and label.", other)
    names = [task.name for task in tasks]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise ChatbotError(f"{path} has two files of the task {repeated}. Remove or rename one.")
    order = numbered([*PUBLISHED, *map(str.lower, names)])
    return sorted(map(_as_in_the_paper, tasks), key=lambda task: order[task.name.lower()])


def _as_in_the_paper(task: Task) -> Task:
    """MRPC has no validation split of its own. Copies that have one cut it from what the paper trains on."""
    if task.name.lower() != "mrpc" or task.kind != "classes":
        return task
    return replace(
        task, examples=[one._replace(split="train") if one.split == "valid" else one for one in task.examples]
    )


@torch.inference_mode()
def _encode(encoders: list[_Encoder], texts: list[str], stage: str, progress: Progress) -> list[np.ndarray]:
    """Each encoder's vectors [texts, width]. A word model that they share reads each text once."""
    readers = {id(each.model.words): each.model.words for each in encoders}
    batches = []
    for chunk in chunks(texts, _BATCH):
        words = {key: TokenBatch.of(reader.encode(chunk)) for key, reader in readers.items()}
        batches.append([encoder(words[id(encoder.model.words)]) for encoder in encoders])
        progress(stage, len(batches) * _BATCH, len(texts))
    return list(map(np.concatenate, zip(*batches, strict=True)))


def _result(task: Task, predictions: dict[str, Predictions]) -> TaskResult:
    first, second = predictions.values()
    estimates: list[Estimate]
    if task.kind == "classes":
        right = [each.guessed == each.true for each in (first, second)]
        estimates = [*filter(None, map(estimate, right)), paired_difference(*right)]
    else:

        def correlation(each: Predictions, rows: np.ndarray) -> float:
            return pearson(each.guessed[rows], each.true[rows])

        estimates = [
            bootstrapped(lambda rows: correlation(first, rows), first.parts),
            bootstrapped(lambda rows: correlation(second, rows), first.parts),
            bootstrapped(lambda rows: correlation(second, rows) - correlation(first, rows), first.parts),
        ]
    *tests, difference = estimates
    scores = {
        name: TaskScore(test, predictions[name].validation) for name, test in zip(predictions, tests, strict=True)
    }
    metric = "accuracy" if task.kind == "classes" else "pearson"
    return TaskResult(task.name, metric, scores, difference, PUBLISHED.get(task.name.lower()), hashes(task.files))
