"""A run's state on disk, so that it resumes after a stop."""

import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from chatbot.files import write_atomically

_SAVE_SECONDS = 30


@dataclass
class TrainingState:
    job: int  # a digest of the data and settings: only the same job resumes
    seconds: float = 0.0
    step: int = 0
    seen: int = 0
    first: dict[str, float] = field(default_factory=dict)  # validation scores by network
    best: dict[str, float] = field(default_factory=dict)


@dataclass
class Run:
    networks: nn.ModuleDict
    optimiser: torch.optim.Optimizer
    state: TrainingState
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    saved: float = field(default_factory=time.monotonic)

    def save_if_due(self, path: Path, minutes: float) -> None:
        """A short run of `minutes` is still saved ten times."""
        if time.monotonic() - self.saved > min(_SAVE_SECONDS, 6 * minutes):
            self.save(path)
            self.saved = time.monotonic()

    def save(self, path: Path) -> None:
        states = self.optimiser.state_dict()["state"]
        tensors = {f"optimiser/{at}/{name}": each for at, state in states.items() for name, each in state.items()}
        tensors |= {f"now/{name}": weight for name, weight in self.networks.state_dict().items()}
        tensors |= {f"best/{name}": weight for name, weight in self.best_weights.items()}
        tensors = {name: tensor.detach().cpu().clone() for name, tensor in tensors.items()}
        write_atomically(path, save(tensors, {"state": json.dumps(asdict(self.state))}))

    def resume(self, path: Path) -> bool:
        """Continue from the file, if it is whole and belongs to this job."""
        parts: dict[str, dict[str, Tensor]] = {"optimiser": {}, "now": {}, "best": {}}
        try:
            with safe_open(path, "pt") as saved:
                state = TrainingState(**json.loads(saved.metadata()["state"]))
                if state.job != self.state.job:
                    return False
                for key in saved.keys():  # noqa: SIM118
                    part, name = key.split("/", 1)
                    parts[part][name] = saved.get_tensor(key)
        except (FileNotFoundError, SafetensorError):
            return False
        states: dict[int, dict[str, Tensor]] = {}
        for key, tensor in parts["optimiser"].items():
            at, name = key.split("/")
            states.setdefault(int(at), {})[name] = tensor
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": states})
        self.networks.load_state_dict(parts["now"])
        self.state, self.best_weights = state, parts["best"]
        return True
