"""Which wordings follow which in one corpus: two towers over character n-grams, with no word model beneath them.

They cost so little that they read a whole corpus twice in the time that InferSent reads a fiftieth of it.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, normalize

from chatbot.models.spans import Spans
from chatbot.text.bags import Bags, look_up
from chatbot.text.spelling import spellings

TURNS = 10
SCALE = 12.0  # turns the cosine of a context and a reply into a logit
_HIDDEN = 256
_DROPOUT = 0.2
_FADING = 0.75


def _tower(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(inputs, _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, width))


class Association(nn.Module):
    """It stays on the CPU."""

    terms: Tensor  # the known n-grams' hashes, sorted
    rarity: Tensor

    def __init__(self, terms: Tensor, rarity: Tensor, width: int) -> None:
        super().__init__()
        self.width = width
        self.register_buffer("terms", terms)
        self.register_buffer("rarity", rarity)
        self.table = nn.Parameter(0.005 * torch.randn(len(terms), width))
        self.context_head, self.reply_head = _tower(3 * width, width), _tower(width, width)

    @classmethod
    def from_weights(cls, weights: dict[str, Tensor]) -> Self:
        network = cls(weights["terms"], weights["rarity"].float(), weights["table"].shape[1])
        network.load_state_dict(weights)
        return network.eval()

    def read(self, texts: Sequence[str]) -> Bags:
        """Unit bags whose terms are rows of the table."""
        bags = spellings(texts)
        places = look_up(self.terms.numpy(), np.arange(1, len(self.terms) + 1, dtype=np.int32), bags.terms) - 1
        known = places >= 0
        found = Bags(bags.size, bags.rows[known], places[known], bags.weights[known])
        return found.weighted(self.rarity.numpy()[found.terms]).unit()

    def forward(self, bags: Bags) -> Tensor:
        """Messages → [messages, width]"""
        starts = torch.from_numpy(bags.rows.searchsorted(np.arange(bags.size)))
        terms, weights = torch.from_numpy(bags.terms).long(), torch.from_numpy(bags.weights)
        return embedding_bag(terms, self.table, starts, mode="sum", per_sample_weights=weights)

    def contexts(self, messages: Tensor, contexts: Sequence[Sequence[int]]) -> Tensor:
        """Unit vectors, from the last turn, the one before it, and the rest. A context lists rows of `messages`."""
        recent = [context[-TURNS:][::-1] for context in contexts]
        spans = Spans([len(context) for context in recent])
        ages = spans.positions
        turns = spans.take(messages, np.concatenate(recent)) * spans.tensor(_FADING**ages).float()[:, None]
        slots = spans.tensor(3 * spans.owners + ages.clip(max=2))
        parts = turns.new_zeros(3 * len(spans), self.width).index_add(0, slots, turns).view(len(spans), 3, -1)
        return normalize(parts.sum(1) + self.context_head(parts.flatten(1)))

    def replies(self, messages: Tensor) -> Tensor:
        """Unit vectors, in the same space as `contexts`."""
        return normalize(messages + self.reply_head(messages))
