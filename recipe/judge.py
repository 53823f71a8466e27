"""Fit the shipped judge on many bots of many sizes: python -m recipe.judge DATA english|multilingual"""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

import torch
import typer

from chatbot.models import runtime
from chatbot.models.config import SHIPPED
from chatbot.models.judge import Judge
from chatbot.models.model import Model
from chatbot.ranking.pool import Pool
from chatbot.ranking.reranking import rerank
from chatbot.recall.cache import Cache
from chatbot.training.judging import fit_judge
from chatbot.training.labels import LabelledPool
from recipe.pools import faq_pools, log_pools


def fitted(labelled: Sequence[LabelledPool], verdicts: Callable[[Pool], Pool], ignored: Collection[str] = ()) -> Judge:
    torch.manual_seed(0)
    fit_judge(judge := Judge(), labelled, verdicts, ignored)
    return judge


@runtime.threads(1)
def main(data: Path, name: str, out: Path = SHIPPED, faq: bool = True, logs: bool = True) -> None:
    model = Model.load(out / name)
    cache = Cache(model)
    if faq:
        labelled = list(faq_pools(cache, data, name))
        for verdicts in (lambda pool: pool, partial(rerank, cache)):
            model.judge.update(fitted(labelled, verdicts))
    if logs:
        model.judge.update(fitted(list(log_pools(cache, data, name)), partial(rerank, cache)))
    model.save(out / name)


if __name__ == "__main__":
    typer.run(main)
