"""Build a bot: plan the import, adapt the model, prepare the caches, and only then commit, in one transaction."""

import random
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from chatbot.errors import ChatbotError, UnavailableError
from chatbot.models import runtime
from chatbot.models.model import Model, read_folder, shipped_name
from chatbot.recall.cache import Encodings
from chatbot.recall.retriever import Retriever
from chatbot.records import Entry, Kind, Progress, Source
from chatbot.reporting import BuildReport, place_options, summarise
from chatbot.serving import SHIPPED_FILE, cache_folder, cache_lock, fingerprint, keep_private, model_files, tidy_cache
from chatbot.store.differences import Import
from chatbot.store.importing import Scope
from chatbot.store.store import Store
from chatbot.training import adapting
from chatbot.training.inspecting import inspect_faq

_LANGUAGE_SAMPLE = 5_000
_GIVEN = "given"  # marks a stored model that came from the user's folder, which later builds keep


def build(
    sources: list[Source],
    index: Path,
    database: str | None,
    model: Path | None,
    minutes: float | None,
    progress: Progress,
    scope: Scope,
) -> BuildReport:
    if minutes is not None and not 0 <= minutes < float("inf"):
        raise ChatbotError(f"The minutes must be 0 or more, not {minutes}.")
    if not sources:
        raise ChatbotError("There is nothing to build from. Name at least one file or folder.")
    with ExitStack() as stack:
        try:
            index.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(index / "build.lock", blocking=False))
            stack.enter_context(cache_lock(index, blocking=True))
        except Timeout:
            raise UnavailableError(f"Another build is running in {index}. Try again when it has ended.") from None
        except OSError as error:
            raise ChatbotError(f"Cannot write in {index}: {error.strerror}. Choose another --index.") from None
        store = stack.enter_context(Store.open(index, database, create=True))
        keep_private(index)
        report = _Build(store, index, sources, progress, scope).run(model, minutes)
    report.place = place_options(index, database)
    return report


class _Build:
    def __init__(self, store: Store, index: Path, sources: list[Source], progress: Progress, scope: Scope) -> None:
        self.store, self.index, self.sources, self.progress, self.scope = store, index, sources, progress, scope
        self.encodings: Encodings = {}
        self.plan = store.entries.plan(sources, scope)
        self.planned: Import = self.plan.report
        self.added = {entry.digest: entry for entry in self.planned.added}
        self.report = BuildReport([line for source in sources for line in summarise(source)], self.planned)

    def run(self, given: Path | None, minutes: float | None) -> BuildReport:
        current = self.store.model_files()[1]
        stored = self._starting_model(given, current)
        logged = len(self._digests("log"))
        # A few changed rows cannot be worth encoding everything again.
        fresh = sum(entry.kind == "log" for entry in self.planned.added)
        renewed = fresh >= logged / 5 or SHIPPED_FILE in stored or bool(given)
        if minutes != 0 and logged >= adapting.LEAST_ENTRIES and (renewed or minutes):
            stored = self._adapt(stored, minutes or adapting.DEFAULT_MINUTES)

        files = model_files(stored)
        model, folder = Model.from_files(files), cache_folder(self.index, files)
        self.report.word_model = model.config.words.name
        retriever = Retriever(model, self._fetch, folder)
        retriever.cache.remember(self.encodings)
        with closing(retriever.cache):
            model.to(runtime.training_device())
            everything = stored != current
            retriever.cache.fill(
                self._recalled("faq") + self._recalled("log") if everything else self.planned.added, self.progress
            )
            model.to("cpu")
            retriever.catch_up(self._digests, self.progress)
            retriever.publish()
            if "faq" in retriever.indexes and any(entry.kind == "faq" for entry in self.planned.added):
                self.report.faq_estimate, self.report.clashes = inspect_faq(
                    retriever, self._recalled("faq"), self.progress
                )
            self.report.changes = self.store.entries.commit(
                self.sources, fingerprint(stored), dict(stored), self.scope, self.plan
            )
            tidy_cache(retriever, folder)
        return self.report

    def _starting_model(self, given: Path | None, current: Mapping[str, bytes]) -> Mapping[str, bytes]:
        """The given model, or the bot's own; the shipped one for a new bot, or when Chinese joins an English bot."""
        if given:
            return read_folder(given) | {_GIVEN: b""}
        if _GIVEN in current:
            return current
        entries = self.planned.added or [entry for source in self.sources for entry in source.entries]
        sample = random.Random(0).sample(entries, min(len(entries), _LANGUAGE_SAMPLE))
        name = shipped_name([entry.question for entry in sample])
        if current and (name == "english" or b"multilingual" in model_files(current)["config.json"]):
            return current
        return {SHIPPED_FILE: name.encode()}

    def _adapt(self, stored: Mapping[str, bytes], minutes: float) -> Mapping[str, bytes]:
        outcome = adapting.adapt(Model.from_files(model_files(stored)), self._recalled("log"), minutes, self.progress)
        self.report.adaptation, self.encodings = outcome.summary, outcome.encodings
        return outcome.model.files() | ({_GIVEN: b""} if _GIVEN in stored else {})

    def _digests(self, kind: Kind) -> np.ndarray:
        kept = self.store.entries.digests(kind)
        added = np.array([key for key, entry in self.added.items() if entry.kind == kind], np.int64)
        return np.concatenate([kept[~np.isin(kept, self.planned.dropped)], added])

    def _recalled(self, kind: Kind) -> list[Entry]:
        """The entries that will be in recall once the import is committed."""
        dropped = set(self.planned.dropped)
        kept = [entry for entry in self.store.entries.recalled(kind) if not dropped or entry.digest not in dropped]
        return kept + [entry for entry in self.planned.added if entry.kind == kind]

    def _fetch(self, digests: Sequence[int]) -> dict[int, Entry]:
        found = {key: self.added[key] for key in digests if key in self.added}
        return found | self.store.entries.by_digest([key for key in digests if key not in found])
