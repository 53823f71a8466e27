"""What a message does, whatever it is about. It reads spelling alone, so one set of weights serves every word model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, get_args
from zlib import crc32

import numpy as np
from safetensors.numpy import load_file

from chatbot.models.config import SHIPPED
from chatbot.text.bags import Bags
from chatbot.text.folding import fold, has_chinese
from chatbot.text.segmenting import strip_closing_marks
from chatbot.text.spelling import spellings

Act = Literal[
    "greeting", "thanks", "acknowledgement", "goodbye", "person", "rejection", "request", "follow-up", "background"
]
ACTS: tuple[Act, ...] = get_args(Act)
BUCKETS = 1 << 16
LEXICON = SHIPPED / "lexicon.safetensors"
_MARK_WEIGHT = 0.3


def act_features(texts: Sequence[str]) -> Bags:
    """Character n-grams, and marks for the text's length, its ends and its pairs of words."""
    bags = []
    for text in texts:
        bare, chinese = strip_closing_marks(fold(text)), has_chinese(text)
        words = list(bare) if chinese else bare.split() or [""]
        marks = [f"{chinese} {int(2.5 * np.log(len(words)))} long", f"^{words[:1]}", f"^{words[:2]}", f"{words[-1]}$"]
        marks += ["?"] * text.endswith(("?", "？")) + ["."] * text.endswith((".", "。"))
        bags.append((np.array([crc32(mark.encode()) for mark in marks], np.uint32), np.full(len(marks), _MARK_WEIGHT)))
    return spellings(texts).unit() + Bags.of(bags)


@dataclass(frozen=True)
class Lexicon:
    """What visitors' language is like in general. Both tables are indexed by a term's hash."""

    act_weights: np.ndarray  # [BUCKETS + 1, acts]: a logistic regression, with its bias last
    stem_rarity: np.ndarray  # from 0, used with every business, to 1, with none

    def acts(self, texts: Sequence[str]) -> list[dict[Act, float]]:
        """The chance of each act, for each text."""
        odds = [
            np.exp(weights @ self.act_weights[terms % BUCKETS] + self.act_weights[-1])
            for terms, weights in act_features(texts).split()
        ]
        return [dict(zip(ACTS, (each / each.sum()).tolist(), strict=True)) for each in odds]

    def rarity(self, terms: np.ndarray) -> np.ndarray:
        return self.stem_rarity[terms % len(self.stem_rarity)]


@cache
def lexicon() -> Lexicon:
    return Lexicon(**{name: table.astype(np.float32) for name, table in load_file(LEXICON).items()})
