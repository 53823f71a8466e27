"""The parts of a model that are counted, not learnt by gradient."""

import random
from collections.abc import Sequence

import numpy as np
import torch

from chatbot.models.model import SPELLING_BUCKETS, Model
from chatbot.models.spans import Spans
from chatbot.models.subject import token_terms
from chatbot.recall.lexical import rarity
from chatbot.records import chunks
from chatbot.text.bags import Bags
from chatbot.text.spelling import spellings

_SAMPLE = 40_000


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
