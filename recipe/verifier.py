"""Train the IMN that checks whether an entry answers a message: python -m recipe.verifier DATA english|multilingual"""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
import typer
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from chatbot.models import runtime
from chatbot.models.config import SHIPPED, VERIFIER
from chatbot.models.imn import IMN
from chatbot.models.model import Model
from chatbot.models.words import TokenBatch
from chatbot.ranking.faq import recall_faq
from chatbot.ranking.pool import Pool
from chatbot.ranking.reading import encode_ahead, read
from chatbot.recall.retriever import Retriever
from chatbot.records import chunks, numbered
from chatbot.training.descent import descend
from chatbot.training.examples import TokenCache
from recipe import material
from recipe.desks import Desk, hurried, make_bot

Texts = tuple[str, ...]
_RIVALS, _CANDIDATES, _BATCH, _RATE = 7, 4, 32, 2e-3


@dataclass(frozen=True)
class Example:
    turns: Texts
    right: Texts | None  # a stored question, and passages of its answer
    wrong: list[Texts]  # the likeliest first
    sort: str


def nearness(pool: Pool) -> np.ndarray:
    """How near each candidate is, before there is a judge to ask."""
    found = pool.evidence
    return np.maximum(found["recall"], found["best passage"]) + found["question like topic"] / 2


def examples_of(model: Model, desk: Desk, rng: random.Random) -> Iterator[Example]:
    """Candidates as recall gives them to IMN."""
    entries, cases = make_bot(desk, rng, phrasings=0 if desk.answers else 1)
    retriever = Retriever.of(replace(model, verifier=None), entries, second_reader=False)
    queries = [read(retriever, hurried(case, rng).history) for case in cases]
    encode_ahead(retriever, queries)
    for case, query in zip(cases, queries, strict=True):
        if pool := recall_faq(retriever, query, query.questions[0]):
            rows = sorted(np.argsort(-nearness(pool)).tolist(), key=lambda row: pool.entries[row].reply != case.reply)
            right = pool.matched[rows.pop(0)] if pool.entries[rows[0]].reply == case.reply else None
            yield Example(pool.turns, right, [pool.matched[row] for row in rows[:_RIVALS]], case.sort)


def logits_of(imn: IMN, cache: TokenCache, turns: list[Texts], candidates: list[list[Texts]]) -> Tensor:
    asked = numbered(text for each in turns for text in each)
    number = numbered([*asked, *(text for own in candidates for texts in own for text in texts)])
    groups = [[row] for row in asked.values()] + [[number[text] for text in each] for own in candidates for each in own]
    encoded = imn.encode(TokenBatch.of(cache.read(list(number)))).joined(groups)
    places = np.arange(len(asked), len(groups)).reshape(len(turns), -1)
    return imn(encoded, [[asked[text] for text in each] for each in turns], places)


def drawn(example: Example, rng: random.Random) -> list[Texts]:
    """The right candidate, if there is one, then wrong ones, mostly the nearest."""
    wrong = sorted(range(len(example.wrong)), key=lambda place: rng.expovariate(0.6**place))
    candidates = ([example.right] * bool(example.right) + [example.wrong[place] for place in wrong])[:_CANDIDATES]
    if example.sort in ("same", "close") and rng.random() < 0.15:  # many answers say nothing of their subject
        return [(each[0], f"Answer {rng.randrange(99)}") for each in candidates]
    return candidates


def loss_of(imn: IMN, cache: TokenCache, batch: list[Example], rng: random.Random) -> Tensor:
    """Each verdict must be right on its own, and the right candidate must beat the others and no answer at all."""
    candidates = [drawn(each, rng) for each in batch]
    with runtime.low_precision(torch.device("cpu")):
        logits = logits_of(imn, cache, [each.turns for each in batch], candidates)
    answerable = torch.tensor([bool(each.right) for each in batch])
    together = torch.nn.functional.cross_entropy(pad(logits, (1, 0)), answerable.long())
    return together + 2 * binary_cross_entropy_with_logits(
        logits, pad(answerable[:, None].float(), (0, _CANDIDATES - 1))
    )


def batches_of(examples: list[Example], rng: random.Random) -> Iterator[list[Example]]:
    """Examples of one desk share their candidates, which are then encoded once."""
    while True:
        runs = list(chunks(examples, 300))
        parts = [part for run in runs for part in chunks(rng.sample(run, len(run)), _BATCH // 2)]
        rng.shuffle(parts)
        yield from ([*one, *other] for one, other in zip(parts[::2], parts[1::2], strict=False))


def train_verifier(model: Model, examples: list[Example], passes: float) -> IMN:
    """It goes on from the model's verifier, or starts from the IMN that picks replies, which already aligns words."""
    imn, cache, rng = (
        IMN(VERIFIER, model.words.width, model.words.vocabulary),
        TokenCache(model.words_for("faq")),
        random.Random(0),
    )
    imn.load_state_dict((model.verifier or model.imn).state_dict())
    batches, steps = batches_of(examples, rng), int(passes * len(examples) / _BATCH)
    optimiser = torch.optim.AdamW(imn.parameters(), _RATE, weight_decay=0.1, fused=True)
    descend(imn, optimiser, lambda: loss_of(imn, cache, next(batches), rng), steps)
    return imn


@runtime.threads(1)
def main(data: Path, name: str, passes: float = 3, out: Path = SHIPPED) -> None:
    torch.manual_seed(0)
    model, rng = Model.load(out / name), random.Random(0)
    examples = [each for desk in material.teaching_desks(data, name) for each in examples_of(model, desk, rng)]
    replace(model, verifier=train_verifier(model, examples, passes)).save(out / name)


if __name__ == "__main__":
    typer.run(main)
