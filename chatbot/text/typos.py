"""Spelling correction towards the words that one FAQ uses."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from chatbot.text.folding import HAN, fold, has_chinese
from chatbot.text.pinyin import sounding_alike, spelt_words
from chatbot.text.segmenting import segmenter, split_words

Frequencies = Callable[[Sequence[str]], np.ndarray]  # how many entries use each word

_WORD = re.compile(r"(?<![a-z\d'’])[a-z]{4,30}(?![a-z\d'’])", re.IGNORECASE | re.ASCII)
_PAIR = re.compile(f"[{HAN}]{{2}}")
_CHINESE_FAQ = ("怎么", "如何", "什么", "多少", "可以", "的", "吗")  # no FAQ in Chinese lacks them all
_TWO_SLIPS_FROM = 7  # letters
_UNLIKELY = 4e-6  # in jieba's counts: between 定单, which is a slip, and 是用, which is two words


def correct_typos(message: str, used: Frequencies) -> str:
    """A word is replaced only if neither the language nor the FAQ has it, and the FAQ has one much like it."""

    def corrected(word: str, alike: list[str]) -> str:
        counts = used([word.lower(), *alike])
        return word if counts[0] or not counts.any() else alike[counts.argmax() - 1]

    if used(_CHINESE_FAQ).any():
        message = _WORD.sub(lambda found: _from_pinyin(found[0], used), message)
    message = _WORD.sub(lambda found: corrected(found[0], _spelt_alike(found[0].lower())), message)
    if has_chinese(message):
        for pair in _unlikely_pairs(message):
            if (word := corrected(pair, sounding_alike(pair))) != pair:
                message = fold(message).replace(pair, word)
    return message


def _from_pinyin(word: str, used: Frequencies) -> str:
    """The FAQ's Chinese words, as far as these letters spell them, unless the letters are a word themselves."""
    letters, written = word.lower(), ""
    if letters in _english()[0] or used([letters])[0]:
        return word
    while found := list(spelt_words(letters)):
        counts = used([each for each, _ in found])
        if not counts.any():
            break
        best, letters = found[min(np.flatnonzero(counts), key=lambda at: (len(found[at][1]), -counts[at]))]
        written += best
    return written + letters if written and len(letters) <= len(word) / 2 else word


@cache
def _english() -> tuple[frozenset[str], dict[str, list[str]]]:
    """The dictionary, and its words by their first letter, which is seldom mistyped."""
    from spellchecker import SpellChecker

    words, by_initial = frozenset(SpellChecker()), defaultdict(list)
    for word in sorted(words):
        by_initial[word[0]].append(word)
    return words, by_initial


def _spelt_alike(word: str) -> list[str]:
    known, by_initial = _english()
    if word in known:
        return []
    slips = 1 + (len(word) >= _TWO_SLIPS_FROM)
    found = process.extract(word, by_initial[word[0]], scorer=OSA.distance, score_cutoff=slips, limit=30)
    return [other for other, distance, _ in found if distance == found[0][1] and "'" not in other]


def _unlikely_pairs(message: str) -> list[str]:
    """Rare words of two characters, and characters that stand side by side and make no word."""
    words, counts, total = split_words(message, punctuation=True), segmenter().FREQ, segmenter().total
    chances = {word: counts.get(word, 0) / total for word in words}
    chances |= {one + other: chances[one] * chances[other] for one, other in pairwise(words)}
    return [pair for pair, chance in chances.items() if chance < _UNLIKELY and _PAIR.fullmatch(pair)]
