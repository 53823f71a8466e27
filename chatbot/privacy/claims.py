"""Tells claims ("I have issued your refund") and filler ("one moment") from routine replies.

Two logistic regressions over hashed n-grams, fitted by `recipe/claims.py`. They need no word model, so the store can
run them on any bot, and on a large log in seconds.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from safetensors.numpy import load_file

from chatbot.records import chunks, numbered
from chatbot.text.folding import HAN, fold, has_chinese

WEIGHTS = Path(__file__).parents[1] / "weights" / "claims.safetensors"
BUCKETS = 1 << 17

_TOKEN = re.compile(rf"[{HAN}]|\d+(?:[.,:/-]\d+)*|n't|'[a-z]+|[^\W\d_{HAN}]+?(?=n't)|[^\W\d_{HAN}]+|[?,$@%]")
_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!\b[A-Z]\.)(?<!\b[DM][rs]\.)(?<![ap]\.m\.)\s+|(?<=[。！？；~～\n])")
_CLAUSE_END = re.compile(rf",\s|，|\s[-–—]\s|(?<=[{HAN}])[ ,](?=[{HAN}])")
_ENDING = re.compile("(?:ed|ing|ly|s)$")
_SKIPS = (1, 2, 3, 4)  # how far apart the two tokens of a pair may be
_MIX = np.uint64(0x9E3779B97F4A7C15)
_BATCH = 5_000


class Features(NamedTuple):
    """A sparse matrix with a row for each text."""

    rows: np.ndarray
    buckets: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Chances:
    claim: float
    filler: float


def spans(reply: str) -> list[str]:
    """The sentences of a reply, and their clauses. One claim among them makes a claim of the whole."""
    sentences = [each for each in _SENTENCE_END.split(reply) if each.strip()] or [reply]
    clauses = (clause for sentence in sentences for clause in _CLAUSE_END.split(sentence) if clause.strip())
    return list(dict.fromkeys([*sentences, *clauses]))


def tokens(text: str) -> list[str]:
    """Words, or Chinese characters. Capitals are kept, but for a sentence's first."""
    text = fold(text) if has_chinese(text) else unicodedata.normalize("NFKC", text).replace("’", "'").strip()
    return ["^", *_TOKEN.findall(text.lower() if text.isupper() else text[:1].lower() + text[1:]), "."]


def word_hash(token: str) -> int:
    return crc32(("0" if token[0].isdigit() else token.lower()).encode())


def _shape(token: str, common: Collection[int]) -> int:
    """A common word stands for itself and any other for its form, so "I've rebooked" is like "I've refunded"."""
    if (key := word_hash(token)) in common:
        return key
    ending = _ENDING.search(token)
    return crc32(b"<Name>" if token[0].isupper() else f"<{ending[0] if ending else token.isascii()}>".encode())


def features(texts: Sequence[str], common: Collection[int]) -> Features:
    split = [tokens(text) for text in texts]
    flat = [token for each in split for token in each]
    numbers, lengths = numbered(flat), np.array([len(each) for each in split])
    table = np.array([(word_hash(each), _shape(each, common), word_hash(each[:5])) for each in numbers], np.uint64)
    words, shapes, stems = table[np.fromiter(map(numbers.__getitem__, flat), np.int64)].T
    rows = np.repeat(np.arange(len(texts)), lengths)
    asks = np.array([each[-2] in "?吗呢么" for each in split], np.uint64)[rows]

    def grams() -> Iterator[tuple[tuple[np.ndarray, int], ...]]:
        yield ((words, 0),)
        yield ((stems, 0),)
        yield (shapes, 0), (asks, 0)
        yield (words, 0), (words, 1)
        yield (shapes, 0), (shapes, 1), (shapes, 2)
        yield from (((shapes, 0), (shapes, skip)) for skip in _SKIPS)

    found = []
    for number, gram in enumerate(grams()):
        reach = gram[-1][1]
        starts = np.flatnonzero(rows[: max(len(rows) - reach, 0)] == rows[reach:])
        key = np.full(len(starts), min(number, 6), np.uint64)  # pairs with a gap share their weights
        for stream, offset in gram:
            key = (key * _MIX + stream[starts + offset]) * _MIX
        found.append((rows[starts], (key >> np.uint64(40)).astype(np.int64) % BUCKETS))
    owners, buckets = map(np.concatenate, zip(*found, strict=True))
    return Features(owners, buckets, (9.0 * lengths[owners]) ** -0.5)


@cache
def _weights() -> dict[str, np.ndarray]:
    return load_file(WEIGHTS)


def _predict(texts: Sequence[str], head: str, weights: dict[str, np.ndarray]) -> np.ndarray:
    found = features(texts, set(weights["common"].tolist()))
    logits = np.bincount(found.rows, weights[head][found.buckets] * found.values, len(texts)) + weights[f"{head}_bias"]
    return 0.5 + 0.5 * np.tanh(logits / 2)


def chances(replies: Sequence[str], weights: dict[str, np.ndarray] | None = None) -> list[Chances]:
    """The probability that each reply claims something, and that it is only filler."""
    weights, found = weights or _weights(), list[Chances]()
    for batch in chunks(replies, _BATCH):
        parts = [spans(reply) for reply in batch]
        starts = np.cumsum([0, *map(len, parts[:-1])])
        claims = np.maximum.reduceat(_predict([span for each in parts for span in each], "claim", weights), starts)
        found += map(Chances, claims.tolist(), _predict(batch, "filler", weights).tolist())
    return found
