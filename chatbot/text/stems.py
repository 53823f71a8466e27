"""The terms by which a message and an FAQ entry are compared word by word."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from zlib import crc32

import numpy as np
import Stemmer

from chatbot.text.bags import Bags
from chatbot.text.folding import HAN, fold

_RUN = re.compile(rf"([{HAN}]+)|(\d+)|([^\W\d_{HAN}]+)")


@lru_cache(100_000)
def stem(word: str) -> int:
    return crc32(Stemmer.Stemmer("english", 0).stemWord(word).encode())


def stems(texts: Sequence[str]) -> Bags:
    """English stems, numbers, and Chinese characters with their pairs, since a segmenter splits names unevenly."""
    rows: list[int] = []
    words: list[str] = []
    for row, text in enumerate(texts):
        for han, digits, letters in _RUN.findall(fold(text)):
            words += [*han, *map("".join, pairwise(han))] if han else [digits.lstrip("0") or letters or "0"]
        rows += [row] * (len(words) - len(rows))
    return Bags.count(len(texts), np.array(rows, np.int64), np.array([stem(word) for word in words], np.uint32))
