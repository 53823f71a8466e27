"""Whether a reply is written as its speaker writes: the association network's towers, over habits of typing."""

import torch
from torch import Tensor, nn

from chatbot.models.association import TURNS, Association
from chatbot.text.habits import habits


class Style(Association):
    grams = staticmethod(habits)
    # Turns of an odd age are the replying speaker's own, so the older ones are kept apart by speaker too.
    slots = (0, 1, *(2 + age % 2 for age in range(2, TURNS)))
    fading = 0.85

    def __init__(self, terms: Tensor, rarity: Tensor, width: int) -> None:
        super().__init__(terms, rarity, width)
        self.carried = nn.Parameter(torch.ones(max(self.slots) + 1, width))

    def carry(self, parts: Tensor) -> Tensor:
        """A topic carries over from either speaker, and a habit from only one."""
        return (self.carried * parts).sum(1)
