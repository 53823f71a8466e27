"""Finds the wordings that agents gave to several customers, in the same or nearly the same words.

A wording's key is the set of its content words. A reply bears a wording out if it has all of that key and little
else. So a wording that recurs has no name, figure or rare word of its own.
"""

import re
from collections.abc import Collection, Mapping
from itertools import islice

from chatbot.text.folding import HAN, fold

Key = frozenset[str]

CUSTOMERS = 3
_OVERLAP = 0.6  # of a longer reply's key; a four-word sentence may gain a first name and a surname
_COMPARED = 2_000  # replies for one wording. It bounds the work, and reaching it only makes a reply wait

_FUNCTION_WORDS = frozenset(
    """a about actually afraid ah alright also am an and any are as at be but can certainly could course dear do does
    for from good great hello hey hi i is it just kindly ll m madam me much my now of oh ok okay on our please re really
    s simply sir so sorry sure thank thanks that the then there this to us usually ve very we well will would you
    your""".split()  # noqa: SIM905
)
_PARTICLES = re.compile(
    "亲爱的|不好意思|[您你]好|[我咱]们|这边|好的|请问|麻烦|谢谢|抱歉|一下|[亲您你我请的呢哦哈呀啊啦哟噢喔嗯吧是]"
)
_NEGATIONS = frozenset("no not t never cannot without unless except 不 没 无 未 别 非 除".split())  # noqa: SIM905
_NUMERALS = "零〇一二两三四五六七八九十百千万"
_TOKEN = re.compile(rf"(\d+(?:[.,:/-]\d+)*|[{_NUMERALS}]{{2,}})|([{HAN}]|[^\W\d_{HAN}]+)")
_FIGURE = "#"


def key_of(reply: str) -> Key:
    """Figures are numbered, since "8 to 6" is not "6 to 8". A reply with no content words keeps all that it has."""
    text = fold(reply)
    found = _TOKEN.findall(text if text.isascii() else _PARTICLES.sub(" ", text))
    words = [word.removesuffix("s") for _, word in found if word and word not in _FUNCTION_WORDS]
    figures = [f"{_FIGURE}{at} {figure}" for at, figure in enumerate(figure for figure, _ in found if figure)]
    return frozenset(words + figures or ["=" + " ".join(re.findall(r"\w+", text) or [text])])


def recurring(heard_by: Mapping[Key, Collection[int]]) -> dict[Key, list[Key]]:
    """Each key that enough customers heard, with the longer keys that bear it out."""
    keys = list(heard_by)
    having: dict[str, set[int]] = {}
    for number, key in enumerate(keys):
        for word in key:
            having.setdefault(word, set()).add(number)
    found = {}
    for key in keys:
        rarest, *others = sorted((having[word] for word in key), key=len)
        sharing = rarest.intersection(*others) if len(rarest) <= _COMPARED else ()
        longer = [keys[number] for number in sharing if _bears_out(keys[number], key)]
        customers = {each for heard in (key, *longer) for each in islice(heard_by[heard], CUSTOMERS)}
        if len(customers) >= CUSTOMERS:
            found[key] = longer
    return found


def _bears_out(longer: Key, key: Key) -> bool:
    return _OVERLAP * len(longer) <= len(key) < len(longer) and _NEGATIONS.isdisjoint(longer - key)


def particulars(key: Key) -> Key:
    """Its figures, and a mark if it is negated."""
    return frozenset(
        "not" if word in _NEGATIONS else word for word in key if word in _NEGATIONS or word.startswith(_FIGURE)
    )


def adds_figure(longer: Key, key: Key) -> bool:
    """Whether the shorter wording lacks a condition or an amount, as "Delivery is free" lacks "over $50"."""
    return any(word.startswith(_FIGURE) for word in longer - key)
