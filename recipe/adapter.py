"""Teach the word model which messages ask the same thing: python -m recipe.adapter DATA english|multilingual"""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
import typer
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from chatbot.models import conversion, runtime
from chatbot.models.config import SHIPPED
from chatbot.models.lora import attach_factors, untrained_factors
from chatbot.models.model import Model, halved
from chatbot.models.spans import Spans
from chatbot.models.words import TokenBatch
from chatbot.records import chunks
from chatbot.text.segmenting import strip_closing_marks
from chatbot.training.descent import descend
from recipe import material
from recipe.desks import Desk, mistyped

_RANK, _RATE, _SCALE = 8, 1e-3, 20
_KEPT = 0.55  # of the change. All of it did worse on the real development FAQs, whose messages nobody wrote to order
_ENTRIES, _TOKENS = 20, 48  # of a batch, and of a text
_WITH_MISS, _BY_ANSWER, _MISTYPED = 0.5, 0.12, 0.08  # shares of the entries
_CHINESE_WEIGHT = 4  # the multilingual model serves mostly Chinese, of which there are fewer desks


@dataclass(frozen=True)
class Intent:
    alike: list[str]  # the stored question first
    misses: list[str]
    answer: str
    inside: list[str]


def intents_of(desk: Desk) -> list[Intent]:
    intents = {name: Intent([*own], [], desk.answers.get(name, ""), []) for name, own in desk.questions.items()}
    latest = None
    for each in desk.messages:  # a miss follows the messages of the entry that it looks like
        latest = intents.get(each.answer, latest) if each.sort != "after" else latest
        if latest and each.sort not in ("after", "mail"):
            {"miss": latest.misses, "inside": latest.inside}.get(each.sort, latest.alike).append(each.text)
    return [each for each in intents.values() if len(each.alike) > 1]


def batches_of(desks: list[list[Intent]], rng: random.Random) -> Iterator[tuple[list[tuple[str, str]], list[str]]]:
    """Pairs that go together and misses, all from neighbouring entries of one desk."""

    def pair(intent: Intent) -> tuple[str, str]:
        if intent.inside and rng.random() < _BY_ANSWER:
            return rng.choice(intent.inside), intent.answer
        message, other = rng.sample(intent.alike, 2)
        stored = intent.alike[0] if message != intent.alike[0] and rng.random() < 0.5 else other
        return mistyped(message, rng) if rng.random() < _MISTYPED else message, stored

    weights = [sum(len(each.alike) for each in desk) ** 0.7 for desk in desks]
    while True:
        desk = rng.choices(desks, weights)[0]
        chosen = desk[rng.randrange(max(1, len(desk) - _ENTRIES + 1)) :][:_ENTRIES]
        misses = [rng.choice(each.misses) for each in chosen if each.misses and rng.random() < _WITH_MISS]
        yield [pair(each) for each in chosen], misses


def meanings_of(model: Model, transformer: Any, texts: list[str]) -> Tensor:
    """InferSent's, so that the words learn to suit it."""
    ids = [torch.tensor(model.words.ids(strip_closing_marks(text))[:_TOKENS]) for text in texts]
    order, states = sorted(range(len(ids)), key=lambda row: len(ids[row])), []
    for rows in chunks(order, 3 * len(ids) // 4):  # the longest are apart, to save padding
        padded = pad_sequence([ids[row] for row in rows], batch_first=True, padding_value=-1)
        states.append(transformer(padded.clamp(min=0), attention_mask=padded >= 0).last_hidden_state[padded >= 0])
    spans = Spans([len(ids[row]) for row in order])
    words = TokenBatch(torch.cat([ids[row] for row in order]), torch.cat(states).float(), None, spans)
    return model.infersent.meanings(model.infersent(words))[torch.tensor(order).argsort()]


def train_adapter(model: Model, desks: list[Desk], steps: int) -> bytes:
    transformer = conversion.load_transformer(model.config.words).requires_grad_(False)
    layers = {name: each for name, each in transformer.named_modules() if isinstance(each, nn.Linear)}
    encoding = [name for name in layers if name.startswith("encoder")]
    changes = {name: nn.ParameterList(untrained_factors(layers[name], _RANK)) for name in encoding}
    for name, factors in changes.items():
        attach_factors(layers[name], *factors)
    drawn = [intents_of(desk) for desk in desks for _ in range(_CHINESE_WEIGHT if desk.language == "zh" else 1)]
    trained, batches = nn.ModuleList(changes.values()), batches_of(drawn, random.Random(0))
    model.infersent.requires_grad_(False)

    def loss() -> Tensor:
        pairs, misses = next(batches)
        with runtime.low_precision(torch.device("cpu")):
            meanings = meanings_of(model, transformer, [*(text for pair in pairs for text in pair), *misses])
        logits = (_SCALE * meanings.float() @ meanings.float().T).fill_diagonal_(-torch.inf)
        return nn.functional.cross_entropy(logits[: 2 * len(pairs)], torch.arange(2 * len(pairs)) ^ 1)

    optimiser = torch.optim.AdamW(trained.parameters(), _RATE, fused=True)
    descend(trained, optimiser, loss, steps, schedule=lambda done: min(0.05 + 30 * done, 1 - done))
    downs = {f"{name}.down": down.T for name, (down, _) in changes.items()}
    return halved(downs | {f"{name}.up": _KEPT * up.T for name, (_, up) in changes.items()})


@runtime.threads(1)
def main(data: Path, name: str, steps: int = 900, out: Path = SHIPPED) -> None:
    torch.manual_seed(0)
    model = Model.load(out / name)
    replace(model, adapter=train_adapter(model, material.teaching_desks(data, name), steps)).save(out / name)


if __name__ == "__main__":
    typer.run(main)
