"""Scores a built bot on a cases file, or on held-out logs or questions."""

import heapq
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from chatbot import limits
from chatbot.bot import Bot, check_history
from chatbot.errors import ChatbotError, LimitError
from chatbot.evaluation.groups import compared
from chatbot.evaluation.metrics import calibration_error, estimate, precision_by_coverage, reliability
from chatbot.evaluation.results import WORST_MISTAKES, BotResult, Mistake
from chatbot.records import KINDS, Progress, no_progress
from chatbot.sources.documents import json_values
from chatbot.sources.files import suffix_of
from chatbot.sources.options import ReadOptions
from chatbot.sources.reading import JSON, read_source


@dataclass(frozen=True, slots=True)
class Case:
    line: int
    history: tuple[str, ...]
    accept: tuple[str, ...]  # empty when the bot should decline


def is_cases(path: Path) -> bool:
    if suffix_of(path) not in JSON:
        return False
    _, first = next(json_values(path))
    return isinstance(first, dict) and ("history" in first or "accept" in first)


def evaluate_bot(bot: Bot, path: str | Path, progress: Progress = no_progress) -> BotResult:
    """Asks every case, and stores nothing."""
    path = Path(path)
    notes: list[str] = []
    if is_cases(path):
        cases = [_case(record, path, line) for line, record in json_values(path)]
    else:
        cases, notes = _held_out(bot, path)
    outcomes, mistakes = [], []
    for case, reply in zip(cases, bot.answer_all([case.history for case in cases]), strict=True):
        best = reply.candidates[0].text if reply.candidates else ""
        first_is_right = compared(best) in map(compared, case.accept) and bool(best)
        answered = reply.text is not None
        outcomes.append((reply.confidence, first_is_right, answered))
        if not first_is_right and (answered or case.accept):
            detail = f"{'answered' if answered else 'declined'} at confidence {reply.confidence:.2f}"
            mistakes.append(Mistake(f"line {case.line}", case.history, best, case.accept, reply.confidence, detail))
        progress("Asking", len(outcomes), len(cases))
    confidence, right, given = map(np.array, zip(*outcomes, strict=True))
    answerable = np.array([bool(case.accept) for case in cases])
    figures = {
        "top1": estimate(right[answerable]),
        "right": estimate(np.where(given, right, ~answerable)),
        "precision": estimate(right[given]),
        "declined": estimate(~given[~answerable]),
        "coverage": estimate(given),
    }
    bins = reliability(confidence, right)
    return BotResult(
        name=path.name,
        cases=len(cases),
        threshold=bot.threshold,
        figures=figures,
        calibration_error=calibration_error(bins),
        curve=precision_by_coverage(confidence, right),
        bins=bins,
        notes=notes,
        mistakes=heapq.nlargest(WORST_MISTAKES, mistakes, key=lambda mistake: mistake.severity),
        scores=confidence,
    )


def _case(record: Any, path: Path, line: int) -> Case:
    history, accept = (record.get("history"), record.get("accept")) if isinstance(record, dict) else (None, None)
    if not (_is_texts(history) and _is_texts(accept)):
        raise ChatbotError(
            f'{path}, line {line}: not a case. Write {{"history": ["user", "bot", "user"], "accept": ["reply"]}}, '
            "with an empty accept where the bot should decline."
        )
    try:
        check_history(history)
    except ChatbotError as error:
        raise type(error)(f"{path}, line {line}: {error}") from None
    return Case(line, tuple(history), tuple(accept))


def _is_texts(value: Any) -> TypeGuard[list[str]]:
    return isinstance(value, list) and all(isinstance(text, str) for text in value)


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
    cases = [Case(entry.row, entry.context, tuple(accepted.get(entry.context, ()))) for entry in entries]
    notes = [
        "Only the file's own reply counts as right, so a good reply in other words is marked wrong. "
        f"The bot lacks that reply in {sum(not case.accept for case in cases):,} cases, where it should decline."
    ]
    if seen:
        notes.append(f"The bot was built from {seen:,} of these exchanges, so the figures flatter it.")
    if len(entries) < len(read):
        notes.append(f"{len(read) - len(entries):,} exchanges with an over-long message were left out.")
    return cases, notes
