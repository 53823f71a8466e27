"""The Python API. The command line, the HTTP API and the web pages all go through it."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

from chatbot import defaults, limits
from chatbot.errors import ChatbotError, LimitError
from chatbot.records import Candidate, Explanation, Progress, Reply, no_progress
from chatbot.sources.options import ReadOptions
from chatbot.store.checks import check_text

# Numerical libraries load when a bot is opened, so that `import chatbot` and `chatbot --help` stay instant.
if TYPE_CHECKING:
    import numpy as np

    from chatbot.ranking.reading import Query
    from chatbot.reporting import BuildReport

_BATCH = 64
_CONVERSATION_LOCKS = 64


def check_history(history: Sequence[str]) -> list[str]:
    """The turns that the ranker reads. An earlier turn may be blank, as the bot's is where it declined."""
    if isinstance(history, str) or not isinstance(history, Sequence) or not history:
        raise ChatbotError("The history must be a list of turns that ends with the visitor's message.")
    if len(history) > limits.HISTORY_MESSAGES:
        raise LimitError(f"The history has {len(history):,} turns, and the limit is {limits.HISTORY_MESSAGES:,}.")
    *earlier, message = history[-limits.REMEMBERED_TURNS :]
    turns = [check_text(turn, "earlier turn", limits.CELL_CHARACTERS, blank=True) for turn in earlier]
    return [turn.strip() for turn in (*turns, check_text(message, "message", limits.MESSAGE_CHARACTERS))]


class Bot:
    """Thread-safe. It follows every change to its store, by any process, at its next reply."""

    report: "BuildReport | None" = None  # set by `build`

    def __init__(self, index: Path, database: str | None) -> None:
        from chatbot.store.store import Store

        self.index, self.database = index, database
        self.store = Store.open(index, database)
        self.entries, self.conversations = self.store.entries, self.store.conversations
        self._lock = threading.RLock()
        self._turns = [threading.Lock() for _ in range(_CONVERSATION_LOCKS)]  # one conversation's messages go in turn
        try:
            from chatbot.serving import Serving

            self._serving = Serving(self.store, index)
        except BaseException:
            self.store.close()
            raise

    @classmethod
    def open(cls, index: str | Path = "index", database: str | None = None) -> Self:
        return cls(Path(index), database)

    @classmethod
    def build(
        cls,
        sources: Sequence[str | Path],
        index: str | Path = "index",
        *,
        model: str | Path | None = None,
        minutes: float | None = None,
        database: str | None = None,
        options: ReadOptions | None = None,
        replaces: bool | None = None,
        trusted: bool | None = None,
        progress: Progress = no_progress,
    ) -> Self:
        """Add files or folders to the bot in `index`, or start one. `minutes` bounds training; 0 skips it.

        `replaces` overrules the guess whether a file with a new name is the next version of an earlier one.
        `trusted` serves all their logged replies, not only the routine ones. None leaves a known file as it was.
        """
        from chatbot.sources.reading import read_sources

        paths = [sources] if isinstance(sources, str | Path) else sources
        read = [replace(source, trusted=trusted) for source in read_sources(paths, options or ReadOptions())]
        from chatbot.building import build
        from chatbot.store.importing import Scope

        scope = Scope.of(paths, read, replaces)
        report = build(read, Path(index), database, Path(model) if model else None, minutes, progress, scope)
        bot = cls.open(index, database)
        bot.report = report
        return bot

    def close(self) -> None:
        with self._lock:
            self._serving.close()
            self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def reply(self, text: str, conversation: str | None = None, visitor: str = "") -> Reply:
        """Answer a message. With a conversation's name, its history is read and the exchange is stored."""
        if conversation is None:
            return self.answer([text])
        with self._turns[hash((conversation, visitor)) % _CONVERSATION_LOCKS]:
            reply = self.answer([*self.history(conversation, visitor), text])
            return replace(reply, turn=self.conversations.append(conversation, visitor, text, reply))

    def history(self, conversation: str, visitor: str = "", before: int | None = None) -> list[str]:
        """A stored conversation's latest turns, as `answer` takes them."""
        exchanges = self.conversations.recent(conversation, visitor, limits.REMEMBERED_TURNS // 2, before)
        # Suggestions stay in the history, since the next message may pick one.
        said = [each.shown if each.action == "clarify" else each.reply or "" for each in exchanges]
        return [turn for each, reply in zip(exchanges, said, strict=True) for turn in (each.message, reply)]

    def answer(self, history: Sequence[str]) -> Reply:
        """Answer the last of these turns, which alternate between the visitor and the bot. Nothing is stored."""
        (query,), milliseconds = self._read([check_history(history)])
        return self._respond(query, milliseconds)

    def answer_all(self, histories: Iterable[Sequence[str]]) -> Iterator[Reply]:
        """`answer` for each history. While some are ranked, the next are encoded together."""
        waiting = map(check_history, histories)
        with ThreadPoolExecutor(1, "read ahead") as ahead:
            queries, milliseconds = self._read(list(islice(waiting, _BATCH)))
            while queries:
                following = ahead.submit(self._read, list(islice(waiting, _BATCH)))
                yield from (self._respond(query, milliseconds) for query in queries)
                queries, milliseconds = following.result()

    def _read(self, histories: Sequence[Sequence[str]]) -> "tuple[list[Query], float]":
        """The queries, and the milliseconds for each. Encoding holds no lock, so it overlaps others' ranking."""
        from chatbot.ranking.reading import encode_ahead, read

        start = time.perf_counter()
        with self._lock:
            self._serving.follow()
            retriever = self._serving.retriever
            queries = [read(retriever, history) for history in histories]
        encode_ahead(retriever, queries)
        return queries, 1000 * (time.perf_counter() - start) / max(len(queries), 1)

    def _respond(self, query: "Query", reading: float) -> Reply:
        from chatbot.ranking.pipeline import respond

        with self._lock:
            self._serving.follow()
            reply = respond(self._serving.retriever, query, self._serving.settings)
        return replace(reply, milliseconds={"read": reading, **reply.milliseconds})

    def explain(self, history: Sequence[str], candidate: Candidate) -> Explanation:
        from chatbot.ranking.explaining import explain

        (query,), _ = self._read([check_history(history)])
        return explain(self._serving.retriever.model, query, candidate)

    def encode(self, texts: Sequence[str]) -> "np.ndarray":
        """InferSent's unit vectors [texts, width]. Their inner products compare meanings."""
        return self._serving.retriever.model.encode(texts)

    def examples(self, count: int) -> list[str]:
        """Questions to offer a visitor. They come from the FAQ alone: logs are the owner's."""
        entries = self.entries.search(limit=10 * count, kind="faq", held=False)
        leading = [(entry, entry.questions[0]) for entry in entries]
        return [first.text for entry, first in leading if not first.follows and first not in entry.unserved][:count]

    def refresh(self) -> None:
        """Catch up with the store now, and erase deleted entries from the cache."""
        with self._lock:
            self._serving.follow()
            self._serving.erase_unused()

    @property
    def threshold(self) -> float:
        """The bot answers only when its confidence reaches this."""
        with self._lock:
            self._serving.follow()
            chosen = self._serving.settings.threshold
        return defaults.THRESHOLD if chosen is None else chosen
