"""Train the shipped subject network: python -m recipe.subject DATA english|multilingual"""

import random
from dataclasses import replace
from pathlib import Path

import torch
import typer

from chatbot.models.config import SHIPPED
from chatbot.models.model import Model
from chatbot.models.subject import Subject
from chatbot.records import Entry, by_reply, digest
from chatbot.training.examples import TokenCache, texts_of
from chatbot.training.statistics import count_rarity
from chatbot.training.subjects import SharedFacts, find_shared_facts, train_subject
from recipe import material
from recipe.shops import shop_bot

_PART = 25_000  # entries in which a fact is still rare


def shop_facts(language: str, rng: random.Random) -> SharedFacts:
    """In a shop the subject is a common noun, which no real corpus here teaches."""
    entries, cases = shop_bot(language, rng, 60, things=10)
    entries += [Entry(case.history, case.reply, "log", dialogue=digest(*case.history)) for case in cases]
    number = {entry: place for place, entry in enumerate(entries)}
    others = {
        number[entry]: [number[other] for other in group if other.dialogue != entry.dialogue]
        for reply, group in by_reply(entries).items()
        if any(map(str.isdigit, reply))
        for entry in group
    }
    return SharedFacts(entries, {anchor: found for anchor, found in others.items() if found})


def main(data: Path, name: str, steps: int = 800, out: Path = SHIPPED) -> None:
    torch.manual_seed(0)
    model, rng = Model.load(out / name), random.Random(0)
    model.subject = Subject(model.words.width)
    logs = [material.dialogues(data, corpus).networks for corpus in material.CORPORA[name]]
    counted = replace(Model.load(out / name), subject=model.subject)  # the other networks keep their counts
    count_rarity(counted, texts_of([entry for each in logs for entry in each]))
    if name == "english":
        real = [find_shared_facts(logs[0][start : start + _PART]) for start in range(0, 3 * _PART, _PART)]
    else:
        real = [find_shared_facts(logs[0][:_PART]), *[find_shared_facts(logs[1])] * 2]
    shops = [shop_facts(language, rng) for language in ["en", "en" if name == "english" else "zh"] * 4]
    train_subject(model, TokenCache(model.words), real * 8 + shops, steps, 3600)
    model.save(out / name)


if __name__ == "__main__":
    typer.run(main)
