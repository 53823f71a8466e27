"""The metrics agree with scikit-learn and SciPy, and ties never help."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from chatbot.metrics import Lists, estimate, precision_by_coverage, reliability, selection_metrics


def measure(labels, scores):
    lists = Lists(np.concatenate(labels).astype(bool), np.array([len(row) for row in labels]))
    return selection_metrics(lists, np.concatenate(scores).astype(float))


@pytest.mark.parametrize("seed", range(3))
def test_one_right_reply(seed):
    rng = np.random.default_rng(seed)
    truth, scores = rng.integers(10, size=200), rng.normal(size=(200, 10))
    labels = np.eye(10)[truth]
    ours = measure(labels, scores)
    for cut in (1, 2, 5):
        assert ours[f"R10@{cut}"].mean() == pytest.approx(reference.top_k_accuracy_score(truth, scores, k=cut))
    assert ours["MRR"].mean() == pytest.approx(reference.label_ranking_average_precision_score(labels, scores))
    assert ours["P@1"].mean() == pytest.approx(reference.accuracy_score(truth, scores.argmax(1)))
    first_wrong = (truth == 0).astype(int)
    assert ours["R2@1"].tolist() == (scores[range(200), truth] > scores[range(200), first_wrong]).tolist()


@pytest.mark.parametrize("seed", range(3))
def test_several_right_replies_in_lists_of_mixed_sizes(seed):
    rng = np.random.default_rng(seed)
    labels = [rng.random(size) < 0.3 for size in rng.choice([10, 10, 10, 3, 1], 150)]
    scores = [rng.normal(size=len(row)) for row in labels]
    kept = [(row, own) for row, own in zip(labels, scores, strict=True) if 0 < row.sum() < len(row)]
    ours = measure(labels, scores)
    assert ours["MAP"] == pytest.approx([reference.average_precision_score(*pair) for pair in kept])
    assert ours["R10@2"] == pytest.approx([reference.recall_score(row, stats.rankdata(-own) <= 2) for row, own in kept])
    assert ours["MRR"] == pytest.approx([1 / stats.rankdata(-own)[row].min() for row, own in kept])


@pytest.mark.parametrize("score", [0.5, np.nan])
@pytest.mark.parametrize("place", [0, 9])
def test_a_constant_scorer_ranks_the_right_reply_last(score, place):
    ours = measure([np.eye(10)[place]], [np.full(10, score)])
    assert {name: float(values[0]) for name, values in ours.items()} == {
        **dict.fromkeys(["R2@1", "R10@1", "R10@2", "R10@5", "P@1"], 0),
        **dict.fromkeys(["MAP", "MRR"], 0.1),
    }


def test_groups_of_two_have_no_r10():
    assert list(measure([[1, 0]], [[2, 1]])) == ["R2@1", "MAP", "MRR", "P@1"]


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_intervals_of_shares_are_wilsons(hits):
    ours = estimate(np.arange(20) < hits)
    assert (ours.low, ours.high) == pytest.approx(stats.binomtest(hits, 20).proportion_ci(method="wilson"), abs=1e-6)


def test_intervals_of_means_are_normal():
    values = np.random.default_rng(0).random(50)
    ours = estimate(values)
    assert (ours.low, ours.high) == pytest.approx(stats.norm.interval(0.95, values.mean(), stats.sem(values)))
    assert estimate([]) is None


def test_precision_and_reliability_curves():
    rng = np.random.default_rng(0)
    confidence = rng.integers(40, size=300) / 40 + 0.01
    right = rng.random(300) < confidence
    precision, _, thresholds = reference.precision_recall_curve(right, confidence)
    curve = precision_by_coverage(confidence, right)[::-1]
    assert [point.threshold for point in curve] == pytest.approx(thresholds)
    assert [point.precision for point in curve] == pytest.approx(precision[:-1])
    assert [point.coverage for point in curve] == pytest.approx([(confidence >= cut).mean() for cut in thresholds])
    accuracy, mean_confidence = calibration_curve(right, confidence, n_bins=10)
    assert [one.accuracy for one in reliability(confidence, right)] == pytest.approx(accuracy)
    assert [one.confidence for one in reliability(confidence, right)] == pytest.approx(mean_confidence)
