"""Sequences of different lengths, laid end to end in one [tokens, width] tensor with no padding."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


class Spans:
    """Where each sequence lies. No sequence is empty."""

    def __init__(self, lengths: Sequence[int] | np.ndarray, device: torch.device | str = "cpu") -> None:
        self.lengths = np.asarray(lengths, np.int64)
        self.ends = self.lengths.cumsum()
        self.starts = self.ends - self.lengths
        self.longest = max(self.lengths.tolist(), default=0)
        self.device = torch.device(device)

    def __len__(self) -> int:
        return len(self.lengths)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    @cached_property
    def owners(self) -> np.ndarray:
        """The sequence of each token."""
        return np.arange(len(self)).repeat(self.lengths)

    @cached_property
    def positions(self) -> np.ndarray:
        """The place of each token in its sequence."""
        return np.arange(self.ends[-1]) - self.starts[self.owners]

    @cached_property
    def ages(self) -> np.ndarray:
        """How many tokens follow each in its sequence."""
        return self.lengths[self.owners] - 1 - self.positions

    @cached_property
    def rows(self) -> np.ndarray:
        """The tokens, padded: [sequences, longest]. Padding repeats a sequence's last token."""
        return np.minimum(self.starts[:, None] + np.arange(self.longest), self.ends[:, None] - 1)

    @cached_property
    def real(self) -> np.ndarray:
        """Which of those are not padding."""
        return np.arange(self.longest) < self.lengths[:, None]

    @cached_property
    def slots(self) -> np.ndarray:
        """The place of each token in [longest, sequences]."""
        return self.positions * len(self) + self.owners

    def select(self, chosen: np.ndarray, most: int | None = None) -> tuple["Spans", np.ndarray]:
        """The layout of the chosen sequences, cut to `most` tokens, and the rows that their tokens come from."""
        spans = Spans(np.minimum(self.lengths[chosen], most or self.longest), self.device)
        return spans, self.starts[chosen][spans.owners] + spans.positions

    def take(self, values: Tensor, rows: np.ndarray) -> Tensor:
        """`values[rows]`, with a quicker gradient than indexing has."""
        taken = values.index_select(0, self.tensor(rows.reshape(-1)))
        return taken if rows.ndim == 1 else taken.view(*rows.shape, *values.shape[1:])

    def pool(self, values: Tensor, mode: str) -> Tensor:
        """The "max", "mean" or "sum" of each sequence."""
        rows = torch.arange(len(values), device=self.device)
        return functional.embedding_bag(rows, values.float(), self.tensor(self.starts), mode=mode)

    def softmax(self, logits: Tensor) -> Tensor:
        """Weights [tokens, views] that sum to 1 in each sequence."""
        weights = (logits.float() - self.take(self.pool(logits.detach(), "max"), self.owners)).exp()
        return weights / self.take(self.pool(weights, "sum"), self.owners)

    def dropout(self, values: Tensor, rate: float) -> Tensor:
        """Dropout with one mask a sequence: on a CPU, drawing one a token costs as much as the layer after it."""
        if not rate:
            return values
        return values * self.take(functional.dropout(values.new_ones(len(self), values.shape[1]), rate), self.owners)
