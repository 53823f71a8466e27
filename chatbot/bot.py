"""The Python API. The command line, the HTTP API and the web pages all go through it."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self
from weakref import WeakValueDictionary

from chatbot import defaults, limits
from chatbot.errors import ChatbotError, LimitError
from chatbot.records import Candidate, Explanation, Progress, Reply, no_progress
from chatbot.sources.options import ReadOptions
from chatbot.store.checks import check_text

# Numerical libraries load when a bot is opened, so that `import chatbot` and `chatbot --help` stay instant.
if TYPE_CHECKING:
    import numpy as np

    from chatbot.reporting import BuildReport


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

    def __init__(self, index: Path, database: str | None, workers: int | None = 1, batch: int = 0) -> None:
        from chatbot.dispatching import Dispatcher
        from chatbot.store.store import Store

        if workers is not None and not (isinstance(workers, int) and 1 <= workers <= limits.WORKERS):
            raise ChatbotError(f"workers must be from 1 to {limits.WORKERS}, or None for one a core, not {workers!r}.")
        self.index, self.database = index, database
        self.store = Store.open(index, database)
        self.entries, self.conversations = self.store.entries, self.store.conversations
        self._lock = threading.Lock()
        self._turns: WeakValueDictionary[tuple[str, str], threading.Lock] = WeakValueDictionary()
        self._dispatcher = Dispatcher(index, database, workers)
        try:
            self._dispatcher.expect(batch)  # before the slow imports, which leave the other cores idle
            from chatbot.serving import Serving

            self._serving = Serving(self.store, index)
            self._dispatcher.serving.set_result(self._serving)
        except BaseException:
            self._dispatcher.close()
            self.store.close()
            raise

    @classmethod
    def open(
        cls, index: str | Path = "index", database: str | None = None, workers: int | None = 1, *, batch: int = 0
    ) -> Self:
        """`workers` is the most processes that compute replies, this one included. None is one for each core.

        The others start only for a long batch or a crowd of callers. Give a coming `batch`'s number of histories,
        and they start while the bot opens.
        """
        return cls(Path(index), database, workers, batch)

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
        self.store.close()  # first, which ends a batch at its next history
        self._dispatcher.close()
        self._serving.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def reply(self, text: str, conversation: str | None = None, visitor: str = "") -> Reply:
        """Answer a message. With a conversation's name, its history is read and the exchange is stored."""
        if conversation is None:
            return self.answer([text])
        with self._lock:
            turn = self._turns.setdefault((conversation, visitor), threading.Lock())
        with turn:  # one conversation's messages go one by one
            reply = self.answer([*self.history(conversation, visitor), text])
            reply = replace(reply, turn=self.conversations.append(conversation, visitor, text, reply))
        if self._dispatcher.processes == 1:  # otherwise no core is idle
            self._serving.expect_answer_to(reply)
        return reply

    def history(self, conversation: str, visitor: str = "", before: int | None = None) -> list[str]:
        """A stored conversation's latest turns, as `answer` takes them."""
        exchanges = self.conversations.recent(conversation, visitor, limits.REMEMBERED_TURNS // 2, before)
        # Suggestions stay in the history, since the next message may pick one.
        said = [each.shown if each.action == "clarify" else each.reply or "" for each in exchanges]
        return [turn for each, reply in zip(exchanges, said, strict=True) for turn in (each.message, reply)]

    def answer(self, history: Sequence[str]) -> Reply:
        """Answer the last of these turns, which alternate between the visitor and the bot. Nothing is stored."""
        return self._dispatcher.answer(check_history(history))

    def answer_all(self, histories: Iterable[Sequence[str]]) -> Iterator[Reply]:
        """`answer` for each history, in order. It works some hundreds ahead of the reply that it has given."""
        return self._dispatcher.answer_all(map(check_history, histories))

    def explain(self, history: Sequence[str], candidate: Candidate) -> Explanation:
        from chatbot.ranking.explaining import explain

        (query,) = self._serving.read([check_history(history)])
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
        self._serving.follow()
        self._dispatcher.forget()
        self._serving.erase_unused()

    @property
    def threshold(self) -> float:
        """The bot answers only when its confidence reaches this."""
        self._serving.follow()
        chosen = self._serving.settings.threshold
        return defaults.THRESHOLD if chosen is None else chosen
