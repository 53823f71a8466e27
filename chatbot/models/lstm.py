"""torch's LSTM as a node of a traced graph, which takes each sequence's length and so is exact despite padding."""

import torch
from torch import Tensor, nn

from chatbot.models.tracing import Trace


def traced_lstm(trace: Trace, lstm: nn.LSTM, padded: Tensor, lengths: Tensor) -> Tensor:
    """One layer: [steps, sequences, width] → [steps, sequences, directions × units]"""

    def gates(name: str) -> Tensor:  # torch's order is input, forget, cell, output; ONNX has output second
        both = [getattr(lstm, name + suffix) for suffix in ("", "_reverse")[: 1 + lstm.bidirectional]]
        return torch.stack(both).unflatten(1, (4, -1))[:, [0, 3, 1, 2]].flatten(1, 2)

    weights = gates("weight_ih_l0"), gates("weight_hh_l0"), torch.cat([gates("bias_ih_l0"), gates("bias_hh_l0")], 1)
    (steps, sequences, _), units = map(int, padded.shape), lstm.hidden_size
    example = torch.zeros(steps, 1 + lstm.bidirectional, sequences, units)
    direction = "bidirectional" if lstm.bidirectional else "forward"
    states = trace.apply("LSTM", [padded, *weights, lengths.int()], example, hidden_size=units, direction=direction)
    return states.transpose(1, 2).flatten(2)
