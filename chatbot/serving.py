"""A store's model and caches, ready to rank, and following every change to the store."""

import shutil
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from chatbot.models import runtime
from chatbot.models.config import SHIPPED
from chatbot.models.formats import upgraded
from chatbot.models.model import Model, read_folder
from chatbot.ranking.pipeline import respond
from chatbot.ranking.reading import Query, encode_ahead, read
from chatbot.recall.retriever import Retriever
from chatbot.records import Reply, chunks
from chatbot.store.state import Settings, State
from chatbot.store.store import Store

SHIPPED_FILE = "shipped"  # a stored model with this one file means the package's weights of that name
_CACHE_FORMAT = b"5"
_RANKED_TOGETHER = 8  # histories. A visitor may have to wait for so many of a batch
_MOST_RANKINGS = 3  # of the same histories, if the store keeps changing


def model_files(stored: Mapping[str, bytes]) -> Mapping[str, bytes]:
    return read_folder(SHIPPED / stored[SHIPPED_FILE].decode()) if SHIPPED_FILE in stored else upgraded(stored)


def fingerprint(files: Mapping[str, bytes], *extra: bytes) -> str:
    content = blake2b(b"".join(extra), digest_size=8)
    for name in sorted(files):
        content.update(files[name])
    return content.hexdigest()


def cache_folder(index: Path, files: Mapping[str, bytes]) -> Path:
    """Named for all that the vectors depend on, so another model's are never read. The judge only reads them."""
    encoding = {name: content for name, content in files.items() if name != "judge.json"}
    return index / "cache" / fingerprint(encoding, _CACHE_FORMAT, bytes(runtime.exact()))


def keep_private(index: Path) -> None:
    """The cache and the uploads hold customers' words, so others may not enter. A read-only bot still opens."""
    with suppress(OSError):
        (index / "cache").mkdir(0o700, parents=True, exist_ok=True)
    for folder in (index / "cache", index / "uploads"):
        with suppress(OSError):
            folder.chmod(folder.stat().st_mode & 0o700)


def cache_lock(index: Path, *, blocking: bool) -> FileLock:
    """Held by a whole build, and for a moment by a server that tidies."""
    return FileLock(index / "cache.lock", blocking=blocking)


def tidy_cache(retriever: Retriever, folder: Path) -> None:
    """Erase what no served entry needs. The caller holds the cache lock: a build's entries are not served yet."""
    retriever.cache.keep_only(
        np.concatenate([np.zeros(0, np.int64), *(each.live for each in retriever.indexes.values())])
    )
    for other in folder.parent.glob("*/"):
        if other != folder:
            shutil.rmtree(other, ignore_errors=True)


class Serving:
    """Thread-safe. One thread ranks at a time."""

    retriever: Retriever
    settings: Settings

    def __init__(self, store: Store, index: Path) -> None:
        self._store, self._index = store, index
        self._state: State | None = None
        self._model: str | None = None
        self._lock, self._next = threading.Lock(), threading.Lock()
        keep_private(index)
        self.follow()

    def answer(self, histories: Sequence[Sequence[str]]) -> list[Reply]:
        """The histories are read together, and ranked a few at a time."""
        start = time.perf_counter()
        queries = self.read(histories)
        reading = 1000 * (time.perf_counter() - start) / len(queries)
        replies = []
        for group in chunks(queries, _RANKED_TOGETHER):
            with self._turn():
                replies += self._rank(group)
        return [replace(reply, milliseconds={"read": reading, **reply.milliseconds}) for reply in replies]

    def _rank(self, queries: Sequence[Query]) -> list[Reply]:
        """An entry that is edited meanwhile is found under neither wording, so a change means ranking again."""
        for _ in range(_MOST_RANKINGS):
            state, replies = self._state, respond(self.retriever, queries, self.settings)
            self._follow()
            if self._state == state:
                break
        return replies

    def read(self, histories: Sequence[Sequence[str]]) -> list[Query]:
        """Encoding holds no lock, so it overlaps others' ranking."""
        with self._turn():
            self._follow()
            retriever = self.retriever
            queries = [read(retriever, history) for history in histories]
        encode_ahead(retriever, queries)
        return queries

    def expect_answer_to(self, reply: Reply) -> None:
        """A logged reply is read as a turn with the next message. Do that while the visitor types."""
        if reply.text and "log" in self.retriever.indexes:
            self.retriever.cache.encode_later(reply.text.strip())

    def erase_unused(self) -> None:
        with self._turn(), suppress(Timeout, OSError), cache_lock(self._index, blocking=False):
            self._follow()
            self.retriever.publish()
            tidy_cache(self.retriever, self._folder)

    def forget(self) -> None:
        """Catch up, and drop the texts held in memory: another process is about to erase some from the cache."""
        with self._turn():
            self._follow()
            self.retriever.cache.remember({})
            self.retriever.cache.close()

    def close(self) -> None:
        with self._turn():
            self.retriever.cache.close()

    def follow(self) -> None:
        with self._turn():
            self._follow()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """A plain lock goes straight back to the thread that released it, so a visitor would wait for a whole batch."""
        with ExitStack() as held:
            with self._next:
                held.enter_context(self._lock)
            yield

    def _follow(self) -> None:
        """One small query when nothing has changed."""
        state = self._store.state()
        if state == self._state:
            return
        if state.model != self._model:
            name, stored = self._store.model_files()
            files = model_files(stored)
            model = Model.from_files(files)
            if self._model is not None:
                self.retriever.cache.close()
            self._model, self._folder = name, cache_folder(self._index, files)
            self.retriever = Retriever(model, self._store.entries.by_digest, self._folder)
        self.retriever.catch_up(self._store.entries.digests)
        self.settings, self._state = replace(self._store.settings(), style=self._store.style()), state
