"""Stage 3: IMN's verdict on each shortlisted reply."""

import numpy as np
import torch

from chatbot.ranking.pool import Pool
from chatbot.recall.cache import Cache
from chatbot.recall.encodings import encoded_of

_BROAD, _NARROW = 0.2, 0.32  # how like a message the questions of an FAQ's other answers are
_MOST_RELIANCE, _WITHOUT_ANSWERS = 0.85, 0.3


@torch.inference_mode()
def rerank(cache: Cache, pool: Pool) -> Pool:
    """A logged reply is matched against the history; an FAQ's question and passages against what is asked."""
    if not (imn := cache.model.reranker(pool.kind)):
        return pool
    turns = list(zip(cache.encodings(pool.kind, pool.turns)))
    if pool.kind == "log":
        encoded = encoded_of(cache.model, turns, cache.sketches([reply for (reply,) in pool.matched]))
    else:
        read = iter(cache.encodings("faq", [text for texts in pool.matched for text in texts]))
        encoded = encoded_of(cache.model, [*turns, *([next(read) for _ in texts] for texts in pool.matched)])
    candidates = np.arange(len(turns), len(encoded.spans))[None]
    return with_verdicts(pool, imn(encoded, [range(len(turns))], candidates)[0].cpu().numpy())


def with_verdicts(pool: Pool, logits: np.ndarray) -> Pool:
    if pool.kind == "faq":
        # IMN has more to go on where there is an answer to read, or a history. Its doubt tells most on a near match.
        telling, follows, near = (pool.evidence[name] for name in ("answers are telling", "follow-up", "recall"))
        return pool.adding(
            {
                "IMN": logits,
                "reliance on IMN": _reliance(pool.evidence["likeness of the rest"], telling, follows),
                "IMN on a telling answer": logits * telling,
                "IMN on a follow-up": logits * follows,
                "IMN on a near match": np.tanh(logits / 2) * near * telling,
            }
        )
    both = logits / 2 + pool.evidence["first score"]
    return pool.adding(
        {"IMN": logits} | pool.consensus("IMN agrees", logits) | pool.consensus("IMN and all agree", both)
    )


def _reliance(likeness: np.ndarray, telling: np.ndarray, follows: np.ndarray) -> np.ndarray:
    """From 0 to 1. The verifier learnt from written desks with many subjects and real answers, and the judge met it on
    more of those. It approves far too much where every entry is on one subject. Chosen on the development FAQs."""
    breadth = np.clip((_NARROW - likeness) / (_NARROW - _BROAD), 0, 1)
    breadth += (1 - breadth) * follows  # "how much is it?" is like many questions in any FAQ
    return _MOST_RELIANCE * breadth * (_WITHOUT_ANSWERS + (1 - _WITHOUT_ANSWERS) * telling)
