"""Waiting replies in groups of like meaning, so that the owner can decide on many at once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from chatbot.bot import Bot
from chatbot.errors import NotFoundError
from chatbot.privacy.recurrence import key_of, particulars
from chatbot.records import CLAIM, FILLER, MASK, PERSONAL
from chatbot.store.waiting import Wording
from chatbot.text.folding import is_chinese

# The cosine with a group's first wording from which another joins it. Chosen by reading the groups of two logs; the
# multilingual word model puts any two Chinese replies closer together.
SAME_MEANING, SAME_MEANING_IN_CHINESE = 0.8, 0.86
GROUPED = 3_000  # wordings, the commonest first: about ten seconds of encoding. Others move up as these are settled
_SAMPLES = 3

_vectors: WeakKeyDictionary[Bot, dict[tuple[str, bool], dict[str, np.ndarray]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class ReplyGroup:
    wordings: tuple[Wording, ...]  # the one proposed for them all comes first

    @property
    def id(self) -> int:
        return self.wordings[0].id

    @property
    def reply(self) -> str:
        return self.wordings[0].text

    @property
    def reason(self) -> str:
        return self.wordings[0].reason

    @cached_property
    def conversations(self) -> int:
        return len({each for wording in self.wordings for each in wording.conversations})


def groups(bot: Bot, lookups: bool = False) -> list[ReplyGroup]:
    """Those that would cover the most conversations come first. `lookups` gives the claims and filler instead."""
    wordings = [each for each in bot.store.waiting.wordings() if (each.reason in (CLAIM, FILLER)) == lookups]
    wordings = sorted(wordings, key=lambda each: (-len(each.conversations), len(each.text)))[:GROUPED]
    vectors = _encode(bot, [each.text for each in wordings], lookups)
    # One answer cannot stand for replies that differ in a figure or a negation, unless all were looked up anyway.
    comparable: dict[object, list[int]] = {}
    for number, wording in enumerate(wordings):
        comparable.setdefault(wording.reason if lookups else particulars(key_of(wording.text)), []).append(number)
    found = [
        _as_group([wordings[number] for number in members], vectors[members])
        for numbers in comparable.values()
        for members in _cluster(numbers, wordings, vectors)
    ]
    return sorted(found, key=lambda group: (-group.conversations, group.id))


def find(bot: Bot, group_id: int) -> ReplyGroup:
    """The group with the wording of this id, which comes first in it."""
    wording = next((each for each in bot.store.waiting.wordings() if each.id == group_id), None)
    if wording is None:
        raise NotFoundError(f"No waiting group has the id {group_id}. `chatbot waiting list` shows them.")
    found = (group.wordings for group in groups(bot, wording.reason in (CLAIM, FILLER)) if wording in group.wordings)
    return ReplyGroup((wording, *(each for each in next(found, ()) if each != wording)))


def sample_questions(bot: Bot, group: ReplyGroup) -> list[str]:
    ids = [key for wording in group.wordings[: 2 * _SAMPLES] for key in wording.entries[:_SAMPLES]]
    found = bot.entries.find(ids)
    return list(dict.fromkeys(found[key].question for key in ids if key in found))[:_SAMPLES]


def _encode(bot: Bot, texts: Sequence[str], lookups: bool) -> np.ndarray:
    """Each list's vectors are kept while the bot is open, so that only its first page is slow."""
    kept, key = _vectors.setdefault(bot, {}), (bot.store.state().model, lookups)
    known = kept.get(key, {})
    if missing := [text for text in texts if text not in known]:
        known = known | dict(zip(missing, bot.encode(missing), strict=True))
    kept[key] = {text: known[text] for text in texts}
    return np.array([known[text] for text in texts])


def _cluster(numbers: list[int], wordings: Sequence[Wording], vectors: np.ndarray) -> list[list[int]]:
    """Each wording joins the nearest group or starts one, so settling a group leaves the others as they were."""
    leaders, clusters = np.empty_like(vectors[numbers]), list[list[int]]()
    for number in numbers:
        likeness = leaders[: len(clusters)] @ vectors[number]
        if clusters and likeness.max() >= (
            SAME_MEANING_IN_CHINESE if is_chinese(wordings[number].text) else SAME_MEANING
        ):
            clusters[likeness.argmax()].append(number)
        else:
            leaders[len(clusters)] = vectors[number]
            clusters.append([number])
    return clusters


def _as_group(wordings: list[Wording], vectors: np.ndarray) -> ReplyGroup:
    """The proposal has no known name or mask. It is the commonest, then the one with the fewest words of its own."""
    keys, typical = [key_of(each.text) for each in wordings], vectors @ vectors.mean(0)
    uses = Counter(word for key in keys for word in key)
    ranks = [
        (each.reason in (PERSONAL, MASK), -len(each.conversations), sum(uses[word] == 1 for word in key), -likeness)
        for each, key, likeness in zip(wordings, keys, typical, strict=True)
    ]
    return ReplyGroup(tuple(wordings[at] for at in sorted(range(len(wordings)), key=ranks.__getitem__)))
