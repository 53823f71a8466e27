"""Evidence on names of several words: Red Dragon shares most of what is rare in Lucky Dragon, and is another place."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, product

import numpy as np
from rapidfuzz.distance import OSA

from chatbot.models.lexicon import lexicon
from chatbot.ranking.pool import Columns, Pool
from chatbot.text.stems import stem

Pair = tuple[str, str]

_NEIGHBOURS = re.compile(r"\b(?=([A-Za-z]{2,}) ([A-Za-z]{2,})\b)", re.ASCII)
_STATES_A_FIGURE = 0.05
_COMMON, _RARE = 0.5, 0.75  # rarities: "find" and "address" are below the first, and "red" is at the second


def namesake_evidence(pool: Pool) -> Columns:
    """For replies that state a figure: has the conversation one of their names, none, or half of one?"""
    figures, found = pool.evidence["lasting figure"], np.zeros((3, len(pool.entries)))
    if len(stating := np.flatnonzero(figures > _STATES_A_FIGURE)):
        live = dict(_pairs_in(pool.turns))
        for row in stating:
            found[:, row] = _compared(_pairs_in((*pool.entries[row].context, pool.entries[row].reply)), live)
    return dict(zip(("same full name", "no full name shared", "namesake"), found * np.sqrt(figures), strict=True))


def _compared(stored: list[tuple[Pair, Pair]], live: dict[Pair, Pair]) -> tuple[float, float, float]:
    names = {pair for pair, (first, second) in stored if first[0].isupper() and second[0].isupper()}
    new, missing = live.keys() - dict(stored), names - live.keys()
    words = {*chain.from_iterable(missing)}
    # The words of a name that have another word beside them than their own, and not a typo of it.
    rivalled = [
        (name[kept], _like_a_name(live[pair][1 - kept], live[pair][kept]))
        for pair, kept in product(new, (0, 1))
        if pair[kept] in words
        for name in missing
        if pair[kept] == name[kept] and OSA.distance(pair[1 - kept], name[1 - kept]) > 1
    ]
    spoilt = {word for word, surely in rivalled if surely > 0.5}  # Hotel Grand Central is not Hotel Grand Plaza
    if shared := [name for name in names - missing if spoilt.isdisjoint(name)]:
        return np.log1p(len(shared)), 0, 0
    return 0, bool(names), max((surely for _, surely in rivalled), default=0)


def _pairs_in(turns: Sequence[str]) -> list[tuple[Pair, Pair]]:
    """Neighbouring words in lower case, and as they were typed."""
    return list(chain.from_iterable(map(_pairs, turns)))


@lru_cache(4_000)
def _pairs(text: str) -> list[tuple[Pair, Pair]]:
    return [((first.lower(), second.lower()), (first, second)) for first, second in _NEIGHBOURS.findall(text)]


def _like_a_name(word: str, neighbour: str) -> float:
    """From 0 to 1, for a word beside part of a name. Without capitals, only its rarity tells."""
    rarity = float(lexicon().rarity(np.array([stem(word.lower())], np.uint32))[0])
    rare = min(max((rarity - _COMMON) / (_RARE - _COMMON), 0), 1)
    return (0.5 + rare / 2) * word[0].isupper() if neighbour[0].isupper() else rare
