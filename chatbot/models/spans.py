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
        self.ends = np.cumsum(self.lengths)
        self.starts = self.ends - self.lengths
        self.device = torch.device(device)

    def __len__(self) -> int:
        return len(self.lengths)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    @cached_property
    def owners(self) -> np.ndarray:
        """The sequence of each token."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def positions(self) -> np.ndarray:
        """The place of each token in its sequence."""
        return np.arange(self.ends[-1]) - self.starts[self.owners]

    def select(self, chosen: np.ndarray, most: int | None = None) -> tuple["Spans", np.ndarray]:
        """The layout of the chosen sequences, cut to `most` tokens, and the rows that their tokens come from."""
        spans = Spans(self.lengths[chosen].clip(1, most), self.device)
        return spans, self.starts[chosen][spans.owners] + spans.positions

    def padded(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows [sequences, longest], and which of them are real. Padding repeats a sequence's last token."""
        places = np.arange(self.lengths.max())
        return np.minimum(self.starts[:, None] + places, self.ends[:, None] - 1), places < self.lengths[:, None]

    def take(self, values: Tensor, rows: np.ndarray) -> Tensor:
        """`values[rows]`, with a quicker gradient than indexing has."""
        return values.index_select(0, self.tensor(rows.reshape(-1))).unflatten(0, rows.shape)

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
