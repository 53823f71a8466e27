"""The whole-bot tasks of a data folder: `faq/*` and `logs/*`, each with a source file and cases."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path

from chatbot.records import Entry, Reply
from chatbot.sources.reading import read_sources


def _bare(text: str) -> str:
    return "".join(text.split())


@dataclass(frozen=True)
class Case:
    history: list[str]
    accept: frozenset[str]
    action: str | None

    def accepts(self, reply: str) -> bool:
        return _bare(reply) in self.accept

    def is_met_by(self, reply: Reply) -> bool:
        return self.accepts(reply.text) if reply.text else not self.accept and self.action in (None, reply.action)


def source_of(task: Path) -> Path:
    return next(path for path in task.iterdir() if path.name in ("faq.csv", "logs.jsonl.gz"))


def entries_of(task: Path) -> list[Entry]:
    return read_sources([source_of(task)])[0].entries


def cases_of(task: Path) -> list[Case]:
    path = next(task.glob("cases.jsonl*"))
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines]
    return [Case(case["history"], frozenset(map(_bare, case["accept"])), case.get("action")) for case in cases]


def answerable(task: Path) -> list[Case]:
    return [case for case in cases_of(task) if case.accept]


def top1(cases: list[Case], replies: list[str]) -> float:
    return sum(case.accepts(reply) for case, reply in zip(cases, replies, strict=True)) / len(cases)
