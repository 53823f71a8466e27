"""Train the shipped InferSent and IMN: python -m recipe.networks DATA english|multilingual"""

import logging
from pathlib import Path

import torch
import typer

from chatbot.groups import derive_groups
from chatbot.models.config import ENGLISH, MULTILINGUAL, SHIPPED, ModelConfig
from chatbot.models.judge import Judge
from chatbot.models.model import Model, contextual_words
from chatbot.training.examples import texts_of
from chatbot.training.plan import Plan
from chatbot.training.starting import start_matching
from chatbot.training.trainer import Material, train
from recipe import material


def main(data: Path, name: str, minutes: float = 6, out: Path = SHIPPED) -> None:
    logging.basicConfig(format=f"{name}: %(message)s")
    logging.getLogger("chatbot").setLevel(logging.INFO)
    torch.manual_seed(0)
    splits = [material.dialogues(data, corpus) for corpus in material.CORPORA[name]]
    entries = [entry for split in splits for entry in split.networks]
    valid = [group for split in splits for group in derive_groups(split.valid[:800])]
    words = ENGLISH if name == "english" else MULTILINGUAL
    model = Model.untrained(ModelConfig(words), contextual_words(words), Judge())
    start_matching(model, texts_of(entries))
    plan = Plan(minutes, subject_steps=0, association_share=0)
    print(train(model, Material(entries, valid, material.faqs(data, name)[0]), plan))
    model.save(out / name)


if __name__ == "__main__":
    typer.run(main)
