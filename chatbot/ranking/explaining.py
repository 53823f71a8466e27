"""What InferSent and IMN looked at, for the owner's "why this reply"."""

import numpy as np
import torch

from chatbot.models.encoders import word_importance
from chatbot.models.model import Model
from chatbot.models.words import TokenBatch
from chatbot.ranking.logs import IMN_TURNS
from chatbot.ranking.reading import Query
from chatbot.records import Candidate, Explanation, Weighted


def _weighted(model: Model, text: str, weights: torch.Tensor) -> tuple[Weighted, ...]:
    """The word model's start and end marks have no text, and are left out."""
    pairs = zip(model.words.split(text), weights.tolist(), strict=True)
    return tuple(Weighted(token, weight) for token, weight in pairs if token.strip())


@torch.inference_mode()
def explain(model: Model, query: Query, candidate: Candidate) -> Explanation:
    turns = query.questions[0].turns if query.questions and candidate.entry.kind == "faq" else query.turns[-IMN_TURNS:]
    texts = [*turns, *candidate.matched]
    words = TokenBatch.of(model.words_for(candidate.entry.kind).encode(texts))
    message = words.select(np.array([len(turns) - 1]))
    importance = _weighted(model, turns[-1], word_importance(model.infersent.encoder, message.states))
    if not (imn := model.reranker(candidate.entry.kind)):
        return Explanation(importance, ())
    encoded = imn.encode(words).joined([*([turn] for turn in range(len(turns))), list(range(len(turns), len(texts)))])
    read = imn.budget(range(len(turns)), encoded.spans.lengths)
    attention = imn.attention(encoded, read, len(turns)).split(np.take(encoded.spans.lengths, read).tolist())
    return Explanation(
        importance, tuple(_weighted(model, turns[at], each) for at, each in zip(read, attention, strict=True))
    )
