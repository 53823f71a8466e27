"""The parts of a model that are counted or solved for, not learnt by gradient."""

import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from chatbot.models.config import Blend
from chatbot.models.imn import KEY_WIDTH
from chatbot.models.model import SPELLING_BUCKETS, Model
from chatbot.models.spans import Spans
from chatbot.models.subject import token_terms
from chatbot.ranking.selection import SelectionScores
from chatbot.records import Group, chunks
from chatbot.text.bags import Bags
from chatbot.text.spelling import spellings

_SAMPLE = 40_000


def rarity(counts: np.ndarray, total: int) -> np.ndarray:
    """Inverse document frequency, scaled to run from 0 (in every text) to 1 (in none)."""
    return np.maximum(1 - np.log1p(counts) / np.log1p(total), 0).astype(np.float32)


def count_rarity(model: Model, texts: Sequence[str]) -> None:
    """A term stays common if it was common in the model's earlier training text."""
    sample = random.Random(0).sample(texts, min(len(texts), _SAMPLE))
    terms = np.concatenate([spellings(chunk).terms % SPELLING_BUCKETS for chunk in chunks(sample, 2000)])
    counted = rarity(np.bincount(terms, minlength=SPELLING_BUCKETS), len(sample))
    model.spelling_rarity = np.minimum(model.spelling_rarity, counted)
    ids = [model.words.ids(text) for text in sample]
    spans, tokens = Spans([len(each) for each in ids]), np.concatenate(ids)

    def lower(known: torch.Tensor, terms: np.ndarray) -> None:
        once_a_text = Bags.count(len(sample), spans.owners[:, None], terms).terms
        counted = rarity(np.bincount(once_a_text % len(known), minlength=len(known)), len(sample))
        known.clamp_(max=torch.from_numpy(counted).to(model.device))

    lower(model.subject.rarity, token_terms(tokens, spans))
    if model.config.imn.projection:
        lower(model.imn.rarity, tokens[:, None])


@torch.no_grad()
def start_keys(model: Model, texts: Sequence[str]) -> None:
    """IMN's keys start as the word states' principal components, so their cosines mean something at once."""
    if model.config.imn.projection and model.words.width >= KEY_WIDTH:
        sample = random.Random(0).sample(texts, min(len(texts), 2000))
        states = torch.from_numpy(np.concatenate([each.states for each in model.words.encode(sample)])).float()
        components = torch.linalg.eigh(states.T.cov()).eigenvectors[:, -KEY_WIDTH:].T
        model.imn.key.weight.copy_(components)
        model.imn.key.bias.copy_(-components @ states.mean(0))


def fit_blend(model: Model, groups: Sequence[Group], scores: SelectionScores) -> None:
    """The weights under which the right replies of the validation groups are likeliest."""
    spans = Spans([len(group.labels) for group in groups])
    right = torch.tensor([label for group in groups for label in group.labels])
    parts = torch.tensor(np.column_stack([scores.lexical, scores.infersent, scores.imn])).float()
    start = torch.tensor([Blend.lexical, Blend.infersent, Blend.imn]).log()
    logarithms = start.clone().requires_grad_()
    optimiser = torch.optim.Adam([logarithms], 0.05)
    for _ in range(200):
        optimiser.zero_grad()
        chances = spans.softmax(parts @ logarithms.exp()[:, None])[right]
        (-(chances + 1e-9).log().sum() + (logarithms - start).square().sum()).backward()
        optimiser.step()
    model.config = replace(model.config, blend=Blend(*(round(each, 4) for each in logarithms.exp().tolist())))
