"""Teach the subject network from logs alone: conversations that are given the same rare fact are about one thing."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from chatbot.models.model import Model
from chatbot.models.subject import TURNS, Subjects, subjects
from chatbot.models.words import TokenBatch
from chatbot.recall.features import CONTEXT_PHRASES
from chatbot.recall.lexical import TermCounts
from chatbot.recall.topics import FACT, Phrases, count_phrases, repeated
from chatbot.records import Entry, digest, numbered
from chatbot.text.phrases import NUMBER, merge_turns, phrases
from chatbot.training.descent import descend
from chatbot.training.examples import TokenCache

_LEAST_FIGURES, _LEAST_NAMES = 1.5, 2.0  # about how many rare phrases the replies, and the contexts, must share
_MOST_REPEATS = 50  # more is a canned reply, whose pairs would grow with the square of the logs
_LEAST_ANCHORS = 20
_ANCHORS = 48  # a step, each with one entry that shares its fact
_CHECKED_ANCHORS = 96
_RATE, _SCALE = 4e-3, 10.0


@dataclass(frozen=True)
class SharedFacts:
    entries: Sequence[Entry]
    others: dict[int, list[int]]  # for an entry, those of other conversations that state the same fact


def find_shared_facts(entries: Sequence[Entry]) -> SharedFacts:
    """Replies that bring in the same rare figures and names, after turns that have a rare phrase in common."""
    read = cache(phrases)
    contexts = [merge_turns([read(turn) for turn in entry.context[-TURNS:]], CONTEXT_PHRASES) for entry in entries]
    replies = [read(entry.reply) for entry in entries]
    counted = TermCounts.empty(len(entries))
    count_phrases(counted, contexts, replies)
    asked, said = Phrases.of(contexts, counted), Phrases.of(replies, counted)

    def matrix(each: Phrases, chosen: np.ndarray) -> csr_array:
        chosen = chosen & (each.specific > FACT)
        cells = each.bags.rows[chosen], each.bags.terms[chosen] >> 2
        return csr_array((each.specific[chosen], cells), shape=(len(entries), 1 << 22))

    new = ~repeated(contexts, replies)
    figures, facts = matrix(said, new & (said.marks & NUMBER > 0)), matrix(said, new)
    names = matrix(asked, asked.marks & NUMBER == 0)
    rare = figures * ((figures > 0).sum(0) <= _MOST_REPEATS)
    one, other = (rare @ rare.T >= _LEAST_FIGURES).nonzero()

    def cosines(bags: csr_array) -> np.ndarray:
        sizes = np.sqrt((bags * bags).sum(1))
        return (bags[one] * bags[other]).sum(1) / (sizes[one] * sizes[other])

    dialogues = np.array([entry.dialogue for entry in entries])
    kept = (dialogues[one] != dialogues[other]) & (cosines(figures) >= 0.6) & (cosines(facts) >= 0.5)
    one, other = one[kept], other[kept]
    kept = (names[one] * names[other]).sum(1) >= _LEAST_NAMES
    others: dict[int, list[int]] = {}
    for anchor, match in zip(one[kept].tolist(), other[kept].tolist(), strict=True):
        others.setdefault(anchor, []).append(match)
    return SharedFacts(entries, others)


@dataclass(frozen=True)
class _Batch:
    corpus: SharedFacts
    anchors: list[int]
    matches: list[int]  # one for each anchor
    others: list[int]  # at random

    @classmethod
    def around(cls, corpus: SharedFacts, anchors: list[int], rng: random.Random) -> Self:
        matches = [rng.choice(corpus.others[anchor]) for anchor in anchors]
        return cls(corpus, anchors, matches, rng.choices(range(len(corpus.entries)), k=len(anchors)))


def train_subject(model: Model, cache: TokenCache, corpora: Sequence[SharedFacts], steps: int, seconds: float) -> None:
    """Train in place, and keep the weights that do best on held-out conversations, the starting ones included."""
    rng = random.Random(0)
    trained, checked = [], {}
    for corpus in corpora:
        held = [anchor for anchor in corpus.others if digest("subject", str(corpus.entries[anchor].dialogue)) % 7 == 0]
        if held and len(corpus.others) - len(held) >= _LEAST_ANCHORS:
            checked[id(corpus)] = _Batch.around(corpus, rng.sample(held, min(len(held), _CHECKED_ANCHORS)), rng)
            trained.append((corpus, sorted(corpus.others.keys() - held)))
    if not trained:
        return
    turns = cycle(trained)

    def loss() -> Tensor:
        corpus, anchors = next(turns)
        # A much-repeated fact would otherwise fill every batch.
        drawn = rng.choices(anchors, [len(corpus.others[anchor]) ** -0.5 for anchor in anchors], k=_ANCHORS)
        return _loss(model, cache, _Batch.around(corpus, drawn, rng))

    optimiser = torch.optim.AdamW(model.subject.parameters(), _RATE, weight_decay=0.05)
    descend(
        model.subject,
        optimiser,
        loss,
        steps,
        seconds,
        lambda: sum(float(_loss(model, cache, batch)) for batch in checked.values()),
    )


def _loss(model: Model, cache: TokenCache, batch: _Batch) -> Tensor:
    """Each anchor's context must find the other conversations that were given its fact. Such facts are lasting."""
    corpus, stored, asked = batch.corpus, batch.anchors + batch.matches, len(batch.anchors)
    entries = [corpus.entries[each] for each in stored]
    number = numbered(text for entry in entries for text in (*entry.context[-TURNS:], entry.reply))
    named = model.subject(TokenBatch.of(cache.read(list(number)), model.device))
    contexts = [[number[turn] for turn in entry.context[-TURNS:]] for entry in entries]
    replies = [number[entry.reply] for entry in entries]
    cosines = _cosines(subjects(named, contexts[:asked]), subjects(named, contexts, replies))
    dialogues = np.array([entry.dialogue for entry in entries])
    logits = (_SCALE * cosines).masked_fill(named.spans.tensor(dialogues[:asked, None] == dialogues), -1e4)
    right = named.spans.tensor(np.array([np.isin(stored, corpus.others[anchor]) for anchor in batch.anchors]))
    finding = -((logits.softmax(1) * right).sum(1) + 0.01).log().mean()  # some pairs agree by chance: cap their cost

    tried = batch.anchors + batch.others
    said = TokenBatch.of(cache.read([corpus.entries[each].reply for each in tried]), model.device)
    repeats = named.spans.tensor(np.array([each in corpus.others for each in tried], np.float32))
    return finding + binary_cross_entropy_with_logits(model.subject.lasting(said), repeats)


def _cosines(one: Subjects, other: Subjects) -> Tensor:
    """Terms that are slight on either side are left out, which keeps the dense form narrow."""
    own, others = (each.terms[each.weights.detach().cpu().numpy() > 0.02] for each in (one, other))
    terms = np.intersect1d(own, others)

    def dense(each: Subjects) -> Tensor:
        kept = np.flatnonzero(np.isin(each.terms, terms))
        places = (kept, each.rows[kept], np.searchsorted(terms, each.terms[kept]))
        chosen, rows, columns = (torch.from_numpy(part).to(each.weights.device) for part in places)
        return each.weights.new_zeros(each.rows[-1] + 1, len(terms)).index_put((rows, columns), each.weights[chosen])

    return dense(one) @ dense(other).T
