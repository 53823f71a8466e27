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
from chatbot.text.segmenting import segmenter, split_words

Frequencies = Callable[[Sequence[str]], np.ndarray]  # how many entries use each word

_WORD = re.compile(r"(?<![a-z\d'’])[a-z]{4,30}(?![a-z\d'’])", re.IGNORECASE | re.ASCII)
_PAIR = re.compile(f"[{HAN}]{{2}}")
_TWO_SLIPS_FROM = 7  # letters
_UNLIKELY = 4e-6  # in jieba's counts: between 定单, which is a slip, and 是用, which is two words


def correct_typos(message: str, used: Frequencies) -> str:
    """A word is replaced only if neither the language nor the FAQ has it, and the FAQ has one much like it."""

    def corrected(word: str, alike: list[str]) -> str:
        counts = used([word.lower(), *alike])
        return word if counts[0] or not counts.any() else alike[counts.argmax() - 1]

    message = _WORD.sub(lambda found: corrected(found[0], _spelt_alike(found[0].lower())), message)
    if has_chinese(message):
        for pair in _unlikely_pairs(message):
            if (word := corrected(pair, _sounding_alike(pair))) != pair:
                message = fold(message).replace(pair, word)
    return message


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


@cache
def _homophones() -> dict[str, list[str]]:
    """For each character in use, those that a pinyin keyboard offers with it."""
    from pypinyin import lazy_pinyin

    by_sound, counts = defaultdict(list), segmenter().FREQ
    for character in filter(counts.__contains__, map(chr, range(0x4E00, 0xA000))):
        by_sound[lazy_pinyin(character)[0]].append(character)
    return {character: alike for alike in by_sound.values() for character in alike}


def _sounding_alike(pair: str) -> list[str]:
    first, second = (_homophones().get(character, []) for character in pair)
    return list(filter(segmenter().FREQ.get, [each + pair[1] for each in first] + [pair[0] + each for each in second]))
