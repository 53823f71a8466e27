"""A message's words and word pairs, with the marks by which names and numbers show."""

import re
from collections.abc import Sequence
from itertools import pairwise
from zlib import crc32

import numpy as np

from chatbot.text.folding import fold
from chatbot.text.segmenting import split_words

# A phrase is one uint32: 24 bits of its hash, its marks, and its age, which counts the turns before the last.
NUMBER, CAPITAL, CHINESE = 1, 2, 4
AGES = 32
_TERMS = 1 << 24

_READ_CHARACTERS = 1_000
_CAPITALISED = re.compile(r"(?<=[^.!?\n])[ (\"'-]([A-Z][^\W_]+)")  # not at the start of a sentence
_DIGIT = re.compile(r"\d")


def phrases(text: str) -> np.ndarray:
    """The distinct phrases of a text, sorted by term."""
    text = text[:_READ_CHARACTERS]
    capitalised = {fold(word) for word in _CAPITALISED.findall(text)}
    words = [(_singular(word), _marks(word, capitalised)) for word in split_words(text)]
    found = {crc32(word.encode()) % _TERMS: marks for word, marks in words}
    for (first, first_marks), (second, second_marks) in pairwise(words):
        marks = (first_marks | second_marks) & NUMBER | first_marks & second_marks
        found[crc32(f"{first} {second}".encode()) % _TERMS] = marks
    return np.array([term << 8 | found[term] * AGES for term in sorted(found)], np.uint32)


def terms_of(found: np.ndarray) -> np.ndarray:
    return found >> 8


def marks_of(found: np.ndarray) -> np.ndarray:
    return found.astype(np.uint8) // AGES


def ages_of(found: np.ndarray) -> np.ndarray:
    return found.astype(np.uint8) % AGES


def joined(arrays: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Arrays end to end, and the array that each item came from. Bytes are far quicker to join than records."""
    rows = np.repeat(np.arange(len(arrays)), [len(array) for array in arrays])
    return np.frombuffer(b"".join([array.tobytes() for array in arrays]), arrays[0].dtype if arrays else "u4"), rows


def merge_turns(turns: list[np.ndarray], most: int) -> np.ndarray:
    """The `most` latest phrases of a conversation, sorted by term, each with the age of its last mention."""
    merged, ages = joined(turns[: -AGES - 1 : -1])
    return (merged | ages.astype(np.uint32))[np.unique(terms_of(merged[:most]), return_index=True)[1]]


def _marks(word: str, capitalised: set[str]) -> int:
    if word >= "\u3400":
        return CHINESE
    return NUMBER if _DIGIT.search(word) else CAPITAL if word in capitalised else 0


def _singular(word: str) -> str:
    return word[:-1] if len(word) > 3 and word[-1] == "s" and word[-2] != "s" else word
