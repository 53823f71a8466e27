"""From a pool to a verdict: shortlist distinct replies, score them with IMN, then order and trust them."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch

from chatbot.models import runtime
from chatbot.models.judge import Judge
from chatbot.ranking.logs import consensus
from chatbot.ranking.pool import Pool
from chatbot.recall.cache import Cache
from chatbot.recall.messages import encoded_of
from chatbot.recall.profiles import text_matched

SHORTLIST = 20
_SPLIT_FROM = 1_500  # tokens of history times candidates
_SECOND_CORE = ThreadPoolExecutor(1, "rerank")  # its thread starts on first use
_WIDEST_MARGIN = 4.0
_SUBJECT_WORTH = 7.5
_SAME_SUBJECT = 0.6  # the overlap at which two conversations are as likely as not about one thing


@dataclass(frozen=True)
class Shortlist:
    pool: Pool
    rows: np.ndarray  # of the pool
    scores: np.ndarray  # of the whole pool, before IMN
    facts: np.ndarray  # of the whole pool: what each entry's facts add to its score


Reranker = Callable[[Cache, Shortlist], np.ndarray]


def _surely(subject: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(15 * (_SAME_SUBJECT - subject)))


def fact_bonus(pool: Pool, scores: np.ndarray) -> np.ndarray:
    """When the likely replies state figures, such as an address, favour the one that was given for the same subject.

    This is a rule because logs hold too few such turns for a fitted head to do as well.
    """
    if pool.figures is None or pool.subject is None:
        return np.zeros_like(scores)
    nearness = (pool.subject / max(pool.subject.max(), 0.01)) ** 2
    return _SUBJECT_WORTH * consensus(pool.figures, scores) * pool.figures * _surely(pool.subject) * nearness


def relative(evidence: np.ndarray) -> np.ndarray:
    """Each piece of evidence, and how far it is behind the pool's best."""
    return np.concatenate([evidence, evidence - evidence.max(0)], 1)


def shortlist(judge: Judge, pool: Pool, include: Collection[str] = ()) -> Shortlist:
    """The best entry for each of the likeliest replies, and for each reply to `include`."""
    scores = judge.head(f"{pool.kind} shortlist").score(relative(pool.evidence))
    facts = fact_bonus(pool, scores)
    distinct: dict[str, int] = {}
    for row in np.argsort(-(scores + facts), kind="stable").tolist():
        distinct.setdefault(pool.entries[row].reply, row)
    replies = sorted(distinct, key=lambda reply: reply not in include)[:SHORTLIST]
    return Shortlist(pool, np.array([distinct[reply] for reply in replies]), scores, facts)


def imn_scores(cache: Cache, short: Shortlist) -> np.ndarray:
    """A logged reply is matched against the history; an FAQ's stored question against the message."""
    pool, imn = short.pool, cache.model.imn
    entries = [pool.entries[row] for row in short.rows]
    candidates = cache.messages([text_matched(entry) for entry in entries])
    turns = len(pool.query.messages)
    encoded = encoded_of(cache.model, pool.query.messages + candidates)
    numbers = turns + np.arange(len(entries))

    @runtime.threads(1)
    @torch.inference_mode()
    def score(part: np.ndarray) -> np.ndarray:
        return imn(encoded, [range(turns)], part[None], "question" if pool.kind == "faq" else "reply")[0].cpu().numpy()

    if encoded.spans.starts[turns] * len(entries) < _SPLIT_FROM or len(entries) < 2:
        return score(numbers)
    # Two halves side by side never wait for each other, as two threads inside each product would.
    first, second = np.array_split(numbers, 2)
    later = _SECOND_CORE.submit(score, second)
    return np.concatenate([score(first), later.result()])


def order_evidence(short: Shortlist, imn: np.ndarray) -> np.ndarray:
    """What the "order" head reads. It adds its score to the shortlist's."""
    pool, rows = short.pool, short.rows
    before, among = short.scores[rows], pool.agreement[:, rows][:, :, rows]
    columns = [imn, before, *consensus(pool.agreement, 2 * short.scores)[:, rows]]
    columns += [*consensus(among, imn), *consensus(among, imn / 2 + before)]
    return relative(np.column_stack(columns)).astype(np.float32)


def final_scores(short: Shortlist, added: np.ndarray) -> np.ndarray:
    return (short.scores + short.facts)[short.rows] + added


def trust_evidence(short: Shortlist, evidence: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """What the "trust" head reads: all the evidence so far, and each reply's lead over the best other one."""
    pool, rows = short.pool, short.rows
    first, second = np.sort(np.append(scores, -np.inf))[[-1, -2]]
    lead = np.clip(scores - np.where(scores == first, second, first), -_WIDEST_MARGIN, _WIDEST_MARGIN)
    columns = [np.sign(lead) * np.log1p(np.abs(lead)), *consensus(pool.agreement[:, rows][:, :, rows], scores)]
    if pool.figures is not None and pool.subject is not None:
        figures, subject = pool.figures[rows], pool.subject[rows]
        columns += [short.facts[rows], short.facts[rows] * subject, figures * _surely(subject), _surely(subject)]
        columns += [
            subject - pool.subject.max(),
            subject - np.median(pool.subject),
            short.scores[rows] - short.scores.max(),
        ]
    return np.column_stack([*columns, evidence, pool.evidence[rows]]).astype(np.float32)


def judge_shortlist(judge: Judge, short: Shortlist, imn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each shortlisted reply's score, and its chance of being right."""
    evidence, kind = order_evidence(short, imn), short.pool.kind
    scores = final_scores(short, judge.head(f"{kind} order").score(evidence))
    logits = judge.head(f"{kind} trust").score(trust_evidence(short, evidence, scores))
    return scores, 1 / (1 + np.exp(-logits))


def first_reply(judge: Judge, cache: Cache, pool: Pool, rerank: Reranker = imn_scores) -> str:
    short = shortlist(judge, pool)
    scores, _ = judge_shortlist(judge, short, rerank(cache, short))
    return pool.entries[short.rows[scores.argmax()]].reply
