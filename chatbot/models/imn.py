"""The Interactive Matching Network (Gu, Ling and Liu, 2019), in the order of the paper's five layers.

`docs/models.md` lists every departure from the paper.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear, normalize, one_hot

from chatbot import limits
from chatbot.models.bilstm import BiLSTM
from chatbot.models.config import IMNConfig
from chatbot.models.graphs import CURRENT, graphed
from chatbot.models.spans import Spans
from chatbot.models.words import TokenBatch

ALPHABET = 96  # printable ASCII; 0 is padding and any other character
KEY_WIDTH = 128
_MATCH_FEATURES = 5
_NEVER = -1e4
_MOST_GRAPHED = 6_000  # padded tokens to aggregate


@dataclass(frozen=True)
class Encoded:
    """Messages after layers 1 and 2. They do not depend on the pairing, so they can be cached."""

    ids: Tensor  # [tokens]
    states: Tensor  # [tokens, 2 × units]
    keys: Tensor  # [tokens, KEY_WIDTH]: the frozen states, shortened; no columns at the paper's settings
    spans: Spans

    def joined(self, groups: Sequence[Sequence[int]]) -> "Encoded":
        """Each group of messages as one, such as a stored question and the passages of its answer."""
        _, rows = self.spans.select(np.concatenate(groups))
        spans = Spans([self.spans.lengths[group].sum() for group in groups], self.spans.device)
        return Encoded(spans.take(self.ids, rows), spans.take(self.states, rows), spans.take(self.keys, rows), spans)


@dataclass(frozen=True)
class _Layout:
    """Where one side of B × K pairs lies. The context is padded to [B, 1, T], and the candidates to [B, K, L]."""

    rows: np.ndarray  # of the encoded tokens
    real: np.ndarray
    kept: np.ndarray  # the places of the real tokens in [B, K, T or L]
    messages: Spans  # of those tokens: each turn once for each candidate, or each candidate
    places: np.ndarray  # each one's row of `IMN.place`

    @classmethod
    def of(cls, rows: np.ndarray, real: np.ndarray, copies: int, messages: Spans, places: np.ndarray) -> "_Layout":
        return cls(rows, real, np.flatnonzero(real.repeat(copies, 1)), messages, places[messages.owners])


@dataclass(frozen=True)
class _Side:
    """One side of the pairs, as its layout has it."""

    ids: Tensor
    states: Tensor
    keys: Tensor
    real: Tensor
    layout: _Layout

    @classmethod
    def of(cls, encoded: Encoded, layout: _Layout) -> "_Side":
        take = layout.messages.take
        ids, states, keys = (take(part, layout.rows) for part in (encoded.ids, encoded.states, encoded.keys))
        return cls(ids, states, keys, layout.messages.tensor(layout.real), layout)


@dataclass(frozen=True)
class _Match:
    """What one side's tokens found on the other side."""

    attention: Tensor  # [B, K, own tokens, other tokens]
    features: Tensor | None  # [B, K, own tokens, _MATCH_FEATURES]


class IMN(nn.Module):
    rarity: Tensor

    def __init__(self, config: IMNConfig, width: int, vocabulary: int) -> None:
        super().__init__()
        self.config = config
        state, summary = 2 * config.units, 4 * config.aggregation_units
        # 1. Word representation
        self.spelling = nn.ModuleList(nn.Conv1d(ALPHABET, 50, size) for size in (3, 4, 5) if config.characters)
        # 2. Attentive hierarchical recurrent encoder
        inputs = [width + 50 * len(self.spelling), *[state] * (config.layers - 1)]
        self.layers = nn.ModuleList(BiLSTM(size, config.units) for size in inputs)
        self.layer_mix = nn.Parameter(torch.zeros(config.layers))
        # 3. Matching
        if config.projection:
            self.key = nn.Linear(width, KEY_WIDTH)
            self.register_buffer("rarity", torch.ones(vocabulary))
            self.sharpness = nn.Parameter(torch.tensor(1.0))
            self.projection = nn.Linear(4 * state, config.projection)
            self.feature_projection = nn.Linear(_MATCH_FEATURES, config.projection, bias=False)
            # A turn's age also tells its speaker. The row after the oldest marks a candidate, and the last is spare.
            self.place = nn.Embedding(config.turns + 2, config.projection)
            nn.init.normal_(self.place.weight, std=0.02)
        # 4. Aggregation
        self.over_tokens = BiLSTM(config.projection or 4 * state, config.aggregation_units)
        self.over_turns = BiLSTM(summary, config.aggregation_units)
        # 5. Prediction
        self.predict = nn.Sequential(
            nn.Dropout(config.dropout),
            nn.Linear(2 * summary, config.hidden),
            nn.ReLU(),
            nn.Dropout(config.dropout),
            nn.Linear(config.hidden, 1),
        )

    @property
    def _rate(self) -> float:
        return self.config.dropout * self.training

    def encode(self, words: TokenBatch) -> Encoded:
        """Layers 1 and 2: each message on its own."""
        return Encoded(words.ids, *self._encode(words), words.spans)

    @graphed()
    def _encode(self, words: TokenBatch) -> tuple[Tensor, Tensor]:
        states, spans = words.states, words.spans
        if self.config.characters and words.letters is not None:
            distinct, back = words.letters.unique(dim=0, return_inverse=True)
            letters = one_hot(distinct, ALPHABET).mul(distinct[..., None] > 0).float().mT  # [words, ALPHABET, 18]
            spelled = torch.cat([layer(letters).relu().amax(2) for layer in self.spelling], 1)
            states = torch.cat([states, spelled.index_select(0, back)], 1)
        states = spans.dropout(states, self._rate)
        outputs = []
        for layer in self.layers:
            states = spans.dropout(layer(states, spans), self._rate)
            outputs.append(states)
        mixed = (torch.stack(outputs) * self.layer_mix.softmax(0)[:, None, None]).sum(0)
        keys = normalize(self.key(words.states).float()) if self.config.projection else mixed[:, :0]
        return mixed, keys

    def forward(self, encoded: Encoded, contexts: Sequence[Sequence[int]], candidates: np.ndarray) -> Tensor:
        """Layers 3 to 5: logits [B, K]. Contexts (oldest turn first) and candidates number messages of `encoded`."""
        contexts = [self.budget(context, encoded.spans.lengths) for context in contexts]
        return self._score(encoded, *self._lay_out(encoded.spans, contexts, candidates)).view(candidates.shape)

    @graphed(_MOST_GRAPHED)
    def _score(self, encoded: Encoded, contexts: _Layout, candidates: _Layout, turns: Spans) -> Tensor:
        context, candidate = _Side.of(encoded, contexts), _Side.of(encoded, candidates)
        context_match, candidate_match = self._match(context, candidate)
        # 4a. Each turn, and each candidate, becomes one vector. Turns come in the order [B, K, turn].
        turn_vectors = self._aggregate(context, candidate, context_match)
        candidate_vectors = self._aggregate(candidate, context, candidate_match)
        # 4b. The turns become one vector.
        context_vectors = self.over_turns.summarise(turn_vectors, turns, self._rate)
        # 5. Prediction
        return self.predict(torch.cat([context_vectors, candidate_vectors], 1)).float()

    def budget(self, context: Sequence[int], lengths: np.ndarray) -> list[int]:
        """The latest whole turns, up to the one that passes the token budget."""
        turns = list(context[-self.config.turns :])
        later = np.cumsum(lengths[turns][::-1]) - lengths[turns][::-1]
        return turns[-int((later < limits.CONTEXT_TOKENS).sum()) :]

    def attention(self, encoded: Encoded, context: Sequence[int], candidate: int) -> Tensor:
        """The share of a candidate's attention that falls on each token of a context within the budget."""
        *layouts, _ = self._lay_out(encoded.spans, [list(context)], np.array([[candidate]]))
        _, match = self._match(*(_Side.of(encoded, each) for each in layouts))
        return match.attention[0, 0].mean(0)

    def _lay_out(
        self, spans: Spans, contexts: list[list[int]], candidates: np.ndarray
    ) -> tuple[_Layout, _Layout, Spans]:
        """Both sides, and each pair's turns."""
        count, lengths = candidates.shape[1], [spans.lengths[context] for context in contexts]
        turns = Spans([len(context) for context in contexts for _ in range(count)], spans.device)
        messages = Spans(np.concatenate([each for each in lengths for _ in range(count)]), spans.device)
        wholes, (_, rows) = Spans([each.sum() for each in lengths]), spans.select(np.concatenate(contexts))
        context = _Layout.of(rows[wholes.rows][:, None], wholes.real[:, None], count, messages, turns.ages)
        chosen, rows = spans.select(candidates.ravel(), self.config.candidate_tokens)
        rows, real = (each.reshape(*candidates.shape, -1) for each in (rows[chosen.rows], chosen.real))
        return context, _Layout.of(rows, real, 1, chosen, np.full(len(chosen), self.config.turns)), turns

    def _match(self, context: _Side, candidate: _Side) -> tuple[_Match, _Match]:
        """3. Bidirectional global matching: a candidate against the whole context, and back."""

        def products(own: Tensor, other: Tensor) -> Tensor:  # [B, K, L, T]
            return (own.flatten(1, 2) @ other[:, 0].mT).unflatten(1, own.shape[1:3])

        logits = products(candidate.states, context.states)
        on_context = on_candidate = None
        if self.config.projection:
            # Padding repeats a real token, so it cannot change a maximum.
            cosines = products(candidate.keys, context.keys)
            same = candidate.ids[..., None] == context.ids[:, :, None]
            logits = logits + 10 * self.sharpness * cosines
            on_context = self._features(context, cosines.max(2).values, same.any(2))
            on_candidate = self._features(candidate, cosines.max(3).values, same.any(3))
        to_candidate = (logits + _NEVER * ~candidate.real[..., None]).softmax(2).mT
        to_context = (logits + _NEVER * ~context.real[:, :, None]).softmax(3)
        return _Match(to_candidate, on_context), _Match(to_context, on_candidate)

    def _features(self, side: _Side, best: Tensor, occurs: Tensor) -> Tensor:
        rarity = self.rarity[side.ids].expand_as(best)
        return 2 * torch.stack([best, occurs.float(), rarity, best * rarity, occurs * rarity], -1)

    def _aggregate(self, own: _Side, other: _Side, match: _Match) -> Tensor:
        """4a. A BiLSTM over each message's [x, a, x·a, x−a], where a is what token x attended to."""
        spans, real = own.layout.messages, own.layout.messages.tensor(own.layout.kept)
        if match.features is not None:
            tokens = _factored(self.projection.weight, self.projection.bias, own.states, other.states, match.attention)
            tokens = (tokens + self.feature_projection(match.features)).flatten(0, 2).index_select(0, real)
            tokens = (tokens + spans.take(self.place.weight, own.layout.places).to(tokens.dtype)).relu()
        elif torch.is_grad_enabled():
            attended = _attend(match.attention, other.states)
            states = own.states.expand_as(attended)
            tokens = torch.cat([states, attended, states * attended, states - attended], -1).flatten(0, 2)[real]
        else:
            gates = _factored(*self.over_tokens.input_layer(), own.states, other.states, match.attention)
            return self.over_tokens.summarise_gates(gates, own.layout.kept[spans.starts], spans.lengths)
        return self.over_tokens.summarise(tokens, spans, self._rate)


def _attend(attention: Tensor, values: Tensor) -> Tensor:
    """attention @ values, without copying values that all K candidates share. ONNX Runtime never does."""
    if not CURRENT.trace and values.shape[1] == 1:
        return (attention.flatten(1, 2) @ values[:, 0]).unflatten(1, attention.shape[1:3])
    return attention @ values


def _factored(weight: Tensor, bias: Tensor, own: Tensor, other: Tensor, attention: Tensor) -> Tensor:
    """W·[x; a; x·a; x−a] + b, with a = attention @ other, as (W₁+W₄)·x + b + attention @ ((W₂−W₄)·other) + W₃·(x·a).

    Only the last product is as large as the pairs: the others are made once for the context and once a candidate.
    """
    plain, attended, product, difference = weight.chunk(4, 1)
    total = _attend(attention, linear(other, attended - difference)).add_(linear(own, plain + difference, bias))
    products = _attend(attention, other)
    products = products * own.to(products.dtype)
    return total.flatten(0, 2).addmm_(products.flatten(0, 2), product.T.to(total.dtype)).view_as(total)
