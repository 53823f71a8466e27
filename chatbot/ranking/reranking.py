"""From a pool to a verdict: shortlist distinct replies, score them with IMN, then order and trust them."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import torch

from chatbot.models.judge import Judge
from chatbot.ranking.logs import consensus
from chatbot.ranking.pool import Pool
from chatbot.recall.cache import Cache
from chatbot.recall.messages import encoded_of

SHORTLIST = 20
_WIDEST_MARGIN = 6.0


@dataclass(frozen=True)
class Shortlist:
    pool: Pool
    rows: np.ndarray  # of the pool
    scores: np.ndarray  # of the whole pool, before IMN


def relative(evidence: np.ndarray) -> np.ndarray:
    """Each piece of evidence, and how far it is behind the pool's best."""
    return np.concatenate([evidence, evidence - evidence.max(0)], 1)


def shortlist(judge: Judge, pool: Pool, include: Collection[str] = ()) -> Shortlist:
    """The best entry for each of the likeliest replies, and for each reply to `include`."""
    scores = judge.head(f"{pool.kind} shortlist").score(relative(pool.evidence))
    distinct: dict[str, int] = {}
    for row in np.argsort(-scores, kind="stable").tolist():
        distinct.setdefault(pool.entries[row].reply, row)
    replies = sorted(distinct, key=lambda reply: reply not in include)[:SHORTLIST]
    return Shortlist(pool, np.array([distinct[reply] for reply in replies]), scores)


@torch.inference_mode()
def imn_scores(cache: Cache, short: Shortlist) -> np.ndarray:
    """A logged reply is matched against the history; an FAQ's stored question against the message."""
    pool, imn = short.pool, cache.model.imn
    entries = [pool.entries[row] for row in short.rows]
    candidates = cache.messages([entry.question if pool.kind == "faq" else entry.reply for entry in entries])
    turns = len(pool.query.messages)
    encoded = encoded_of(cache.model, pool.query.messages + candidates)
    role = "question" if pool.kind == "faq" else "reply"
    return imn(encoded, [range(turns)], turns + np.arange(len(entries))[None], role)[0].cpu().numpy()


def order_evidence(short: Shortlist, imn: np.ndarray) -> np.ndarray:
    """What the "order" head reads. It adds its score to the shortlist's."""
    pool, rows = short.pool, short.rows
    before, among = short.scores[rows] - short.scores[rows].max(), pool.agreement[:, rows][:, :, rows]
    added = np.column_stack([
        imn, before,
        *consensus(pool.agreement, short.scores)[:, rows], *consensus(among, imn), *consensus(among, imn / 2 + before),
    ])  # fmt: skip
    return np.concatenate([relative(added), relative(pool.evidence)[rows]], 1).astype(np.float32)


def trust_evidence(short: Shortlist, evidence: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """What the "trust" head reads: the same, and each reply's lead over the best other one."""
    first, second = np.sort(np.append(scores, -np.inf))[[-1, -2]]
    lead = np.clip(scores - np.where(scores == first, second, first), -_WIDEST_MARGIN, _WIDEST_MARGIN)
    support = consensus(short.pool.agreement[:, short.rows][:, :, short.rows], scores)
    return np.column_stack([np.sign(lead) * np.log1p(np.abs(lead)), *support, evidence]).astype(np.float32)


def judge_shortlist(judge: Judge, short: Shortlist, imn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each shortlisted reply's score, and its chance of being right."""
    evidence, kind = order_evidence(short, imn), short.pool.kind
    scores = short.scores[short.rows] + judge.head(f"{kind} order").score(evidence)
    logits = judge.head(f"{kind} trust").score(trust_evidence(short, evidence, scores))
    return scores, 1 / (1 + np.exp(-logits))
