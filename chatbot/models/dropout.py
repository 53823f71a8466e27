"""Dropout for the networks that stay on the CPU."""

import numpy as np
import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    """It has random numbers of its own. Torch's take a fifth of a small network's step, and threads that train side by
    side would draw them in no fixed order."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self._least, self._random = round(256 * rate), np.random.default_rng(int(torch.randint(2**31, ())))

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        kept = self._random.integers(256, size=values.shape, dtype=np.uint8) >= self._least
        return values * torch.from_numpy(kept * np.float32(256 / (256 - self._least)))
