"""The ranker: read, recall, rerank, judge, act."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from chatbot.models import runtime
from chatbot.ranking.acting import act
from chatbot.ranking.faq import recall_faq
from chatbot.ranking.judging import judge
from chatbot.ranking.logs import recall_logs
from chatbot.ranking.pool import Pool
from chatbot.ranking.reading import Query
from chatbot.ranking.reranking import rerank
from chatbot.ranking.shortlisting import shortlist
from chatbot.recall.retriever import Retriever
from chatbot.records import Reply
from chatbot.store.state import Settings

_SMALL_TALK_SHORTLIST = 24  # an open bot never repeats itself, so it needs more to choose from


@runtime.threads(1)
def respond(retriever: Retriever, queries: Sequence[Query], settings: Settings) -> list[Reply]:
    """`queries` come from `reading.read`. A stage takes them all in turn, while the CPU has its code and weights."""
    model, laps, times = retriever.model, _laps(len(queries)), {}
    size = _SMALL_TALK_SHORTLIST if settings.style == "open" else None
    next(laps)
    pools = recall(retriever, queries)
    times["recall"] = next(laps)
    pools = [
        [shortlist(model.judge, pool, query.turns, size) for pool in own]
        for query, own in zip(queries, pools, strict=True)
    ]
    pools = [[rerank(retriever.cache, pool) for pool in own] for own in pools]
    times["rerank"] = next(laps)
    verdicts = [[judge(model, pool) for pool in own] for own in pools]
    times["judge"] = next(laps)
    return [replace(act(*each, settings), milliseconds=times) for each in zip(queries, verdicts, strict=True)]


def recall(retriever: Retriever, queries: Sequence[Query]) -> list[list[Pool]]:
    """For each query, a pool from the FAQ for each of its questions, and one from the logs."""
    indexes = retriever.indexes
    pools = [[recall_faq(retriever, query, each) for each in query.questions if "faq" in indexes] for query in queries]
    if "log" in indexes:
        for own, logged in zip(pools, recall_logs(retriever, queries), strict=True):
            own.append(logged)
    return [[pool for pool in own if pool] for own in pools]


def _laps(shared_by: int) -> Iterator[float]:
    """The milliseconds since it was last asked."""
    last = time.perf_counter()
    while True:
        last, before = time.perf_counter(), last
        yield 1000 * (last - before) / shared_by
