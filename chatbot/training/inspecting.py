"""What an FAQ says about itself: how often it answers its own phrasings, and which questions clash."""

import random
from collections.abc import Sequence

import numpy as np

from chatbot.models import runtime
from chatbot.ranking.faq import recall_faq
from chatbot.ranking.judging import judge
from chatbot.ranking.reading import read
from chatbot.ranking.reranking import rerank
from chatbot.ranking.shortlisting import shortlist
from chatbot.recall.features import unit_vectors
from chatbot.recall.retriever import Retriever
from chatbot.records import Entry, Progress, by_reply
from chatbot.reporting import Estimate
from chatbot.text.folding import is_chinese

_LEAST_CASES, _MOST_CASES = 30, 300
_CLASH_CHECKS = 5_000
_SAME_MEANING = 0.95


def inspect_faq(
    retriever: Retriever, entries: Sequence[Entry], progress: Progress
) -> tuple[Estimate | None, list[tuple[Entry, Entry]]]:
    return _leave_one_out(retriever, entries, progress), _clashes(retriever, entries[-_CLASH_CHECKS:])


@runtime.threads(1)
def _leave_one_out(retriever: Retriever, entries: Sequence[Entry], progress: Progress) -> Estimate | None:
    repeated = [entry for group in by_reply(entries).values() if len(group) > 1 for entry in group]
    if len(repeated) < _LEAST_CASES:
        return None
    model, right = retriever.model, 0
    cases = random.Random(0).sample(repeated, min(len(repeated), _MOST_CASES))
    for number, entry in enumerate(cases):
        query = read(retriever, entry.context)
        if pool := recall_faq(retriever, query, query.questions[0], without=entry.digest):
            pool = rerank(retriever.cache, shortlist(model.judge, pool, query.turns))
            right += judge(model, pool)[0].text == entry.reply
        progress("Checking the FAQ", number + 1, len(cases))
    return Estimate(right / len(cases), len(cases))


def _clashes(retriever: Retriever, entries: Sequence[Entry]) -> list[tuple[Entry, Entry]]:
    """Pairs with the same meaning, language, numbers and entry followed, the closest first."""
    known = {entry.digest: entry for entry in entries}
    entries, features = list(known.values()), retriever.cache.features(known)
    meanings = unit_vectors(np.stack([features[key].vectors[0] for key in known])).numpy()
    _, replies = np.unique([hash(entry.reply) for entry in entries], return_inverse=True)
    forms = [hash((is_chinese(e.question), *e.context[1:-1], *filter(str.isdigit, e.question))) for e in entries]
    _, numbers = np.unique(forms, return_inverse=True)
    cosines = np.triu(meanings @ meanings.T, 1) * ((replies[:, None] != replies) & (numbers[:, None] == numbers))
    firsts = np.flatnonzero(cosines.max(1) >= _SAME_MEANING)
    return [(entries[first], entries[cosines[first].argmax()]) for first in firsts[np.argsort(-cosines[firsts].max(1))]]
