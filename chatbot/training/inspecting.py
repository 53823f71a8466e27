"""What an FAQ says about itself: how often it answers its own phrasings, and which questions clash."""

import random
from collections.abc import Sequence

import numpy as np

from chatbot.models import runtime
from chatbot.ranking import reranking
from chatbot.ranking.faq import recall_faq
from chatbot.ranking.pool import Query
from chatbot.recall.library import Library
from chatbot.recall.profiles import vectors_of
from chatbot.recall.shelf import dense_keys
from chatbot.records import Entry, Progress, by_reply, chunks
from chatbot.reporting import Estimate
from chatbot.text.folding import is_chinese

_LEAST_CASES, _MOST_CASES = 30, 300
_CLASH_CHECKS = 5_000
_SAME_MEANING = 0.95


def inspect_faq(
    library: Library, entries: Sequence[Entry], progress: Progress
) -> tuple[Estimate | None, list[tuple[Entry, Entry]]]:
    return _leave_one_out(library, entries, progress), _clashes(library, entries[-_CLASH_CHECKS:])


@runtime.threads(1)
def _leave_one_out(library: Library, entries: Sequence[Entry], progress: Progress) -> Estimate | None:
    repeated = [entry for group in by_reply(entries).values() if len(group) > 1 for entry in group]
    if len(repeated) < _LEAST_CASES:
        return None
    judge, right = library.model.judge, 0
    cases = random.Random(0).sample(repeated, min(len(repeated), _MOST_CASES))
    for number, entry in enumerate(cases):
        if pool := recall_faq(library, Query.asking(library.cache, entry.question), without=entry.digest):
            right += reranking.first_reply(judge, library.cache, pool) == entry.reply
        progress("Checking the FAQ", number + 1, len(cases))
    return Estimate(right / len(cases), len(cases))


def _clashes(library: Library, entries: Sequence[Entry]) -> list[tuple[Entry, Entry]]:
    """Pairs with the same meaning, language and numbers, the closest first."""
    known = {entry.digest: entry for entry in entries}
    entries, profiles = list(known.values()), library.cache.profiles(known)
    meanings = np.concatenate(
        [dense_keys("faq", vectors_of([profiles[key] for key in part])) for part in chunks(list(known), 1000)]
    )
    _, replies = np.unique([hash(entry.reply) for entry in entries], return_inverse=True)
    forms = [hash((is_chinese(entry.question), *filter(str.isdigit, entry.question))) for entry in entries]
    _, numbers = np.unique(forms, return_inverse=True)
    cosines = np.triu(meanings @ meanings.T, 1) * ((replies[:, None] != replies) & (numbers[:, None] == numbers))
    firsts = np.flatnonzero(cosines.max(1) >= _SAME_MEANING)
    return [(entries[first], entries[cosines[first].argmax()]) for first in firsts[np.argsort(-cosines[firsts].max(1))]]
