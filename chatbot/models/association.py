"""Which wordings follow which in one corpus: two towers over character n-grams, with no word model beneath them.

They cost so little that they read a whole corpus twice in the time that InferSent reads a fiftieth of it.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from torch import Tensor, nn
from torch.nn.functional import normalize

from chatbot.models.dropout import Dropout
from chatbot.models.grams import GramTable
from chatbot.models.spans import Spans

TURNS = 10
SCALE = 12.0  # turns the cosine of a context and a reply into a logit
_HIDDEN = 256
_GRAM_DROPOUT, _DROPOUT = 0.25, 0.2


def _tower(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(Dropout(_DROPOUT), nn.Linear(inputs, _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, width))


class Association(GramTable):
    """It stays on the CPU."""

    slots = tuple(min(age, 2) for age in range(TURNS))  # by a turn's age: the last, the one before it, and the rest
    fading = 0.75

    def __init__(self, terms: Tensor, rarity: Tensor, width: int) -> None:
        super().__init__(terms, rarity, width, _GRAM_DROPOUT)
        self.context_head, self.reply_head = _tower((max(self.slots) + 1) * width, width), _tower(width, width)

    @classmethod
    def from_weights(cls, weights: dict[str, Tensor]) -> Self:
        network = cls(weights["terms"], weights["rarity"].float(), weights["table"].shape[1])
        network.load_state_dict(weights)
        return network.eval()

    def contexts(self, messages: Tensor, contexts: Sequence[Sequence[int]]) -> Tensor:
        """Unit vectors, from the sum of the turns in each slot. A context lists rows of `messages`."""
        recent = [context[-TURNS:][::-1] for context in contexts]
        spans = Spans([len(context) for context in recent])
        ages, count = spans.positions, max(self.slots) + 1
        turns = spans.take(messages, np.concatenate(recent)) * spans.tensor(self.fading**ages).float()[:, None]
        slots = spans.tensor(count * spans.owners + np.take(self.slots, ages))
        parts = turns.new_zeros(count * len(spans), self.width).index_add(0, slots, turns).view(len(spans), count, -1)
        return normalize(self.carry(parts) + self.context_head(parts.flatten(1)))

    def carry(self, parts: Tensor) -> Tensor:
        """What a reply is expected to repeat of a context's slots: [contexts, slots, width] → [contexts, width]"""
        return parts.sum(1)

    def replies(self, messages: Tensor) -> Tensor:
        """Unit vectors, in the same space as `contexts`."""
        return normalize(messages + self.reply_head(messages))
