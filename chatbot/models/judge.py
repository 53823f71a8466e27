"""The judge: small networks that turn a candidate's named evidence into its place and its chance of being right."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Self, cast

import numpy as np
import torch
from torch import Tensor, nn

from chatbot.models.graphs import graphed

Evidence = Mapping[str, np.ndarray]  # for each name, one value a candidate

_WIDEST = 6  # standard deviations: beyond that, a value says no more


class Head(nn.Module):
    """A linear score, and optionally a hidden layer for how the pieces of evidence interact."""

    centre: Tensor
    spread: Tensor

    def __init__(self, names: Sequence[str], hidden: int) -> None:
        super().__init__()
        self.names, features = list(names), 2 * len(names)
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))
        self.direct = nn.Linear(features, 1)
        nn.init.zeros_(self.direct.weight)
        self.hidden = nn.Parameter(torch.randn(features, hidden) / math.sqrt(3 * features))
        self.offsets, self.output = nn.Parameter(torch.zeros(hidden)), nn.Parameter(torch.zeros(hidden))

    @torch.no_grad()
    def extended(self, names: Sequence[str]) -> "Head":
        """A head that scores as this one does, and can learn to weigh further evidence."""
        head = Head([*self.names, *names], len(self.output))
        known = [*range(len(self.names)), *range(len(head.names), len(head.names) + len(self.names))]
        head.centre[known], head.spread[known] = self.centre, self.spread
        head.direct.weight[:, known], head.hidden.zero_()[known] = self.direct.weight, self.hidden
        head.direct.bias[:], head.offsets[:], head.output[:] = self.direct.bias, self.offsets, self.output
        return head

    def features(self, evidence: Evidence) -> np.ndarray:
        """[candidates, features]: each piece of evidence that it knows, and how far that is behind the best."""
        own = np.array([evidence[name] for name in self.names], np.float32).T
        return np.concatenate([own, own - own.max(0)], 1)

    @graphed()
    def forward(self, features: Tensor) -> Tensor:
        standard = ((features - self.centre) / self.spread).clamp(-_WIDEST, _WIDEST)
        return self.direct(standard)[..., 0] + (standard @ self.hidden + self.offsets).tanh() @ self.output

    @torch.inference_mode()
    def score(self, evidence: Evidence) -> np.ndarray:
        return self(torch.from_numpy(self.features(evidence))).numpy()


class Judge(nn.ModuleDict):
    """Heads by name: "faq order", "faq trust", "log order" and so on."""

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        judge = cls()
        for name, stored in json.loads(content).items():
            judge[name] = Head(stored.pop("evidence"), len(stored["output"]))
            judge[name].load_state_dict({key: torch.tensor(values) for key, values in stored.items()})
        return judge.eval()

    def to_bytes(self) -> bytes:
        def stored(head: Head) -> dict[str, object]:
            weights = {key: values.double().round(decimals=5).tolist() for key, values in head.state_dict().items()}
            return {"evidence": head.names, **weights}

        return json.dumps({name: stored(self.head(name)) for name in self}, separators=(",", ":")).encode()

    def head(self, name: str) -> Head:
        return cast(Head, self[name])
