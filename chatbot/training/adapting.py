"""Adapt a model to a bot's logs, as far as held-out conversations show a gain."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, groupby
from pathlib import Path

from chatbot.groups import derive_groups
from chatbot.models.model import Model
from chatbot.ranking.pool import Pool
from chatbot.ranking.reranking import rerank
from chatbot.recall.retriever import Retriever
from chatbot.records import Entry, Progress
from chatbot.training.examples import hold_out
from chatbot.training.judging import fit_judge
from chatbot.training.labels import label_logs
from chatbot.training.plan import Plan
from chatbot.training.trainer import Material, train

DEFAULT_MINUTES = 4
LEAST_ENTRIES = 500  # below this, too little can be held out to tell a gain from noise
_TRAINING_SHARE = 0.72  # of the minutes; the judge has the rest
_HELD_PER_MINUTE = 400
_LEAST_HELD = 60
_JUDGE_ENTRIES = 20_000
_VALIDATION_GROUPS = 500


@dataclass(frozen=True)
class Outcome:
    model: Model
    summary: str


def adapt(model: Model, entries: Sequence[Entry], minutes: float, checkpoint: Path, progress: Progress) -> Outcome:
    rest, held = hold_out(entries)
    held = held[: int(_HELD_PER_MINUTE * minutes) + 2 * _LEAST_HELD]
    groups = list(derive_groups(held, near_misses=3))[:_VALIDATION_GROUPS]
    if len(groups) < _LEAST_HELD or not rest:
        return Outcome(model, "The logs have too few conversations to adapt it.")
    plan = Plan(_TRAINING_SHARE * minutes, passes=10, rate=1.5e-3, validations=3, near_misses=True)
    state = train(model, Material(rest, groups), plan, checkpoint, progress)
    model = Model.from_files(model.files())  # weights are stored in float16: fit the judge on what will be served

    dialogues = [list(group) for _, group in groupby(rest, key=lambda entry: entry.dialogue)]
    random.Random(0).shuffle(dialogues)
    stored = [entry for dialogue in dialogues for entry in dialogue][: int(min(_JUDGE_ENTRIES, 5_000 * minutes + 500))]
    retriever = Retriever.of(model, stored)
    labelled, done = label_logs(retriever, held, progress), count(1)

    def reranked(pool: Pool) -> Pool:
        progress("Fitting the judge", next(done), len(labelled))
        return rerank(retriever.cache, pool)

    fit_judge(model.judge, labelled, reranked)
    gains = [
        f"{title} {state.first[name]:.3f} → {state.best[name]:.3f}" if state.best[name] > state.first[name]
        else f"{title} kept as it was"
        for name, title in (("infersent", "InferSent"), ("imn", "IMN"))
    ]  # fmt: skip
    return Outcome(model, f"Adapted to the logs (held-out MRR: {', '.join(gains)}).")
