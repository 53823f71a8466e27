"""What every word model gives: one frozen vector a token."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from chatbot.models.spans import Spans


@dataclass(frozen=True, slots=True)
class Tokens:
    """One message. It has at least one token."""

    ids: np.ndarray  # [L], below the word model's `vocabulary`
    states: np.ndarray  # [L, width]
    letters: np.ndarray | None = None  # [L, 18], classic words only


class Words(Protocol):
    width: int
    vocabulary: int

    def split(self, text: str) -> list[str]:
        """The tokens that `encode` reads, for display."""

    def ids(self, text: str) -> list[int]: ...

    def knows(self, text: str) -> bool:
        """Whether any word or symbol of it is in the vocabulary. All other texts look alike to the models."""

    def encode(self, texts: Sequence[str]) -> list[Tokens]: ...

    def files(self) -> dict[str, bytes]:
        """What must be saved with a model because it cannot be downloaded."""


@dataclass(frozen=True)
class TokenBatch:
    ids: Tensor
    states: Tensor
    letters: Tensor | None
    spans: Spans

    @classmethod
    def of(cls, messages: Sequence[Tokens], device: torch.device | str = "cpu") -> "TokenBatch":
        spans = Spans([len(message.ids) for message in messages], device)
        letters = [message.letters for message in messages if message.letters is not None]
        return cls(
            spans.tensor(np.concatenate([message.ids for message in messages])).long(),
            spans.tensor(np.concatenate([message.states for message in messages])).float(),
            spans.tensor(np.concatenate(letters)).long() if letters else None,
            spans,
        )

    def select(self, chosen: np.ndarray) -> "TokenBatch":
        spans, rows = self.spans.select(chosen)
        letters = None if self.letters is None else spans.take(self.letters, rows)
        return TokenBatch(spans.take(self.ids, rows), spans.take(self.states, rows), letters, spans)
