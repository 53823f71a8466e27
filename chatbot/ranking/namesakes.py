"""Evidence on whole names: Red Dragon shares most of what is rare in Lucky Dragon, and is another place."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, pairwise

import numpy as np
from rapidfuzz.distance import OSA

from chatbot.models.lexicon import lexicon
from chatbot.ranking.pool import Columns, Pool
from chatbot.text.folding import HAN, has_chinese
from chatbot.text.stems import stem

Pair = tuple[str, str]  # neighbouring words, or Chinese characters
Beside = dict[tuple[int, str], list[Pair]]  # pairs as typed, by the place and lower case of one of their parts

_PAIR = re.compile(rf"(?=([{HAN}])([{HAN}]))|(?<![A-Za-z])(?=([A-Za-z]{{2,}}) ([A-Za-z]{{2,}}))")
_CAPITALISED = re.compile(r"\b[A-Z][A-Za-z]+(?: [A-Z][A-Za-z]+)+")
_TRIPLE = re.compile(f"(?=((?:(?![的是在有吗了])[{HAN}]){{3}}))")  # "地址是" recurs too, and is no name
_STATES_A_FIGURE = 0.05
_COMMON, _RARE = 0.5, 0.75  # rarities: "find" and "address" are below the first, and "red" is at the second
_RECENT_TEXTS = 4_000


def namesake_evidence(pool: Pool) -> Columns:
    """For replies that state a figure: how surely the conversation has none of their names, but a namesake of one.

    A shared name is no evidence the other way: as often as not, it is the town's.
    """
    figures, found = pool.evidence["lasting figure"], np.zeros(len(pool.entries))
    if len(stating := np.flatnonzero(figures > _STATES_A_FIGURE)):
        beside: Beside = defaultdict(list)
        for pair in chain.from_iterable(map(_pairs, pool.turns)):
            for place in (0, 1):
                beside[place, pair[place].lower()].append(pair)
        named = {pair for name in _names(pool.turns) for pair in pairwise(name)}
        for row in stating:
            entry = pool.entries[row]
            names = [_compared(name, beside, named) for name in _names((*entry.context, entry.reply))]
            if not any(shared and rival <= 0.5 for shared, rival in names):
                found[row] = max((rival for _, rival in names), default=0)
    return {"namesake": found * np.sqrt(figures)}


def _names(turns: Sequence[str]) -> set[tuple[str, ...]]:
    """Runs of capitalised words and, as Chinese has no capitals, runs of characters that another turn repeats."""
    names = {tuple(name.lower().split()) for name in _CAPITALISED.findall("\n".join(turns))}
    said = Counter(chain.from_iterable(map(_triples, turns)))
    for turn in filter(_triples, turns):
        kept = [" "] * len(turn)
        for triple, start in _triples(turn).items():
            if said[triple] > 1:
                kept[start : start + 3] = triple
        names.update(map(tuple, "".join(kept).split()))
    return names


def _compared(name: tuple[str, ...], beside: Beside, named: set[Pair]) -> tuple[int, float]:
    """How many of a name's pairs the conversation has, and how surely another name stands in the place of the rest."""
    shared, rivals = 0, [0.0]
    for own in pairwise(name):
        near = [(pair, 1 - kept) for kept in (0, 1) for pair in beside[kept, own[kept]]]
        # One slip in a word is a typo, and in a character it is another character.
        if any(OSA.distance(pair[place].lower(), own[place]) <= (len(own[place]) > 1) for pair, place in near):
            shared += 1
        else:
            rivals += [_like_a_name(pair, place, named) for pair, place in near]
    return shared, max(rivals) if shared or name[0].isascii() else 0  # one character in common says nothing


def _like_a_name(pair: Pair, place: int, named: set[Pair]) -> float:
    """From 0 to 1, for the word at `place`, which stands beside part of a stored name."""
    if (pair[0].lower(), pair[1].lower()) in named:
        return 0.6 + 0.4 * _rareness(pair[place].lower())
    # Who types a name with capitals would have given this word one too.
    return 0 if pair[1 - place][0].isupper() else _rareness(pair[place].lower())


@lru_cache(_RECENT_TEXTS)
def _rareness(word: str) -> float:
    return float(np.interp(lexicon().rarity(np.array([stem(word)], np.uint32))[0], (_COMMON, _RARE), (0, 1)))


@lru_cache(_RECENT_TEXTS)
def _pairs(text: str) -> list[Pair]:
    return [(found[0] or found[2], found[1] or found[3]) for found in _PAIR.findall(text)]


@lru_cache(_RECENT_TEXTS)
def _triples(text: str) -> dict[str, int]:
    """Each run of three Chinese characters that may be part of a name, and where it starts."""
    return {found[1]: found.start() for found in _TRIPLE.finditer(text)} if has_chinese(text) else {}
