"""InferSent for recall: a sentence encoder, and two towers that bring a conversation near its next reply."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, normalize

from chatbot import limits
from chatbot.models.bilstm import BiLSTM
from chatbot.models.config import InferSentConfig
from chatbot.models.encoders import make_encoder
from chatbot.models.graphs import graphed
from chatbot.models.spans import Spans
from chatbot.models.words import TokenBatch

_TOWER = 256


def zero_linear(inputs: int, outputs: int) -> nn.Linear:
    """A layer that adds nothing until it is trained, so a new model starts at the word model's quality."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class InferSent(nn.Module):
    """A sentence is [meaning; the encoder's vector]. The meaning is a unit vector as wide as the words."""

    def __init__(self, config: InferSentConfig, width: int) -> None:
        super().__init__()
        self.width, self.rate = width, config.dropout
        self.encoder = make_encoder(config.encoder, width, config.units)
        self.word_weight = zero_linear(width, 1)
        self.refine = zero_linear(self.encoder.width, width)

        sentence = width + self.encoder.width
        self.topic = zero_linear(sentence, width)
        self.turn = nn.Linear(sentence, _TOWER)
        self.age = nn.Embedding(limits.CONTEXT_TURNS, _TOWER, _weight=torch.zeros(limits.CONTEXT_TURNS, _TOWER))
        self.turns = BiLSTM(_TOWER, _TOWER // 2)
        self.turn_weight = zero_linear(_TOWER, 1)
        self.context_head = nn.Sequential(nn.Linear(3 * _TOWER, 2 * _TOWER), nn.GELU(), zero_linear(2 * _TOWER, width))
        self.reply_head = nn.Sequential(nn.Linear(sentence, 2 * _TOWER), nn.GELU(), zero_linear(2 * _TOWER, width))
        self.log_scale = nn.Parameter(torch.tensor(math.log(15.0)))

    @graphed()
    def forward(self, words: TokenBatch) -> Tensor:
        """Messages → sentences [messages, width + encoder width]"""
        spans = words.spans
        encoded = self.encoder(spans.dropout(words.states, self.rate * self.training), spans).float()
        mean = spans.pool(words.states * spans.softmax(self.word_weight(words.states)), "sum")
        meaning = normalize(normalize(mean) + self.refine(encoded) / math.sqrt(self.width))
        return torch.cat([meaning, encoded], 1)

    def meanings(self, sentences: Tensor) -> Tensor:
        return sentences[:, : self.width]

    def contexts(self, sentences: Tensor, contexts: Sequence[Sequence[int]]) -> Tensor:
        """Unit vectors [contexts, width]. A context lists rows of `sentences`, oldest first."""
        contexts = [context[-limits.CONTEXT_TURNS :] for context in contexts]
        spans = Spans([len(context) for context in contexts], sentences.device)
        return self._contexts(sentences, np.concatenate(contexts), spans)

    @graphed()
    def _contexts(self, sentences: Tensor, rows: np.ndarray, spans: Spans) -> Tensor:
        ages = spans.tensor(spans.ages)
        features, topics = self._read(sentences)
        turns = spans.take(self.turn(features), rows) + self.age(ages)
        states = self.turns(turns, spans)
        weights = spans.softmax(self.turn_weight(states) - 0.25 * ages[:, None])
        topic = spans.pool(weights * spans.take(topics, rows), "sum")
        summary = [spans.take(turns, spans.ends - 1), spans.take(states, spans.ends - 1), spans.pool(states, "max")]
        return normalize(topic + self.context_head(dropout(torch.cat(summary, 1), self.rate, self.training)))

    def replies(self, sentences: Tensor) -> Tensor:
        """Unit vectors [sentences, width], in the same space as `contexts`."""
        features, topics = self._read(sentences)
        return normalize(topics + self.reply_head(features))

    @property
    def scale(self) -> Tensor:
        """Turns the cosine of a context and a reply into a logit."""
        return self.log_scale.exp()

    def _read(self, sentences: Tensor) -> tuple[Tensor, Tensor]:
        # The meaning also serves FAQs, so learning what follows what must not bend it.
        meaning = self.meanings(sentences).detach() * math.sqrt(self.width) / 2
        features = dropout(torch.cat([meaning, sentences[:, self.width :]], 1), self.rate, self.training)
        return features, meaning + self.topic(features)
