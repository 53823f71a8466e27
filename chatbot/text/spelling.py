"""Character n-grams, which survive typos and word endings, and need no dictionary."""

import re
from collections.abc import Sequence

import numpy as np

from chatbot.text.bags import Bags
from chatbot.text.folding import fold

_SEPARATORS = re.compile(r"[\W_]+")
_READ_CHARACTERS = 1_000
_PRIME = np.uint64(0x9E3779B97F4A7C15)


def spellings(texts: Sequence[str]) -> Bags:
    """Single Chinese characters and their pairs; for other scripts, runs of 2 to 4 letters and whole words."""
    cleaned = [f" {_SEPARATORS.sub(' ', fold(text[:_READ_CHARACTERS])).strip()} \0" for text in texts]
    codes = np.frombuffer(("".join(cleaned) + "\0" * 3).encode("utf-32-le"), np.uint32).astype(np.uint64)
    owners = np.repeat(np.arange(len(texts)), [len(text) for text in cleaned])
    size = len(owners)
    han = (codes >= 0x3400) & (codes <= 0x9FFF)
    other = ~han & (codes != 0)
    letter = other & (codes != ord(" "))

    rows, terms = [], []
    hashes = np.zeros(size, np.uint64)
    all_han, all_other, any_letter = np.ones(size, bool), np.ones(size, bool), np.zeros(size, bool)
    for length in range(1, 5):
        window = slice(length - 1, length - 1 + size)
        hashes = (hashes + codes[window]) * _PRIME
        all_han &= han[window]
        all_other &= other[window]
        any_letter |= letter[window]
        keep = (all_han & (length <= 2)) | (all_other & any_letter & (length >= 2))
        rows.append(owners[keep])
        terms.append(hashes[keep])

    places = np.flatnonzero(letter)
    if len(places):
        first = ~letter[places - 1]
        starts = np.flatnonzero(first)
        offsets = (np.arange(len(places)) - starts[np.cumsum(first) - 1]).astype(np.uint64)
        rows.append(owners[places[starts]])
        terms.append(np.add.reduceat(codes[places] * _PRIME ** (offsets + np.uint64(6)), starts))
    return Bags.count(len(texts), np.concatenate(rows), (np.concatenate(terms) >> np.uint64(32)).astype(np.uint32))
