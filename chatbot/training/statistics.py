"""The parts of a model that are counted or solved for, not learnt by gradient."""

import random
from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np
import torch
from torch import nn

from chatbot.models.config import Blend
from chatbot.models.model import SPELLING_BUCKETS, Model
from chatbot.models.spans import Spans
from chatbot.models.subject import token_terms
from chatbot.ranking.selection import SelectionScores
from chatbot.recall.lexical import rarity
from chatbot.records import Group, chunks
from chatbot.text.bags import Bags
from chatbot.text.spelling import spellings
from chatbot.training.descent import descend

_SAMPLE = 40_000
_LEAST_GAIN = 0.005  # in log likelihood a group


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


def fit_blend(model: Model, groups: Sequence[Group], scores: SelectionScores) -> None:
    """Weigh the scores on the validation groups. The association network stays only if it helps there."""
    parts = torch.tensor(np.column_stack([scores.lexical, scores.infersent, scores.imn, scores.association])).float()
    blend, loss = _likeliest_blend(groups, parts)
    if model.association:
        plain, plain_loss = _likeliest_blend(groups, parts * torch.tensor([1, 1, 1, 0]))
        if plain_loss - loss < _LEAST_GAIN:
            blend, model.association = plain, None
    model.config = replace(model.config, blend=blend)


def _likeliest_blend(groups: Sequence[Group], parts: torch.Tensor) -> tuple[Blend, float]:
    """The weights under which the right replies are likeliest, and the loss for each group."""
    spans = Spans([len(group.labels) for group in groups])
    right = torch.tensor([label for group in groups for label in group.labels])
    start = torch.tensor(astuple(Blend())).log()
    logarithms = nn.ParameterList([start.clone()])

    def loss() -> torch.Tensor:
        return -(spans.softmax(parts @ logarithms[0].exp()[:, None])[right] + 1e-9).log().sum()

    optimiser = torch.optim.Adam(logarithms.parameters(), 0.1)
    descend(logarithms, optimiser, lambda: loss() + (logarithms[0] - start).square().sum(), 200)
    return Blend(*(round(each, 4) for each in logarithms[0].exp().tolist())), loss().item() / len(groups)
