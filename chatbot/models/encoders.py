"""The seven sentence encoders of Conneau et al. (2017). Each maps [tokens, width] to [sentences, `self.width`]."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence

from chatbot.models.bilstm import BiLSTM
from chatbot.models.config import EncoderName
from chatbot.models.spans import Spans


class Encoder(nn.Module):
    width: int


class LastState(Encoder):
    """LSTM, GRU and BiGRU-last: the final hidden state of each direction."""

    def __init__(self, width: int, units: int, cell: type[nn.LSTM | nn.GRU], directions: int) -> None:
        super().__init__()
        self.width = directions * units
        self.recurrent = cell(width, units, bidirectional=directions == 2)

    def forward(self, tokens: Tensor, spans: Spans) -> Tensor:
        padded = spans.take(tokens, spans.rows)
        _, state = self.recurrent(pack_padded_sequence(padded, torch.as_tensor(spans.lengths), True, False))
        return torch.cat(list(state[0] if isinstance(state, tuple) else state), 1)


class PooledBiLSTM(Encoder):
    """BiLSTM-mean and BiLSTM-max."""

    def __init__(self, width: int, units: int, mode: str) -> None:
        super().__init__()
        self.width, self.mode = 2 * units, mode
        self.bilstm = BiLSTM(width, units)

    def forward(self, tokens: Tensor, spans: Spans) -> Tensor:
        return spans.pool(self.bilstm(tokens, spans), self.mode)


class SelfAttentive(Encoder):
    """Four attention-weighted views of a BiLSTM's states."""

    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.width = 4 * 2 * units
        self.bilstm = BiLSTM(width, units)
        self.keys = nn.Linear(2 * units, 2 * units, bias=False)
        self.values = nn.Linear(2 * units, 2 * units, bias=False)
        self.queries = nn.Linear(2 * units, 4, bias=False)
        nn.init.normal_(self.queries.weight)

    def forward(self, tokens: Tensor, spans: Spans) -> Tensor:
        states = self.bilstm(tokens, spans)
        views = spans.softmax(self.queries(self.keys(states).tanh()) / 3)  # [tokens, 4]
        return spans.pool((views[:, :, None] * self.values(states)[:, None]).flatten(1), "sum")


class HierarchicalConvNet(Encoder):
    """Four stacked convolutions of width 3, each max-pooled."""

    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.width = 4 * 2 * units
        self.layers = nn.ModuleList(nn.Linear(3 * size, 2 * units) for size in (width, *[2 * units] * 3))

    def forward(self, tokens: Tensor, spans: Spans) -> Tensor:
        has_before = spans.tensor(spans.positions > 0)[:, None]
        has_after = has_before.roll(-1, 0)
        pooled = []
        for layer in self.layers:
            window = [tokens.roll(1, 0) * has_before, tokens, tokens.roll(-1, 0) * has_after]
            tokens = layer(torch.cat(window, 1)).relu()
            pooled.append(spans.pool(tokens, "max"))
        return torch.cat(pooled, 1)


def make_encoder(name: EncoderName, width: int, units: int) -> Encoder:
    makers: dict[EncoderName, Callable[[int, int], Encoder]] = {
        "lstm": partial(LastState, cell=nn.LSTM, directions=1),
        "gru": partial(LastState, cell=nn.GRU, directions=1),
        "bigru-last": partial(LastState, cell=nn.GRU, directions=2),
        "bilstm-mean": partial(PooledBiLSTM, mode="mean"),
        "bilstm-max": partial(PooledBiLSTM, mode="max"),
        "self-attentive": SelfAttentive,
        "convnet": HierarchicalConvNet,
    }
    return makers[name](width, units)


@torch.inference_mode()
def word_importance(encoder: Encoder, tokens: Tensor) -> Tensor:
    """Each token's share of the max-pool. Other encoders have none, and give the effect of blanking the token."""
    size = len(tokens)
    if isinstance(encoder, PooledBiLSTM) and encoder.mode == "max":
        effect = encoder.bilstm(tokens, Spans([size])).argmax(0).bincount(minlength=size)
    else:
        blanked = (tokens * (1 - torch.eye(size))[:, :, None]).flatten(0, 1)
        effect = (encoder(blanked, Spans([size] * size)) - encoder(tokens, Spans([size]))).norm(dim=1)
    return effect / effect.sum().clamp(min=1e-9)
