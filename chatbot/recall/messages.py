"""Everything the models make of one message on its own, in the compact form that is cached."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from chatbot.models.imn import Encoded
from chatbot.models.model import Model
from chatbot.models.spans import Spans
from chatbot.models.words import TokenBatch
from chatbot.text.phrases import PHRASE, phrases

_STATE_SCALE = 127.0  # an LSTM's states lie within ±1
_KEY_SCALE = 300.0  # and the parts of a unit vector of 128 within about ±0.4


@dataclass(frozen=True, slots=True)
class Message:
    sentence: np.ndarray  # InferSent's, in float16
    ids: np.ndarray  # [tokens]
    tokens: np.ndarray  # [tokens, IMN's states and keys], in int8
    phrases: np.ndarray

    def pack(self) -> bytes:
        sizes = np.array([len(self.sentence), *self.tokens.shape], "<i4")
        return b"".join(each.tobytes() for each in (sizes, self.ids, self.sentence, self.tokens, self.phrases))

    @classmethod
    def unpack(cls, blob: bytes) -> Self:
        width, length, columns = np.frombuffer(blob, "<i4", 3).tolist()
        sentence = 12 + 4 * length
        tokens = sentence + 2 * width
        return cls(
            np.frombuffer(blob, "<f2", width, sentence),
            np.frombuffer(blob, "<i4", length, 12),
            np.frombuffer(blob, np.int8, length * columns, tokens).reshape(length, columns),
            np.frombuffer(blob, PHRASE, offset=tokens + length * columns),
        )


@torch.inference_mode()
def read_messages(model: Model, texts: Sequence[str]) -> list[Message]:
    """Words, InferSent and IMN's encoder."""
    tokens = model.words.encode(texts)
    words = TokenBatch.of(tokens, model.device)
    sentences = model.infersent(words).half().cpu().numpy()
    encoded = model.imn.encode(words)
    scaled = torch.cat([encoded.states * _STATE_SCALE, encoded.keys * _KEY_SCALE], 1)
    rounded = np.split(scaled.round_().clamp_(-127, 127).to(torch.int8).cpu().numpy(), words.spans.ends[:-1])
    return [
        Message(sentence.copy(), each.ids, states.copy(), phrases(text))
        for text, sentence, each, states in zip(texts, sentences, tokens, rounded, strict=True)
    ]


def sentences_of(model: Model, messages: Sequence[Message]) -> Tensor:
    return torch.from_numpy(np.stack([message.sentence for message in messages])).to(model.device).float()


def encoded_of(model: Model, messages: Sequence[Message]) -> Encoded:
    spans = Spans([len(message.ids) for message in messages], model.device)
    tokens, width = spans.tensor(np.concatenate([message.tokens for message in messages])), 2 * model.config.imn.units
    ids = spans.tensor(np.concatenate([message.ids for message in messages])).long()
    return Encoded(ids, tokens[:, :width] / _STATE_SCALE, tokens[:, width:] / _KEY_SCALE, spans)
