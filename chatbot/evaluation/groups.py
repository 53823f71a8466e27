"""Candidate lists for a file that has none."""

import random
from collections.abc import Iterator

from chatbot.errors import ChatbotError
from chatbot.records import Group, Source

CANDIDATES = 10


def compared(text: str) -> str:
    """Replies count as equal when they differ only in white space."""
    return "".join(text.split())


def derive_groups(source: Source) -> Iterator[Group]:
    """Each reply, then nine others from the same file, the same in every run. None is right for that context."""
    replies = {compared(entry.reply).casefold(): entry.reply for entry in source.entries}
    right: dict[tuple[str, ...], set[str]] = {}
    for entry in source.entries:
        right.setdefault(entry.context, set()).add(compared(entry.reply).casefold())
    if len(replies) < 2:
        raise ChatbotError(f"{source.name} has only one distinct reply, so there is nothing to rank. Add others.")
    keys, rng = list(replies), random.Random(0)
    for entry in source.entries:
        excluded = right[entry.context]
        drawn = rng.sample(keys, min(len(keys), CANDIDATES - 1 + len(excluded)))
        wrong = [replies[key] for key in drawn if key not in excluded][: CANDIDATES - 1]
        yield Group(entry.context, (entry.reply, *wrong), (True, *[False] * len(wrong)))
