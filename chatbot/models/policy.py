"""A dialogue policy: which reply an agent gives next, learnt from one bot's logs.

It reads a turn as InferSent's vector and its character n-grams. With no tokens to run over, it learns in seconds.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from chatbot.models.dropout import Dropout
from chatbot.models.grams import GramTable
from chatbot.models.graphs import CURRENT, graphed
from chatbot.models.lstm import traced_lstm
from chatbot.text.bags import Bags

# Chosen on the development logs. They hold a few thousand replies, so whatever curbed memorising did better.
WIDTH = 128
SCALE = 9.0  # turns the cosine of a context and a reply into a logit
_GRAM_WEIGHT, _SENTENCE_WEIGHT = 0.35, 0.3
_GRAM_DROPOUT, _DROPOUT = 0.6, 0.3


def _perceptron(inputs: int) -> nn.Sequential:
    return nn.Sequential(Dropout(_DROPOUT), nn.Linear(inputs, 2 * WIDTH), nn.GELU(), nn.Linear(2 * WIDTH, WIDTH))


class Policy(GramTable):
    """It stays on the CPU."""

    centre: Tensor
    spread: Tensor

    def __init__(self, terms: Tensor, rarity: Tensor, centre: Tensor, spread: Tensor) -> None:
        super().__init__(terms, rarity, WIDTH, _GRAM_DROPOUT)
        self.register_buffer("centre", centre)
        self.register_buffer("spread", spread)
        self.sentence, self.sentence_dropout = nn.Linear(len(centre), WIDTH), Dropout(_DROPOUT)
        self.speaker = nn.Parameter(torch.zeros(2, WIDTH))
        self.turn = nn.Sequential(nn.LayerNorm(WIDTH), _perceptron(WIDTH))
        self.turns = nn.LSTM(WIDTH, WIDTH)
        self.context_head, self.reply_head = _perceptron(3 * WIDTH), _perceptron(WIDTH)

    @classmethod
    def from_weights(cls, weights: dict[str, Tensor]) -> Self:
        policy = cls(weights["terms"], *(weights[name].float() for name in ("rarity", "centre", "spread")))
        policy.load_state_dict(weights)
        return policy.eval()

    def messages(self, grams: Bags, sentences: Tensor) -> Tensor:
        """[messages, WIDTH]"""
        standard = self.sentence_dropout(_SENTENCE_WEIGHT * (sentences - self.centre) / self.spread)
        return self.sentence(standard) + _GRAM_WEIGHT * self(grams)

    def contexts(self, messages: Tensor, contexts: Sequence[Sequence[int]]) -> Tensor:
        """Unit vectors. A context lists rows of `messages`, oldest first."""
        lanes, places = _lanes(contexts)
        lengths = np.array([len(lane) for lane in lanes])
        rows = np.zeros((lengths.max(), len(lanes)), np.int64)  # [steps, lanes]
        for number, lane in enumerate(lanes):
            rows[: len(lane), number] = lane
        speakers = (lengths - 1 - np.arange(len(rows))[:, None]).ravel() % 2
        ends = np.array([(len(own) - 1) * len(lanes) + lane for lane, own in zip(places, contexts, strict=True)])
        return self._contexts(messages, *map(torch.from_numpy, (rows, speakers, lengths, ends)))

    @graphed()
    def _contexts(self, messages: Tensor, rows: Tensor, speakers: Tensor, lengths: Tensor, ends: Tensor) -> Tensor:
        turns = messages.index_select(0, rows.flatten()) + self.speaker.index_select(0, speakers)
        turns = (turns + self.turn(turns)).unflatten(0, rows.shape)
        read = traced_lstm(CURRENT.trace, self.turns, turns, lengths) if CURRENT.trace else self.turns(turns)[0]
        states = torch.cat([read, turns, torch.cat([torch.zeros_like(turns[:1]), turns[:-1]])], 2).flatten(0, 1)
        return normalize(self.context_head(states.index_select(0, ends)).float())

    def replies(self, messages: Tensor) -> Tensor:
        """Unit vectors, in the same space as `contexts`."""
        return normalize(messages.float() + self.reply_head(messages))


def _lanes(contexts: Sequence[Sequence[int]]) -> tuple[list[list[int]], list[int]]:
    """The LSTM reads forwards only, so a context that continues the one before it shares its lane."""
    lanes: list[list[int]] = []
    places = []
    for context in map(list, contexts):
        if lanes and context[:-2] == lanes[-1]:
            lanes.pop()
        lanes.append(context)
        places.append(len(lanes) - 1)
    return lanes, places
