"""Teach a dialogue policy: each context must pick its reply from those of a batch of whole conversations."""

import random
from collections.abc import Mapping, Sequence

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


@runtime.threads(1)
def train_policy(entries: Sequence[Entry], sentences: Mapping[str, np.ndarray], seconds: float) -> Policy:
    """`sentences` has InferSent's vector of every turn."""
    number = numbered(texts := texts_of(entries))
    vectors = torch.from_numpy(np.stack([sentences[text] for text in texts])).float()
    policy = Policy(*common_grams(texts, _GRAMS), vectors.mean(0), vectors.std(0, correction=0) + 1e-3)
    grams, batches = policy.read(texts).split(), dialogue_batches(entries, _BATCH, random.Random(0))

    def loss() -> Tensor:
        batch = next(batches)
        own = numbered(texts_of(batch))
        rows = [number[text] for text in own]
        with runtime.low_precision(torch.device("cpu")):
            messages = policy.messages(Bags.of([grams[row] for row in rows]), vectors[rows])
            contexts = policy.contexts(messages, [[own[turn] for turn in entry.context] for entry in batch])
            replies = policy.replies(messages.index_select(0, torch.tensor([own[entry.reply] for entry in batch])))
        # Copies of the right reply stay among the wrong ones, so a logit says nothing of how common a reply is.
        return contrast(SCALE * contexts @ replies.T)

    steps = max(_LEAST_STEPS, _PASSES * len(entries) // _BATCH)
    descend(policy, policy.optimiser(_TABLE_RATE, _RATE), loss, steps, seconds)
    return policy
