"""Scores a built bot on its own tests, on a file of cases, or on held-out logs or questions."""

import hashlib
import heapq
import json
from pathlib import Path

import numpy as np

from chatbot import limits
from chatbot.bot import Bot
from chatbot.errors import ChatbotError, LimitError
from chatbot.evaluation.case_files import read_cases
from chatbot.evaluation.provenance import Provenance, hashes, identity, provenance_of
from chatbot.evaluation.results import WORST_MISTAKES, BotResult, Mistake
from chatbot.evaluation.suite import accepts, run_cases
from chatbot.groups import compared
from chatbot.metrics import calibration_error, estimate, precision_by_coverage, reliability
from chatbot.models.model import Model
from chatbot.records import KINDS, Progress, no_progress
from chatbot.serving import model_files
from chatbot.sources.options import ReadOptions
from chatbot.sources.reading import read_source
from chatbot.store.cases import Case


def evaluate_bot(bot: Bot, path: str | Path | None = None, progress: Progress = no_progress) -> BotResult:
    """Asks every case of a file, or else the bot's own tests, and stores nothing."""
    notes: list[str] = []
    cases = bot.store.cases.all() if path is None else read_cases(Path(path))
    if path is not None and cases is None:
        cases, notes = _held_out(bot, Path(path))
    if not cases:
        raise ChatbotError("The bot has no tests yet. Teach it in Review, or add some with `chatbot tests add FILE`.")
    provenance = _provenance(bot, path, cases)
    outcomes = run_cases(bot, cases, progress)
    confidence = np.array([each.confidence for each in outcomes])
    right = np.array([bool(each.closest) and accepts(each.case, each.closest) for each in outcomes])
    given = np.array([each.reply is not None for each in outcomes])
    answerable = np.array([each.answerable for each in outcomes])
    mistakes = []
    for at in np.flatnonzero(~right & (given | answerable)):
        each, case = outcomes[at], cases[at]
        detail = f"{'answered' if given[at] else 'declined'} at confidence {each.confidence:.2f}"
        place = f"line {case.line}" if path else f"test {at + 1}"
        mistakes.append(Mistake(place, case.history, each.closest, case.accept, each.confidence, detail))
    figures = {
        "top1": estimate(right[answerable]),
        "right": estimate(np.where(given, right, ~answerable)),
        "precision": estimate(right[given]),
        "declined": estimate(~given[~answerable]),
        "coverage": estimate(given),
    }
    bins = reliability(confidence, right)
    return BotResult(
        name=Path(path).name if path else "its own tests",
        cases=len(cases),
        threshold=bot.threshold,
        figures=figures,
        calibration_error=calibration_error(bins),
        curve=precision_by_coverage(confidence, right),
        bins=bins,
        notes=notes,
        mistakes=heapq.nlargest(WORST_MISTAKES, mistakes, key=lambda mistake: mistake.severity),
        scores=confidence,
        failures=[each for each in outcomes if not each.passed],
        provenance=provenance,
    )


def _provenance(bot: Bot, path: str | Path | None, cases: list[Case]) -> Provenance:
    """A bot's answers also depend on its entries and settings, whose every change raises the revision."""
    model = Model.from_files(model_files(bot.store.model_files()[1]))
    if path is None:
        tests = json.dumps([(case.history, case.accept) for case in cases]).encode()
        data = {"its own tests": hashlib.sha256(tests).hexdigest()}
    else:
        data = hashes([Path(path)])
    return provenance_of([identity(model, f"the bot at revision {bot.store.state().revision}")], data)


def _held_out(bot: Bot, path: Path) -> tuple[list[Case], list[str]]:
    """A case for each reply in any importable file. A reply that the bot does not have should be declined."""
    read = read_source(path, ReadOptions()).entries
    entries = [entry for entry in read if len(entry.question) <= limits.MESSAGE_CHARACTERS]
    if not entries:
        raise LimitError(f"{path}: every question is over {limits.MESSAGE_CHARACTERS:,} characters. Shorten them.")
    wanted, digests = {compared(entry.reply) for entry in entries}, {entry.digest for entry in entries}
    known, seen = set(), 0
    for stored in (entry for kind in KINDS for entry in bot.entries.served(kind)):
        if (reply := compared(stored.reply)) in wanted:
            known.add(reply)
            seen += stored.digest in digests
    accepted: dict[tuple[str, ...], dict[str, None]] = {}
    for entry in entries:
        if compared(entry.reply) in known:
            accepted.setdefault(entry.context, {})[entry.reply] = None
    cases = [Case(entry.context, tuple(accepted.get(entry.context, ())), line=entry.row) for entry in entries]
    notes = [
        "Only the file's own reply counts as right, so a good reply in other words is marked wrong. "
        f"The bot lacks that reply in {sum(not case.accept for case in cases):,} cases, where it should decline."
    ]
    if seen:
        notes.append(f"The bot was built from {seen:,} of these exchanges, so the figures flatter it.")
    if len(entries) < len(read):
        notes.append(f"{len(read) - len(entries):,} exchanges with an over-long message were left out.")
    return cases, notes
