"""What an import would change, and which of the bot's tests it would break. The bot itself is only read."""

import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from chatbot.bot import Bot
from chatbot.errors import NotFoundError
from chatbot.evaluation.suite import Outcome, run_cases
from chatbot.records import Source
from chatbot.store.copying import copy_bot
from chatbot.store.differences import Import
from chatbot.store.importing import Scope
from chatbot.store.store import Store

# The tests run on a copy of the bot. Beyond these sizes that takes too long for a preview.
MOST_ENTRIES = 50_000
MOST_ADDED = 3_000
MOST_TESTS = 500


@dataclass(frozen=True)
class Preview:
    changes: Import
    broken: list[Outcome] = field(default_factory=list)  # tests that pass now, as they would fail
    tried: int = 0
    untried: int = 0


def preview(sources: Sequence[Source], store: Store, index: Path, scope: Scope) -> Preview:
    changes, tests = store.entries.preview(sources, scope), len(store.cases.all())
    if not tests or not (changes.added or changes.dropped or changes.rescreened):
        return Preview(changes)
    counts = store.entries.counts()
    if len(changes.added) > MOST_ADDED or counts.served + counts.held > MOST_ENTRIES:
        return Preview(changes, untried=tests)
    with tempfile.TemporaryDirectory() as folder:
        copy_bot(store, Path(folder), conversations=False)
        with suppress(OSError):  # whatever is missing from the cache is computed again
            shutil.copytree(index / "cache", Path(folder, "cache"))
        with Bot.open(folder) as copy:
            before = run_cases(copy, copy.store.cases.all()[-MOST_TESTS:])
            passing = {outcome.case.id for outcome in before if outcome.passed}
            copy.entries.commit(sources, scope=scope)
            after = run_cases(copy, [case for case in copy.store.cases.all() if case.id in passing])
    return Preview(changes, [outcome for outcome in after if not outcome.passed], len(before), tests - len(before))


def preview_at(sources: Sequence[Source], index: Path, database: str | None, scope: Scope) -> Preview:
    """`preview` for a bot that may not exist yet. It creates none."""
    try:
        store = Store.open(index, database)
    except NotFoundError:
        with tempfile.TemporaryDirectory() as folder, Store.open(Path(folder), create=True) as empty:
            return Preview(empty.entries.preview(sources, scope))
    with store:
        return preview(sources, store, index, scope)
