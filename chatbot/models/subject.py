"""What a conversation is about: a weight for each token that names its subject, such as the restaurant just offered.

Two conversations are about the same thing as far as their weighted tokens and token pairs overlap.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from chatbot.models.graphs import graphed
from chatbot.models.infersent import zero_linear
from chatbot.models.spans import Spans
from chatbot.models.words import TokenBatch

TERM_BUCKETS = 1 << 18
TURNS = 10
_HIDDEN = 48
_DROPOUT = 0.4
ROLES = 3  # a message is the reply, the visitor's, or the other speaker's


def token_terms(ids: np.ndarray, spans: Spans) -> np.ndarray:
    """[tokens, 2]: a hash of each token, and of the pair that it starts."""
    own = ids.astype(np.uint32) * np.uint32(2654435761)
    following = np.concatenate([own[1:], own[:1]])
    following[spans.ends - 1] = 0
    return np.column_stack([own, (own ^ own >> 15) * np.uint32(2246822519) + following + np.uint32(1)])


@dataclass(frozen=True)
class Named:
    """Messages, each read on its own."""

    terms: np.ndarray  # [tokens, 2]
    weights: Tensor  # [tokens, 2]: how far each term is part of a name
    takes: Tensor  # [messages, ROLES]: the chance that the message sets the subject
    spans: Spans


@dataclass(frozen=True)
class Subjects:
    """Sparse unit vectors, one a conversation, sorted by row and term."""

    rows: np.ndarray
    terms: np.ndarray
    weights: Tensor


class Subject(nn.Module):
    """Untrained, it takes the rare terms of the latest turns for the subject."""

    rarity: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("rarity", torch.ones(TERM_BUCKETS))
        self.token = nn.Linear(width + 2, _HIDDEN)
        self.window = nn.Linear(3 * _HIDDEN, _HIDDEN)
        self.name = zero_linear(_HIDDEN, 2)
        self.take = nn.Sequential(nn.Linear(2 * _HIDDEN + 2, _HIDDEN), nn.ReLU(), zero_linear(_HIDDEN, ROLES))
        self.last = zero_linear(width, 1)

    def forward(self, words: TokenBatch) -> Named:
        spans = words.spans
        terms = token_terms(words.ids.cpu().numpy(), spans)
        places, inner = np.arange(len(terms)), spans.positions > 0
        window = np.column_stack([places - inner, places, places + (spans.ages > 0)])
        return Named(terms, *self._name(words, terms.astype(np.int64) % TERM_BUCKETS, window), spans)

    @graphed()
    def _name(self, words: TokenBatch, buckets: np.ndarray, window: np.ndarray) -> tuple[Tensor, Tensor]:
        spans = words.spans
        rare = 4 * spans.take(self.rarity, buckets) - 2
        states = self.token(torch.cat([2 * spans.dropout(words.states, _DROPOUT * self.training), 4 * rare], 1)).relu()
        states = self.window(spans.take(states, window).flatten(1)).relu()
        weights = (self.name(states) + 1.5 * rare - 1).sigmoid()
        mass = spans.pool(weights**2, "sum").sum(1, keepdim=True)
        summary = [spans.pool(states, "max"), spans.pool(states, "mean"), (mass + 0.05).log(), mass / 3]
        takes = (self.take(torch.cat(summary, 1)) - 0.5).sigmoid()
        return weights / spans.take((mass + 0.3).sqrt(), spans.owners), takes

    @graphed()
    def lasting(self, words: TokenBatch) -> Tensor:
        """The logit that a reply states a fact that stays true of its subject: an address, not a booking's date."""
        return self.last(16 * normalize(words.spans.pool(words.states, "mean")))[:, 0]


def subjects(named: Named, contexts: Sequence[Sequence[int]], replies: Sequence[int] = ()) -> Subjects:
    """Reading back from the reply, each turn takes its share of what the later ones have left."""
    said = [[*context[-TURNS:], *replies[at : at + 1]] for at, context in enumerate(contexts)]
    turns = Spans([len(each) for each in said], named.spans.device)
    messages = np.concatenate([each[::-1] for each in said])
    ages = turns.positions - bool(replies)
    takes = turns.take(named.takes.flatten(), ROLES * messages + np.where(ages < 0, 0, 1 + ages % 2))
    left = pad((1 - 0.98 * turns.take(takes, turns.rows)).cumprod(1)[:, :-1], (1, 0), value=1)
    shares = takes * left[turns.tensor(turns.real)]

    chosen, tokens = named.spans.select(messages)
    keys, merged = np.unique(turns.owners[chosen.owners, None] << 32 | named.terms[tokens], return_inverse=True)
    each = turns.take(named.weights, tokens) * turns.take(shares, chosen.owners)[:, None]
    weights = each.new_zeros(len(keys)).index_add(0, turns.tensor(merged.ravel()), each.flatten())
    rows = keys >> 32
    squares = weights.new_full((len(said),), 1e-3).index_add(0, turns.tensor(rows), weights**2)
    return Subjects(rows, keys.astype(np.uint32), weights / turns.take(squares.sqrt(), rows))
