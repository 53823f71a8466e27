"""Chinese as a pinyin keyboard types it: the characters that share a sound, and words that were left in letters."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from chatbot.text.segmenting import segmenter

_LONGEST_SYLLABLE, _LONGEST_WORD = 6, 4  # in letters, and in characters


@cache
def _by_sound() -> dict[str, list[str]]:
    """The characters in use, by their toneless syllable."""
    from pypinyin import lazy_pinyin

    by_sound = defaultdict(list)
    for character in filter(segmenter().FREQ.__contains__, map(chr, range(0x4E00, 0xA000))):
        by_sound[lazy_pinyin(character)[0]].append(character)
    return dict(by_sound)


@cache
def _homophones() -> dict[str, list[str]]:
    return {character: alike for alike in _by_sound().values() for character in alike}


def sounding_alike(pair: str) -> list[str]:
    """The words that differ from two characters by one homophone."""
    first, second = (_homophones().get(character, []) for character in pair)
    return list(filter(segmenter().FREQ.get, [each + pair[1] for each in first] + [pair[0] + each for each in second]))


def spelt_words(letters: str, start: str = "") -> Iterator[tuple[str, str]]:
    """Each word of two characters or more whose pinyin the letters begin with, and the letters that are left."""
    counts = segmenter().FREQ  # it has every start of a word too, with a count of 0
    if len(start) > 1 and counts[start]:
        yield start, letters
    for size in range(1, min(len(letters), _LONGEST_SYLLABLE) + 1) if len(start) < _LONGEST_WORD else ():
        for character in _by_sound().get(letters[:size], ()):
            if start + character in counts:
                yield from spelt_words(letters[size:], start + character)
