"""What each part adds: the tasks' figures with one part taken out.

    PYTHONPATH=. python benchmarks/ablation.py DATA TASK_DIR... [--index DIR] [--cases N]

The tasks share a language and a kind. For logs they share a source too, and `--index` is the bot built from it.
Without a kind of evidence the judge is fitted again: on the recipe's pools for FAQs, and on that build's held-out
conversations for logs. Without a way of reading or recalling it is left as it is.
"""

import random
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import typer
from tasks import cases_of, entries_of

from chatbot.models import runtime
from chatbot.models.config import ENGLISH, SHIPPED
from chatbot.models.judge import Judge
from chatbot.models.model import Model, shipped_name
from chatbot.ranking import acting, faq, judging, logs, pipeline, reading, reranking
from chatbot.ranking.pool import Pool
from chatbot.ranking.shortlisting import shortlist
from chatbot.recall.cache import Cache
from chatbot.recall.retriever import Retriever
from chatbot.records import Entry
from chatbot.serving import model_files
from chatbot.store.state import Settings
from chatbot.store.store import Store
from chatbot.text.bags import Bags
from chatbot.training.examples import hold_out
from chatbot.training.labels import label_logs
from recipe.judge import fitted
from recipe.pools import faq_pools

# Each part's evidence, by a pattern of its names.
EVIDENCE = {
    "faq": {
        "IMN": "IMN",
        "passages": "passage|whole answer",
        "shared words": "words",
        "votes": "votes",
        "likeness beyond the usual": "usual",
    },
    "log": {"IMN": "IMN", "agreement among replies": "agree", "shared names": "names|facts|new numbers|echoes"},
}
Recalled = dict[Path, list[tuple[reading.Query, list[Pool]]]]


class Bench:
    def __init__(self, model: Model, tasks: list[Path], most: int, stored: list[Entry]) -> None:
        self.cache, self._stored = Cache(model), stored
        self.cases = {task: random.Random(0).sample(own := cases_of(task), min(most, len(own))) for task in tasks}
        self._verdicts: dict[tuple[tuple[str, ...], tuple[str, ...]], float] = {}

    def recall(self) -> Recalled:
        recalled: Recalled = {}
        for task, cases in self.cases.items():
            retriever = Retriever.of(self.cache.model, self._stored or entries_of(task), self.cache)
            queries = [reading.read(retriever, case.history) for case in cases]
            recalled[task] = [(query, pipeline.recall(retriever, [query])[0]) for query in queries]
        return recalled

    def rerank(self, pool: Pool) -> Pool:
        """IMN sees each pair once, however many judges ask."""
        keys = [(pool.turns, texts) for texts in pool.matched]
        if new := [row for row, key in enumerate(keys) if key not in self._verdicts]:
            scores = reranking.rerank(self.cache, pool.keeping(new)).evidence["IMN"]
            self._verdicts.update(zip([keys[row] for row in new], scores.tolist(), strict=True))
        return reranking.with_verdicts(pool, np.array([self._verdicts[key] for key in keys]))

    def report(self, title: str, recalled: Recalled, judge: Judge) -> None:
        model, figures = replace(self.cache.model, judge=judge), []
        for task, found in recalled.items():
            first, right = [], []
            for case, (query, pools) in zip(self.cases[task], found, strict=True):
                reranked = [self.rerank(shortlist(judge, pool, query.turns)) for pool in pools]
                reply = acting.act(query, [judging.judge(model, pool) for pool in reranked], Settings())
                first += [any(case.accepts(each.text) for each in reply.candidates[:1])] * bool(case.accept)
                right.append(case.is_met_by(reply))
            figures.append(f"{task.name} {np.mean(first):.3f} / {np.mean(right):.3f}")
        print(f"{title} (top1 / right): {', '.join(figures)}", flush=True)


def ways_of_reading(kind: str, model: Model) -> Iterator[tuple[str, AbstractContextManager[object]]]:
    yield "lexical recall", patch.object(faq if kind == "faq" else logs, "LEXICAL", 0)
    if kind == "log":
        nothing = Bags.count(1, np.zeros(0, int), np.zeros(0, np.uint32))
        yield "the subject network", patch.object(logs, "find_subjects", lambda *_: nothing)
        return
    yield "spelling correction", patch.object(reading, "correct_typos", lambda text, _: text)
    yield "splitting long messages", patch.object(reading, "split_sentences", lambda text: [text])
    yield "the history", patch.object(reading, "_topic", lambda *_: [])
    if model.config.words == ENGLISH:
        yield "the second reader", patch("chatbot.recall.retriever.MOST_READ", 0)


@runtime.threads(1)
def main(data: Path, tasks: list[Path], index: Path | None = None, cases: int = 2000) -> None:
    entries = entries_of(tasks[0])
    kind, name = entries[0].kind, shipped_name([entry.question for entry in entries])
    with Store.open(index) if index else nullcontext() as store:
        model = Model.from_files(model_files(store.model_files()[1])) if store else Model.load(SHIPPED / name)
        # A built bot knows which of its logged replies wait.
        stored = list(store.entries.by_digest(store.entries.digests("log").tolist()).values()) if store else []
    bench = Bench(model, tasks, cases, stored)
    bench.report("as built", recalled := bench.recall(), model.judge)
    for title, without in ways_of_reading(kind, model):
        with without:
            bench.report(f"as built, without {title}", bench.recall(), model.judge)
    # An untrained InferSent is the word model's mean: its BiLSTMs feed layers that start at zero.
    others = {
        "InferSent's BiLSTM": replace(model, infersent=Model.untrained(model.config, model.words, Judge()).infersent)
    }
    if model.policy:
        others["the policy"] = replace(model, policy=None, judge=Model.load(SHIPPED / name).judge)
    for title, other in others.items():
        bench.report(f"as built, without {title}", Bench(other, tasks, cases, stored).recall(), other.judge)

    if kind == "log":
        rest, held = hold_out(entries)
        labelled = label_logs(Retriever.of(model, rest, bench.cache), held)
    else:
        labelled = list(faq_pools(bench.cache, data, name))
    names = [each for head in model.judge for each in model.judge.head(head).names]
    for title, pattern in {"nothing": "$^", **EVIDENCE[kind]}.items():
        ignored = [each for each in names if re.search(pattern, each)]
        judge = fitted(labelled, bench.rerank, ignored)
        if kind == "faq":
            judge.update(fitted(labelled, lambda pool: pool, ignored))
        bench.report(f"fitted again, without {title}", recalled, judge)


if __name__ == "__main__":
    typer.run(main)
