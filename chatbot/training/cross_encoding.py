"""Tune the cross-encoder to pick each reply from among others that recall finds plausible."""

import random
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from scipy.special import softmax
from torch import nn

from chatbot.models import runtime
from chatbot.models.cross_encoder import Choice, CrossEncoder
from chatbot.ranking.selection import Selector
from chatbot.records import Entry, Progress, chunks, digest, numbered
from chatbot.training.checkpoint import Run, TrainingState
from chatbot.training.examples import texts_of
from chatbot.training.losses import unfair_replies

_BATCH, _NEGATIVES = 6, 3  # contexts a step, and wrong replies for each
_TOGETHER = 3  # contexts in one sequence, which was quicker than 2 or 6
_DRAWN_FROM = 256  # replies
_HARDNESS = 0.4  # times recall's logit. The very hardest are often right too
_RATE, _WARM_UP = 5e-4, 10
_MOST_PASSES = 3


def train_cross_encoder(
    network: CrossEncoder,
    recall: Selector,
    entries: Sequence[Entry],
    minutes: float,
    checkpoint: Path,
    progress: Progress,
) -> TrainingState:
    """Train in place. The checkpoint holds only the adapters, so it is small."""
    job = digest(repr((network.base, minutes)), *texts_of(entries))
    optimiser = torch.optim.Adam(network.parameters(), _RATE, fused=True)
    run = Run(nn.ModuleDict({"cross-encoder": network}), optimiser, TrainingState(job))
    run.resume(checkpoint)
    state = run.state
    began, choices = time.monotonic() - state.seconds, _choices(recall, entries, random.Random(state.step))
    while True:
        state.seconds = time.monotonic() - began
        done = max(state.seconds / (60 * minutes), state.seen / (_MOST_PASSES * len(entries)))
        progress("Tuning the cross-encoder", min(done, 1) * 100, 100)
        if done >= 1:
            return state
        run.save_if_due(checkpoint, minutes)
        optimiser.param_groups[0]["lr"] = _RATE * min((state.step + 1) / _WARM_UP, 1 - done)
        optimiser.zero_grad()
        for some in chunks(list(islice(choices, _BATCH)), _TOGETHER):
            logits = network(some).view(len(some), -1)
            (-logits.log_softmax(1)[:, 0].mean()).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimiser.step()
        state.step += 1
        state.seen += _BATCH


def _choices(recall: Selector, entries: Sequence[Entry], rng: random.Random) -> Iterator[Choice]:
    """Endless contexts, each with its reply first."""
    while True:
        runtime.release_memory()
        drawn = rng.sample(entries, min(len(entries), _DRAWN_FROM))
        replies = [entry.reply for entry in drawn]
        number = numbered(replies)
        unfair = unfair_replies(drawn, np.array([number[text] for text in replies]))
        logits = recall.context_vectors([entry.context for entry in drawn]) @ recall.reply_vectors(replies).T
        for entry, chances in zip(drawn, softmax(_HARDNESS * logits - 1e4 * unfair, 1), strict=True):
            yield entry.context, [entry.reply, *rng.choices(replies, chances.tolist(), k=_NEGATIVES)]
