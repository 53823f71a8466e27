"""Everything the models make of one message on its own, in the compact form that is cached."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from chatbot.models.imn import Encoded
from chatbot.models.model import Model
from chatbot.models.spans import Spans
from chatbot.models.subject import ROLES, Named, token_terms
from chatbot.models.words import TokenBatch
from chatbot.text.phrases import PHRASE, phrases

_HEADER = struct.Struct("<3if")
_STATE_SCALE = 127.0  # an LSTM's states lie within ±1
_KEY_SCALE = 300.0  # and the parts of a unit vector of 128 within about ±0.4


@dataclass(frozen=True, slots=True)
class Message:
    sentence: np.ndarray  # InferSent's, in float16
    ids: np.ndarray  # [tokens]
    tokens: np.ndarray  # [tokens, IMN's states and keys], in int8
    naming: np.ndarray  # [tokens, 2]: the subject network's weights, in float16
    takes: np.ndarray  # [ROLES]
    phrases: np.ndarray
    lasting: float  # the chance that it states a lasting fact

    def pack(self) -> bytes:
        parts = (self.ids, self.sentence, self.naming, self.takes, self.tokens, self.phrases)
        return _HEADER.pack(len(self.sentence), *self.tokens.shape, self.lasting) + b"".join(
            each.tobytes() for each in parts
        )

    @classmethod
    def unpack(cls, blob: bytes) -> Self:
        width, length, columns, lasting = _HEADER.unpack_from(blob)
        ids = np.frombuffer(blob, "<i4", length, _HEADER.size)
        halves = np.frombuffer(blob, "<f2", width + 2 * length + ROLES, start := _HEADER.size + ids.nbytes)
        tokens = np.frombuffer(blob, np.int8, length * columns, start + halves.nbytes).reshape(length, columns)
        found = np.frombuffer(blob, PHRASE, offset=start + halves.nbytes + tokens.nbytes)
        return cls(
            halves[:width], ids, tokens, halves[width:-ROLES].reshape(length, 2), halves[-ROLES:], found, lasting
        )


@torch.inference_mode()
def read_messages(model: Model, texts: Sequence[str]) -> list[Message]:
    """Words, InferSent, IMN's encoder and the subject network."""
    tokens = model.words.encode(texts)
    words = TokenBatch.of(tokens, model.device)
    sentences = model.infersent(words).half().cpu().numpy()
    encoded = model.imn.encode(words)
    scaled = torch.cat([encoded.states * _STATE_SCALE, encoded.keys * _KEY_SCALE], 1)
    rounded = scaled.round_().clamp_(-127, 127).to(torch.int8).cpu().numpy()
    named = model.subject(words)
    naming, takes = named.weights.half().cpu().numpy(), named.takes.half().cpu().numpy()
    lasting = model.subject.lasting(words).sigmoid().tolist()
    return [
        Message(
            sentences[at].copy(),
            tokens[at].ids,
            rounded[own].copy(),
            naming[own].copy(),
            takes[at].copy(),
            phrases(texts[at]),
            lasting[at],
        )
        for at, own in enumerate(map(slice, words.spans.starts, words.spans.ends))
    ]


def sentences_of(model: Model, messages: Sequence[Message]) -> Tensor:
    return torch.from_numpy(np.stack([message.sentence for message in messages])).to(model.device).float()


def encoded_of(model: Model, messages: Sequence[Message]) -> Encoded:
    spans = Spans([len(message.ids) for message in messages], model.device)
    tokens, width = spans.tensor(np.concatenate([message.tokens for message in messages])), 2 * model.config.imn.units
    ids = spans.tensor(np.concatenate([message.ids for message in messages])).long()
    return Encoded(ids, tokens[:, :width] / _STATE_SCALE, tokens[:, width:] / _KEY_SCALE, spans)


def named_of(messages: Sequence[Message]) -> Named:
    spans = Spans([len(message.ids) for message in messages])
    terms = token_terms(np.concatenate([message.ids for message in messages]), spans)
    weights = np.concatenate([message.naming for message in messages], dtype=np.float32)
    takes = np.stack([message.takes for message in messages], dtype=np.float32)
    return Named(terms, torch.from_numpy(weights), torch.from_numpy(takes), spans)
