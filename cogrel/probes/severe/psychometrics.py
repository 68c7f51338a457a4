"""Sensitivity, bias and thresholds, from responses alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm

Floats = NDArray[np.float64]


def signal_detection(labels: NDArray[np.int64], responses: NDArray[np.int64], n_answers: int) -> Floats:
    """Return d' and the criterion c of each answer against all the others, as (2, answer).

    A negative c is a bias towards that answer. Rates get the log-linear correction: half a trial is added
    to each of the four counts, so that a perfect score gives a finite d'.
    """
    present, said = (values[:, None] == np.arange(n_answers) for values in (labels, responses))
    hits, false_alarms = (
        norm.ppf(((said & trials).sum(axis=0) + 0.5) / (trials.sum(axis=0) + 1))
        for trials in (present, ~present)
    )
    return np.array([hits - false_alarms, -(hits + false_alarms) / 2])


class Threshold(NamedTuple):
    """Where a curve first falls below a criterion. Levels that the data do not give are NaN."""

    threshold_status: str
    threshold: float = np.nan
    passes_to: float = np.nan
    """Up to this level, every interval lies above the criterion."""
    fails_at: float = np.nan
    """The first level whose interval lies below the criterion."""


def threshold(levels: Floats, accuracy: Floats, low: Floats, high: Floats, criterion: float) -> Threshold:
    """Interpolate in the logarithm of the level. Each array begins with the unchanged trials.

    No curve is fitted, since a network's need not be a sigmoid, or even monotonic.
    """
    if accuracy[0] < criterion:
        return Threshold("fails unchanged")
    n_passed = int(np.cumprod(low > criterion).sum())
    failed = np.flatnonzero(high < criterion)
    bracket = levels[n_passed - 1] if n_passed > 1 else np.nan, levels[failed[0]] if len(failed) else np.nan
    if (accuracy >= criterion).all():
        return Threshold("not reached", np.nan, *bracket)
    if (k := int(np.argmax(accuracy < criterion))) == 1:
        return Threshold("by the first level", np.nan, *bracket)
    part = (accuracy[k - 1] - criterion) / (accuracy[k - 1] - accuracy[k])
    return Threshold("interpolated", levels[k - 1] * (levels[k] / levels[k - 1]) ** part, *bracket)
