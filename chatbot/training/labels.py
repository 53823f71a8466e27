"""What the judge learns from: recalled pools, labelled by what a person really replied."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from chatbot.models import runtime
from chatbot.ranking.logs import recall_logs
from chatbot.ranking.pool import Pool
from chatbot.ranking.reading import read
from chatbot.recall.features import CONTEXT, REPLY, SAID, vectors_of
from chatbot.recall.retriever import Retriever
from chatbot.recall.topics import FACT, Phrases
from chatbot.records import Entry, Progress, chunks, no_progress
from chatbot.text.phrases import NUMBER, terms_of

_ASKED_TOGETHER = 32


@dataclass(frozen=True)
class LabelledPool:
    history: Sequence[str]
    pool: Pool
    gain: dict[str, float]  # for each reply, from 0 to 1: how much it is worth to put it first
    right: dict[str, float]  # and whether giving it would be right

    @classmethod
    def accepting(cls, history: Sequence[str], pool: Pool, chances: Mapping[str, float]) -> Self:
        right = {entry.reply: float(chances.get(entry.reply, 0)) for entry in pool.entries}
        return cls(history, pool, right, right)


def label_logs(retriever: Retriever, held: Sequence[Entry], progress: Progress = no_progress) -> list[LabelledPool]:
    """Ask each held-out entry's context. The retriever must not hold their dialogues."""
    retriever.cache.fill(held, no_progress)
    labelled = []
    with runtime.threads(1):
        for number, entries in enumerate(chunks(held, _ASKED_TOGETHER)):
            pools = recall_logs(retriever, [read(retriever, entry.context) for entry in entries])
            labelled += [_compare(retriever, pool, entry) for pool, entry in zip(pools, entries, strict=True) if pool]
            progress("Trying held-out conversations", number * _ASKED_TOGETHER + len(entries), len(held))
    return labelled


def _compare(retriever: Retriever, pool: Pool, truth: Entry) -> LabelledPool:
    """Logs seldom repeat a reply word for word. A stored one is right if it reads like the true reply, gives that
    reply's new facts, and states none that neither it nor the conversation supports.

    Every label compares an entry with the true reply, which the judge never sees: it cannot grade itself.
    """
    entries = (truth, *pool.entries)
    digests = [entry.digest for entry in entries]
    found = retriever.cache.features(dict(zip(digests, entries, strict=True)))
    features = [found[digest] for digest in digests]
    # Whether two replies do the same job. The numbers here were chosen on the development logs.
    vectors = vectors_of(features)
    alike = 4 * vectors[:, SAID] @ vectors[0, SAID] + 6 * vectors[:, REPLY] @ vectors[0, REPLY]
    fitting = vectors[:, CONTEXT] @ vectors[0, REPLY]  # would the true reply have done in that entry's conversation?
    gain, kind = torch.sigmoid(alike / 2 + 6 * fitting - 5.2).numpy(), torch.sigmoid(alike - 5.3).numpy()

    replies = Phrases.of([each.reply for each in features], retriever.indexes["log"].counts)
    bags, facts = replies.bags, replies.specific**2 * (replies.specific > FACT)
    new = ~np.isin(bags.terms, terms_of(features[0].context))
    true = np.isin(bags.terms, terms_of(features[0].reply))
    given, invented = bags.totals(facts * new * true), bags.totals(facts * new * ~true)
    missing = given[0] - given
    # Addresses, telephone numbers, prices and hours: the facts that a visitor asks for all have a rare number.
    figures = facts * (replies.marks & NUMBER > 0) * new
    shared = bags.totals(figures * true)
    same_facts = np.clip(4 * shared / (shared[0] + 0.1) - 1.2, 0, 1) * np.clip(2 * shared - 1.2, 0, 1)
    same_facts *= np.minimum(1.5 * kind + 0.6, 1)

    right = np.maximum(kind * np.exp(-1.5 * invented - 1.5 * missing), same_facts)
    texts = [entry.reply for entry in entries]
    gains, rights = (dict(zip(texts, each.tolist(), strict=True)) | {truth.reply: 1.0} for each in (gain, right))
    return LabelledPool(truth.context, pool, gains, rights)
