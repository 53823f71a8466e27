"""Stage 3: IMN's verdict on each shortlisted reply."""

import numpy as np
import torch

from chatbot.ranking.pool import Pool
from chatbot.recall.cache import Cache
from chatbot.recall.encodings import encoded_of
from chatbot.records import numbered


@torch.inference_mode()
def rerank(cache: Cache, pool: Pool) -> Pool:
    """A logged reply is matched against the history; an FAQ's question and passages against what is asked."""
    if not (imn := cache.model.reranker(pool.kind)):
        return pool
    number = numbered([*pool.turns, *(text for texts in pool.matched for text in texts)])
    groups = [[number[text] for text in texts] for texts in (*zip(pool.turns), *pool.matched)]
    encoded, turns = encoded_of(cache.model, cache.encodings(pool.kind, list(number))).joined(groups), len(pool.turns)
    return with_verdicts(pool, imn(encoded, [range(turns)], np.arange(turns, len(groups))[None])[0].cpu().numpy())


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
