"""The shelves of a bot, kept in step with its entries."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from chatbot.errors import UnavailableError
from chatbot.models.config import ENGLISH
from chatbot.models.model import Model
from chatbot.models.reader import Reader, shared_reader
from chatbot.recall.cache import Cache
from chatbot.recall.profiles import Profile
from chatbot.recall.shelf import Shelf, Supply
from chatbot.records import KINDS, Entry, Kind, Progress, no_progress

Fetch = Callable[[Sequence[int]], dict[int, Entry]]
_FEW_CHANGES = 200
_TRIES = 10
MOST_READ = 3_000  # questions: as many as the second reader gets through in about 15 s


class ChangedError(UnavailableError):
    """An entry was deleted while it was being indexed."""


class Library:
    """Shelves hold only digests. Entries come from `fetch` at each search, so a deleted one is never served."""

    def __init__(self, model: Model, fetch: Fetch, folder: Path | None = None) -> None:
        self.model, self._fetch, self._folder = model, fetch, folder
        self.cache = Cache(model, folder / "encoded.db" if folder else None)
        self.shelves: dict[Kind, Shelf] = {}
        self.reader: Reader | None = None
        self.readings: dict[int, np.ndarray] = {}  # by the reader, of each FAQ entry's question
        self._unpublished: set[Kind] = set()

    @classmethod
    def of(cls, model: Model, entries: Sequence[Entry], cache: Cache | None = None) -> Self:
        """A library of the given entries, in memory."""
        known = {entry.digest: entry for entry in entries}
        library = cls(model, lambda digests: {each: known[each] for each in digests})
        library.cache = cache or library.cache
        library.cache.fill(entries, no_progress)
        for kind in KINDS:
            library.follow(kind, np.array([key for key, entry in known.items() if entry.kind == kind], np.int64))
        return library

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
        """Make a shelf hold exactly these entries, starting from whatever is nearest to hand."""
        digests, path = np.sort(digests), self._path(kind)
        digests = digests[np.diff(digests, prepend=-1) > 0]
        if kind == "faq":
            self._read_questions(digests, progress)
        shelf = self.shelves.pop(kind, None)
        if not len(digests):
            if path:
                path.unlink(missing_ok=True)
            return
        changes = shelf.distance(digests) if shelf else len(digests)
        if path and (not shelf or changes > _FEW_CHANGES):
            del shelf  # two of a large index need not fit in memory
            shelf = Shelf.load(kind, path)
            changes = shelf.distance(digests) if shelf else len(digests)
        supply = Supply(self.model, self._profiles, self._questions)
        if not shelf or (changes and not shelf.can_reach(digests)):
            shelf, changes = Shelf.build(kind, digests, supply, progress), _FEW_CHANGES + 1
        elif changes:
            shelf.update(digests, supply, progress)
        self.shelves[kind] = shelf
        if changes:
            self._unpublished.add(kind)
        if changes > _FEW_CHANGES:
            self.publish()

    def _read_questions(self, digests: np.ndarray, progress: Progress) -> None:
        reader = shared_reader() if self.model.config.words == ENGLISH and 0 < len(digests) <= MOST_READ else None
        readings = self.cache.readings(reader, digests.tolist(), self._questions, progress) if reader else {}
        self.reader, self.readings = reader, readings

    def publish(self) -> None:
        """Save the shelves that have changed. A few changes can wait: the next process repeats them in no time."""
        for kind in self._unpublished & self.shelves.keys():
            if path := self._path(kind):
                self.shelves[kind].save(path)
        self._unpublished.clear()

    def _path(self, kind: Kind) -> Path | None:
        return self._folder / f"{kind}.index" if self._folder else None

    def read(self, shelf: Shelf, rows: np.ndarray) -> tuple[list[Entry], list[Profile]]:
        """The entries in these rows that are still served, in order and once each."""
        digests = list(dict.fromkeys(shelf.digests[rows].tolist()))
        entries = self._fetch(digests)
        profiles, served = self.cache.profiles(entries), [each for each in digests if each in entries]
        return [entries[each] for each in served], [profiles[each] for each in served]

    def _entries(self, digests: Sequence[int]) -> dict[int, Entry]:
        entries = self._fetch(digests) if digests else {}
        if len(entries) < len(digests):
            raise ChangedError("The entries keep changing while they are indexed. Try again.")
        return entries

    def _profiles(self, digests: Sequence[int]) -> list[Profile]:
        found = self.cache.stored(digests)
        found |= self.cache.profiles(self._entries([each for each in digests if each not in found]))
        return [found[each] for each in digests]

    def _questions(self, digests: Sequence[int]) -> list[str]:
        entries = self._entries(digests)
        return [entries[each].question for each in digests]
