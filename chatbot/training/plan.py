"""How long and how to train."""

from dataclasses import dataclass, replace
from typing import Self

import torch


@dataclass(frozen=True)
class Plan:
    """Training ends at `minutes` or after `passes` over the data, whichever comes first."""

    minutes: float
    passes: float = 12
    rate: float = 2e-3
    weight_decay: float = 0.05
    batches: int = 2  # a step, computed side by side
    batch: int = 96  # examples for InferSent
    imn_contexts: int = 32  # how many of them IMN also learns from
    imn_negatives: int = 5
    imn_parts: int = 2  # IMN's contexts are split by length, to spare padding
    binary: bool = False  # the paper's loss, negatives and schedule
    validations: int = 8
    subject_steps: int = 120
    association_share: float = 0.15  # of the minutes, at most

    @classmethod
    def paper(cls, minutes: float) -> Self:
        """96 pairs a step, half of them right; Adam at 0.001."""
        plan = cls(minutes, 10, 1e-3, 0.0, batch=24, imn_contexts=24, imn_negatives=1, imn_parts=1, binary=True)
        return replace(plan, association_share=0)

    def on(self, device: torch.device) -> "Plan":
        """A GPU takes as long over a small step as over a large one."""
        if device.type == "cpu" or self.binary:
            return self
        return replace(self, batches=1, batch=384, imn_contexts=256, imn_negatives=7, validations=10)

    def rate_at(self, step: int, done: float) -> float:
        """The learning rate, `done` of the way through."""
        if self.binary:
            return self.rate * 0.96 ** (step // 5000)
        return self.rate * min((step + 1) / 30, 1, 1.3 * (1 - done))
