"""Stage 2 for logs: find entries, and gather the evidence. Is it the right kind of reply, about the right thing?"""

from concurrent.futures import ThreadPoolExecutor
from itertools import compress

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from chatbot.models.policy import SCALE, WIDTH
from chatbot.ranking.facts import context_evidence, reply_evidence, shared_facts
from chatbot.ranking.pool import Pool, expit, foreign, repetition
from chatbot.ranking.reading import Query, history_vectors
from chatbot.recall.features import (
    ASKED,
    BEFORE,
    CONTEXT,
    CONTEXT_PHRASES,
    REPLY,
    SAID,
    bags_of,
    find_subjects,
    reply_terms,
    vectors_of,
)
from chatbot.recall.index import LAST_TURN_WEIGHT, log_keys
from chatbot.recall.lexical import WHOLE
from chatbot.recall.retriever import Retriever
from chatbot.recall.topics import Phrases
from chatbot.text.bags import find
from chatbot.text.phrases import merge_turns

# All the numbers in this file were chosen on the development logs.
DENSE, LEXICAL = 32, 16  # entries recalled each way
IMN_TURNS = 7  # on Ubuntu chats it does as well as with 20
_ON_TOPIC = 300
_TRANSLATION_GAP = 0.25  # how much nearer an entry in another language must be
_SECOND_CORE = ThreadPoolExecutor(1, "search")  # for FAISS, which runs without Python's lock. It starts on first use


def recall_logs(retriever: Retriever, query: Query) -> Pool | None:
    index, model = retriever.indexes["log"], retriever.model
    own = history_vectors(retriever, [query])[0] if query.vectors is None else query.vectors
    key = log_keys(own[None])[0]
    nearest = _SECOND_CORE.submit(index.dense.search, key, DENSE)
    turns = retriever.cache.encodings("log", query.turns)
    named = find_subjects(turns, [range(len(turns))])
    history = Phrases.of([merge_turns([each.phrases for each in turns], CONTEXT_PHRASES)], index.counts)
    rows, overlap = index.lexical_search(history.topics() + named, _ON_TOPIC)
    on_topic = _SECOND_CORE.submit(index.dense.vectors, rows)
    served = retriever.served(index, nearest.result())
    # Of the conversations about the same thing, take the moments that also call for the same kind of reply.
    fit = (torch.from_numpy(on_topic.result()) @ torch.from_numpy(key)).numpy()
    rows = rows[np.argsort(-(fit + overlap / overlap.max(initial=0)), kind="stable")[:LEXICAL]]
    served |= retriever.served(index, rows)
    if not served:
        return None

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
    if model.policy:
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
        "distance in turns": np.abs(np.log(lengths / len(turns))),
        "reply length": np.log1p([len(each.reply) for each in features]),
        "opening message": len(turns) == 1,
        "message length": np.log(len(turns[-1].ids)),
        "stored entries": np.log(index.counts.entries),
        "subject": subject,
        "subject and names": subject + facts["recent names: cosine"] / 2 + facts["names: cosine"] / 4,
        "lasting": lasting,
        "lasting figure": lasting * np.clip(facts["new numbers"] - 0.3, 0, 1),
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
