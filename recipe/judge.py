"""Fit the shipped judge on many bots of many sizes: python -m recipe.judge DATA english|multilingual"""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
import typer

from chatbot.models import runtime
from chatbot.models.config import SHIPPED
from chatbot.models.judge import Judge
from chatbot.models.model import Model
from chatbot.ranking.pool import Pool
from chatbot.ranking.reranking import rerank, with_verdicts
from chatbot.recall.cache import Cache
from chatbot.training.judging import fit_judge
from chatbot.training.labels import LabelledPool
from recipe.pools import faq_pools, log_pools

_NOISE = {"english": 4.0, "multilingual": 2.0}  # in logits; chosen on the development tasks


def doubted(pool: Pool, size: float, rng: np.random.Generator) -> Pool:
    """The verifier learnt from desks like the judge's, so on those it is right more often than on real FAQs whose
    answers tell it little. There, noise keeps the judge from leaning on it too hard."""
    share = 1 - pool.evidence["answers are telling"]
    noise = size * (rng.normal() + rng.normal(size=len(pool.entries)) / 4)
    return with_verdicts(pool, pool.evidence["IMN"] + share * noise)


def fitted(
    name: str, labelled: Sequence[LabelledPool], verdicts: Callable[[Pool], Pool], ignored: Collection[str] = ()
) -> Judge:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)

    def reranked(pool: Pool) -> Pool:
        pool = verdicts(pool)
        return doubted(pool, _NOISE[name], rng) if pool.kind == "faq" and "IMN" in pool.evidence else pool

    fit_judge(judge := Judge(), labelled, reranked, ignored)
    return judge


@runtime.threads(1)
def main(data: Path, name: str, out: Path = SHIPPED, faq: bool = True, logs: bool = True) -> None:
    model = Model.load(out / name)
    cache = Cache(model)
    if faq:
        labelled = list(faq_pools(cache, data, name))
        for verdicts in (lambda pool: pool, partial(rerank, cache)):
            model.judge.update(fitted(name, labelled, verdicts))
    if logs:
        model.judge.update(fitted(name, list(log_pools(cache, data, name)), partial(rerank, cache)))
    model.save(out / name)


if __name__ == "__main__":
    typer.run(main)
