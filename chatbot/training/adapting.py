"""Adapt a model to a bot's logs, as far as held-out conversations show a gain."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from chatbot.models.model import Model
from chatbot.recall.library import Library
from chatbot.records import Entry, Progress
from chatbot.reporting import Estimate
from chatbot.training.examples import hold_out, with_distractors
from chatbot.training.judging import fit_judge
from chatbot.training.lessons import log_lessons
from chatbot.training.plan import Plan
from chatbot.training.trainer import Material, train

DEFAULT_MINUTES = 4
LEAST_ENTRIES = 500  # below this, too little can be held out to tell a gain from noise
_TRAINING_SHARE = 0.72  # of the minutes; the judge has the rest
_HELD_PER_MINUTE = 400
_LEAST_HELD = 60
_JUDGE_LIBRARY = 20_000
_VALIDATION_GROUPS = 500


@dataclass(frozen=True)
class Outcome:
    model: Model
    summary: str
    estimate: Estimate | None


def split(entries: Sequence[Entry], minutes: float) -> tuple[list[Entry], list[Entry]]:
    """Entries to train on, and as many others as there is time to try."""
    return hold_out(entries, int(_HELD_PER_MINUTE * minutes) + 2 * _LEAST_HELD, 0.18)


def adapt(model: Model, entries: Sequence[Entry], minutes: float, checkpoint: Path, progress: Progress) -> Outcome:
    rest, held = split(entries, minutes)
    groups = with_distractors(held, near_misses=3)[:_VALIDATION_GROUPS]
    if len(groups) < _LEAST_HELD or not rest:
        return Outcome(model, "The logs have too few conversations to adapt it.", None)
    plan = Plan(_TRAINING_SHARE * minutes, passes=10, rate=1.5e-3, validations=3, near_misses=True)
    standing = train(model, Material(rest, groups), plan, checkpoint, progress)
    model = Model.from_files(model.files())  # weights are stored in float16: fit the judge on what will be served

    dialogues = [list(group) for _, group in groupby(rest, key=lambda entry: entry.dialogue)]
    random.Random(0).shuffle(dialogues)
    stored = [entry for dialogue in dialogues for entry in dialogue][: int(min(_JUDGE_LIBRARY, 5_000 * minutes + 500))]
    library = Library.of(model, stored)
    estimate = fit_judge(model.judge, library.cache, log_lessons(library, held, progress), progress)
    gains = [
        f"{title} {standing.first[name]:.3f} → {standing.best[name]:.3f}" if standing.best[name] > standing.first[name]
        else f"{title} kept as it was"
        for name, title in (("infersent", "InferSent"), ("imn", "IMN"))
    ]  # fmt: skip
    return Outcome(model, f"Adapted to the logs (held-out MRR: {', '.join(gains)}).", estimate)
