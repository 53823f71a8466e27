"""Fit the shipped judge on many bots of many sizes: python -m recipe.judge DATA english|multilingual"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import torch
import typer

from chatbot import limits
from chatbot.models.config import SHIPPED
from chatbot.models.judge import Judge
from chatbot.models.model import Model
from chatbot.ranking.faq import recall_faq
from chatbot.ranking.logs import recall_logs
from chatbot.ranking.pool import Pool, Query
from chatbot.ranking.responder import read_ahead
from chatbot.recall.cache import Cache
from chatbot.recall.library import Library
from chatbot.records import Entry
from chatbot.sources.reading import read_sources
from chatbot.training.judging import fit_judge
from chatbot.training.lessons import Lesson, log_lessons
from recipe import material
from recipe.material import Faq
from recipe.shops import shop_bot

Case = tuple[list[str], str]  # a history, and its right reply

# The share of questions that the FAQ cannot answer sets how wary the judge is. Chosen on the development tasks.
_UNANSWERABLE = {"english": 0.55, "multilingual": 0.3}


def faq_bot(
    faq: Faq, others: list[Faq], rng: random.Random, cases: int, unanswerable: float = 0.3
) -> tuple[list[Entry], list[Case]]:
    """Some of an FAQ's answers with some of their phrasings. Questions for the other answers cannot be answered."""
    size = rng.choice([1, 3, 8, *[len(faq) // 2] * 2, *[len(faq) * 4 // 5] * 5])
    kept, depth = set(rng.sample(range(len(faq)), size)), rng.choice([1, 1, 2, 4, 10])
    entries: list[Entry] = []
    asked: list[list[Case]] = [[], []]
    for number, phrasings in enumerate(faq):
        questions = rng.sample(phrasings, len(phrasings)) if rng.random() < 0.5 else phrasings
        stored = min(rng.randint((depth + 1) // 2, depth), len(questions) - 1) * (number in kept)
        # Half the answers give no hint. The others are on topic, like real ones.
        reply = questions[-1] if number % 2 and size % 2 else f"Answer {number}"
        entries += [Entry((question,), reply) for question in questions[:stored]]
        asked[number in kept] += [
            ([question], reply) for question in questions[stored : stored + 5] if question != reply
        ]
    strays = [([rng.choice(rng.choice(rng.choice(others)))], "") for _ in range(cases // 10)]
    missing = rng.sample(asked[0], min(len(asked[0]), round(cases * unanswerable) - len(strays)))
    return entries, rng.sample(asked[1], min(len(asked[1]), round(cases * (1 - unanswerable)))) + missing + strays


def recall(library: Library, history: Sequence[str]) -> Pool | None:
    if "faq" in library.shelves:
        return recall_faq(library, Query.asking(library.cache, history[-1]))
    return recall_logs(library, Query.of(library.cache, history[-limits.CONTEXT_TURNS :]))


def ask(cache: Cache, entries: list[Entry], cases: list[Case]) -> Iterator[Lesson]:
    if entries:
        library = Library.of(cache.model, entries, cache)
        read_ahead(library, [history for history, _ in cases])
        for history, reply in cases:
            if pool := recall(library, history):
                yield Lesson.accepting(pool, {reply})


def faq_lessons(cache: Cache, name: str, faqs: list[Faq], rng: random.Random) -> Iterator[Lesson]:
    for faq in [*faqs, *[faqs[0]] * (len(faqs) // 2)] * (100 // len(faqs)):
        yield from ask(
            cache, *faq_bot(faq, [other for other in faqs if other is not faq], rng, 45, _UNANSWERABLE[name])
        )


def logged_lessons(cache: Cache, data: Path, name: str, faqs: list[Faq], rng: random.Random) -> Iterator[Lesson]:
    corpora = [
        material.dialogues(data, each).judge for each in ("sgd", "ubuntu-irc" if name == "english" else "kdconv")
    ]
    corpora.append(read_sources([data / "open" / "taskmaster-coffee.jsonl.gz"])[0].entries[:3000])
    for corpus, asked in zip(corpora, (2400, 300, 400), strict=True):
        held = corpus[:asked]
        stored = [entry for entry in corpus[asked:] if entry.dialogue != held[-1].dialogue]
        for size, part in ((len(stored), held[: asked * 7 // 8]), (300, held[asked * 7 // 8 :])):
            yield from log_lessons(Library.of(cache.model, stored[:size], cache), part)
        strays = [
            (list(entry.context), "") for other in corpora if other is not corpus for entry in rng.sample(other, 40)
        ]
        yield from ask(cache, stored[:1500], strays)
    for _ in range(170):
        entries, cases = shop_bot(rng.choice(["en"] if name == "english" else ["en", "zh", "zh"]), rng, 10)
        stray = rng.choice(rng.choice(rng.choice(faqs)))
        yield from ask(cache, entries, [*cases, ([stray], ""), ([*cases[0][0], cases[0][1], stray], "")])
    # Logs of single exchanges are FAQs in all but name.
    for faq in rng.choices(faqs, k=30):
        entries, cases = faq_bot(faq, [other for other in faqs if other is not faq], rng, 25)
        yield from ask(cache, [replace(entry, kind="log") for entry in entries], cases)


def main(data: Path, name: str, out: Path = SHIPPED, faq: bool = True, logs: bool = True) -> None:
    model = Model.load(out / name)
    cache, faqs = Cache(model), material.faqs(data, name)[1]
    for wanted, lessons in (
        (faq, faq_lessons(cache, name, faqs, random.Random(0))),
        (logs, logged_lessons(cache, data, name, faqs, random.Random(0))),
    ):
        if wanted:
            torch.manual_seed(0)
            print(fit_judge(judge := Judge(), cache, list(lessons)), flush=True)
            model.judge.update(judge)
    model.save(out / name)


if __name__ == "__main__":
    typer.run(main)
