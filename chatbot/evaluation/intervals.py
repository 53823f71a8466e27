"""95% intervals for the difference between two systems on the same examples, and for correlations."""

import math
from collections.abc import Callable

import numpy as np

from chatbot.metrics import Z_95, Estimate

_RESAMPLES = 1000


def paired_difference(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The mean of `second − first`, for values from 0 to 1."""
    differences, count = second.astype(float) - first, len(first)
    mean = float(differences.mean())
    if np.isin([first, second], (0, 1)).all():
        # Agresti and Min (2005): half an example in each cell, so that a few agreements do not prove equality.
        size = count + 2
        centre = differences.sum() / size
        margin = Z_95 * math.sqrt((abs(differences).sum() + 1) / size - centre**2) / math.sqrt(size)
    else:
        centre, margin = mean, Z_95 * differences.std(ddof=1) / math.sqrt(count) if count > 1 else 2
    return Estimate(mean, float(np.clip(centre - margin, -1, mean)), float(np.clip(centre + margin, mean, 1)), count)


def bootstrapped(statistic: Callable[[np.ndarray], float], parts: np.ndarray) -> Estimate:
    """The mean over the parts of a statistic of their rows. Each part is resampled on its own, with a fixed seed."""
    rng, members = np.random.default_rng(0), [np.flatnonzero(parts == part) for part in np.unique(parts)]
    value = float(np.mean([statistic(rows) for rows in members]))
    draws = [np.mean([statistic(rng.choice(rows, len(rows))) for rows in members]) for _ in range(_RESAMPLES)]
    low, high = np.percentile(draws, (2.5, 97.5)).tolist()
    return Estimate(value, min(low, value), max(high, value), len(parts))
