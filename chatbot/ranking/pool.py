"""The record that passes from stage to stage: candidates, and the evidence gathered for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from chatbot.ranking.reading import Query
from chatbot.records import Entry, Kind
from chatbot.text.folding import is_chinese

Columns = Mapping[str, np.ndarray | float]


@dataclass(frozen=True)
class Pool:
    kind: Kind
    turns: tuple[str, ...]  # what IMN reads of the conversation
    entries: list[Entry]
    matched: list[tuple[str, ...]]  # what it reads of each entry
    evidence: dict[str, np.ndarray] = field(default_factory=dict)
    agreement: dict[str, np.ndarray] = field(default_factory=dict)  # [entries, entries]: how far two replies agree

    def adding(self, columns: Columns) -> Self:
        """A single value holds for every candidate."""
        rows = np.empty((len(columns), len(self.entries)), np.float32)
        for at, column in enumerate(columns.values()):
            rows[at] = column
        return replace(self, evidence=self.evidence | dict(zip(columns, rows, strict=True)))

    def keeping(self, rows: Sequence[int] | np.ndarray) -> Self:
        chosen = np.asarray(rows, np.intp)
        return replace(
            self,
            entries=[self.entries[row] for row in rows],
            matched=[self.matched[row] for row in rows],
            evidence={name: column[chosen] for name, column in self.evidence.items()},
            agreement={name: among[chosen[:, None], chosen] for name, among in self.agreement.items()},
        )

    def consensus(self, title: str, logits: np.ndarray) -> dict[str, np.ndarray]:
        """How much of the likely replies' weight agrees with each reply, in each way."""
        if not self.agreement:
            return {}
        shares = expected(np.array([*self.agreement.values()]), logits)
        return {f"{title} {way}": share for way, share in zip(self.agreement, shares, strict=True)}


def expected(values: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """The mean over the last axis, which runs over the candidates, weighted by their softmax."""
    weights = np.exp(logits - logits.max())
    return np.einsum("...c,c->...", values, weights / weights.sum())


def expit(logits: np.ndarray) -> np.ndarray:
    """As scipy's, whose import would add a tenth of a second to every start."""
    return np.exp(-np.logaddexp(0, -logits))


def foreign(query: Query, entries: Sequence[Entry]) -> np.ndarray:
    """Whether neither an entry's question nor its reply is in the visitor's language."""
    chinese = query.language == "zh"
    return np.array([is_chinese(each.question) != chinese and is_chinese(each.reply) != chinese for each in entries])


def repetition(query: Query, entries: Sequence[Entry]) -> dict[str, np.ndarray]:
    given = set(query.given)
    repeated, turned_down = np.zeros(len(entries), bool), np.zeros(len(entries))
    for row, entry in enumerate(entries):
        if not given.isdisjoint(wordings := (entry.reply, *entry.wordings)):
            repeated[row], turned_down[row] = True, max(query.turned_down.get(text, 0) for text in wordings)
    return {"given before": repeated, "turned down": turned_down}
