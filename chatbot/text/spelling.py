"""Character n-grams, which survive typos and word endings, and need no dictionary."""

import re
import threading
from collections.abc import Sequence
from itertools import product

import numpy as np
from cachetools import FIFOCache

from chatbot.text.bags import Bags
from chatbot.text.folding import fold

_SEPARATORS = re.compile(r"[\W_]+")
_READ_CHARACTERS = 1_000
_PRIME = np.uint64(0x9E3779B97F4A7C15)
_LONGEST = 4  # characters of an n-gram
_END, _SPACE, _LETTER, _HAN = range(4)
_KINDS_FROM = np.array([1, ord(" "), ord(" ") + 1, 0x3400, 0xA000], np.uint64)
_KINDS = np.array([_END, _LETTER, _SPACE, _LETTER, _HAN, _LETTER], np.uint8)
# [an n-gram's length, the kinds of the characters from its start on]: whether it counts
_COUNTED = np.array([
    [
        {*kinds[:length]} in ([{_HAN}] * (length <= 2) + [{_LETTER}, {_LETTER, _SPACE}] * (length >= 2))
        for kinds in product(range(4), repeat=_LONGEST)
    ]
    for length in range(1, _LONGEST + 1)
])  # fmt: skip
_FEW = 24  # texts
# Several stages read a conversation's turns, and again with each new message. The keys are the texts' hashes.
_RECENT: FIFOCache[int, tuple[np.ndarray, np.ndarray]] = FIFOCache(2_000)
_LOCK = threading.Lock()


def spellings(texts: Sequence[str]) -> Bags:
    """Single Chinese characters and their pairs; for other scripts, runs of 2 to 4 letters and whole words."""
    if not 0 < len(texts) <= _FEW:
        return _count(texts)
    with _LOCK:
        found = {text: _RECENT[hash(text)] for text in texts if hash(text) in _RECENT}
        if missing := [text for text in texts if text not in found]:
            for text, bag in zip(missing, _count(missing).split(), strict=True):
                found[text] = _RECENT[hash(text)] = bag
    return Bags.of([found[text] for text in texts])


def _count(texts: Sequence[str]) -> Bags:
    cleaned = [f" {_SEPARATORS.sub(' ', fold(text[:_READ_CHARACTERS])).strip()} \0" for text in texts]
    codes = np.frombuffer(("".join(cleaned) + "\0" * 3).encode("utf-32-le"), np.uint32).astype(np.uint64)
    owners = np.repeat(np.arange(len(texts)), [len(text) for text in cleaned])
    size = len(owners)
    kinds = _KINDS.take(_KINDS_FROM.searchsorted(codes, "right"))

    hashes, windows = np.empty((_LONGEST, size), np.uint64), np.zeros(size, np.uint8)
    for place in range(_LONGEST):
        hashes[place] = (codes[place : place + size] + (hashes[place - 1] if place else 0)) * _PRIME
        windows = 4 * windows + kinds[place : place + size]
    counted = _COUNTED.take(windows, 1)
    rows, terms = [owners[counted.nonzero()[1]]], [hashes[counted]]

    letter = kinds == _LETTER
    places = np.flatnonzero(letter)
    if len(places):
        first = ~letter[places - 1]
        starts = np.flatnonzero(first)
        offsets = (np.arange(len(places)) - starts[np.cumsum(first) - 1]).astype(np.uint64)
        rows.append(owners[places[starts]])
        terms.append(np.add.reduceat(codes[places] * _PRIME ** (offsets + np.uint64(6)), starts))
    return Bags.count(len(texts), np.concatenate(rows), (np.concatenate(terms) >> np.uint64(32)).astype(np.uint32))
