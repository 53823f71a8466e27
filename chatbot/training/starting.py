"""First weights under which an untrained IMN already notices the words that two texts share."""

import random
from collections.abc import Sequence
from typing import cast

import numpy as np
import torch

from chatbot.models.bilstm import BiLSTM
from chatbot.models.imn import IMN, KEY_WIDTH
from chatbot.models.model import Model


@torch.no_grad()
def start_matching(model: Model, texts: Sequence[str]) -> None:
    if not model.config.imn.projection:
        _start_plain_matching(model.imn)
    elif model.words.width >= KEY_WIDTH:
        _start_keys(model, texts)


def _start_keys(model: Model, texts: Sequence[str]) -> None:
    """The keys start as the word states' principal components, so their cosines mean something at once."""
    sample = random.Random(0).sample(texts, min(len(texts), 2000))
    states = torch.from_numpy(np.concatenate([each.states for each in model.words.encode(sample)])).float()
    components = torch.linalg.eigh(states.T.cov()).eigenvectors[:, -KEY_WIDTH:].T
    model.imn.key.weight.copy_(components)
    model.imn.key.bias.copy_(-components @ states.mean(0))


def _start_plain_matching(imn: IMN) -> None:
    """From torch's default weights the paper's IMN attends evenly, and stays at chance for over 1,000 steps."""
    for layer in imn.layers:
        for inputs, _, bias, _ in cast(BiLSTM, layer).directions():
            # A large state that is mostly its own token's makes equal words attend to each other.
            inputs.normal_(0, 2 / inputs.shape[1] ** 0.5)
            enter, forget, _, leave = bias.chunk(4)
            enter += 2
            forget -= 2
            leave += 2
    for inputs, *_ in imn.over_tokens.directions():
        # Each cell starts by reading the sum of x·a, which is large where a token found its like.
        inputs *= 0.3
        products = inputs.chunk(4)[2].chunk(4, 1)[2]
        products += 0.05 * torch.randn(len(products), 1)
