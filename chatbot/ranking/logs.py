"""Recall from chat logs, and the evidence for each entry: is it the right kind of reply, about the right thing?"""

from itertools import compress

import numpy as np
import torch

from chatbot.ranking.facts import fact_evidence, shared_facts
from chatbot.ranking.pool import Pool, Query, in_language, table
from chatbot.recall.library import Library
from chatbot.recall.profiles import ASKED, BEFORE, CONTEXT, CONTEXT_PHRASES, REPLY, SAID, subjects_of, vectors_of
from chatbot.recall.shelf import dense_keys
from chatbot.recall.topics import Phrases
from chatbot.text.bags import look_up
from chatbot.text.phrases import merge_turns

DENSE, LEXICAL = 52, 32  # entries recalled each way
_ON_TOPIC = 300


def recall_logs(library: Library, query: Query) -> Pool | None:
    shelf = library.shelves["log"]
    key = dense_keys("log", query.vectors[None])[0]
    history = Phrases.of([merge_turns([each.phrases for each in query.messages], CONTEXT_PHRASES)], shelf.usage)
    # Of the conversations about the same thing, take the moments that also call for the same kind of reply.
    rows, overlap = shelf.lexical_search(history.topics() + query.subject, _ON_TOPIC)
    if len(rows):
        fit = (torch.from_numpy(shelf.dense.vectors(rows)) @ torch.from_numpy(key)).numpy()
        rows = rows[np.argsort(-(fit + overlap / overlap[0]), kind="stable")[:LEXICAL]]
    entries, profiles = library.read(shelf, np.concatenate([shelf.dense.search(key, DENSE), rows]))
    if not entries:
        return None

    vectors, own = vectors_of(profiles), query.vectors
    kept = in_language(query.turns[-1], entries, (vectors[:, ASKED] @ own[ASKED]).numpy())
    entries, profiles, vectors = list(compress(entries, kept)), list(compress(profiles, kept)), vectors[kept]
    like = torch.einsum("evw,qw->vqe", vectors, own).numpy()  # [the entry's vector, the query's, entries]
    recall = (torch.from_numpy(dense_keys("log", vectors)) @ torch.from_numpy(key)).numpy()
    contexts = Phrases.of([profile.context for profile in profiles], shelf.usage)
    replies = Phrases.of([profile.reply for profile in profiles], shelf.usage)
    stored = subjects_of(profiles)
    subject = stored.totals(stored.weights * look_up(query.subject.terms, query.subject.weights, stored.terms))
    lasting = np.array([profile.lasting for profile in profiles])
    answering = vectors[:, REPLY]
    agreement = np.stack([
        same_kind(vectors, vectors),
        ((answering @ answering.T).clamp(min=0) ** 2).numpy(),
        shared_facts(replies),
    ])  # fmt: skip

    turns, given = np.array([len(entry.context) for entry in entries]), set(query.turns[-2::-2])
    columns = {
        "follows": like[REPLY, CONTEXT],
        "same situation": like[CONTEXT, CONTEXT],
        "same message": like[ASKED, ASKED],
        "same turn before": like[BEFORE, BEFORE],
        "reply like message": like[SAID, ASKED],
        "reply like turn before": like[SAID, BEFORE],
        "fit to its own context": (answering * vectors[:, CONTEXT]).sum(1).numpy(),
        "opens its conversation": turns == 1,
        "distance in turns": np.abs(np.log(turns / len(query.turns))),
        "given before": np.array([entry.reply in given for entry in entries]),
        "reply length": np.log1p([len(profile.reply) for profile in profiles]),
        "opening message": len(query.turns) == 1,
        "message length": np.log(len(query.messages[-1].ids)),
        "stored entries": np.log(shelf.usage.entries),
        "subject": subject,
        "lasting": lasting,
        **fact_evidence(history, contexts, replies),
    }
    alike = 3 * like[REPLY, CONTEXT] + 10 * like[CONTEXT, CONTEXT] + 5 * like[ASKED, ASKED]
    for name, logits in (("follows", 15 * like[REPLY, CONTEXT]), ("alike", alike)):
        for way, support in enumerate(consensus(agreement, logits)):
            columns[f"{name} consensus {way}"] = support
    order = np.argsort(-recall, kind="stable")
    return Pool(
        "log",
        query,
        [entries[number] for number in order],
        recall[order],
        table(columns, len(entries))[order],
        agreement[:, order][:, :, order],
        figures=(lasting * np.clip(columns["new numbers"] - 0.3, 0, 1))[order],
        subject=(subject + columns["recent names: cosine"] / 2 + columns["names: cosine"] / 4)[order],
    )


def same_kind(one: torch.Tensor, other: torch.Tensor) -> np.ndarray:
    """[one, other], from profiles' vectors: whether two replies do the same job."""
    weights = ((SAID, 2.0), (REPLY, 2.5), (CONTEXT, 4.5))
    likeness = torch.stack([weight * one[:, part] @ other[:, part].T for part, weight in weights]).sum(0)
    return torch.sigmoid(likeness - 4.7).numpy()


def consensus(agreement: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """How much of the likely replies' weight agrees. The last axis of `agreement` runs over the replies."""
    weights = np.exp(logits - logits.max())
    return (agreement * (weights / weights.sum())).sum(-1)
