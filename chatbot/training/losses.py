"""What InferSent and IMN learn from one batch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from chatbot.models.model import Model
from chatbot.models.words import TokenBatch
from chatbot.records import Entry, numbered
from chatbot.training.examples import TokenCache, texts_of
from chatbot.training.plan import Plan

_MASKED = -1e4
_ANCHOR = 8.0  # how firmly a sentence's meaning is tied to the word model's own
_PARAPHRASE_SCALE = 20.0


def dialogue_loss(model: Model, cache: TokenCache, entries: Sequence[Entry], plan: Plan) -> Tensor:
    """Each context must pick its reply from those of the batch's other dialogues."""
    number = numbered(texts_of(entries))
    words = TokenBatch.of(cache.read(list(number)), model.device)
    contexts = [[number[turn] for turn in entry.context] for entry in entries]
    replies = np.array([number[entry.reply] for entry in entries])
    unfair = words.spans.tensor(unfair_replies(entries, replies))

    infersent, sentences = model.infersent, model.infersent(words)
    products = infersent.contexts(sentences, contexts) @ infersent.replies(words.spans.take(sentences, replies)).T
    logits = infersent.scale * products.float()
    reranking = _imn_loss(model, words, contexts, replies, logits.detach(), unfair, plan)
    return contrast(logits, unfair) + _drift(model, words, sentences) + reranking


def paraphrase_loss(model: Model, cache: TokenCache, pairs: Sequence[Sequence[str]]) -> Tensor:
    """Each question must pick its other phrasing from those of the batch."""
    words = TokenBatch.of(cache.read([text for pair in pairs for text in pair]), model.device)
    sentences = model.infersent(words)
    meanings = model.infersent.meanings(sentences)
    logits = _PARAPHRASE_SCALE * (meanings[0::2] @ meanings[1::2].T).float()
    return contrast(logits) + _drift(model, words, sentences)


def unfair_replies(entries: Sequence[Entry], replies: np.ndarray) -> np.ndarray:
    """[entries, entries]: which replies cannot serve as wrong ones: those of the same dialogue, and copies."""
    dialogues = np.array([entry.dialogue for entry in entries])
    return (dialogues[:, None] == dialogues) | (replies[:, None] == replies)


def contrast(logits: Tensor, unfair: Tensor | None = None) -> Tensor:
    right = torch.arange(len(logits), device=logits.device)
    if unfair is not None:
        logits = logits.masked_fill(unfair & (right[:, None] != right), _MASKED)
    return 0.7 * functional.cross_entropy(logits, right) + 0.3 * functional.cross_entropy(logits.T, right)


def _drift(model: Model, words: TokenBatch, sentences: Tensor) -> Tensor:
    plain = words.spans.pool(words.states, "mean")
    return _ANCHOR * (1 - functional.cosine_similarity(model.infersent.meanings(sentences), plain)).mean()


def _imn_loss(
    model: Model,
    words: TokenBatch,
    contexts: list[list[int]],
    replies: np.ndarray,
    recall: Tensor,
    unfair: Tensor,
    plan: Plan,
) -> Tensor:
    """IMN ranks the right reply among wrong ones drawn mostly from those that recall scores highly."""
    usable = np.flatnonzero((~unfair).any(1).cpu().numpy())[: plan.imn_contexts]
    if not len(usable):
        return recall.new_zeros(())
    lengths = np.array([words.spans.lengths[contexts[row]].sum() for row in usable])
    chosen = usable[np.argsort(lengths)]
    recall, unfair = words.spans.take(recall, chosen), words.spans.take(unfair, chosen)
    evenly = (_MASKED * unfair).softmax(1)
    chance = evenly if plan.binary else 0.3 * evenly + 0.7 * (0.7 * recall + _MASKED * unfair).softmax(1)
    drawn = chance.multinomial(plan.imn_negatives, replacement=True)
    candidates = np.column_stack([replies[chosen], replies[drawn.cpu().numpy()]])

    needed = np.unique(np.concatenate([candidates.ravel(), *(contexts[row] for row in chosen)]))
    encoded = model.imn.encode(words.select(needed))
    logits = torch.cat([
        model.imn(
            encoded,
            [np.searchsorted(needed, contexts[chosen[place]]).tolist() for place in part],
            np.searchsorted(needed, candidates[part]),
        )
        for part in np.array_split(np.arange(len(chosen)), min(plan.imn_parts, len(chosen)))
    ])  # fmt: skip
    if plan.binary:
        return (functional.softplus(-logits[:, 0]).mean() + functional.softplus(logits[:, 1:]).mean()) / 2
    # Dividing by the chance of being drawn keeps IMN's score a full one, not only a correction to recall's.
    wrong = logits[:, 1:] - (chance.gather(1, drawn) * (~unfair).sum(1, keepdim=True)).log()
    return (torch.cat([logits[:, :1], wrong], 1).logsumexp(1) - logits[:, 0]).mean()
