"""Recall when the right reply must be found among all of a file's replies, not among ten."""

from collections.abc import Sequence

import numpy as np

from chatbot.evaluation.results import Figures, IndexRecall
from chatbot.metrics import Lists, estimate, first_right_rank
from chatbot.ranking.selection import Selector
from chatbot.recall.dense import faiss  # imported there in the way that macOS needs
from chatbot.records import Group, Progress

DEPTH = 100  # replies recalled and reranked for each context
SHARD = 4096
RERANKED_TOGETHER = 8


def index_recall(
    selector: Selector, groups: Sequence[Group], replies: Sequence[str], progress: Progress
) -> IndexRecall:
    similarity, found = _search(selector, groups, replies, progress)
    recalled = []
    for group, numbers in zip(groups, found, strict=True):
        right = {text for text, label in zip(group.candidates, group.labels, strict=True) if label}
        texts = tuple(replies[number] for number in numbers)
        recalled.append(Group(group.context, texts, tuple(text in right for text in texts)))
    reranked = []
    for start in range(0, len(recalled), RERANKED_TOGETHER):
        reranked.append(selector.score(recalled[start : start + RERANKED_TOGETHER]).pipeline)
        progress("Reranking", min(start + RERANKED_TOGETHER, len(recalled)), len(recalled))
    lists = Lists(np.array([group.labels for group in recalled]).ravel(), np.full(len(groups), found.shape[1]))
    rows = {
        "before reranking": _figures(lists, similarity.ravel()),
        "after reranking": _figures(lists, np.concatenate(reranked)),
    }
    return IndexRecall(len(replies), len(groups), rows)


def _search(
    selector: Selector, groups: Sequence[Group], replies: Sequence[str], progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Exact search, a shard at a time, so that memory does not grow with the number of replies."""
    queries = selector.context_vectors([group.context for group in groups])
    best = faiss.ResultHeap(len(groups), min(DEPTH, len(replies)), keep_max=True)
    for start in range(0, len(replies), SHARD):
        index = faiss.IndexFlatIP(queries.shape[1])
        index.add(selector.reply_vectors(replies[start : start + SHARD]))
        similarity, numbers = index.search(queries, min(DEPTH, index.ntotal))
        best.add_result(similarity, numbers + start)
        progress("Indexing replies", start + index.ntotal, len(replies))
    best.finalize()
    return best.D, best.I


def _figures(lists: Lists, scores: np.ndarray) -> Figures:
    ranks = first_right_rank(lists, scores)
    return {f"recall@{cut}": estimate(ranks <= cut) for cut in (1, 10, DEPTH)}
