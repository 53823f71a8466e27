"""The judge: small networks that turn a candidate's evidence into its place and its chance of being right."""

from typing import Self, cast

import numpy as np
import torch
from torch import Tensor, nn


class Head(nn.Module):
    """A linear score, plus a hidden layer for how the pieces of evidence interact."""

    centre: Tensor
    spread: Tensor

    def __init__(self, features: int, hidden: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))
        self.direct = nn.Linear(features, 1)
        self.hidden = nn.Linear(features, hidden)
        self.output = nn.Linear(hidden, 1, bias=False)
        nn.init.zeros_(self.direct.weight)
        nn.init.zeros_(self.output.weight)

    def forward(self, evidence: Tensor) -> Tensor:
        standard = ((evidence - self.centre) / self.spread).clamp(-6, 6)
        return (self.direct(standard) + self.output(self.hidden(standard).tanh()))[..., 0]

    @torch.inference_mode()
    def score(self, evidence: np.ndarray) -> np.ndarray:
        return self(torch.from_numpy(evidence).float()).numpy()


class Judge(nn.ModuleDict):
    """Heads by name: "faq order", "faq trust", "log order" and so on."""

    @classmethod
    def from_weights(cls, weights: dict[str, Tensor]) -> Self:
        sizes = {name: weight.shape for name, weight in weights.items() if name.endswith(".hidden.weight")}
        judge = cls({name.split(".")[0]: Head(size[1], size[0]) for name, size in sizes.items()})
        judge.load_state_dict(weights)
        return judge

    def head(self, name: str) -> Head:
        return cast(Head, self[name])
