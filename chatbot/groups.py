"""Candidate lists for entries that have none."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

from chatbot.records import Entry, Group

CANDIDATES = 10


def compared(text: str) -> str:
    """Replies count as equal when they differ only in white space."""
    return "".join(text.split())


def derive_groups(entries: Sequence[Entry], near_misses: int = 0) -> Iterator[Group]:
    """Each reply, then up to nine others, the same in every run. None is right for that context.

    `near_misses` of them are from the entry's own dialogue.
    """
    replies: dict[str, str] = {}
    right: dict[tuple[str, ...], set[str]] = defaultdict(set)
    dialogues: dict[int, list[str]] = defaultdict(list)
    for entry in entries:
        replies[key := compared(entry.reply).casefold()] = entry.reply
        right[entry.context].add(key)
        dialogues[entry.dialogue].append(key)
    keys, rng = list(replies), random.Random(0)
    for entry in entries:
        excluded, own = right[entry.context], dialogues[entry.dialogue]
        near = (
            [key for key in rng.sample(own, min(len(own), near_misses + 1)) if key not in excluded]
            if near_misses
            else []
        )
        drawn = near[:near_misses] + rng.sample(keys, min(len(keys), CANDIDATES - 1 + len(excluded)))
        if wrong := [replies[key] for key in dict.fromkeys(drawn) if key not in excluded][: CANDIDATES - 1]:
            yield Group(entry.context, (entry.reply, *wrong), (True, *[False] * len(wrong)))
