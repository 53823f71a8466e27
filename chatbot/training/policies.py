"""Teach a dialogue policy: each context must pick its reply from those of a batch of whole conversations."""

import copy
import random
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from chatbot.models import runtime
from chatbot.models.grams import common_grams
from chatbot.models.policy import SCALE, Policy
from chatbot.records import Entry, numbered
from chatbot.text.bags import Bags
from chatbot.training.descent import descend
from chatbot.training.examples import dialogue_batches, texts_of
from chatbot.training.losses import contrast

# Chosen on the development logs.
_GRAMS, _BATCH, _PASSES, _LEAST_STEPS = 6_000, 256, 16, 150
_RATE, _TABLE_RATE = 3e-3, 1e-2


def train_policies(
    sets: Sequence[Sequence[Entry]], sentences: Mapping[str, np.ndarray], seconds: float
) -> list[Policy]:
    """One for each set, side by side and from the same start. `sentences` has InferSent's vector of each turn."""
    number = numbered(texts := list(sentences))
    vectors = torch.from_numpy(np.stack(list(sentences.values()))).float()
    first = Policy(*common_grams(texts, _GRAMS), vectors.mean(0), vectors.std(0, correction=0) + 1e-3)
    grams = first.read(texts).split()

    @runtime.threads(1)
    def train(entries: Sequence[Entry]) -> Policy:
        policy, batches = copy.deepcopy(first), dialogue_batches(entries, _BATCH, random.Random(0))

        def loss() -> Tensor:
            batch = next(batches)
            rows = [number[text] for text in texts_of(batch)]
            return _loss(policy, batch, Bags.of([grams[row] for row in rows]), vectors[rows])

        steps = max(_LEAST_STEPS, _PASSES * len(entries) // _BATCH)
        descend(policy, policy.optimiser(_TABLE_RATE, _RATE), loss, steps, seconds)
        return policy

    with ThreadPoolExecutor(len(sets)) as workers:
        return list(workers.map(train, sets))


def _loss(policy: Policy, batch: Sequence[Entry], grams: Bags, sentences: Tensor) -> Tensor:
    """`grams` and `sentences` are those of the batch's texts."""
    number = numbered(texts_of(batch))
    with runtime.low_precision(torch.device("cpu")):
        messages = policy.messages(grams, sentences)
        contexts = policy.contexts(messages, [[number[turn] for turn in entry.context] for entry in batch])
        replies = policy.replies(messages.index_select(0, torch.tensor([number[entry.reply] for entry in batch])))
    # Copies of the right reply stay among the wrong ones, so a logit says nothing of how common a reply is.
    return contrast(SCALE * contexts @ replies.T)
