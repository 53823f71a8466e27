"""Stage 3: IMN's verdict on the likeliest distinct replies."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from chatbot.models import runtime
from chatbot.models.judge import Judge
from chatbot.ranking.pool import Pool, expected
from chatbot.recall.cache import Cache
from chatbot.recall.encodings import encoded_of
from chatbot.records import Entry, numbered
from chatbot.text.segmenting import plain_form

SHORTLIST = {"faq": 8, "log": 20}
_SPLIT_FROM = 1_500  # tokens of history times candidates
_SECOND_CORE = ThreadPoolExecutor(1, "rerank")  # its thread starts on first use
# Chosen on the development tasks that ask for an address.
_SUBJECT_WORTH, _SITUATION_WORTH = 10, 7
_SAME_SUBJECT = 0.6  # the overlap at which two conversations are as likely as not about one thing


def shortlist(judge: Judge, pool: Pool, history: Sequence[str]) -> Pool:
    """The best entry for each of the likeliest replies."""
    scores, ranks = judge.head(f"{pool.kind} shortlist").score(pool.evidence), np.argsort(-pool.evidence["recall"])
    bonus = _fact_evidence(pool, scores) if pool.kind == "log" else {}
    first, verbatim = scores + bonus.get("prior", 0), _verbatim(pool.entries, history)
    pool = pool.adding({"first score": first, "verbatim": verbatim, "recall rank": 1 + ranks.argsort()})
    distinct: dict[str, int] = {}
    for row in np.lexsort((-first, -verbatim)).tolist():
        distinct.setdefault(pool.entries[row].reply, row)
    pool = pool.adding(bonus | pool.consensus("first scores agree", 2 * scores))
    return pool.keeping(list(distinct.values())[: SHORTLIST[pool.kind]])


def _fact_evidence(pool: Pool, scores: np.ndarray) -> dict[str, np.ndarray]:
    """When the likely replies state figures, such as an address, favour the one that was given for the same subject.

    Its weight is fixed because logs hold too few such turns for a fitted one to do as well.
    """
    figures, subject = pool.evidence["lasting figure"], pool.evidence["subject and names"]
    surely, nearness = 1 / (1 + np.exp(15 * (_SAME_SUBJECT - subject))), (subject / max(subject.max(), 0.01)) ** 2
    return {
        "fact for this subject": (fact := _SUBJECT_WORTH * expected(figures, scores) * figures * surely * nearness),
        "prior": fact + _SITUATION_WORTH * (pool.evidence["same situation"] - pool.evidence["same situation"].max()),
        "same subject": surely,
        "figure of the same subject": figures * surely,
        "subject above the usual": subject - np.median(subject),
    }


def _verbatim(entries: Sequence[Entry], history: Sequence[str]) -> np.ndarray:
    """Above 0 where a person gave the reply to these very words. The longest match is best, then the owner's own."""
    said = [plain_form(turn) for turn in history[::-1]]

    def match(entry: Entry) -> float:
        turns = entry.context[::-1] if entry.kind == "log" else (entry.question,)
        enough = entry.kind == "faq" or min(len(said), 3) <= len(turns) <= len(said)
        same = enough and all(plain_form(own) == turn for own, turn in zip(turns, said, strict=False))
        return same * (len(entry.context) + entry.edited / 2)

    matches = np.array([*map(match, entries)])
    return matches * (matches >= int(matches.max()))


def rerank(cache: Cache, pool: Pool) -> Pool:
    """A logged reply is matched against the history; an FAQ's question and passages against what is asked."""
    if not (imn := cache.model.reranker(pool.kind)):
        return pool
    number = numbered([*pool.turns, *(text for texts in pool.matched for text in texts)])
    groups = [[number[text] for text in texts] for texts in (*zip(pool.turns), *pool.matched)]
    encoded, turns = encoded_of(cache.model, cache.encodings(pool.kind, list(number))).joined(groups), len(pool.turns)

    @runtime.threads(1)
    @torch.inference_mode()
    def score(part: np.ndarray) -> np.ndarray:
        return imn(encoded, [range(turns)], part[None])[0].cpu().numpy()

    candidates = turns + np.arange(len(pool.entries))
    if encoded.spans.starts[turns] * len(candidates) < _SPLIT_FROM or len(candidates) < 2:
        return with_verdicts(pool, score(candidates))
    # Two halves side by side never wait for each other, as two threads inside each product would.
    first, second = np.array_split(candidates, 2)
    later = _SECOND_CORE.submit(score, second)
    return with_verdicts(pool, np.concatenate([score(first), later.result()]))


def with_verdicts(pool: Pool, logits: np.ndarray) -> Pool:
    if pool.kind == "faq":
        # IMN has more to go on where there is an answer to read, or a history. Its doubt tells most on a near match.
        telling, follows, near = (pool.evidence[name] for name in ("answers are telling", "follow-up", "recall"))
        return pool.adding(
            {
                "IMN": logits,
                "IMN on a telling answer": logits * telling,
                "IMN on a follow-up": logits * follows,
                "IMN on a near match": np.tanh(logits / 2) * near * telling,
            }
        )
    both = logits / 2 + pool.evidence["first score"]
    return pool.adding(
        {"IMN": logits} | pool.consensus("IMN agrees", logits) | pool.consensus("IMN and all agree", both)
    )
