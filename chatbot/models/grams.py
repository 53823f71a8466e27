"""A learnt vector for each of a corpus's common character n-grams."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from chatbot.models.dropout import Dropout
from chatbot.records import chunks
from chatbot.text.bags import Bags, find
from chatbot.text.spelling import spellings


def common_grams(
    texts: Sequence[str], most: int, grams: Callable[[Sequence[str]], Bags] = spellings
) -> tuple[Tensor, Tensor]:
    """The sorted hashes of the commonest n-grams, and their rarity."""
    found = np.concatenate([grams(each).terms for each in chunks(texts, 2000)])
    terms, counts = np.unique(found, return_counts=True)
    kept = np.sort(np.argsort(-counts, kind="stable")[:most])
    rarity = np.log((len(texts) + 1) / counts[kept]) ** 0.5
    return torch.from_numpy(terms[kept].astype(np.int64)), torch.from_numpy(rarity).float()


class GramTable(nn.Module):
    grams = staticmethod(spellings)
    terms: Tensor
    rarity: Tensor

    def __init__(self, terms: Tensor, rarity: Tensor, width: int, dropout: float) -> None:
        super().__init__()
        self.width, self.gram_dropout = width, Dropout(dropout)
        self.register_buffer("terms", terms)
        self.register_buffer("rarity", rarity)
        self.table = nn.Parameter(0.005 * torch.randn(len(terms), width))

    def optimiser(self, table_rate: float, rate: float) -> torch.optim.Optimizer:
        """The table decays faster than the other weights, so that rare n-grams are not memorised."""
        others = [weight for weight in self.parameters() if weight is not self.table]
        optimiser = torch.optim.AdamW(others, rate, weight_decay=0.1, fused=True)
        optimiser.add_param_group({"params": [self.table], "lr": table_rate, "weight_decay": 1.0})
        return optimiser

    def read(self, texts: Sequence[str]) -> Bags:
        """Unit bags whose terms are rows of the table."""
        bags = self.grams(texts)
        known, places = find(self.terms.numpy(), bags.terms)
        found = Bags(bags.size, bags.rows[known], places, bags.weights[known])
        return found.weighted(self.rarity.numpy()[found.terms]).unit()

    def forward(self, bags: Bags) -> Tensor:
        """Messages → [messages, width]"""
        if self.training:
            factors = self.gram_dropout(torch.ones(len(bags.terms))).numpy()
            kept = np.flatnonzero(factors)
            bags = Bags(bags.size, bags.rows[kept], bags.terms[kept], bags.weights[kept] * factors[kept])
        starts = torch.from_numpy(bags.rows.searchsorted(np.arange(bags.size)))
        terms, weights = torch.from_numpy(bags.terms).long(), torch.from_numpy(bags.weights)
        return embedding_bag(terms, self.table, starts, mode="sum", per_sample_weights=weights)
