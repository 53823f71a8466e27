"""Everything the models make of one text on its own, in the compact form that is cached."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from chatbot.models.imn import Encoded
from chatbot.models.model import Model
from chatbot.models.spans import Spans
from chatbot.models.subject import Named, token_terms
from chatbot.models.words import TokenBatch
from chatbot.recall.packing import Packed, pack, unpack
from chatbot.records import Kind
from chatbot.text.phrases import phrases

_STATE_SCALE = 127.0  # an LSTM's states lie within ±1
_KEY_SCALE = 300.0  # and the parts of a unit vector of 128 within about ±0.4
NOTHING = np.zeros(0, np.int8)


class Encoding(NamedTuple):
    sentence: np.ndarray  # InferSent's, in float16
    ids: np.ndarray  # [tokens]
    states: np.ndarray = NOTHING  # [tokens, width]: IMN's, in int8
    keys: np.ndarray = NOTHING
    # For logs only:
    naming: np.ndarray = NOTHING  # [tokens, 2]: the subject network's weights, in float16
    takes: np.ndarray = NOTHING  # [ROLES]
    lasting: np.ndarray = NOTHING  # [1]: the chance that it states a lasting fact
    phrases: np.ndarray = NOTHING


class Sketch(NamedTuple):
    """What is kept of a logged reply, for IMN to read as a candidate: a quarter of the bits of its states and keys.

    IMN's logits correlate at .99 with those of whole encodings, and its R10@1 on Ubuntu chats stays the same.
    """

    ids: np.ndarray
    codes: np.ndarray
    scales: np.ndarray


def _stored(values: Tensor, scale: float = 0) -> np.ndarray:
    if not scale:
        return values.half().numpy(force=True)
    return np.rint(values.numpy(force=True) * np.float32(scale)).clip(-127, 127).astype(np.int8)


@torch.inference_mode()
def encode_texts(model: Model, kind: Kind, texts: Sequence[str]) -> list[Encoding]:
    """Words, InferSent, the encoder of the kind's IMN and, for logs, the subject network."""
    words = TokenBatch.of(model.words_for(kind).encode(texts), model.device)
    by_text, by_token = (
        {"sentence": _stored(model.infersent(words))},
        {"ids": words.ids.numpy(force=True).astype(np.int32)},
    )
    if imn := model.reranker(kind):
        encoded = imn.encode(words)
        by_token |= {"states": _stored(encoded.states, _STATE_SCALE), "keys": _stored(encoded.keys, _KEY_SCALE)}
    if kind == "log":
        named = model.subject(words)
        by_token["naming"] = _stored(named.weights)
        by_text |= {"takes": _stored(named.takes), "lasting": _stored(model.subject.lasting(words).sigmoid()[:, None])}
    return [
        Encoding(
            **{name: values[at].copy() for name, values in by_text.items()},
            **{name: values[own].copy() for name, values in by_token.items()},
            phrases=phrases(texts[at]) if kind == "log" else NOTHING,
        )
        for at, own in enumerate(map(slice, words.spans.starts, words.spans.ends))
    ]


def sketches_of(model: Model, encodings: Sequence[Encoding]) -> list[Sketch]:
    most, small = model.config.imn.candidate_tokens, np.min_scalar_type(model.words.vocabulary)
    tokens = np.concatenate([np.concatenate([each.states[:most], each.keys[:most]], 1) for each in encodings])
    ids = [each.ids[:most].astype(small) for each in encodings]
    ends = np.cumsum([len(each) for each in ids])[:-1]
    return list(map(Sketch, ids, *(np.split(part, ends) for part in pack(tokens, 2))))


def sentences_of(model: Model, encodings: Sequence[Encoding]) -> Tensor:
    return torch.from_numpy(np.array([each.sentence for each in encodings])).to(model.device, torch.float32)


def encoded_of(model: Model, groups: Sequence[Sequence[Encoding]], sketches: Sequence[Sketch] = ()) -> Encoded:
    """Each group of texts as one message, such as a stored question and its passages; then each sketch."""
    texts = [each for group in groups for each in group]
    ids, states, keys = ([getattr(each, name) for each in texts] for name in ("ids", "states", "keys"))
    if sketches:
        sketched, codes, scales = map(np.concatenate, zip(*sketches, strict=True))
        tokens, width = unpack(Packed(codes, scales)), states[0].shape[1]
        tokens = tokens[:, -width - keys[0].shape[1] :]
        ids, states, keys = [*ids, sketched], [*states, tokens[:, :width]], [*keys, tokens[:, width:]]
    lengths = [sum(len(each.ids) for each in group) for group in groups] + [len(each.ids) for each in sketches]
    spans = Spans(lengths, model.device)
    return Encoded(
        spans.tensor(np.concatenate(ids, dtype=np.int64)),
        spans.tensor(np.concatenate(states, dtype=np.float32) / _STATE_SCALE),
        spans.tensor(np.concatenate(keys, dtype=np.float32) / _KEY_SCALE),
        spans,
    )


def named_of(encodings: Sequence[Encoding]) -> Named:
    spans = Spans([len(each.ids) for each in encodings])
    terms = token_terms(np.concatenate([each.ids for each in encodings]), spans)
    weights = np.concatenate([each.naming for each in encodings], dtype=np.float32)
    takes = np.array([each.takes for each in encodings], np.float32)
    return Named(terms, torch.from_numpy(weights), torch.from_numpy(takes), spans)
