"""A trainable change of low rank to a frozen linear layer (LoRA)."""

import torch
from torch import Tensor, nn


def untrained_factors(layer: nn.Linear, rank: int) -> tuple[Tensor, Tensor]:
    """Down [inputs, rank] and up [rank, outputs]. Their product starts at zero."""
    return torch.randn(layer.in_features, rank) / layer.in_features**0.5, torch.zeros(rank, layer.out_features)


def attach_factors(layer: nn.Linear, down: Tensor, up: Tensor) -> None:
    """The product is added to the layer's output, so no gradient of its whole weight is computed."""

    def changed(_: nn.Module, given: tuple[Tensor], output: Tensor) -> Tensor:
        reduced = given[0].flatten(0, -2) @ down.to(output)
        return torch.addmm(output.flatten(0, -2), reduced, up.to(output)).view_as(output)

    layer.register_forward_hook(changed)
