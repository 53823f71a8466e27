"""Teach the association and style networks which wordings follow which, from nothing but the dialogues."""

import random
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import torch

from chatbot.models.association import SCALE, TURNS, Association
from chatbot.models.grams import common_grams
from chatbot.models.style import Style
from chatbot.records import Entry, numbered
from chatbot.text.bags import Bags
from chatbot.training.descent import descend
from chatbot.training.examples import dialogue_batches, texts_of
from chatbot.training.losses import contrast, unfair_replies

LEAST_ENTRIES, _MOST_ENTRIES = 400, 200_000
_LARGE = 50_000  # entries, from which the vectors are twice as wide
_COUNTED_TEXTS = 60_000
_MOST_TERMS = 40_000
_STEPS, _STYLE_STEPS, _MOST_PASSES = 320, 800, 10
_RATE = 1e-2

Network = TypeVar("Network", bound=Association)


def train_association(entries: Sequence[Entry], seconds: float) -> Association:
    return _trained(Association, entries, _STEPS, seconds)


def train_style(entries: Sequence[Entry], seconds: float) -> Style:
    return _trained(Style, entries, _STYLE_STEPS, seconds)


def _trained(kind: type[Network], entries: Sequence[Entry], steps: int, seconds: float) -> Network:
    rng = random.Random(0)
    entries = entries[:_MOST_ENTRIES]
    texts = texts_of(entries)
    # It knows few enough n-grams that each is seen often.
    counted, most = rng.sample(texts, min(len(texts), _COUNTED_TEXTS)), min(len(entries) // 3, _MOST_TERMS)
    network = kind(*common_grams(counted, most, kind.grams), 128 if len(entries) >= _LARGE else 64)
    size = int(np.clip(len(entries) // 160, 256, 1024))
    steps = min(steps, _MOST_PASSES * len(entries) // size)
    known: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # each text's bag
    batches = dialogue_batches(entries, size, rng)

    def loss() -> torch.Tensor:
        batch = next(batches)
        number = numbered(text for entry in batch for text in (*entry.context[-TURNS:], entry.reply))
        if unread := [text for text in number if text not in known]:
            known.update(zip(unread, network.read(unread).split(), strict=True))
        messages = network(Bags.of([known[text] for text in number]))
        contexts = network.contexts(messages, [[number[turn] for turn in entry.context[-TURNS:]] for entry in batch])
        replies = np.array([number[entry.reply] for entry in batch])
        logits = SCALE * contexts @ network.replies(messages.index_select(0, torch.from_numpy(replies))).T
        return contrast(logits, torch.from_numpy(unfair_replies(batch, replies)))

    descend(network, network.optimiser(_RATE, _RATE / 4), loss, steps, seconds)
    return network
