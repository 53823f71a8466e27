"""What InferSent and IMN looked at, for the owner's "why this reply"."""

from collections.abc import Sequence

import numpy as np
import torch

from chatbot.models.encoders import word_importance
from chatbot.models.model import Model
from chatbot.models.words import TokenBatch
from chatbot.recall.profiles import text_matched
from chatbot.records import Candidate, Explanation, Weighted
from chatbot.text.segmenting import unclosed


def _weighted(model: Model, text: str, weights: torch.Tensor) -> tuple[Weighted, ...]:
    """The word model's start and end marks have no text, and are left out."""
    pairs = zip(model.words.split(text), weights.tolist(), strict=True)
    return tuple(Weighted(token, weight) for token, weight in pairs if token.strip())


def importance(model: Model, text: str) -> tuple[Weighted, ...]:
    words = TokenBatch.of(model.words.encode([text]))
    return _weighted(model, text, word_importance(model.infersent.encoder, words.states))


@torch.inference_mode()
def explain(model: Model, history: Sequence[str], candidate: Candidate) -> Explanation:
    entry = candidate.entry
    turns = [unclosed(history[-1])] if entry.kind == "faq" else history
    encoded = model.imn.encode(TokenBatch.of(model.words.encode([*turns, text_matched(entry)])))
    read = model.imn.budget(range(len(turns)), encoded.spans.lengths)
    attention = model.imn.attention(encoded, read, len(turns)).split(np.take(encoded.spans.lengths, read).tolist())
    return Explanation(
        importance(model, turns[-1]),
        tuple(_weighted(model, turns[turn], weights) for turn, weights in zip(read, attention, strict=True)),
    )
