"""Fit the shipped judge on many bots of many sizes: python -m recipe.judge DATA english|multilingual"""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import torch
import typer

from chatbot.models import runtime
from chatbot.models.config import SHIPPED
from chatbot.models.judge import Judge
from chatbot.models.model import Model
from chatbot.ranking.reranking import rerank
from chatbot.recall.cache import Cache
from chatbot.training.judging import fit_judge
from chatbot.training.labels import LabelledPool
from recipe.pools import faq_pools, log_pools

_WARINESS = (
    0.12  # logits off an FAQ's confidence, so that one threshold suits logs too; chosen on the development tasks
)


def fitted(cache: Cache, labelled: Sequence[LabelledPool], ignored: Collection[str] = (), imn: bool = True) -> Judge:
    torch.manual_seed(0)
    fit_judge(judge := Judge(), labelled, partial(rerank, cache) if imn else lambda pool: pool, ignored)
    return judge


@runtime.threads(1)
def main(data: Path, name: str, out: Path = SHIPPED, faq: bool = True, logs: bool = True) -> None:
    model = Model.load(out / name)
    cache = Cache(model)
    if faq:
        labelled = list(faq_pools(cache, data, name))
        for imn in (False, True):
            model.judge.update(fitted(cache, labelled, imn=imn))
        model.judge.head("faq trust").direct.bias.data -= _WARINESS
    if logs:
        model.judge.update(fitted(cache, list(log_pools(cache, data, name))))
    model.save(out / name)


if __name__ == "__main__":
    typer.run(main)
