"""One history in, ranked candidates out: recall, rerank and judge, over the FAQ and the logs."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from chatbot.models import runtime
from chatbot.ranking import followups, reranking
from chatbot.ranking.faq import recall_faq
from chatbot.ranking.logs import recall_logs
from chatbot.ranking.pool import Pool, Query
from chatbot.recall.library import Library
from chatbot.records import Candidate
from chatbot.text.segmenting import plain_form, unclosed

_VERBATIM = 0.99
_PREFERENCE = 0.25
_NEARLY_AS_NEAR = 0.15
_CLOSE = 0.45


@dataclass
class Ranking:
    candidates: list[Candidate] = field(default_factory=list)
    close_questions: list[str] = field(default_factory=list)
    milliseconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.milliseconds[stage] += 1000 * (time.perf_counter() - start)


def read_ahead(library: Library, histories: Sequence[Sequence[str]]) -> None:
    """Encode, side by side, the messages that `rank` will ask for."""
    questions = [unclosed(history[-1]) for history in histories if "faq" in library.shelves]
    if library.reader:
        for question in questions:
            library.reader.begin(question)
    library.cache.messages(questions + [turn for history in histories if "log" in library.shelves for turn in history])


@runtime.threads(1)
def rank(library: Library, history: Sequence[str]) -> Ranking:
    """`history` alternates between the speakers and ends with the visitor's message."""
    ranking, rejected = Ranking(), followups.rejected_replies(history)
    faq: list[Candidate] = []
    logged: list[Candidate] = []
    if "faq" in library.shelves:
        faq = _decide(library, _recall_question(library, history, ranking), rejected, ranking)
        ranking.close_questions = [
            each.entry.question for each in faq if each.recall_score >= _CLOSE and each.confidence
        ]
    if "log" in library.shelves:
        with ranking.timing("encode"):
            query = Query.of(library.cache, history)
        with ranking.timing("recall"):
            pool = recall_logs(library, query)
        logged = _decide(library, pool, rejected, ranking)
    distinct: dict[str, Candidate] = {}
    for candidate in logged + faq if faq and logged and _logs_lead(faq[0], logged[0], history) else faq + logged:
        distinct.setdefault(candidate.text, candidate)
    ranking.candidates = list(distinct.values())
    return ranking


def _logs_lead(faq: Candidate, logged: Candidate, history: Sequence[str]) -> bool:
    """The FAQ is preferred, since the owner wrote it to be served. But logs know what a follow-up is about."""
    if len(history) > 2 and followups.is_follow_up(history[-1]):
        return logged.confidence > faq.confidence - _PREFERENCE and (logged.confidence > 0.5 or faq.confidence < 0.5)
    return logged.confidence > faq.confidence + (0 if logged.confidence == _VERBATIM else _PREFERENCE)


def _recall_question(library: Library, history: Sequence[str], ranking: Ranking) -> Pool | None:
    """A complete question is read on its own. A follow-up first borrows its subject from the earlier turns."""

    def recall(question: str) -> Pool | None:
        with ranking.timing("encode"):
            if library.reader:
                library.reader.begin(unclosed(question))
            query = Query.asking(library.cache, question)
        with ranking.timing("recall"):
            return recall_faq(library, query)

    message = history[-1]
    pool = recall(message)
    if not pool or len(history) < 3 or not followups.is_follow_up(message) or _verbatim(pool):
        return pool
    own = followups.content_words(message)
    topic = {stem: word for stem, word in followups.topic_words(history).items() if stem not in own}
    # Among the questions that fit the message, borrow from the one that the message and the topic cover best.
    best, borrowed = 0.0, []
    for entry, nearness in zip(pool.entries, pool.recall, strict=True):
        if nearness < pool.recall[0] - _NEARLY_AS_NEAR:
            break
        words = followups.content_words(entry.question)
        covered = (len(words.keys() & own) + 0.8 * len(words.keys() & topic) + 0.1) / (len(words) + 0.1)
        if covered + nearness > best:
            best, borrowed = covered + nearness, [word for stem, word in words.items() if stem in topic]
    completed = recall(followups.with_topic(message, borrowed)) if borrowed else None
    return completed if completed and completed.recall[0] > pool.recall[0] else pool


def _verbatim(pool: Pool) -> set[str]:
    """The replies that a person gave to these very turns, or to a conversation that began as this one ends."""
    turns = pool.query.turns
    matches = [
        entry
        for entry in pool.entries
        if min(len(turns), 3) <= len(entry.context) <= len(turns)
        and all(
            plain_form(own) == plain_form(turn) for own, turn in zip(entry.context[::-1], turns[::-1], strict=False)
        )
    ]
    longest = max((len(entry.context) for entry in matches), default=0)
    return {entry.reply for entry in matches if len(entry.context) == longest}


def _decide(library: Library, pool: Pool | None, rejected: set[str], ranking: Ranking) -> list[Candidate]:
    if not pool:
        return []
    judge = library.model.judge
    with ranking.timing("judge"):
        verbatim = _verbatim(pool)
        short = reranking.shortlist(judge, pool, verbatim)
    with ranking.timing("rerank"):
        imn = reranking.imn_scores(library.cache, short)
    with ranking.timing("judge"):
        scores, chances = reranking.judge_shortlist(judge, short, imn)
        chances *= library.model.words.knows(pool.query.turns[-1])
        candidates = [
            Candidate(pool.entries[row], float(chances[at]), int(row) + 1, float(pool.recall[row]), float(imn[at]))
            for at in np.argsort(-scores, kind="stable")
            if pool.entries[row := short.rows[at]].reply not in rejected
        ]
        sure = [replace(each, confidence=_VERBATIM) for each in candidates if each.text in verbatim]
        sure.sort(key=lambda each: not each.entry.edited)  # the owner's word beats a file's
        return sure + [each for each in candidates if each.text not in verbatim]
