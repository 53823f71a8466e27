"""Gradient descent for the small networks, which need no checkpoint."""

import copy
import math
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

_VALIDATIONS = 10
_SLACK = 0.1  # the share of the time that a run may fall behind before the clock sets its rate


def descend(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    loss: Callable[[], Tensor],
    steps: int,
    seconds: float = math.inf,
    validate: Callable[[], float] | None = None,
    schedule: Callable[[float], float] = lambda done: 1 - done,
) -> None:
    """Train in place. With a validation loss, keep the best weights, even the first.

    `schedule` turns the share of the work that is done into a share of the optimiser's rate. A run that keeps to its
    time does not depend on the clock.
    """
    began, rates = time.monotonic(), [group["lr"] for group in optimiser.param_groups]
    best, best_weights = math.inf, network.state_dict()
    for step in range(steps + 1):
        done = max(step / max(steps, 1), ((time.monotonic() - began) / seconds - _SLACK) / (1 - _SLACK))
        if validate and (done >= 1 or step % math.ceil(steps / _VALIDATIONS) == 0):
            network.eval()
            with torch.no_grad():
                if (now := validate()) < best:
                    best, best_weights = now, copy.deepcopy(network.state_dict())
        if done >= 1:
            break
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * schedule(done)
        network.train()
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
    network.load_state_dict(best_weights)
    network.eval()
