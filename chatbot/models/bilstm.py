"""A bidirectional LSTM that is exact for sequences of any length, in one fused call."""

import warnings
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from chatbot.models.graphs import CURRENT, graphed
from chatbot.models.lstm import traced_lstm
from chatbot.models.spans import Spans

_LANES = {"cpu": 32, "cuda": 4096}
_SHUT = -1e4


def _rounded(size: int) -> int:
    """Up by at most an eighth. The CPU kernel is compiled for each shape, so shapes should repeat."""
    unit = 1 << max(size.bit_length() - 4, 0)
    return -(-size // unit) * unit


class BiLSTM(nn.Module):
    """Packed sequences fall off torch's fast CPU kernel, and padded ones corrupt the backward direction.

    So sequences are queued in a few long lanes with a separator between them. An extra input, 1 at separators,
    shuts the input and forget gates, which returns both directions to the zero state.
    """

    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.units = units
        self.lstm = nn.LSTM(width, units, bidirectional=True)
        with torch.no_grad():
            for _, _, bias, _ in self.directions():
                bias[units : 2 * units] += 1  # the forget gate starts open

    def directions(self) -> list[list[Tensor]]:
        """Each direction's input weight, recurrent weight and their two biases."""
        names = ("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0")
        return [[getattr(self.lstm, name + suffix) for name in names] for suffix in ("", "_reverse")]

    @graphed()
    def forward(self, tokens: Tensor, spans: Spans) -> Tensor:
        """[tokens, width] → [tokens, 2 × units]"""
        if trace := CURRENT.trace:
            padded = traced_lstm(trace, self.lstm, spans.take(tokens, spans.rows.mT), spans.tensor(spans.lengths))
            return spans.take(padded.flatten(0, 1), spans.slots)
        queued = spans.starts + np.arange(len(spans))
        lane = queued // max(spans.longest + 1, len(tokens) // _LANES[spans.device.type])
        offset = queued - queued[np.searchsorted(lane, lane)]
        steps, lanes = _rounded(int((offset + spans.lengths).max())), _rounded(int(lane[-1]) + 1)
        slots = (offset[spans.owners] + spans.positions) * lanes + lane[spans.owners]

        inputs = tokens.new_zeros(steps * lanes, tokens.shape[1] + 1)
        inputs[:, -1] = 1
        inputs.index_copy_(0, spans.tensor(slots), functional.pad(tokens, (0, 1)))
        shut = torch.zeros(4 * self.units, 1, device=tokens.device)
        shut[: 2 * self.units] = _SHUT
        weights = [each for first, *rest in self.directions() for each in (torch.cat([first, shut], 1), *rest)]
        zeros = inputs.new_zeros(2, lanes, self.units)
        # cuDNN would like one weight buffer. Catching warnings is not thread-safe, and a GPU has one thread.
        with warnings.catch_warnings(action="ignore", category=UserWarning) if tokens.is_cuda else nullcontext():
            states, _, _ = torch.lstm(
                inputs.view(steps, lanes, -1), (zeros, zeros), weights, True, 1, 0.0, self.training, True, False
            )
        return spans.take(states.flatten(0, 1), slots)

    def summarise(self, tokens: Tensor, spans: Spans, dropout: float = 0.0) -> Tensor:
        """[max over time; final states] of each sequence: [sequences, 4 × units]"""
        states = self(tokens, spans)
        last, first = spans.take(states, spans.ends - 1), spans.take(states, spans.starts)
        pooled = spans.pool(spans.dropout(states, dropout), "max")
        return torch.cat([pooled, last[:, : self.units], first[:, self.units :]], 1)

    def input_layer(self) -> tuple[Tensor, Tensor]:
        """The weight and bias that turn a token into both directions' gates."""
        directions = self.directions()
        return torch.cat([each[0] for each in directions]), torch.cat([each[2] + each[3] for each in directions])

    def summarise_gates(self, gates: Tensor, starts: np.ndarray, lengths: np.ndarray) -> Tensor:
        """`summarise`, without gradients, for a caller that has a cheaper way to apply `input_layer`."""
        order = np.argsort(-lengths, kind="stable")
        starts, lengths = starts[order], lengths[order]
        recurrent = torch.stack([each[1].T for each in self.directions()]).to(gates.dtype)  # [2, H, 4H]
        gates = gates.view(-1, 4 * self.units)  # a token's two directions are adjacent rows
        hidden, cell = gates.new_zeros(2, 2, len(order), self.units)
        best = torch.full_like(hidden, -1)
        for step in range(lengths[0]):
            live = int((lengths > step).sum())
            rows = np.concatenate([2 * (starts[:live] + step), 2 * (starts[:live] + lengths[:live] - 1 - step) + 1])
            total = gates.index_select(0, torch.from_numpy(rows).to(gates.device)).view(2, live, -1)
            total.baddbmm_(hidden[:, :live], recurrent)
            # tanh(x) = 2·sigmoid(2x) − 1, so one contiguous sigmoid serves all four gates.
            total[..., 2 * self.units : 3 * self.units] *= 2
            enter, forget, update, leave = total.sigmoid_().chunk(4, 2)
            cell[:, :live].mul_(forget).addcmul_(enter, update, value=2).sub_(enter)
            torch.mul(leave, cell[:, :live].tanh(), out=hidden[:, :live])
            best[:, :live].clamp_(min=hidden[:, :live])
        return torch.cat([*best, *hidden], 1)[np.argsort(order)].float()
