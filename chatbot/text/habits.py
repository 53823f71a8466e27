"""How a text is typed: its case, punctuation and turns of phrase, all of which `spellings` folds away."""

import re
from collections.abc import Sequence
from itertools import pairwise
from zlib import crc32

import numpy as np

from chatbot.text.bags import Bags
from chatbot.text.folding import HAN

_READ_CHARACTERS = 1_000
_TOKEN = re.compile(rf"[{HAN}]|[^\W{HAN}]+(?:'\w+)?|[^\w\s]+")
_RUNS = ((re.compile("[A-Z]+"), "A"), (re.compile(r"[^\W\dA]+"), "a"), (re.compile(r"\d+"), "0"))
_LONGEST = 4  # characters of a shape


def habits(texts: Sequence[str]) -> Bags:
    """Words and marks as they stand, alone and in pairs, and pieces of the text's shape."""
    terms = [_terms(text[:_READ_CHARACTERS]) for text in texts]
    hashes = np.array([crc32(term.encode(errors="replace")) for own in terms for term in own], np.uint32)
    return Bags.count(len(texts), np.repeat(np.arange(len(texts)), [len(own) for own in terms]), hashes)


def _terms(text: str) -> list[str]:
    """The shape of "Hi, it's 5pm!!" is "Aa, a'a 0a!!"."""
    tokens, shape = _TOKEN.findall(text), text
    for run, mark in _RUNS:
        shape = run.sub(mark, shape)
    shape = f"\n{shape}\n"
    pieces = {shape[start : start + size] for size in range(2, _LONGEST + 1) for start in range(len(shape) - size + 1)}
    return [*tokens, *map(" ".join, pairwise(["", *tokens, ""])), *(f"\0{piece}" for piece in pieces)]
