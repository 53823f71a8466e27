"""`top1` with a part taken out and the judge fitted again from nothing.

    PYTHONPATH=. python benchmarks/ablation.py DATA TASK_DIR... [--index DIR]

The tasks share a language and a kind. For logs they share a source too, and `--index` is the bot built from it:
the judge is fitted on that build's held-out conversations. For FAQs it is fitted on the recipe's lessons.
"""

import random
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
import typer
from tasks import answerable, entries_of, top1

from chatbot.models.config import ENGLISH, SHIPPED
from chatbot.models.judge import Judge
from chatbot.models.model import Model, shipped_name
from chatbot.ranking import faq, logs, reranking
from chatbot.ranking.pool import Pool, Query
from chatbot.recall.cache import Cache
from chatbot.recall.library import Library
from chatbot.recall.shelf import dense_keys
from chatbot.serving import model_files
from chatbot.store.store import Store
from chatbot.training import adapting
from chatbot.training.judging import fit_judge
from chatbot.training.lessons import log_lessons
from recipe import material
from recipe.judge import faq_lessons, recall


def no_imn(cache: Cache, short: reranking.Shortlist) -> np.ndarray:
    return np.zeros(len(short.rows), np.float32)


def measure(title: str, cache: Cache, data: Path, tasks: list[Path], with_and_without_imn: bool = False) -> None:
    model, entries = cache.model, entries_of(tasks[0])
    if entries[0].kind == "log":
        rest, held = adapting.split(entries, adapting.DEFAULT_MINUTES)
        lessons = log_lessons(Library.of(model, rest, cache), held)
    else:
        name = shipped_name([entry.question for entry in entries])
        lessons = list(faq_lessons(cache, name, material.faqs(data, name)[1], random.Random(0)))
    pools: dict[Path, list[Pool | None]] = {}
    for task in tasks:
        library = Library.of(model, entries_of(task), cache)
        pools[task] = [recall(library, case.history) for case in answerable(task)]

    for label, rerank in [(title, reranking.imn_scores), ("without IMN", no_imn)][: 1 + with_and_without_imn]:
        torch.manual_seed(0)
        fit_judge(judge := Judge(), cache, lessons, rerank=rerank)
        figures = []
        for task in tasks:
            replies = [reranking.first_reply(judge, cache, pool, rerank) if pool else "" for pool in pools[task]]
            figures.append(f"{task.name} {top1(answerable(task), replies):.3f}")
        print(f"{label}: {', '.join(figures)}", flush=True)


def recall_at_20(cache: Cache, tasks: list[Path]) -> None:
    """FAISS alone over InferSent's vectors, against the word model's mean of the last turn."""
    entries = entries_of(tasks[0])
    library = Library.of(cache.model, entries, cache)

    def means(texts: list[str]) -> torch.Tensor:
        vectors = [each.states.mean(0) for text in texts for each in cache.model.words.encode([text])]
        return torch.nn.functional.normalize(torch.from_numpy(np.stack(vectors)))

    stored, shelf = means([entry.question for entry in entries]), library.shelves["log"]
    for task in tasks:
        cases = answerable(task)
        keys = [dense_keys("log", Query.of(cache, case.history[-20:]).vectors[None])[0] for case in cases]
        nearest = (means([case.history[-1] for case in cases]) @ stored.T).topk(20).indices.tolist()
        for name, found in (
            ("InferSent", [library.read(shelf, shelf.dense.search(key, 20))[0] for key in keys]),
            ("plain mean", [[entries[row] for row in rows] for rows in nearest]),
        ):
            hits = [any(case.accepts(entry.reply) for entry in each) for case, each in zip(cases, found, strict=True)]
            print(f"recall@20 on {task.name}, {name}: {np.mean(hits):.3f}", flush=True)


def main(data: Path, tasks: list[Path], index: Path | None = None) -> None:
    if index:
        with Store.open(index) as store:
            model = Model.from_files(model_files(store.model_files()[1]))
    else:
        model = Model.load(SHIPPED / shipped_name([entry.question for entry in entries_of(tasks[0])]))
    cache = Cache(model)
    measure("whole pipeline", cache, data, tasks, with_and_without_imn=True)
    if index:
        recall_at_20(cache, tasks)
    with ExitStack() as stack:
        for module in (faq, logs):
            stack.enter_context(patch.object(module, "LEXICAL", 0))
        measure("without lexical recall", cache, data, tasks)
    if model.association:
        measure("without the association network", Cache(replace(model, association=None)), data, tasks)
    if not index and model.config.words == ENGLISH:
        with patch("chatbot.recall.library.MOST_READ", 0):
            measure("without the second reader", cache, data, tasks)
    # An untrained InferSent is the word model's mean: its BiLSTMs feed layers that start at zero.
    plain = replace(model, infersent=Model.untrained(model.config, model.words, model.judge).infersent)
    measure("without the BiLSTM", Cache(plain), data, tasks)


if __name__ == "__main__":
    typer.run(main)
