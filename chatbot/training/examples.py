"""Entries as batches of training examples."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np

from chatbot.models.words import Tokens, Words
from chatbot.records import Entry, by_reply, chunks, digest

_LONGEST_RUN = 24  # entries of one dialogue that stay together
_MOST_HELD, _HELD_SHARE = 1_200, 0.18  # as many as the judge is fitted on in half a minute
_CACHE_BYTES = 5 << 29
_VAST = 1_000_000  # texts: so few of them would fit that an eighth of the memory serves as well


@dataclass(frozen=True, slots=True)
class _Rounded:
    tokens: Tokens  # with states in int8
    scales: np.ndarray  # [tokens, 1]

    @classmethod
    def of(cls, tokens: Tokens) -> Self:
        states = tokens.states.astype(np.float32)
        scales = np.abs(states).max(1, keepdims=True) / 127 + 1e-12
        return cls(Tokens(tokens.ids, np.rint(states / scales).astype(np.int8), tokens.letters), scales)

    def restored(self) -> Tokens:
        return Tokens(self.tokens.ids, self.tokens.states * self.scales, self.tokens.letters)


class TokenCache:
    """The frozen word states of texts already read, up to a bound on memory."""

    def __init__(self, words: Words, texts: int = 0) -> None:
        self._words = words
        self._known: dict[str, _Rounded] = {}
        self._room = _CACHE_BYTES if texts < _VAST else _CACHE_BYTES // 8

    def read(self, texts: Sequence[str]) -> list[Tokens]:
        missing = [text for text in texts if text not in self._known]
        fresh = dict(zip(missing, map(_Rounded.of, self._words.encode(missing)), strict=True))
        if self._room > 0:
            self._known.update(fresh)
            self._room -= sum(each.tokens.states.nbytes + 800 for each in fresh.values())
        return [(self._known.get(text) or fresh[text]).restored() for text in texts]


def texts_of(entries: Sequence[Entry]) -> list[str]:
    return list(dict.fromkeys(text for entry in entries for text in (*entry.context, entry.reply)))


def dialogues_of(entries: Sequence[Entry]) -> list[list[Entry]]:
    return [list(group) for _, group in groupby(entries, key=lambda entry: entry.dialogue)]


def hold_out(
    entries: Sequence[Entry], most: int = _MOST_HELD, share: float = _HELD_SHARE
) -> tuple[list[Entry], list[Entry]]:
    """Training and held-out log entries. A dialogue stays whole, and on the same side when others are added.

    `train` and `build` both take the defaults, so a judge is never fitted on what the networks were trained on.
    """
    bound = min(share, most / max(len(entries), 1)) * 2**63
    held = {dialogue for dialogue in {entry.dialogue for entry in entries} if digest(str(dialogue)) < bound}
    return [each for each in entries if each.dialogue not in held], [each for each in entries if each.dialogue in held]


def dialogue_batches(entries: Sequence[Entry], size: int, rng: random.Random) -> Iterator[list[Entry]]:
    """Endless batches of whole dialogues: each turn is encoded once, and serves as a reply and as context."""
    runs = [run for dialogue in dialogues_of(entries) for run in chunks(dialogue, min(_LONGEST_RUN, size))]
    batch: list[Entry] = []
    while True:
        rng.shuffle(runs)
        for run in runs:
            batch += run
            if len(batch) >= min(size, len(entries)):
                yield batch
                batch = []


def phrasings(entries: Sequence[Entry]) -> list[list[str]]:
    """The questions of each FAQ answer that has several."""
    groups = [list(dict.fromkeys(entry.question for entry in group)) for group in by_reply(entries).values()]
    return [questions for questions in groups if len(questions) > 1]


def paraphrase_batches(faqs: Sequence[list[list[str]]], size: int, rng: random.Random) -> Iterator[list[list[str]]]:
    """Endless batches of two phrasings an answer. A batch comes from one FAQ, so its answers are hard to tell apart."""
    while True:
        faq = rng.choice(faqs)
        yield [rng.sample(questions, 2) for questions in rng.sample(faq, min(size, len(faq)))]
