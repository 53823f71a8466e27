"""Response selection: score candidates that are given, as the Ubuntu and Douban benchmarks do.

They enter a bot's ranker after recall: they become a pool, get IMN's verdict, and a head of the judge orders them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch

from chatbot import limits
from chatbot.models.association import SCALE, TURNS, Association
from chatbot.models.config import SHIPPED
from chatbot.models.judge import Head
from chatbot.models.model import Model, shipped_name
from chatbot.models.words import TokenBatch, Tokens
from chatbot.ranking.judging import order
from chatbot.ranking.pool import Pool
from chatbot.ranking.reranking import with_verdicts
from chatbot.records import Entry, Group, chunks, numbered
from chatbot.text.spelling import spellings

HEAD = "selection order"
# What the head adds to recall's score before it is fitted: about what fits on English and Chinese dialogues give.
_WEIGHTS = {"lexical": 5.0, "InferSent": 0.0, "IMN": 0.6, "association": 0.0, "style": 0.0, "cross-encoder": 0.0}


@dataclass(frozen=True)
class SelectionScores:
    """One value a candidate, in the groups' order."""

    lexical: np.ndarray
    infersent: np.ndarray
    imn: np.ndarray
    association: np.ndarray  # zeros if the model has no such network
    style: np.ndarray  # likewise
    cross_encoder: np.ndarray  # likewise
    pipeline: np.ndarray


def untrained_head() -> Head:
    head = Head(list(_WEIGHTS), hidden=0)
    head.direct.weight.data[0, : len(_WEIGHTS)] = torch.tensor(list(_WEIGHTS.values()))
    head.direct.bias.data.zero_()
    return head


class Selector:
    def __init__(self, model: Model, read: Callable[[Sequence[str]], list[Tokens]] | None = None) -> None:
        self.model = model
        self._read = read or model.words.encode

    @classmethod
    def load(cls, model: Path | None, sample: Sequence[str]) -> Self:
        """The model in a folder, or the shipped one for the sample's language."""
        return cls(Model.load(model or SHIPPED / shipped_name(sample)))

    def score(self, groups: Sequence[Group]) -> SelectionScores:
        judge = self.model.judge
        head = judge.head(HEAD) if HEAD in judge else untrained_head()
        columns = []
        for group, pool in zip(groups, self.pools(groups), strict=True):
            pool = order(head, pool)
            place = numbered(entry.reply for entry in pool.entries)
            rows = [place[text] for text in group.candidates]
            columns.append([pool.evidence[name][rows] for name in (*_WEIGHTS, "score")])
        return SelectionScores(*np.concatenate(columns, 1))

    def pools(self, groups: Sequence[Group]) -> list[Pool]:
        """Each group's distinct candidates, as if recall had found them, with IMN's verdict."""
        distinct = [replace(group, candidates=tuple(dict.fromkeys(group.candidates))) for group in groups]
        ends = np.cumsum([len(group.candidates) for group in distinct])[:-1]
        infersent, imn = (np.split(logits, ends) for logits in self.neural(distinct))
        return [
            with_verdicts(self._recalled(group, towers), verdicts)
            for group, towers, verdicts in zip(distinct, infersent, imn, strict=True)
        ]

    def neural(self, groups: Sequence[Group]) -> tuple[np.ndarray, np.ndarray]:
        """InferSent's and IMN's logits."""
        # Similar lengths go together, since a batch is padded to its longest context.
        by_length = sorted(range(len(groups)), key=lambda number: sum(map(len, groups[number].context)))
        pairs = 160 if self.model.device.type == "cpu" else 1280
        scores: dict[int, np.ndarray] = {}
        for chunk in chunks(by_length, max(1, pairs // max(len(group.candidates) for group in groups))):
            scores.update(zip(chunk, self._neural([groups[number] for number in chunk]), strict=True))
        infersent, imn = np.concatenate([scores[number] for number in range(len(groups))], 1)
        return infersent, imn

    @torch.inference_mode()
    def context_vectors(self, contexts: Sequence[Sequence[str]]) -> np.ndarray:
        vectors = []
        for chunk in chunks([context[-limits.CONTEXT_TURNS :] for context in contexts], 64):
            number = numbered(turn for context in chunk for turn in context)
            rows = [[number[turn] for turn in context] for context in chunk]
            texts = list(number)
            vectors.append(self.model.context_vectors(texts, self.model.infersent(self._words(texts)), rows))
        return (torch.cat(vectors) * self.model.infersent.scale).cpu().numpy()

    @torch.inference_mode()
    def reply_vectors(self, texts: Sequence[str]) -> np.ndarray:
        model = self.model
        vectors = [model.reply_vectors(chunk, model.infersent(self._words(chunk))) for chunk in chunks(texts, 256)]
        return torch.cat(vectors).cpu().numpy()

    def _words(self, texts: Sequence[str]) -> TokenBatch:
        return TokenBatch.of(self._read(texts), self.model.device)

    @torch.inference_mode()
    def _neural(self, groups: list[Group]) -> list[np.ndarray]:
        infersent, imn = self.model.infersent, self.model.imn
        recent = [group.context[-limits.CONTEXT_TURNS :] for group in groups]
        number = numbered(text for texts in (*recent, *(group.candidates for group in groups)) for text in texts)
        words, width = self._words(list(number)), max(len(group.candidates) for group in groups)
        contexts = [[number[turn] for turn in context] for context in recent]
        candidates = np.array([np.resize([number[text] for text in group.candidates], width) for group in groups])
        sentences = infersent(words)
        replies = words.spans.take(infersent.replies(sentences), candidates)
        logits = infersent.scale * (replies * infersent.contexts(sentences, contexts)[:, None]).sum(2).float()
        both = torch.stack([logits, imn(imn.encode(words), contexts, candidates)], 1).cpu().numpy()
        # Equal texts must tie exactly, and a batched product need not give equal rows equal last bits.
        return [
            scores[:, [group.candidates.index(text) for text in group.candidates]]
            for scores, group in zip(both, groups, strict=True)
        ]

    def _recalled(self, group: Group, infersent: np.ndarray) -> Pool:
        model, blend, cross = self.model, self.model.config.blend, self.model.cross_encoder
        association = _following(model.association, group)
        entries = [Entry(group.context, text, "log") for text in group.candidates]
        return Pool("log", group.context, entries, [(text,) for text in group.candidates]).adding({
            "first score": blend.infersent * infersent + blend.association * association,
            "verbatim": 0,  # nothing tells after which turns a given candidate was said
            "lexical": self._lexical(group),
            "InferSent": infersent,
            "association": association,
            "style": _following(model.style, group),
            "cross-encoder": cross.score(group.context, group.candidates).numpy() if cross else 0,
        })  # fmt: skip

    def _lexical(self, group: Group) -> np.ndarray:
        """The TF-IDF cosine of each candidate's character n-grams with the context's."""
        bags = spellings([*group.candidates, *group.context[-limits.CONTEXT_TURNS :]])
        vectors, count = bags.weighted(self.model.rarity(bags) ** 2).dense(), len(group.candidates)
        context, candidates = np.sqrt((vectors[count:] ** 2).sum(0)), vectors[:count]
        norms = np.linalg.norm(candidates, axis=1) * np.linalg.norm(context)
        return (candidates * context).sum(1) / np.maximum(norms, 1e-9)


@torch.inference_mode()
def _following(network: Association | None, group: Group) -> np.ndarray:
    """The logit that each candidate follows the context."""
    if not network:
        return np.zeros(len(group.candidates), np.float32)
    turns = group.context[-TURNS:]
    replies, said = network(network.read([*group.candidates, *turns])).split([len(group.candidates), len(turns)])
    return (SCALE * network.replies(replies) @ network.contexts(said, [range(len(turns))])[0]).numpy()
