"""SentEval's protocol: what a logistic regression, or the cosine alone, gets from frozen sentence vectors."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.preprocessing import StandardScaler

from chatbot.sources.transfer import FOLDS, Task

SEED = 1111  # SentEval's
_INVERSE_PENALTIES = np.logspace(-4, 2, 13)  # scikit-learn's C, the strongest penalty first
_GRADES = 5  # of relatedness
_HELD_OUT = 5  # one part in so many validates, where a task has no split for that


@dataclass(frozen=True)
class Predictions:
    """One value for each test example, in the task's order."""

    guessed: np.ndarray
    true: np.ndarray
    parts: np.ndarray  # a correlation is taken in each part, then averaged
    validation: float | None = None  # the same figure on the examples that chose the penalty


class _Fit(NamedTuple):
    shares: np.ndarray  # [test examples, classes]
    validation_shares: np.ndarray
    validation_rows: np.ndarray


def predict(task: Task, vectors: Sequence[np.ndarray]) -> Predictions:
    """`vectors` has one array [examples, width] for each of an example's texts."""
    splits, labels = np.array([each.split for each in task.examples]), np.array([each.label for each in task.examples])
    if task.kind == "similarity":
        u, v = vectors
        norms = np.linalg.norm(u, axis=1) * np.linalg.norm(v, axis=1)
        return Predictions((u * v).sum(1) / np.maximum(norms, 1e-12), labels, splits)
    features = vectors[0] if len(vectors) == 1 else np.hstack([abs(vectors[0] - vectors[1]), vectors[0] * vectors[1]])
    values, targets = _targets(task, labels)
    folds = StratifiedKFold if task.kind == "classes" else KFold
    train, valid, test = (np.flatnonzero(splits == name) for name in ("train", "valid", "test"))
    rounds = [(train, test)] if len(test) else list(folds(FOLDS, shuffle=True, random_state=SEED).split(labels, labels))
    fits = []
    for train, test in rounds:
        if len(valid):
            fitted, held = train, valid
        else:
            parts = next(folds(_HELD_OUT, shuffle=True, random_state=SEED).split(train, labels[train]))
            fitted, held = (train[part] for part in parts)
        fits.append(_fit(features, targets, train, fitted, held, test))

    def guesses(shares: list[np.ndarray]) -> np.ndarray:
        return values[np.vstack(shares).argmax(1)] if task.kind == "classes" else np.vstack(shares) @ values

    checked = guesses([fit.validation_shares for fit in fits])
    expected = labels[np.concatenate([fit.validation_rows for fit in fits])]
    validation = float((checked == expected).mean()) if task.kind == "classes" else pearson(checked, expected)
    tested = np.concatenate([test for _, test in rounds])
    order, rows = np.argsort(tested), np.sort(tested)
    return Predictions(guesses([fit.shares for fit in fits])[order], labels[rows], splits[rows], validation)


def pearson(first: np.ndarray, second: np.ndarray) -> float:
    """0 where one side never varies, as in SentEval."""
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0


def _targets(task: Task, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each example's share of each. A score is shared by its two nearest grades (Tai et al., 2015)."""
    if task.kind == "classes":
        values = np.unique(labels)
        return values, (labels[:, None] == values).astype(np.float32)
    values, step = np.linspace(labels.min(), labels.max(), _GRADES, retstep=True)
    return values, (1 - abs(labels[:, None] - values) / step).clip(0).astype(np.float32)


def _fit(
    features: np.ndarray, targets: np.ndarray, train: np.ndarray, fitted: np.ndarray, held: np.ndarray, test: np.ndarray
) -> _Fit:
    """Weakens the penalty while the loss on `held` falls, then fits all of `train` with the best."""
    features = StandardScaler().fit(features[train]).transform(features)
    regression = LogisticRegression(max_iter=300, tol=1e-3, warm_start=True)

    def shares(rows: np.ndarray, asked: np.ndarray, inverse_penalty: float) -> np.ndarray:
        examples, classes = np.nonzero(targets[rows])
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            regression.set_params(C=inverse_penalty)
            regression.fit(features[rows[examples]], classes, targets[rows[examples], classes])
        found = np.zeros_like(targets[asked])
        found[:, regression.classes_] = regression.predict_proba(features[asked])
        return found

    best, least = _INVERSE_PENALTIES[0], np.inf
    for inverse_penalty in _INVERSE_PENALTIES:
        found = shares(fitted, held, inverse_penalty)
        if (loss := -(targets[held] * np.log(found.clip(1e-9))).sum()) > least:
            break
        best, least, checked = inverse_penalty, loss, found
    # A grade that only the held-out part has would change the weights' shape.
    regression.set_params(warm_start=targets[train].any(0).sum() == len(regression.classes_))
    return _Fit(shares(train, test, best), checked, held)
