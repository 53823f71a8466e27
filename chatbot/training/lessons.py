"""What the judge learns from: recalled pools, labelled by what a person really replied."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from chatbot.models import runtime
from chatbot.ranking.logs import recall_logs, same_kind
from chatbot.ranking.pool import Pool, Query
from chatbot.recall.library import Library
from chatbot.recall.profiles import vectors_of
from chatbot.recall.topics import FACT, Phrases
from chatbot.records import Entry, Progress, no_progress
from chatbot.text.phrases import NUMBER


@dataclass(frozen=True)
class Lesson:
    pool: Pool
    gain: np.ndarray  # from 0 to 1: how much it is worth to put each entry first
    right: np.ndarray  # from 0 to 1: whether giving it would be right

    @classmethod
    def accepting(cls, pool: Pool, replies: Collection[str]) -> "Lesson":
        right = np.array([entry.reply in replies for entry in pool.entries], np.float32)
        return cls(pool, right, right)


def log_lessons(library: Library, held: Sequence[Entry], progress: Progress = no_progress) -> list[Lesson]:
    """Ask the library each held-out entry's context. The library must not hold their dialogues."""
    library.cache.fill(held, no_progress)
    lessons = []
    with runtime.threads(1):
        for number, entry in enumerate(held):
            if pool := recall_logs(library, Query.of(library.cache, entry.context)):
                lessons.append(_compare(library, pool, entry))
            progress("Trying held-out conversations", number + 1, len(held))
    return lessons


def _compare(library: Library, pool: Pool, truth: Entry) -> Lesson:
    """Logs seldom repeat a reply word for word. A stored one is right if it is of the true reply's kind, gives
    that reply's new facts, and states none that neither it nor the conversation supports."""
    digests = [entry.digest for entry in (truth, *pool.entries)]
    found = library.cache.profiles(dict(zip(digests, (truth, *pool.entries), strict=True)))
    profiles = [found[digest] for digest in digests]
    vectors = vectors_of(profiles)
    kind = same_kind(vectors, vectors[:1])[:, 0]

    replies = Phrases.of([profile.reply for profile in profiles], library.shelves["log"].usage)
    bags, facts = replies.bags, replies.specific**2 * (replies.specific > FACT)
    new = ~np.isin(bags.terms, profiles[0].context["term"])
    true = np.isin(bags.terms, profiles[0].reply["term"])
    given, invented = bags.totals(facts * new * true), bags.totals(facts * new * ~true)
    missing = given[0] - given
    # Addresses, telephone numbers, prices and hours: the facts that a visitor asks for all have a rare number.
    figures = facts * (replies.marks & NUMBER > 0) * new
    shared = bags.totals(figures * true)
    same_facts = np.clip(4 * shared / (shared[0] + 0.1) - 1.2, 0, 1) * np.clip(2 * shared - 1.2, 0, 1)
    same_facts *= np.minimum(3 * kind + 0.4, 1)

    right = np.maximum(kind * np.exp(-1.5 * invented - 1.5 * missing), same_facts)
    right[[entry.reply == truth.reply for entry in (truth, *pool.entries)]] = 1
    return Lesson(pool, kind[1:].astype(np.float32), right[1:].astype(np.float32))
