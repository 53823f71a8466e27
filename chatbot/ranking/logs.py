"""Stage 2 for logs: find entries, and gather the evidence. Is it the right kind of reply, about the right thing?"""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from torch import Tensor
from torch.nn.functional import normalize

from chatbot.models.policy import SCALE, WIDTH
from chatbot.ranking.facts import context_evidence, reply_evidence, shared_facts
from chatbot.ranking.pool import Pool, expit, foreign, repetition
from chatbot.ranking.reading import Query
from chatbot.recall.encodings import Encoding, sentences_of
from chatbot.recall.features import (
    ASKED,
    BEFORE,
    CONTEXT,
    CONTEXT_PHRASES,
    REPLY,
    SAID,
    Features,
    bags_of,
    context_vectors,
    find_subjects,
    reply_terms,
    vectors_of,
)
from chatbot.recall.index import LAST_TURN_WEIGHT, Index, log_keys
from chatbot.recall.lexical import WHOLE
from chatbot.recall.retriever import Retriever
from chatbot.recall.topics import Phrases
from chatbot.records import Entry, numbered
from chatbot.text.bags import Bags, find
from chatbot.text.phrases import merge_turns

# All the numbers in this file were chosen on the development logs.
DENSE, LEXICAL = 32, 16  # entries recalled each way
IMN_TURNS = 7  # on Ubuntu chats it does as well as with 20
_ON_TOPIC = 300
_TRANSLATION_GAP = 0.25  # how much nearer an entry in another language must be


class History(NamedTuple):
    """A live conversation, in the forms that a logged entry has."""

    vectors: Tensor  # [5, width]
    subject: Bags
    phrases: Phrases
    message: Encoding


def read_histories(retriever: Retriever, queries: Sequence[Query]) -> list[History]:
    model, number = retriever.model, numbered(turn for query in queries for turn in query.turns)
    turns, counts = retriever.cache.encodings("log", list(number)), retriever.indexes["log"].counts
    contexts = [[number[turn] for turn in query.turns] for query in queries]
    vectors = context_vectors(model, list(number), sentences_of(model, turns), contexts)
    phrases = [merge_turns([turns[row].phrases for row in context], CONTEXT_PHRASES) for context in contexts]
    return [
        History(vectors[at], Bags.of([subject]), Phrases.of([phrases[at]], counts), turns[contexts[at][-1]])
        for at, subject in enumerate(find_subjects(turns, contexts).split())
    ]


def recall_logs(retriever: Retriever, queries: Sequence[Query]) -> list[Pool | None]:
    """The queries' histories are read together, and their entries fetched together."""
    index, histories = retriever.indexes["log"], read_histories(retriever, queries)
    rows = [_search(index, history) for history in histories]
    served = retriever.served(index, np.concatenate(rows))
    found = [{row: served[row] for row in own.tolist() if row in served} for own in rows]
    return [
        _pool(retriever, query, history, own) if own else None
        for query, history, own in zip(queries, histories, found, strict=True)
    ]


def _search(index: Index, history: History) -> np.ndarray:
    key = log_keys(history.vectors[None])[0]
    rows, overlap = index.lexical_search(history.phrases.topics() + history.subject, _ON_TOPIC)
    # Of the conversations about the same thing, take the moments that also call for the same kind of reply.
    fit = index.dense.products(key, rows) + overlap / overlap.max(initial=0)
    return np.append(index.dense.search(key, DENSE), rows[np.argsort(-fit, kind="stable")[:LEXICAL]])


def _pool(retriever: Retriever, query: Query, live: History, served: dict[int, tuple[Entry, Features]]) -> Pool:
    index, (own, named, history, message) = retriever.indexes["log"], live
    entries, features = (list(each) for each in zip(*served.values(), strict=True))
    vectors, sizes, abroad = vectors_of(features), index.sizes[list(served)], foreign(query, entries)
    if abroad.any():
        near = (vectors[:, ASKED] @ own[ASKED]).numpy()
        kept = ~abroad | (near[~abroad].max(initial=-1) < near.max() - _TRANSLATION_GAP)
        entries, features = list(compress(entries, kept)), list(compress(features, kept))
        vectors, sizes = vectors[kept], sizes[kept]
    like = (vectors @ own.T).numpy().transpose(1, 2, 0)  # [the entry's vector, the query's, entries]
    replies, stored = Phrases.of([each.reply for each in features], index.counts), bags_of(features)
    facts = context_evidence(history, [each.context for each in features], sizes, replies, index.counts)
    facts |= reply_evidence(history, replies)
    shared, places = find(named.terms, stored.terms)
    subject = np.bincount(stored.rows[shared], stored.weights[shared] * named.weights[places], stored.size)
    lasting, lengths = np.concatenate([each.lasting for each in features]), np.array([len(e.context) for e in entries])
    chosen = vectors[:, SAID:].transpose(0, 1)
    said, situation, answering = (chosen @ chosen.mT).numpy()
    agreement = {
        "in kind": expit(2 * said + 2.5 * answering + 4.5 * situation - 4.7),
        "in wording": np.maximum(answering, 0) ** 2,
        "in facts": shared_facts(replies),
    }
    pool = Pool("log", query.turns[-IMN_TURNS:], entries, [(entry.reply,) for entry in entries], agreement=agreement)
    alike = 3 * like[REPLY, CONTEXT] + 10 * like[CONTEXT, CONTEXT] + 5 * like[ASKED, ASKED]
    if retriever.model.policy:
        said_before = np.log(index.counts.of(reply_terms(features))[WHOLE].clip(1))
        pool = _with_policy(pool, normalize(vectors[:, CONTEXT:, -WIDTH:], dim=2), own[CONTEXT, -WIDTH:], said_before)
    return pool.adding({
        "recall": LAST_TURN_WEIGHT**2 * like[ASKED, ASKED] + like[CONTEXT, CONTEXT] + like[REPLY, CONTEXT],
        "follows": like[REPLY, CONTEXT],
        "same situation": like[CONTEXT, CONTEXT],
        "same message": like[ASKED, ASKED],
        "same turn before": like[BEFORE, BEFORE],
        "reply like message": like[SAID, ASKED],
        "reply like turn before": like[SAID, BEFORE],
        "fit to its own context": np.einsum("ew,ew->e", vectors.numpy()[:, REPLY], vectors.numpy()[:, CONTEXT]),
        "opens its conversation": lengths == 1,
        "distance in turns": np.abs(np.log(lengths / len(query.turns))),
        "reply length": np.log1p([len(each.reply) for each in features]),
        "opening message": len(query.turns) == 1,
        "message length": np.log(len(message.ids)),
        "stored entries": np.log(index.counts.entries),
        "subject": subject,
        "subject and names": subject + facts["recent names: cosine"] / 2 + facts["names: cosine"] / 4,
        "lasting": lasting,
        # Many an address has no number, and then it shows by its several new names.
        "lasting figure": lasting * np.maximum(facts["new numbers"] - 0.3, facts["new facts"] - 1).clip(0, 1),
        **facts,
        **repetition(query, entries),
        **pool.consensus("likely replies agree", 15 * like[REPLY, CONTEXT]),
        **pool.consensus("like situations agree", alike),
    })  # fmt: skip


def _with_policy(pool: Pool, stored: Tensor, context: Tensor, said_before: np.ndarray) -> Pool:
    """`stored` has the policy's vectors of each entry's context and reply."""
    situation, follows = (stored @ normalize(context, dim=0)).numpy().T
    # The policy tells how much likelier the context makes a reply, so its chance also needs how common it is.
    chance = SCALE * follows + said_before
    return pool.adding({
        "policy": SCALE * follows,
        "times said": said_before,
        "policy's chance": chance - np.logaddexp.reduce(chance),
        "policy's situation": situation,
        **pool.consensus("policy agrees", SCALE * follows),
    })  # fmt: skip
