"""The indexes of a bot, kept in step with its entries."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from cachetools import LRUCache

from chatbot.errors import UnavailableError
from chatbot.models.config import ENGLISH
from chatbot.models.model import Model
from chatbot.models.reader import Reader, shared_reader
from chatbot.recall.cache import Cache
from chatbot.recall.features import Features
from chatbot.recall.index import Index
from chatbot.records import KINDS, Entry, Kind, Progress, chunks, no_progress

Fetch = Callable[[Sequence[int]], dict[int, Entry]]
_FEW_CHANGES = 200
_TRIES = 10
_FETCHED = 256
_RECENT_ENTRIES = 4_000
MOST_READ = 3_000  # questions: as many as the second reader gets through in about 15 s


class ChangedError(UnavailableError):
    """An entry was deleted while it was being indexed."""


class Retriever:
    """Indexes hold only digests. Entries come from `fetch`, and are forgotten at every change to the store."""

    def __init__(self, model: Model, fetch: Fetch, folder: Path | None = None) -> None:
        self.model, self._fetch, self._folder = model, fetch, folder
        self.cache = Cache(model, folder / "encoded.db" if folder else None)
        self.indexes: dict[Kind, Index] = {}
        self.reader: Reader | None = None
        self.readings: dict[int, np.ndarray] = {}  # by the reader, of each FAQ entry's question
        self._reads_twice = model.config.words == ENGLISH
        self._recent: LRUCache[int, tuple[Entry, Features]] = LRUCache(_RECENT_ENTRIES)
        self._unpublished: set[Kind] = set()

    @classmethod
    def of(
        cls, model: Model, entries: Sequence[Entry], cache: Cache | None = None, *, second_reader: bool = True
    ) -> Self:
        """A retriever of the given entries, in memory."""
        known = {entry.digest: entry for entry in entries}
        retriever = cls(model, lambda digests: {each: known[each] for each in digests})
        retriever.cache = cache or retriever.cache
        retriever._reads_twice &= second_reader
        retriever.cache.fill(entries, no_progress)
        for kind in KINDS:
            retriever.follow(kind, np.array([key for key, entry in known.items() if entry.kind == kind], np.int64))
        return retriever

    def catch_up(self, digests: Callable[[Kind], np.ndarray], progress: Progress = no_progress) -> None:
        """Follow entries that may be edited meanwhile: when one vanishes, ask for the digests again."""
        for kind in KINDS:
            for tries_left in reversed(range(_TRIES)):
                try:
                    self.follow(kind, digests(kind), progress)
                    break
                except ChangedError:
                    if not tries_left:
                        raise

    def follow(self, kind: Kind, digests: np.ndarray, progress: Progress = no_progress) -> None:
        """Make an index hold exactly these entries, starting from whatever is nearest to hand."""
        self._recent.clear()
        digests, path = np.sort(digests), self._path(kind)
        digests = digests[np.diff(digests, prepend=-1) > 0]
        if kind == "faq":
            self._read_questions(digests, progress)
        index = self.indexes.pop(kind, None)
        if not len(digests):
            if path:
                path.unlink(missing_ok=True)
            return
        changes = index.distance(digests) if index else len(digests)
        if path and (not index or changes > _FEW_CHANGES):
            del index  # two of a large index need not fit in memory
            index = Index.load(kind, path)
            changes = index.distance(digests) if index else len(digests)
        if not index or (changes and not index.can_reach(digests)):
            self._encode_lacking(digests, progress)
            index, changes = Index.build(kind, digests, self._features, progress), _FEW_CHANGES + 1
        elif changes:
            index.update(digests, self._features, progress)
        self.indexes[kind] = index
        if changes:
            self._unpublished.add(kind)
        if changes > _FEW_CHANGES:
            self.publish()

    def _read_questions(self, digests: np.ndarray, progress: Progress) -> None:
        reader = shared_reader() if self._reads_twice and 0 < len(digests) <= MOST_READ else None
        wanted = digests.tolist() if reader else []
        readings = {key: self.readings[key] for key in wanted if key in self.readings}
        if reader and (new := [key for key in wanted if key not in readings]):
            readings |= self.cache.readings(reader, new, self._questions, progress)
        self.reader, self.readings = reader, readings

    def publish(self) -> None:
        """Save the indexes that have changed. A few changes can wait: the next process repeats them in no time."""
        for kind in self._unpublished & self.indexes.keys():
            if path := self._path(kind):
                self.indexes[kind].save(path)
        self._unpublished.clear()

    def _path(self, kind: Kind) -> Path | None:
        return self._folder / f"{kind}.index" if self._folder else None

    def served(self, index: Index, rows: np.ndarray) -> dict[int, tuple[Entry, Features]]:
        """The entries in these rows that are still served: by row, in order and once each."""
        digests = dict(zip(rows.tolist(), index.digests[rows].tolist(), strict=True))
        found = {key: self._recent[key] for key in digests.values() if key in self._recent}
        if missing := [each for each in digests.values() if each not in found]:
            entries = self._fetch(missing)
            for key, features in self.cache.features(entries).items():
                found[key] = self._recent[key] = entries[key], features
        return {row: found[key] for row, key in digests.items() if key in found}

    def _encode_lacking(self, digests: np.ndarray, progress: Progress) -> None:
        """A dialogue's entries together, so that each turn is encoded once."""
        lacking = (self.cache.lacking(chunk) for chunk in chunks(digests.tolist(), _FETCHED))
        entries = [entry for chunk in lacking if chunk for entry in self._fetch(chunk).values()]
        entries.sort(key=lambda entry: (entry.source, entry.dialogue, entry.row, len(entry.context)))
        self.cache.fill(entries, progress)

    def _entries(self, digests: Sequence[int]) -> dict[int, Entry]:
        entries = self._fetch(digests) if digests else {}
        if len(entries) < len(digests):
            raise ChangedError("The entries keep changing while they are indexed. Try again.")
        return entries

    def _features(self, digests: Sequence[int]) -> list[Features]:
        found = self.cache.stored(digests)
        found |= self.cache.features(self._entries([each for each in digests if each not in found]))
        return [found[each] for each in digests]

    def _questions(self, digests: Sequence[int]) -> list[str]:
        entries = self._entries(digests)
        return [entries[each].question for each in digests]
